"""The trials that a plan calls for, and what became of them.

All work that depends on earlier results goes through `gather`: tuning, adaptive seeds and
`together` in its rounds, and `confirm` and `prune` by gathering further plans. Trials may come from
anywhere.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

from ablate.errors import encodable
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.spec.patch import tagged
from ablate.spec.secrets import redactor_for
from ablate.store.record import Record
from ablate.store.results import (
    Measure,
    Notice,
    Results,
    Run,
    Status,
    StoredSearch,
    Tuning,
    TuningRun,
)
from ablate.store.trials import Lookup
from ablate.study.example_sets import ExampleSets
from ablate.study.outline import outline_of
from ablate.study.stages import stage_notices
from ablate.study.tuning import Memory, Source, Tuner

_MOST_NOTICES_OF_A_KIND = 3


def distinct_trials(planned: Iterable[PlannedRun]) -> list[Trial]:
    """In order. Variants with equal configs share a trial, which the first of them names."""
    trials: dict[str, Trial] = {}
    for arm, seed in planned:
        trial = arm.trial(seed)
        trials.setdefault(trial.id, trial)
    return list(trials.values())


def gather(plan: Plan, source: Source, memory: Memory | None = None) -> "Ledger":
    ledger = Ledger(plan, memory)
    ledger.tune(source)
    planned = ledger.plan.first_round()
    while planned:
        ledger.planned.update(dict.fromkeys(planned))
        waiting = {arm.trial(seed).id: Lookup("missing") for arm, seed in planned if arm.is_waiting}
        ready = [(arm, seed) for arm, seed in planned if not arm.is_waiting]
        ledger.lookups.update(waiting | dict(source(ledger.plan, ready) if ready else {}))
        is_adaptive = plan.least_seeds or plan.least_examples
        planned = ledger.next_round() if is_adaptive and ledger.records else []
        if not planned and ledger.plan.awaits_together:
            planned = ledger.add_together(source)
    return ledger


def _as_json(value: Any) -> Any:
    return [*map(_as_json, value)] if isinstance(value, list | tuple) else tagged(value)


class Ledger:
    def __init__(self, plan: Plan, memory: Memory | None = None) -> None:
        self.plan, spec = plan, plan.spec
        self._tuner = spec.tune and Tuner(spec, spec.tune, memory)
        self.planned: dict[PlannedRun, None] = {}
        self.lookups: dict[str, Lookup] = {}
        self._runs: dict[PlannedRun, tuple[Record, Run]] = {}
        self._redact = redactor_for(spec)
        self._examples = ExampleSets(spec, self._redact)

    @property
    def records(self) -> dict[str, Record]:
        """Stale ones are never among them, so two versions of the code are never pooled."""
        return {id_: record for id_, f in self.lookups.items() if (record := f.current)}

    def tune(self, source: Source) -> None:
        if self._tuner:
            self.plan = self._tuner.tuned(self.plan, source)
            self.lookups |= {t.id: self._tuner.lookups[t.id] for t in distinct_trials(self.tuning)}

    @property
    def tuning(self) -> list[PlannedRun]:
        """The tuning runs that have been called for so far."""
        return self._tuner.planned if self._tuner else []

    def next_round(self) -> list[PlannedRun]:
        from ablate.analysis.families import seeds_wanted

        wanted = seeds_wanted(self.results())
        counts = [(c, n) for c in self.plan.arms if (n := wanted.get((c.dataset, c.variant.name)))]
        if self.plan.least_examples:
            return self._with_more_examples(counts)
        return [
            (arm, seed)
            for index, seed in enumerate(self.plan.seeds[: max(wanted.values(), default=0)])
            for arm, count in counts
            if index < count and (arm, seed) not in self.planned
        ]

    def _with_more_examples(self, counts: list[tuple[Arm, int]]) -> list[PlannedRun]:
        """Each run takes the place of the one that it extends."""
        sheets = ((a, n, self.lookups[a.trial(self.plan.seeds[0]).id].sheet) for a, n in counts)
        grown = {arm: arm.over(count) for arm, count, own in sheets if own and count > own.count}
        self.plan = self.plan.with_arms([grown.get(arm, arm) for arm in self.plan.arms])
        self.planned = {(grown.get(arm, arm), seed): None for arm, seed in self.planned}
        self._runs = {run: known for run, known in self._runs.items() if run in self.planned}
        return [(arm, seed) for seed in self.plan.seeds for arm in grown.values()]

    def add_together(self, source: Source) -> list[PlannedRun]:
        """Once every single is in, the runs that remove all the negligible components at once."""
        before = self.plan
        records = {i for i in self.records if not (s := self.lookups[i].sheet) or not s.untried}
        singles = {variant.name for variant in before.singles_of(before.components)}
        if any(a.variant.name in singles and a.trial(s).id not in records for a, s in self.planned):
            return []
        from ablate.analysis.together import to_remove_together

        self.plan = before.with_together(to_remove_together(self.results()))
        if len(self.plan.arms) > len(before.arms):
            del self._outline
            self.tune(source)
        added = self.plan.arms[len(before.arms) :]
        return [(arm, seed) for seed in before.first_seeds for arm in added]

    def results(self, left_out: Collection[str] = ()) -> Results:
        runs = [self._run(planned_run, left_out) for planned_run in self.planned]
        return replace(
            self._outline,
            runs=runs,
            example_sets=[*self._examples.sets],
            notices=self._notices(),
            tuning=self._stored_tuning(),
        )

    def readable_results(self, left_out: Collection[str] = ()) -> Results:
        """With what only a reader needs."""
        return self._examples.readable(self.results(left_out), self.plan, self.lookups)

    def _stored_tuning(self) -> Tuning | None:
        tune, tuner, records = self.plan.spec.tune, self._tuner, self.records
        if not tune or not tuner:
            return None
        searches = []
        for arm in self.plan.arms:
            runs = []
            for tried, seed in tuner.search_of(arm).runs:
                if found := records.get(id_ := tried.trial(seed).id):
                    score, error = tuner.score_of(self.lookups[id_]), self._as_text(found.error)
                    cost = found.metrics.get(self.plan.spec.cost.metric or "")
                    runs.append(
                        TuningRun(tried.setting or (), seed, score, error, found.code, cost)
                    )
            searches.append(StoredSearch(arm.variant.name, arm.dataset, runs, arm.setting))
        over = self._redact.tree({key: _as_json(values) for key, values in tune.values.items()})
        return Tuning(over, Measure(tune.by.name, tune.by.goal), tuner.runs_each, searches)

    def _run(self, planned_run: PlannedRun, left_out: Collection[str]) -> Run:
        arm, seed = planned_run
        trial = arm.trial(seed).id
        lookup = self.lookups[trial]
        record, is_left_out = lookup.current, trial in left_out and lookup.state != "ok"
        if record is None or (is_left_out and not (lookup.sheet and record.metrics)):
            status: Status = "left_out" if is_left_out else "missing"
            return Run(arm.variant.name, seed, status, dataset=arm.dataset, trial=trial)
        if planned_run in self._runs and self._runs[planned_run][0] is record:
            return self._runs[planned_run][1]
        endings = (self._ending(other) for other in lookup.replaced)
        run = Run(
            variant=arm.variant.name,
            seed=seed,
            status="failed" if record.error else "diverged" if record.divergence else "ok",
            metrics={} if record.error else record.metrics,
            dataset=arm.dataset,
            seconds=record.seconds,
            error=self._as_text(record.error or record.divergence),
            trial=trial,
            code=record.code or None,
            not_finite=record.not_finite,
            curve=record.curve,
            replaced=tuple(ending for ending in endings if ending != self._ending(record)),
        )
        run = self._examples.with_table(run, record.examples) if record.examples else run
        if lookup.sheet and not record.error:
            run = self._examples.with_sheet(run, lookup.sheet)
        elif price := self.plan.spec.cost.metric:
            run = replace(run, cost=record.metrics.get(price))
        self._runs[planned_run] = record, run
        return run

    def _ending(self, record: Record) -> str:
        if record.error:
            return f"failed: {self._as_text(record.error)}"
        value = record.metrics.get(self.plan.spec.metric.name)
        return "diverged" if value is None else f"gave {value:.6g}"

    def _as_text(self, error: str | None) -> str | None:
        return error and encodable(self._redact(error))

    def _notices(self) -> list[Notice]:
        by_kind: dict[str, Counter[str]] = defaultdict(Counter)
        for record in self.records.values():
            for caution in record.cautions:
                by_kind[caution.kind][caution.message] += 1
        return [
            Notice(kind, f"{'A trial' if count == 1 else f'Each of {count:,} trials'} {message}.")
            for kind, counts in by_kind.items()
            for message, count in sorted(counts.items())[:_MOST_NOTICES_OF_A_KIND]
        ] + stage_notices(self.plan.spec, self.lookups)

    @cached_property
    def _outline(self) -> Results:
        outline = outline_of(self.plan)
        variants = [replace(v, changes=self._redact(v.changes)) for v in outline.variants]
        return replace(outline, variants=variants)
