"""Slurm job arrays, as far as they are on disk. They outlive the run that submitted them.

An array is found again by its job name, which is fixed before it is submitted, so there is no
moment at which a killed run could lose track of it.
"""

import json
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ablate.store.trials.layout import Layout, names_in, read_json, write_atomically
from ablate.store.trials.reservations import Reservation

ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED"),
    *("BOOT_FAIL", "DEADLINE", "REVOKED", "GONE"),
}


@dataclass(frozen=True)
class JobState:
    state: str = "GONE"  # Slurm no longer lists it
    id: str = ""
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


@dataclass(frozen=True)
class Batch:
    folder: Path
    study: str
    packs: list[list[str]]  # each job's trials

    @property
    def job_name(self) -> str:
        return f"ablate-{self.folder.name}"

    @property
    def cancelled(self) -> Path:
        """Exists once the user has cancelled the study, as opposed to one of its jobs."""
        return self.folder / "cancelled"

    def save(self, work: Iterable[str]) -> None:
        for index, pack in enumerate(work):
            write_atomically(f"{self.folder}/{index}.json", pack)
        manifest = {"study": self.study, "packs": self.packs}
        write_atomically(f"{self.folder}/batch.json", json.dumps(manifest))


def stored_batches(layout: Layout) -> Iterator[Batch]:
    for name in sorted(names_in(layout.batches)):
        if manifest := read_json(f"{layout.batches}/{name}/batch.json"):
            yield Batch(Path(layout.batches, name), manifest["study"], manifest["packs"])


def job_states(batches: Iterable[Batch]) -> dict[tuple[str, int], JobState] | None:
    """By job name and index, from one call of squeue. None if Slurm doesn't answer."""
    if not (names := ",".join({batch.job_name for batch in batches})):
        return {}
    query = ["squeue", "--noheader", "--array", "--states=all", "--format=%j|%K|%T|%i|%r"]
    try:
        listing = subprocess.run(
            [*query, f"--name={names}"], capture_output=True, text=True, timeout=120, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    rows = (line.split("|", 4) for line in listing.stdout.splitlines() if line.count("|") >= 4)
    return {(row[0], int(row[1])): JobState(*row[2:]) for row in rows if row[1].isdecimal()}


def queued_reservations(layout: Layout) -> Iterator[Reservation]:
    batches = list(stored_batches(layout))
    states = job_states(batches) or {}
    for batch in batches:
        for index, trials in enumerate(batch.packs):
            job = states.get((batch.job_name, index), JobState())
            if not job.has_ended:
                yield Reservation(batch.folder.name, set(trials), f"Slurm job {job.id}")
