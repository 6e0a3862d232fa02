"""Slurm job arrays, as far as they are on disk. They outlive the run that submitted them.

An array is found again by its job name, which is fixed before it is submitted, so there is no
moment at which a killed run could lose track of it.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ablate.errors import AblateError
from ablate.run.slurm.commands import call, on_clusters
from ablate.store.trials.layout import Layout, names_in, read_json, write_atomically
from ablate.store.trials.reservations import Reservation

ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "PREEMPTED"),
    *("BOOT_FAIL", "DEADLINE", "REVOKED", "GONE"),
}
UNLISTED = "sacct lists it, though squeue doesn't"  # in place of a reason


@dataclass(frozen=True)
class JobState:
    state: str = "GONE"  # Slurm no longer lists it
    id: str = ""
    node: str = ""
    reason: str = ""

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED


States = dict[tuple[str, int], JobState]  # by job name and index


@dataclass
class Batch:
    folder: Path
    study: str
    packs: list[list[str]]  # each job's trials
    clusters: str = ""  # where it may be, if that is not the login node's own
    id: str = ""  # once sbatch has answered

    @property
    def job_name(self) -> str:
        return f"ablate-{self.folder.name}"

    @property
    def cancelled(self) -> Path:
        """Exists once the user has cancelled the study, as opposed to one of its jobs."""
        return self.folder / "cancelled"

    def save(self, work: Iterable[str] = ()) -> None:
        for index, pack in enumerate(work):
            write_atomically(f"{self.folder}/{index}.json", pack)
            for suffix in ("progress", "log"):  # NFS would remember that they were missing
                (self.folder / f"{index}.{suffix}").touch()
        manifest = {name: value for name, value in vars(self).items() if name != "folder"}
        manifest["place"] = str(self.folder)
        write_atomically(f"{self.folder}/batch.json", json.dumps(manifest))


def stored_batches(layout: Layout) -> Iterator[Batch]:
    """In a copy of a project, the original's jobs are left alone."""
    for folder in (Path(layout.batches, name) for name in sorted(names_in(layout.batches))):
        if manifest := read_json(f"{folder}/batch.json"):
            place = Path(manifest.pop("place", folder))
            if not place.exists() or place.samefile(folder):
                yield Batch(folder, **manifest)


def all_jobs(batches: Iterable[Batch]) -> list[tuple[Batch, int]]:
    return [(batch, index) for batch in batches for index in range(len(batch.packs))]


def job_states(jobs: list[tuple[Batch, int]]) -> States | None:
    """Of those that Slurm knows. None if it doesn't answer."""
    states: States = {}
    for clusters in {batch.clusters for batch, _ in jobs}:
        wanted = {(batch.job_name, index) for batch, index in jobs if batch.clusters == clusters}
        try:
            states |= _listed(wanted, clusters)
        except AblateError:
            return None
        if unlisted := wanted - states.keys():
            with suppress(AblateError):  # the site keeps no accounts
                states |= _accounted(unlisted, clusters)
    return states


def _rows(command: list[str], jobs: set[tuple[str, int]], clusters: str) -> list[list[str]]:
    names = ",".join({name for name, _ in jobs})
    listing = call(*command, "--noheader", f"--name={names}", *on_clusters(clusters))
    return [line.split("|") for line in listing.splitlines() if line.count("|") >= 3]


def _listed(jobs: set[tuple[str, int]], clusters: str) -> States:
    query = ["squeue", "--all", "--array", "--states=all", "--format=%j|%K|%T|%i|%N|%r"]
    rows = _rows(query, jobs, clusters)
    return {(row[0], int(row[1])): JobState(*row[2:6]) for row in rows if row[1].isdecimal()}


def _accounted(jobs: set[tuple[str, int]], clusters: str) -> States:
    query = ["sacct", "--parsable2", "--allocations", "--starttime=now-30days"]
    rows = _rows([*query, "--format=JobName,JobID,State,NodeList"], jobs, clusters)
    known = {}
    for name, id_, state, node in rows:
        index = re.sub(r"^\d+_|\[.*", "", id_)  # jobs that wait share one row, as 7_[2-5]
        node = "" if " " in node else node  # "None assigned"
        known[name, index] = JobState(state.partition(" ")[0], id_, node, UNLISTED)
    found = {(name, i): known.get((name, str(i))) or known.get((name, "")) for name, i in jobs}
    return {job: state for job, state in found.items() if state}


def queued_reservations(layout: Layout) -> Iterator[Reservation]:
    batches = list(stored_batches(layout))
    states = job_states(all_jobs(batches)) or {}
    for batch in batches:
        for index, trials in enumerate(batch.packs):
            job = states.get((batch.job_name, index), JobState())
            if not job.has_ended:
                yield Reservation(batch.folder.name, set(trials), f"Slurm job {job.id}")
