"""What a finished run suggests for the next one."""

from ablate.errors import listed
from ablate.run.resources import usable_cpus
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.digests import UNSETTLED
from ablate.store.trials.layout import Document

WORTH_SPEEDING_UP = 5.0  # seconds
MOSTLY_IDLE = 0.6  # of the cores' time


class Adviser:
    def __init__(self, spec: Spec, store: TrialStore, *, alone: bool) -> None:
        self._store = store
        self._could_share = alone and not spec.gpus
        self._trials = 0
        self._wall = self._cpu = 0.0
        self._codes: set[str] = set()
        self._writes: set[str] = set()

    def observe(self, attempt: Document) -> None:
        self._trials += 1
        self._wall += attempt.get("wall_seconds", 0.0)
        self._cpu += attempt.get("cpu_seconds", 0.0)
        self._codes.add(attempt.get("code", ""))
        if len(self._writes) < 10:
            self._writes.update(attempt.get("wrote", ()))

    def sentences(self) -> list[str]:
        return [sentence for sentence in (self._idle_cores(), self._moving_inputs()) if sentence]

    def _idle_cores(self) -> str | None:
        if not self._could_share or self._trials < 2 or self._wall < WORTH_SPEEDING_UP:
            return None
        cpus, used = usable_cpus(), self._cpu / self._wall
        if cpus < 2 or used > MOSTLY_IDLE * cpus:
            return None
        sentence = (
            f"Trials kept {used:.1f} of {cpus} cores busy. "
            f"--jobs {max(2, int(cpus / max(1, round(used))))} would run several at once."
        )
        if self._writes:
            written = listed(sorted(self._writes), 2)
            sentence += f" First have them write {written} under ABLATE_TRIAL_DIR."
        return sentence

    def _moving_inputs(self) -> str | None:
        versions = [self._store.version(code) for code in self._codes if code]
        moving = {key for v in versions for key, digest in v.files.items() if digest == UNSETTLED}
        if not moving:
            return None
        return (
            f"{listed(sorted(moving), 3)} changed while a trial was using it, so that result is "
            "stale. If the trials themselves write it, list it under cache in the spec."
        )
