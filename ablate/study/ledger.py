"""The trials that a study has called for so far, and what became of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from ablate.plan.plan import Plan, Slot
from ablate.plan.trial import Trial
from ablate.store.record import Examples, Record
from ablate.store.results import ExampleSet, Notice, Results, Run, Status
from ablate.study.outline import outline_of

_MOST_NOTICES_OF_A_KIND = 3


def distinct_trials(slots: Iterable[Slot]) -> list[Trial]:
    """In order. Variants with equal configs share a trial, which the first of them names."""
    trials: dict[str, Trial] = {}
    for cell, seed in slots:
        trial = cell.trial(seed)
        trials.setdefault(trial.id, trial)
    return list(trials.values())


class Ledger:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.slots: dict[Slot, None] = {}
        self.records: dict[str, Record] = {}
        self.left_out: set[str] = set()
        self._runs: dict[Slot, tuple[Record, Run]] = {}
        self._example_sets: list[ExampleSet] = []

    def fill(self, obtain: Callable[[list[Slot]], None]) -> None:
        """Call for trials round by round. `obtain` adds what it can to `records`."""
        slots = self.plan.first_slots()
        while slots:
            self.slots.update(dict.fromkeys(slots))
            obtain(slots)
            slots = self._next_round() if self.plan.least_seeds and self.records else []

    def _next_round(self) -> list[Slot]:
        from ablate.analysis.questions import seeds_wanted

        wanted = seeds_wanted(self.results())
        counts = [(c, n) for c in self.plan.cells if (n := wanted.get((c.dataset, c.variant.name)))]
        return [
            (cell, seed)
            for index, seed in enumerate(self.plan.seeds[: max(wanted.values(), default=0)])
            for cell, count in counts
            if index < count and (cell, seed) not in self.slots
        ]

    def results(self) -> Results:
        runs = [self._run(slot) for slot in self.slots]
        return replace(
            self._outline, runs=runs, example_sets=[*self._example_sets], notices=self._notices()
        )

    def _run(self, slot: Slot) -> Run:
        cell, seed = slot
        trial = cell.trial(seed).id
        record = self.records.get(trial)
        if record is None:
            status: Status = "left_out" if trial in self.left_out else "missing"
            return Run(cell.variant.name, seed, status, dataset=cell.dataset, trial=trial)
        if slot in self._runs and self._runs[slot][0] is record:
            return self._runs[slot][1]
        is_ok = record.error is None
        example_set, scores = self._aligned(record.examples if is_ok else None)
        run = Run(
            variant=cell.variant.name,
            seed=seed,
            status="ok" if is_ok else "failed",
            metrics=record.metrics if is_ok else {},
            dataset=cell.dataset,
            seconds=record.seconds,
            error=record.error and record.error.encode(errors="replace").decode(),
            trial=trial,
            code=record.code or None,
            example_set=example_set,
            scores=scores,
        )
        self._runs[slot] = record, run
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
