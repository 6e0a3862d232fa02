"""Holding trials back until the stages that they need have ended."""

from collections.abc import Mapping

from ablate.plan.trial import Trial
from ablate.store.record import Record
from ablate.store.trials import Lookup
from ablate.store.trials.store import failure_of

_LOST = "it went stale before the trial began"


class Chain:
    def __init__(self, known: Mapping[str, Lookup]) -> None:
        self._awaited: dict[str, list[Trial]] = {}  # runs to come, with the trials that wait
        self._records = {
            stage.id: found.record
            for lookup in known.values()
            for stage, found in lookup.stages
            if found.record and found.state != "stale"
        }

    def expect(self, trial: Trial) -> None:
        if trial.stage:
            self._awaited[trial.id] = []

    def holds_back(self, trial: Trial) -> bool:
        for need in trial.needs:
            if need.id in self._awaited:
                self._awaited[need.id].append(trial)
                return True
        return False

    def ended(self, trial: Trial, record: Record) -> list[Trial]:
        """Those that waited for it, last first."""
        self._records[trial.id] = record
        return self._awaited.pop(trial.id, [])[::-1]

    def failure(self, trial: Trial) -> Record | None:
        for need in trial.needs:
            if error := self._records[need.id].error if need.id in self._records else _LOST:
                return failure_of(need, error)
        return None

    def origins(self, trial: Trial) -> dict[str, str]:
        return {need.stage: self._records[need.id].origin for need in trial.needs}
