"""The trials that a study has called for so far, and what became of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property

from ablate.plan.plan import Plan, Slot
from ablate.plan.trial import Trial
from ablate.plan.variants import Variant, pairs_of
from ablate.spec.patch import Patch, value_at
from ablate.store.record import Examples, Record
from ablate.store.results import (
    ExampleSet,
    Hypothesis,
    Measure,
    Notice,
    Part,
    Results,
    Row,
    Run,
    Status,
)

_MOST_NOTICES_OF_A_KIND = 3
_MOST_CHANGES = 12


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
        plan, spec = self.plan, self.plan.spec
        metric, named = spec.metric, {plan.structure.ordered(p.components): p for p in spec.pairs}
        return Results(
            name=spec.name,
            metric=Measure(metric.name, metric.goal, metric.margin, metric.per_example),
            components=[self._part(name) for name in plan.structure.names],
            variants=[self._row(variant) for variant in plan.variants],
            runs=[],
            seeds=list(plan.seeds),
            pairs=[
                Hypothesis((a, b), named[a, b].expect, named[a, b].because)
                if (a, b) in named
                else Hypothesis((a, b))
                for a, b in pairs_of(spec, plan.structure)
            ],
            datasets=list(spec.datasets),
            scale=plan.scale,
            design=list(spec.design),
            test=spec.test,
            least_seeds=plan.least_seeds,
            deterministic=spec.deterministic,
            secondary=spec.secondary,
            spec={},
            spec_path=spec.relative_path,
        )

    def _part(self, name: str) -> Part:
        plan, switch = self.plan, self.plan.switches[name]
        full = plan.full_configs[plan.datasets[0]]
        amounts = _amount({key: value_at(full, key) for key in switch.off}), _amount(switch.off)
        return Part(name, plan.structure.ordered(plan.structure.prerequisites[name]), amounts)

    def _row(self, variant: Variant) -> Row:
        other, changes = variant.alternative, self.plan.changes(variant)
        described = ", ".join(f"{c.key}: {c.before} → {c.after}" for c in changes[:_MOST_CHANGES])
        return Row(
            name=variant.name,
            kind=variant.kind,
            off=None if other else self.plan.structure.ordered(variant.off),
            subject=variant.subject,
            amount=_amount(other.patch) if other and other.kind == "level" else None,
            changes=described + (", ..." if len(changes) > _MOST_CHANGES else ""),
        )


def _amount(patch: Patch) -> float | None:
    """The finite number that a patch sets, if that is all that it does."""
    values = list(patch.values())
    is_number = len(values) == 1 and type(values[0]) in (int, float) and abs(values[0]) < 1e300
    return values[0] if is_number else None
