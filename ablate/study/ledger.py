"""The trials that a study has called for so far, and what became of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from ablate.plan.plan import Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.store.record import Examples, Record
from ablate.store.results import ExampleSet, Notice, Results, Run, Status
from ablate.study.outline import outline_of

_MOST_NOTICES_OF_A_KIND = 3


def distinct_trials(planned: Iterable[PlannedRun]) -> list[Trial]:
    """In order. Variants with equal configs share a trial, which the first of them names."""
    trials: dict[str, Trial] = {}
    for arm, seed in planned:
        trial = arm.trial(seed)
        trials.setdefault(trial.id, trial)
    return list(trials.values())


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.planned: dict[PlannedRun, None] = {}
        self.records: dict[str, Record] = {}
        self.left_out: set[str] = set()
        self._runs: dict[PlannedRun, tuple[Record, Run]] = {}
        self._example_sets: list[ExampleSet] = []

    def fill(self, obtain: Callable[[list[PlannedRun]], None]) -> None:
        """Call for trials round by round. `obtain` adds what it can to `records`."""
        planned = self.plan.first_round()
        while planned:
            self.planned.update(dict.fromkeys(planned))
            obtain(planned)
            planned = self._next_round() if self.plan.least_seeds and self.records else []

    def _next_round(self) -> list[PlannedRun]:
        from ablate.analysis.families import seeds_wanted

        wanted = seeds_wanted(self.results())
        counts = [(c, n) for c in self.plan.arms if (n := wanted.get((c.dataset, c.variant.name)))]
        return [
            (arm, seed)
            for index, seed in enumerate(self.plan.seeds[: max(wanted.values(), default=0)])
            for arm, count in counts
            if index < count and (arm, seed) not in self.planned
        ]

    def results(self) -> Results:
        runs = [self._run(planned_run) for planned_run in self.planned]
        return replace(
            self._outline, runs=runs, example_sets=[*self._example_sets], notices=self._notices()
        )

    def _run(self, planned_run: PlannedRun) -> Run:
        arm, seed = planned_run
        trial = arm.trial(seed).id
        record = self.records.get(trial)
        if record is None:
            status: Status = "left_out" if trial in self.left_out else "missing"
            return Run(arm.variant.name, seed, status, dataset=arm.dataset, trial=trial)
        if planned_run in self._runs and self._runs[planned_run][0] is record:
            return self._runs[planned_run][1]
        is_ok = record.error is None
        example_set, scores = self._aligned(record.examples if is_ok else None)
        run = Run(
            variant=arm.variant.name,
            seed=seed,
            status="ok" if is_ok else "failed",
            metrics=record.metrics if is_ok else {},
            dataset=arm.dataset,
            seconds=record.seconds,
            error=record.error and record.error.encode(errors="replace").decode(),
            trial=trial,
            code=record.code or None,
            example_set=example_set,
            scores=scores,
        )
        self._runs[planned_run] = record, run
        return run

    def _aligned(self, examples: Examples | None) -> tuple[int | None, list[float] | None]:
        """A trial's set of examples, which is stored once, and its scores in that set's order."""
        if examples is None:
            return None, None
        order = sorted(range(len(examples.ids)), key=examples.ids.__getitem__)
        groups = examples.groups and [examples.groups[index] for index in order]
        found = ExampleSet([examples.ids[index] for index in order], groups)
        if found not in self._example_sets:
            self._example_sets.append(found)
        return self._example_sets.index(found), [examples.scores[index] for index in order]

    def _notices(self) -> list[Notice]:
        by_kind: dict[str, Counter[str]] = defaultdict(Counter)
        for record in self.records.values():
            for caution in record.cautions:
                by_kind[caution.kind][caution.message] += 1
        return [
            Notice(kind, f"{'A trial' if count == 1 else f'Each of {count:,} trials'} {message}.")
            for kind, counts in by_kind.items()
            for message, count in sorted(counts.items())[:_MOST_NOTICES_OF_A_KIND]
        ]

    @cached_property
    def _outline(self) -> Results:
        return outline_of(self.plan)
