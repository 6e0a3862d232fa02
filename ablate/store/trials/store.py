"""What is known about each trial, judged against the code and data as they are now."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ablate.errors import AblateError
from ablate.plan.trial import Trial
from ablate.spec.model import Spec
from ablate.store.record import Record
from ablate.store.trials.attempts import record_of
from ablate.store.trials.layout import (
    FOLDER,
    FORMAT,
    Document,
    Layout,
    attempt_name,
    read_json,
    stamp_of,
    write_atomically,
)
from ablate.store.trials.versions import CodeVersion, Present, Versions


@dataclass(frozen=True, slots=True)
class Lookup:
    state: Literal["ok", "failed", "stale", "missing"]
    record: Record | None = None  # if stale, the newest success
    reason: str | None = None  # what changed, or why it failed


_MISSING = Lookup("missing")


class TrialStore:
    def __init__(self, spec: Spec) -> None:
        self.root = spec.folder / FOLDER
        self.layout = Layout(str(self.root))
        self.study = spec.name
        self._metric = spec.metric
        self._versions = Versions(spec, self.layout)
        self._records: dict[str, Record] = {}  # by attempt; their files never change
        found = (read_json(self.layout.format_file) or {}).get("format", FORMAT)
        if found > FORMAT:
            raise AblateError(
                f"{self.root}: these trials are stored in format {found}, and this version of "
                f"ablate reads up to format {FORMAT}. Upgrade ablate, or move the folder away."
            )

    def look_up(self, trials: Iterable[Trial]) -> dict[str, Lookup]:
        present = Present(self._versions)
        attempts = self.attempts_at(trial.id for trial in trials)
        return {trial: self._judge(names, present)[0] for trial, names in attempts}

    def keep(self, trials: Iterable[Trial]) -> int:
        """Accept stale results as valid for the present code. Returns how many there were."""
        present = Present(self._versions)
        by_id = {trial.id: trial for trial in trials}
        renewed: dict[str, str] = {}
        kept = 0
        for trial, names in self.attempts_at(by_id):
            lookup, name = self._judge(names, present)
            if lookup.state != "stale":
                continue
            attempt = read_json(f"{self.layout.attempt(name)}.json")
            code = attempt["code"]
            if code not in renewed:
                renewed[code] = self._versions.save(present.counterpart(self.version(code)))
            caution = ["kept_stale", f"was kept from an earlier version, though {lookup.reason}"]
            attempt["cautions"] = [*attempt.get("cautions", ()), caution]
            new_name = attempt_name(by_id[trial].label, by_id[trial].seed, trial)
            self.save({**attempt, "name": new_name, "code": renewed[code], "kept_from": name})
            kept += 1
        return kept

    def version(self, code: str) -> CodeVersion:
        """What a record's `code` stands for. A trial that failed may have none."""
        return self._versions.load(code) or CodeVersion({}, {}, "")

    def change_since(self, code: str) -> str | None:
        return Present(self._versions).change_since(code)

    def log_of(self, trial: Trial) -> Path | None:
        """The latest attempt's output. A trial that ended without printing anything has none."""
        shelf = self.layout.shelf(trial.id)
        logs = self.layout.attempts(shelf, "log").get(trial.id, [])
        ended = self.layout.attempts(shelf, "json").get(trial.id, [])
        name = max(logs + ended, key=stamp_of, default=None)
        while name and name not in logs:
            name = (read_json(f"{self.layout.attempt(name)}.json") or {}).get("kept_from")
        return Path(f"{self.layout.attempt(name)}.log") if name else None

    def running(self) -> set[str]:
        """The trials that some run has started or queued, and that have not ended."""
        from ablate.store.trials.batches import queued_claims
        from ablate.store.trials.claims import live_claims

        return {
            trial
            for claim in [*live_claims(self.layout), *queued_claims(self.layout)]
            for trial, names in self.attempts_at(claim.trials)
            if not names or stamp_of(names[0]) < claim.since
        }

    def started(self, running: set[str]) -> set[str]:
        """Those of the running trials that have a log and no record: the rest are queued."""
        ended = dict(self.attempts_at(running))
        logged = self.attempts_at(running, "log")
        return {trial for trial, logs in logged if logs and logs[0] not in ended[trial]}

    def read_note(self, name: str) -> Any | None:
        return read_json(self.layout.note(name))

    def write_note(self, name: str, value: Any) -> None:
        try:
            self.layout.prepare()
            write_atomically(self.layout.note(name), json.dumps(value))
        except OSError as error:
            raise AblateError(f"{self.root}: can't be written to: {error.strerror}.") from None

    def save(self, attempt: Document) -> None:
        self.layout.save_attempt(attempt)

    def remember(self, attempt: Document) -> Record:
        """The record of an attempt that has been saved, which now needn't be read back."""
        record = self._records[attempt["name"]] = record_of(attempt, self._metric)
        return record

    def attempts_at(
        self, trials: Iterable[str], suffix: str = "json"
    ) -> Iterator[tuple[str, list[str]]]:
        """Each trial with the names of its ended attempts, newest first."""
        shelves: dict[str, dict[str, list[str]]] = {}
        for trial in trials:
            shelf = self.layout.shelf(trial)
            if shelf not in shelves:
                shelves[shelf] = self.layout.attempts(shelf, suffix)
            yield trial, shelves[shelf].get(trial, [])

    def _judge(self, names: list[str], present: Present) -> tuple[Lookup, str]:
        """The newest valid success, or else the newest attempt; with that attempt's name."""
        newest = None
        for name in names:
            record = self._records.get(name) or self._read(name)
            if record is None:
                continue
            if record.error:
                newest = newest or (Lookup("failed", record, record.error), name)
            elif not (change := present.change_since(record.code)):
                return Lookup("ok", record), name
            elif self._versions.load(record.code):
                newest = newest or (Lookup("stale", record, change), name)
        return newest or (_MISSING, "")

    def _read(self, name: str) -> Record | None:
        attempt = read_json(f"{self.layout.attempt(name)}.json")
        is_whole = isinstance(attempt, dict) and attempt.get("name") == name
        return self.remember(attempt) if is_whole else None
