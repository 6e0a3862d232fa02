"""Inside a Slurm job: run a pack of trials, and note each start and end in the job's own file."""

import json
import os
import re
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import Any, TextIO

from ablate.errors import AblateError
from ablate.run.pool import HaltError, Pool
from ablate.run.resources import thread_limits
from ablate.run.slurm.commands import call
from ablate.run.worker.messages import Request

SIGNAL_SECONDS = 0.5  # Slurm may reach the trial with SIGTERM just before it reaches this process
HALTED, ENDED = "halted", "ended"  # in place of an attempt's name
SECRETS = "ABLATE_SECRETS"  # they travel in the job's environment, and so stay out of the store


def without_secrets(work: Any, secrets: list[str]) -> str:
    text = json.dumps(work)
    for number, secret in enumerate(secrets):
        text = text.replace(json.dumps(secret)[1:-1], f"<{SECRETS} {number}>")
    return text


def _with_secrets(text: str) -> Any:
    secrets = json.loads(os.environ.pop(SECRETS, "[]"))
    if not secrets and f"<{SECRETS} " in text:
        sys.exit("The spec holds a credential, which needs sbatch to export the environment.")
    pattern = rf"<{SECRETS} (\d+)>"
    return json.loads(re.sub(pattern, lambda found: json.dumps(secrets[int(found[1])])[1:-1], text))


def main(folder: Path, index: str) -> None:
    setup, requests = _with_secrets((folder / f"{index}.json").read_text())
    cpus = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("SLURM_CPUS_ON_NODE", "1")
    threads = thread_limits(os.environ, int(cpus))
    with (
        closing(Pool(setup, [{**os.environ, **threads}])) as pool,
        (folder / f"{index}.progress").open("a+", buffering=1) as progress,
    ):
        _run(requests, pool, progress)
        print("-", ENDED, file=progress)


def _run(requests: list[Request], pool: Pool, progress: TextIO) -> None:
    longest, ends_at = 0.0, None
    progress.seek(0)  # a requeued job skips what it has done
    done = {line.split()[0] for line in progress if len(line.split()) > 1}
    for request in requests:
        if request["trial"] in done:
            continue
        if longest > 1:
            ends_at = ends_at or time.monotonic() + _seconds_left()
            if time.monotonic() + 1.2 * longest > ends_at:
                return
        print(request["trial"], file=progress)
        began = time.monotonic()
        pool.submit(request)
        try:
            while not (ended := pool.result(None)):
                pass
        except HaltError as error:
            print(request["trial"], HALTED, json.dumps(str(error)), file=progress)
            return
        longest = max(longest, time.monotonic() - began)
        if ended.attempt.error:
            time.sleep(SIGNAL_SECONDS)
        print(request["trial"], ended.attempt.name, json.dumps(ended[1:]), file=progress)
        if ended.broken in ("entry", "study", "service") and "stage" not in request:
            return


def _seconds_left() -> float:
    job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    try:
        left = call("squeue", "--all", "-h", "-j", job, "-o", "%L")
        parts = [int(part) for part in left.replace("-", ":").split(":")]
    except (ValueError, AblateError):  # UNLIMITED, or no answer
        return float("inf")
    return sum(part * unit for part, unit in zip(parts[::-1], (1, 60, 3600, 86400), strict=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]), os.environ["SLURM_ARRAY_TASK_ID"])
