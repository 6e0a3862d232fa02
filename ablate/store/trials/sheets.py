"""Which stored answers hold for a trial that has examples."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace

import numpy as np

from ablate.errors import AblateError
from ablate.plan.examples import Portion
from ablate.plan.trial import Trial
from ablate.spec.model import Spec
from ablate.store.record import Caution, Record
from ablate.store.trials.answers import Journal
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.changes import changes_to
from ablate.store.trials.layout import Layout, write_atomically
from ablate.store.trials.lookup import Lookup
from ablate.store.trials.pooled import LABEL, PREDICTED, pooled_scores
from ablate.store.trials.sheet import Floats, Sheet, spent_on
from ablate.store.trials.versions import Present, Versions


def columns_in(sheet: Sheet, spec: Spec) -> dict[str, Floats]:
    """Each metric's score on each example that has been tried."""
    name, settings = spec.metric.name, sheet.portion.file.settings
    if not sheet.predictions:
        return {name: sheet.scores(name) for name in sheet.names}
    if settings.min or settings.samples > 1:
        raise AblateError(
            f"{name} is computed from one prediction for every example. Remove examples.min and "
            "examples.samples. The answers so far are kept."
        )
    try:
        pooled = np.array(pooled_scores(name, *zip(*sheet.predictions, strict=True)), dtype=float)
    except ValueError as error:
        if sheet.count == len(sheet.portion.file.ordered.ids):
            raise AblateError(f"{name} {error}.") from None
        pooled = np.full(sheet.tried, np.nan)
    others = (own for own in sheet.names if own not in (LABEL, PREDICTED[name]))
    return {own: sheet.scores(own) for own in others} | {name: pooled}


def lookup_of(sheet: Sheet, spec: Spec, head: Attempt) -> Lookup:
    """Its record covers the leading examples that have been tried."""
    if not sheet.tried or (sheet.predictions and sheet.untried):
        return Lookup("missing", sheet=sheet)
    columns = columns_in(sheet, spec)
    metrics = {n: float(np.nanmean(c)) for n, c in columns.items() if not np.isnan(c).all()}
    fault = next((fault for fault, _ in sheet.faults.most_common(1)), None)
    cautions = [*head.cautions]
    if sheet.repeated:
        cautions.append(("replaced_attempts", "was run more than once, and the last answers count"))
    record = Record(
        metrics,
        seconds=sheet.usual_seconds,
        error=None if spec.metric.name in metrics else fault,
        code=head.code,
        cautions=tuple(Caution(*caution) for caution in dict.fromkeys(map(tuple, cautions))),
    )
    if sheet.untried:
        return Lookup("missing", record, sheet=sheet)
    return Lookup("failed" if fault else "ok", record, fault, sheet=sheet)


class Sheets:
    def __init__(self, spec: Spec, layout: Layout, versions: Versions) -> None:
        self._spec, self._layout, self._versions = spec, layout, versions
        self._journals: dict[str, Journal] = {}  # by attempt
        self._latest: dict[str, tuple[object, Lookup]] = {}  # by trial, with what it came from

    def judge(self, trial: Trial, portion: Portion, names: list[str], present: Present) -> Lookup:
        """`names` are the attempts that have a journal, newest first."""
        judged = [*self._judged(trial, names, present)]
        valid = [(head, journal) for head, journal, change in judged if not change]
        source = (
            portion.file,
            portion.count,
            [(h.name, h.code, len(j.keys), c) for h, j, c in judged],
        )
        if (latest := self._latest.get(trial.id)) and latest[0] == source:
            return latest[1]
        sheet = Sheet(portion, [journal for _, journal in valid])
        head = Attempt(code=self._joined({own.code for own, _ in valid}))
        head.cautions = [caution for own, _ in valid for caution in own.cautions]
        lookup = lookup_of(sheet, self._spec, head)
        if sheet.untried and (stale := [one for one in judged if one[2]]):
            former = Sheet(portion, [journal for _, journal, _ in judged])
            if former.untried < sheet.untried:
                lookup = replace(lookup, state="stale", reason=stale[-1][2], former=former)
        self._latest[trial.id] = source, lookup
        return lookup

    def _joined(self, codes: set[str]) -> str:
        """A version of all that several attempts used. They all hold, so they agree."""
        if len(codes) > 1:
            versions = [asdict(own) for code in codes if (own := self._versions.load(code))]
            parts = ("files", "packages", "facts")
            joined = {p: {k: v for own in versions for k, v in own[p].items()} for p in parts}
            with suppress(OSError):
                return self._layout.save_version(versions[0] | joined)
        return min(codes, default="")

    def _judged(
        self, trial: Trial, names: list[str], present: Present
    ) -> Iterator[tuple[Attempt, Journal, str | None]]:
        """Oldest first, each with what has changed since. One that was kept is only a head."""
        heads = [(name, self._journal(name).head) for name in reversed(names)]
        for name, head in heads:
            if head:
                record = Record(code=head.code, form=head.form, stages=head.stages)
                journal = self._journal(head.kept_from or name)
                yield replace(head, name=name), journal, changes_to(trial, name, record, present)

    def _journal(self, name: str) -> Journal:
        if name not in self._journals:
            self._journals[name] = Journal(self._spec.metric.name, self._layout.journal(name))
        self._journals[name].catch_up()
        return self._journals[name]

    def stale(self, trial: Trial, names: list[str], present: Present) -> list[Attempt]:
        """The heads of the journals that went stale last, and not those of still older code."""
        judged = [*self._judged(trial, names, present)]
        taken = {id(journal) for _, journal, change in judged if not change}
        heads = [head for head, journal, _ in judged if id(journal) not in taken]
        edits = present.all_that_differs(heads[-1].code)
        return [head for head in heads if present.all_that_differs(head.code) <= edits]

    def save_head(self, head: Attempt) -> None:
        write_atomically(self._layout.journal(head.name), f"{json.dumps(head.as_stored())}\n")

    def paid(self, names: list[str], price: float) -> tuple[int, float]:
        """The answers in these attempts' own journals, and what they cost."""
        journals = [*map(self._journal, names)]
        return sum(len(j.keys) for j in journals), spent_on(journals, self._spec.cost.metric, price)
