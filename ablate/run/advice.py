"""What the worker's remarks mean for the user, and what a finished run suggests for the next."""

from statistics import median

from ablate.errors import listed
from ablate.run.backend import Backend
from ablate.run.resources import usable_cpus
from ablate.run.worker.messages import Finished
from ablate.spec.units import show_duration
from ablate.store.trials.digests import UNSETTLED

WORTH_SPEEDING_UP = 5.0  # seconds
SLOW_IMPORT = 0.05  # seconds for each trial
MOSTLY_IDLE = 0.6  # of the cores' time

_REMARKS = {
    "moved": "A trial came upon {}, which another had written. Such files move to their writer's "
    "folder in .ablate/trials. List under cache what trials may share.",
    "withheld": "A trial failed after it was kept from seeing {}, which another trial wrote. If "
    "trials are meant to read it, list it under inputs in the spec.",
    "hid": "A credential was replaced by [hidden] in {}, as it is in any such file.",
    "private": "Trials that run at once write the same files, so each now keeps its own in its "
    "folder in .ablate/trials.",
    "unguarded": "Importing {} is slow and prints. If it does its whole job at import, move that "
    'under if __name__ == "__main__":',
    "untraced": "ablate can't see all the files that these trials read, so a change to any file "
    "in the project makes results stale.",
}
_WITH_STAGES = dict.fromkeys(
    ("moved", "withheld"),
    "A trial was kept from seeing {}, which another run wrote. What a stage hands on must be "
    "written under ABLATE_TRIAL_DIR, and read from {{stages.NAME}}.",
)


class Adviser:
    def __init__(self, backend: Backend) -> None:
        self._store = backend.store
        self._module = (backend.spec.entry or "").rpartition(":")[0]
        self._could_share = backend.jobs == 1 and not backend.is_remote and not backend.spec.gpus
        self._remarks = _REMARKS | (_WITH_STAGES if backend.spec.stages else {})
        self._trials = 0
        self._wall = self._cpu = 0.0
        self._codes: set[str] = set()
        self._said: set[str] = set()
        self._why_cold = ""
        self._import_seconds: list[float] = []

    def observe(self, finished: Finished) -> list[str]:
        """Returns what is worth saying at once."""
        attempt, remarks = finished.attempt, finished.remarks
        self._trials += 1
        self._wall += attempt.wall_seconds
        self._cpu += attempt.cpu_seconds
        self._codes.add(attempt.code)
        if "cold" in remarks:
            self._why_cold = remarks["cold"]
            self._import_seconds.append(finished.import_seconds)
        topics = self.unsaid([topic for topic in remarks if topic in _REMARKS])
        return [self._remarks[topic].format(remarks[topic] or self._module) for topic in topics]

    def unsaid(self, things: list[str]) -> list[str]:
        new = [thing for thing in things if thing not in self._said]
        self._said.update(new)
        return new

    def sentences(self) -> list[str]:
        return [*filter(None, [self._cold_starts(), self._idle_cores(), self._moving_inputs()])]

    def _cold_starts(self) -> str | None:
        if len(self._import_seconds) < 2 or (cost := median(self._import_seconds)) < SLOW_IMPORT:
            return None
        return (
            f"Each trial imported {self._module} anew, which took {show_duration(cost)}, because "
            f"importing it {self._why_cold}. Moving that into the function would save the time."
        )

    def _idle_cores(self) -> str | None:
        if not self._could_share or self._trials < 2 or self._wall < WORTH_SPEEDING_UP:
            return None
        cpus, used = usable_cpus(), self._cpu / self._wall
        if cpus < 2 or used > MOSTLY_IDLE * cpus:
            return None
        return (
            f"Trials kept {used:.1f} of {cpus} cores busy. "
            f"--jobs {max(2, int(cpus / max(1, round(used))))} would run several at once."
        )

    def _moving_inputs(self) -> str | None:
        versions = [self._store.version(code) for code in self._codes if code]
        moving = {key for v in versions for key, digest in v.files.items() if digest == UNSETTLED}
        if not moving:
            return None
        return (
            f"{listed(sorted(moving), 3)} changed while a trial was using it, so that result is "
            "stale. If the trials themselves write it, list it under cache in the spec."
        )
