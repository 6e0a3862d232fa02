"""Telling each trial that has examples which calls to make."""

from pathlib import Path

from ablate.plan.examples import ExampleFile
from ablate.plan.trial import Trial
from ablate.run.worker.messages import STREAK, Work
from ablate.store.record import Record
from ablate.store.trials import TrialStore
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.layout import stamp, write_atomically


class WorkLists:
    def __init__(self, store: TrialStore) -> None:
        self._store = store
        self._copies: dict[ExampleFile, str] = {}  # which workers can read unobserved
        self._replaced: dict[str, list[str]] = {}  # by trial, the journals that --rerun found
        self._streak = 0

    def of(self, trial: Trial, *, again: bool) -> Work:
        store = self._store
        sheet, journals = store.look_up([trial])[trial.id].sheet, store.journals_of(trial)
        assert sheet
        if again:  # which later rounds must not repeat
            journals = self._replaced.setdefault(trial.id, journals)
        lacking, failed = sheet.ranges(again=again)
        file = self._copy(sheet.portion.file)
        return Work(
            file=file, lacking=lacking, failed=failed, streak=self._streak, journals=journals
        )

    def ended(self, trial: Trial, attempt: Attempt) -> Record | None:
        """The record of all its answers so far, if there are scores among them."""
        self._streak = int(attempt.metrics.get(STREAK, 0))
        record = self._store.look_up([trial])[trial.id].record
        return record if record and record.metrics else None

    def close(self) -> None:
        """The examples may hold credentials, so no copy stays in the store."""
        for name in self._copies.values():
            Path(self._store.layout.examples(name)).unlink(missing_ok=True)

    def _copy(self, file: ExampleFile) -> str:
        if file not in self._copies:
            name, rows = stamp(), zip(file.ordered.keys, file.ordered.rows, strict=True)
            lines = "".join(f"{key} {row}\n" for key, row in rows)
            write_atomically(self._store.layout.examples(name), lines)
            self._copies[file] = name
        return self._copies[file]
