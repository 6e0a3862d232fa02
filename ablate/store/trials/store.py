"""What is known about each trial, judged against the code and data as they are now."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ablate.errors import AblateError
from ablate.plan.examples import Portion
from ablate.plan.trial import Trial
from ablate.spec.model import Spec
from ablate.store.reading.reader import Reader
from ablate.store.record import Record
from ablate.store.trials.attempt import JOURNALED, Attempt
from ablate.store.trials.changes import addition_to, changes_to, folder_lost
from ablate.store.trials.layout import (
    FOLDER,
    FORMAT,
    Layout,
    attempt_name,
    read_json,
    stamp_of,
    write_atomically,
)
from ablate.store.trials.lookup import Lookup
from ablate.store.trials.versions import CodeVersion, Present, Versions

if TYPE_CHECKING:
    from ablate.store.trials.sheets import Sheets


_MISSING = Lookup("missing")
_UNVOUCHED = "it was carried over by --recheck, and the rechecked trial differs as now read"
_KEPT = {
    "kept_stale": "was kept from an earlier version, though ",
    "rechecked": "was carried over, as another run gave the same values after ",
}


class TrialStore:
    def __init__(self, spec: Spec) -> None:
        self.root = spec.folder / FOLDER
        self.layout = Layout(str(self.root))
        self.study = spec.name
        self._spec, self._metric = spec, spec.metric.name
        self._reader = Reader(spec, self.layout)
        self._versions = Versions(spec, self.layout)
        self._records: dict[str, Record] = {}  # by attempt; their files never change
        found = (read_json(self.layout.format_file) or {}).get("format", FORMAT)
        if found > FORMAT:
            raise AblateError(
                f"{self.root}: these trials are stored in format {found}, and this version of "
                f"ablate reads up to format {FORMAT}. Upgrade ablate, or move the folder away."
            )

    @cached_property
    def sheets(self) -> "Sheets":
        from ablate.store.trials.sheets import Sheets

        return Sheets(self._spec, self.layout, self._versions)

    def journals_of(self, trial: Trial) -> list[str]:
        return next(self.attempts_of([trial], "answers"))[1]

    def calls_so_far(self, trial: Trial) -> int:
        """Those that its running attempt has made. Any thread may ask."""
        with suppress(OSError, IndexError):
            name = next(self.attempts_of([trial], "log"))[1][0]
            return Path(self.layout.journal(name)).read_bytes().count(b"\n[")
        return 0

    def look_up(self, trials: Iterable[Trial]) -> dict[str, Lookup]:
        present = Present(self._versions)
        return {t.id: self._judge(t, names, present)[0] for t, names in self.attempts_of(trials)}

    def keep(self, trials: Iterable[Trial], vouchers: Mapping[str, list[str]] | None = None) -> int:
        """Accept stale results as valid for the present code. Returns how many there were.

        `vouchers` has, by trial, what a recheck compared: see Attempt.vouchers.
        """
        present = Present(self._versions)
        renewed: dict[str, str] = {}
        kept = 0
        for trial, names in self.attempts_of(trials):
            lookup, name = self._judge(trial, names, present)
            if not lookup.is_keepable:
                continue
            if trial.portion:
                stale = self.sheets.stale(trial, self.journals_of(trial), present)
            else:
                stale = self._with_those_replaced(trial, name, names, present)
            for old in stale:
                if old.code and old.code not in renewed:
                    version = present.counterpart(self.version(old.code))
                    renewed[old.code] = self.layout.save_version(asdict(version))
                new = replace(old, code=renewed.get(old.code, ""), form=trial.form)
                new.stages = lookup.origins
                new.kept_from = old.kept_from or old.name
                # Values that release 0.1 read from a command belong with the `output` of then.
                id_ = trial.id if old.stdout or not trial.former_ids else trial.former_ids[0]
                new.name = attempt_name(trial.label, trial.seed, id_)
                new.cautions = _as_kept(old.cautions, str(lookup.reason), bool(vouchers))
                if vouchers:
                    new.vouchers = [*old.vouchers, [self._reader.manner, *vouchers[trial.id]]]
                (self.sheets.save_head if trial.portion else self.layout.save_attempt)(new)
            kept += 1
        return kept

    def _with_those_replaced(
        self, trial: Trial, name: str, names: list[str], present: Present
    ) -> list[Attempt]:
        """A stale attempt, after the others of its version, which must not drop out of sight."""
        edits = present.all_that_differs(self._records[name].code) if names[1:] else frozenset()
        others = [
            other
            for other in reversed(names)
            if other != name
            and other.split(".")[1] == name.split(".")[1]
            and (record := self._records.get(other))
            and changes_to(trial, other, record, present)
            and record.form in ("", self._records[name].form)
            and (not record.code or present.all_that_differs(record.code) <= edits)
        ]
        return [*filter(None, map(self.layout.read_attempt, [*others, name]))]

    def differences(self, codes: Iterable[str]) -> dict[str, frozenset[tuple[str, str]]]:
        """Equal for versions that have gone stale in just the same way."""
        present = Present(self._versions)
        return {code: present.all_that_differs(code) for code in codes}

    def version(self, code: str) -> CodeVersion:
        """What a record's `code` stands for. A trial that failed may have none."""
        return self._versions.load(code) or CodeVersion({}, {}, "")

    def change_since(self, code: str) -> str | None:
        return Present(self._versions).change_since(code)

    def edits_since(self, code: str) -> str | None:
        return Present(self._versions).edits_since(code)

    def output_of(self, attempt: str) -> str:
        """The hash that a stage's folder has now."""
        return self._versions.output(attempt)

    def log_of(self, trial: Trial) -> Path | None:
        """The latest attempt's output. A trial that ended without printing anything has none."""
        logs, ended = (next(self.attempts_of([trial], suffix))[1] for suffix in ("log", "json"))
        name = max(logs + ended, key=stamp_of, default=None)
        while name and name not in logs:
            name = (self.layout.read_attempt(name) or Attempt()).kept_from
        return Path(f"{self.layout.attempt(name)}.log") if name else None

    def attempt_behind(self, trial: Trial, *, is_running: bool) -> str:
        """The name of the attempt that made the trial's result, which may not be the latest."""
        ((_, names),) = self.attempts_of([trial], "log" if is_running else "json")
        name = names[0] if is_running else self._judge(trial, names, Present(self._versions))[1]
        while name and (earlier := (self.layout.read_attempt(name) or Attempt()).kept_from):
            name = earlier
        return name

    def read_note(self, name: str) -> Any | None:
        return read_json(self.layout.note(name))

    def write_note(self, name: str, value: Any) -> None:
        try:
            self.layout.prepare()
            write_atomically(self.layout.note(name), json.dumps(value))
        except OSError as error:
            raise AblateError(f"{self.root}: can't be written to: {error.strerror}.") from None

    def take(self, attempt: Attempt, output_file: str | None) -> Record:
        """The record of an attempt that has been saved, which now needn't be read back."""
        if attempt.sorted_as == JOURNALED:
            return Record(error=attempt.error, traceback=attempt.traceback, code=attempt.code)
        record = self._records[attempt.name] = self._reader.record(attempt, output_file)
        return record

    def attempts_of(
        self, trials: Iterable[Trial], suffix: str = "json"
    ) -> Iterator[tuple[Trial, list[str]]]:
        """As `attempts_at`, with those that are stored under former ids and precursors'."""
        distinct = {trial.id: trial for trial in trials}.values()
        others = [(*t.former_ids, *(precursor.id for precursor in t.precursors)) for t in distinct]
        ids = (id_ for t, own in zip(distinct, others, strict=True) for id_ in (t.id, *own))
        found = self.attempts_at(ids, suffix)
        for trial, own in zip(distinct, others, strict=True):
            names = next(found)[1]
            for _ in own:
                names = sorted([*names, *next(found)[1]], key=stamp_of, reverse=True)
            yield trial, names

    def attempts_at(
        self, trials: Iterable[str], suffix: str = "json"
    ) -> Iterator[tuple[str, list[str]]]:
        """Each trial with the names of its ended attempts, newest first."""
        buckets: dict[str, dict[str, list[str]]] = {}
        for trial in trials:
            bucket = self.layout.bucket(trial)
            if bucket not in buckets:
                buckets[bucket] = self.layout.attempts(bucket, suffix)
            yield trial, buckets[bucket].get(trial, [])

    def _judge(self, trial: Trial, names: list[str], present: Present) -> tuple[Lookup, str]:
        """As `_newest`, but a trial fails with any stage that it needs."""
        if not trial.needs:
            return self._newest(trial, names, present)
        for stage, own in self.attempts_of(n for n in trial.needs if n.id not in present.stages):
            present.stages[stage.id] = self._judge(stage, own, present)[0]
        stages = tuple((stage, present.stages[stage.id]) for stage in trial.needs)
        for stage, found in stages:
            if found.state == "failed":
                record = failure_of(stage, found.reason)
                return Lookup("failed", record, record.error, stages=stages), ""
        lookup, name = self._newest(trial, names, present)
        return replace(lookup, stages=stages), name

    def _newest(self, trial: Trial, names: list[str], present: Present) -> tuple[Lookup, str]:
        """The newest valid result, or else the newest attempt; with that attempt's name."""
        if trial.portion:
            return self._answers(trial, trial.portion, names, present), "".join(names[:1])
        records = {n: r for n in names if (r := self._records.get(n) or self._read(n, trial))}
        changes = {
            name: changes_to(trial, name, record, present) for name, record in records.items()
        }
        newest = None
        for name, record in records.items():
            change = changes[name]
            if record.is_unkept:
                newest = newest or (Lookup("stale", record, change or record.error), name)
            elif record.error and not addition_to(trial, name):
                is_misread = record.is_misread and not change
                newest = newest or (Lookup("failed", record, record.error, (), is_misread), name)
            elif not change:
                others = (r for other, r in records.items() if other != name and not changes[other])
                return Lookup(
                    "ok", record, replaced=tuple(r for r in others if not r.is_unkept)
                ), name
            elif not record.error and self._versions.load(record.code):
                is_gone = bool(folder_lost(record, present))
                newest = newest or (Lookup("stale", record, change, is_gone=is_gone), name)
        return newest or (_MISSING, "")

    def _answers(
        self, trial: Trial, portion: Portion, ended: list[str], present: Present
    ) -> Lookup:
        found = self.sheets.judge(trial, portion, self.journals_of(trial), present)
        last = self.layout.read_attempt(ended[0]) if ended and found.state == "missing" else None
        if not last or not last.error or addition_to(trial, last.name):
            return found
        record = found.record or Record(error=last.error, traceback=last.traceback)
        return replace(found, state="failed", record=record, reason=last.error)

    def _read(self, name: str, trial: Trial) -> Record | None:
        attempt = self.layout.read_attempt(name)
        if not attempt:
            return None
        record = self.take(attempt, trial.output_file)
        if not all(self._still_vouches(trial, *voucher) for voucher in attempt.vouchers):
            record = self._records[name] = replace(record, error=_UNVOUCHED, is_unkept=True)
        return record

    def _still_vouches(self, trial: Trial, manner: str, *voucher: str) -> bool:
        """Values that agreed may differ once they are read in another way."""
        if manner == self._reader.manner:
            return True
        attempts = filter(None, map(self.layout.read_attempt, voucher[:2]))
        records = [self._reader.record(attempt, trial.output_file) for attempt in attempts]
        unsteady = set(voucher[2:]) - {self._metric}
        return len(records) == 2 and records[0].differs_from(records[1], self._metric) <= unsteady


def failure_of(stage: Trial, error: str | None) -> Record:
    """What becomes of a trial that needs this run."""
    return Record(error=f"the stage {stage.stage} failed: {error}")


def _as_kept(
    cautions: list[tuple[str, str]], reason: str, is_rechecked: bool
) -> list[tuple[str, str]]:
    """One caution tells of every change. No recheck vouches for what was once kept unchecked."""
    earlier = {
        kind: message.removeprefix(_KEPT[kind]) for kind, message in cautions if kind in _KEPT
    }
    kind = "rechecked" if is_rechecked and "kept_stale" not in earlier else "kept_stale"
    reasons = dict.fromkeys("; ".join([*earlier.values(), reason]).split("; "))
    others = [caution for caution in cautions if caution[0] not in _KEPT]
    return [*others, (kind, _KEPT[kind] + "; ".join(reasons))]
