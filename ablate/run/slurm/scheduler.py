"""Submitting, cancelling and clearing away arrays."""

import math
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress

from ablate.run.slurm.batches import Batch, all_jobs, job_states, stored_batches
from ablate.run.slurm.commands import call, on_clusters
from ablate.spec.execution import Slurm
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.reservations import live_reservations


def largest_array(clusters: str) -> int:
    named = [name for name in clusters.split(",") if name != "all"] or [""]
    config = "".join(call("scontrol", *on_clusters(name), "show", "config") for name in named)
    limits = re.findall(r"(?:MaxArraySize *= |max_array_tasks=)(\d+)", config)
    return min(map(int, limits), default=1000)


def clusters_for(spec: Spec) -> str:
    usual = os.environ.get("SLURM_CLUSTERS") or os.environ.get("SBATCH_CLUSTERS", "")
    return _option(spec, "--clusters?=|-M") or usual


def _option(spec: Spec, spellings: str) -> str:
    """The value that the spec's options give it."""
    found = re.findall(rf"^(?:{spellings}) *(.*)", "\n".join(sbatch_options(spec)), re.MULTILINE)
    return str(found[-1]) if found else ""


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


def submit(batch: Batch, spec: Spec, variables: dict[str, str], bad_nodes: list[str]) -> None:
    job = [sys.executable, "-P", "-m", "ablate.run.slurm.job", str(batch.folder)]
    setup = spec.slurm.setup if spec.slurm else []
    script = "\n".join(["#!/bin/bash", "set -e", *setup, f"exec {shlex.join(job)}", ""])
    fixed = [
        f"--job-name={batch.job_name}",
        f"--array=0-{len(batch.packs) - 1}",
        f"--chdir={spec.folder}",
        f"--output={str(batch.folder).replace('%', '%%')}/%a.log",
        "--open-mode=append",
        *on_clusters(batch.clusters),
    ]
    if bad_nodes:
        nodes = filter(None, [_option(spec, "--exclude=|-x"), *bad_nodes])
        fixed.append(f"--exclude={','.join(nodes)}")
    command = ["sbatch", "--parsable", "--requeue", *sbatch_options(spec), *fixed]
    answer = call(*command, script=script, variables=variables)
    # A site's wrapper may print more than this line.
    for id_, cluster in re.findall(r"^(\d+)(?:;(\S+))?$", answer, re.MULTILINE):
        batch.id, batch.clusters = id_, cluster or batch.clusters
    batch.save()


def remove_ended(store: TrialStore) -> None:
    """Clear away the arrays of earlier runs that have no job left. Their trials are stored."""
    batches = list(stored_batches(store.layout))
    states = job_states(all_jobs(batches))
    if states is None or any(
        live_reservations(store.layout)
    ):  # a live run may still be reading them
        return
    active = {name for (name, _), job in states.items() if not job.has_ended}
    for batch in batches:
        if batch.job_name not in active:
            shutil.rmtree(batch.folder, ignore_errors=True)


def cancel_job(batch: Batch, job: str = "") -> None:
    """That job of the array, or all of them."""
    for cluster in batch.clusters.split(","):
        call("scancel", *on_clusters(cluster), job or f"--name={batch.job_name}")


def cancel_batches(batches: Iterable[Batch]) -> None:
    for batch in batches:
        with suppress(OSError):  # the store is gone, or full
            batch.cancelled.touch()
        cancel_job(batch)


def cancel(store: TrialStore) -> int:
    """Cancel the study's jobs, and return how many were queued or running."""
    batches = [batch for batch in stored_batches(store.layout) if batch.study == store.study]
    states = job_states(all_jobs(batches)) or {}
    cancel_batches(batches)
    return sum(not job.has_ended for job in states.values())
