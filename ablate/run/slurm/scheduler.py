"""Slurm's own commands."""

import math
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from ablate.errors import AblateError
from ablate.run.slurm.batches import Batch, JobState, job_states, stored_batches
from ablate.spec.execution import Slurm
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.reservations import live_reservations


def _call(*command: str, script: str = "", variables: dict[str, str] | None = None) -> str:
    try:
        environment = os.environ | (variables or {})
        done = subprocess.run(
            command, input=script, env=environment, capture_output=True, text=True, check=False
        )
    except FileNotFoundError:
        raise AblateError(f"--backend slurm needs {command[0]}. Run it on a login node.") from None
    if done.returncode:
        raise AblateError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def largest_array() -> int:
    config = _call("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize *= |max_array_tasks=)(\d+)", config)
    return min(map(int, limits), default=1000)


def sbatch_options(spec: Spec) -> list[str]:
    slurm = spec.slurm or Slurm.model_construct()
    gpus = slurm.gpus or (spec.gpus and math.ceil(spec.gpus))
    values = {
        "partition": slurm.partition,
        "account": slurm.account,
        "cpus-per-task": slurm.cpus,
        "gres": f"gpu:{gpus}" if gpus and gpus != "0" else None,
        "mem": slurm.memory and re.sub("[ IB]", "", slurm.memory.upper()),
        "time": slurm.time and math.ceil(slurm.time / 60),
    }
    return [*(f"--{name}={value}" for name, value in values.items() if value), *slurm.options]


def submit(batch: Batch, spec: Spec, variables: dict[str, str]) -> str:
    """Returns the array's job id."""
    job = [sys.executable, "-P", "-m", "ablate.run.slurm.job", str(batch.folder)]
    setup = spec.slurm.setup if spec.slurm else []
    script = "\n".join(["#!/bin/bash", "set -e", *setup, f"exec {shlex.join(job)}", ""])
    fixed = [
        f"--job-name={batch.job_name}",
        f"--array=0-{len(batch.packs) - 1}",
        f"--chdir={spec.folder}",
        f"--output={str(batch.folder).replace('%', '%%')}/%a.log",
        "--open-mode=append",
    ]
    answer = _call(
        "sbatch",
        "--parsable",
        "--requeue",
        *sbatch_options(spec),
        *fixed,
        script=script,
        variables=variables,
    )
    return answer.strip().partition(";")[0]


def accounted(batch: Batch, index: int) -> JobState:
    """The end of a job that squeue has forgotten, if the site keeps accounts."""
    query = ["--noheader", "--parsable2", "--allocations", "--format=JobID,State"]
    try:
        listing = _call("sacct", *query, f"--name={batch.job_name}", "--starttime=now-30days")
    except AblateError:
        return JobState()
    found = re.findall(rf"^(\d+_{index})\|(\w+)", listing, re.MULTILINE)
    job = JobState(found[-1][1], found[-1][0]) if found else JobState()
    return job if job.has_ended else JobState()


def remove_ended(store: TrialStore) -> None:
    """Clear away the arrays of earlier runs that have no job left. Their trials are stored."""
    batches = list(stored_batches(store.layout))
    states = job_states(batches)
    if states is None or any(
        live_reservations(store.layout)
    ):  # a live run may still be reading them
        return
    active = {name for (name, _), job in states.items() if not job.has_ended}
    for batch in batches:
        if batch.job_name not in active:
            shutil.rmtree(batch.folder, ignore_errors=True)


def cancel_batches(batches: Sequence[Batch]) -> None:
    for batch in batches:
        if batch.folder.exists():
            batch.cancelled.touch()
            _call("scancel", f"--name={batch.job_name}")


def cancel(store: TrialStore) -> int:
    """Cancel the study's jobs, and return how many were queued or running."""
    batches = [batch for batch in stored_batches(store.layout) if batch.study == store.study]
    states = job_states(batches) or {}
    cancel_batches(batches)
    return sum(not job.has_ended for job in states.values())
