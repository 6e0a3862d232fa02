"""Inside a Slurm job: run a pack of trials, and note each start and end in the job's own file."""

import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from ablate.run.local import LocalBackend
from ablate.run.resources import thread_limits
from ablate.store.trials.layout import read_json

SIGNAL_SECONDS = 0.5  # Slurm may reach the trial with SIGTERM just before it reaches this process


def main(folder: Path, index: str) -> None:
    work = read_json(f"{folder}/{index}.json")
    threads = thread_limits(os.environ, int(os.environ.get("SLURM_CPUS_PER_TASK", "1")))
    longest, ends_at = 0.0, None
    with (
        closing(LocalBackend(work["setup"], [{**os.environ, **threads}])) as backend,
        (folder / f"{index}.progress").open("a+", buffering=1) as progress,
    ):
        progress.seek(0)  # a requeued job skips what it has done
        done = {line.split()[0] for line in progress if len(line.split()) == 2}
        for request in work["requests"]:
            if request["trial"] in done:
                continue
            if longest > 1:
                ends_at = ends_at or time.monotonic() + _seconds_left()
                if time.monotonic() + 1.2 * longest > ends_at:
                    return
            print(request["trial"], file=progress)
            began = time.monotonic()
            backend.submit(request)
            while not (ended := [event.attempt for event in backend.wait(None) if event.attempt]):
                pass
            longest = max(longest, time.monotonic() - began)
            if "error" in ended[0]:
                time.sleep(SIGNAL_SECONDS)
            print(request["trial"], ended[0]["name"], file=progress)
            if ended[0].get("broken") == "entry":
                return


def _seconds_left() -> float:
    job = f"{os.environ['SLURM_ARRAY_JOB_ID']}_{os.environ['SLURM_ARRAY_TASK_ID']}"
    try:
        left = subprocess.check_output(["squeue", "-h", "-j", job, "-o", "%L"], text=True)
        parts = [int(part) for part in left.replace("-", ":").split(":")]
    except (OSError, ValueError, subprocess.SubprocessError):  # UNLIMITED, or no answer
        return float("inf")
    return sum(part * unit for part, unit in zip(parts[::-1], (1, 60, 3600, 86400), strict=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]), os.environ["SLURM_ARRAY_TASK_ID"])
