"""What a plan would run, what is stored already, and what the rest would cost."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import median, stdev

from ablate.plan.plan import Cell, Plan, Slot
from ablate.plan.summary import Forecast, PlannedVariant, Spending
from ablate.plan.variants import TIERS
from ablate.store.trials import Lookup, TrialStore
from ablate.study.budget import Allowance, Caps, Fitter, fit_first_round
from ablate.study.history import startup_seconds
from ablate.study.ledger import distinct_trials
from ablate.study.numerics import load_numerics
from ablate.study.selection import Selection
from ablate.study.stored import stored_ledger
from ablate.study.timing import Timing, wall_time


@dataclass(frozen=True)
class _Prices:
    timing: Timing
    jobs: int
    per_hour: float | None

    def spending(self, name: str, states: list[str], to_run: list[Cell]) -> Spending:
        tally, seconds = Counter(states), [self.timing.seconds(cell) for cell in to_run]
        is_known = self.timing.source is not None or not to_run
        hours = sum(seconds) / 3600
        return Spending(
            name=name,
            total=len(states),
            cached=tally["ok"],
            stale=tally["stale"],
            failed=tally["failed"],
            running=tally["running"],
            queued=tally["queued"],
            to_run=len(to_run),
            seconds=wall_time(seconds, self.jobs) if is_known else None,
            money=hours * self.per_hour if is_known and self.per_hour is not None else None,
        )


def forecast(store: TrialStore, plan: Plan, selection: Selection, jobs: int) -> Forecast:
    selection.check(plan)
    ledger, lookups = stored_ledger(store, plan)
    slots, running = list(ledger.slots), store.running()
    started = store.started(running)
    prices = _Prices(Timing(plan, slots, lookups), jobs, plan.spec.cost.per_hour)
    needed = {
        t.id for t in distinct_trials(selection.of(plan, slots)) if lookups[t.id].state != "ok"
    }
    chosen = needed
    can_fit = prices.timing.source or not selection.caps.need_timing
    if selection.caps != Caps() and can_fit:
        fitter = Fitter(
            needed, prices.timing, Allowance.of(selection.caps, plan, jobs, prices.timing)
        )
        fit_first_round(plan, fitter, jobs)
        fitter.take([slot for slot in slots if slot[1] not in plan.first_seeds])
        chosen = needed & {trial.id for trial in distinct_trials(fitter.taken)}

    owners: dict[str, Cell] = {}
    states: dict[Cell, list[str]] = {cell: [] for cell in plan.cells}
    for cell, seed in slots:
        id_ = cell.trial(seed).id
        if owners.setdefault(id_, cell) is cell:
            is_running = id_ in running and lookups[id_].state != "ok"
            active = "running" if id_ in started else "queued"
            states[cell].append(active if is_running else lookups[id_].state)
    to_run: dict[Cell, list[Cell]] = defaultdict(list)
    for id_ in chosen:
        to_run[owners[id_]].append(owners[id_])

    def spending(name: str, cells: list[Cell]) -> Spending:
        own_states = [state for cell in cells for state in states[cell]]
        return prices.spending(name, own_states, [c for cell in cells for c in to_run[cell]])

    by_tier = {tier: [cell for cell in plan.cells if cell.variant.tier == tier] for tier in TIERS}
    cut = needed - chosen
    pairs = sum(plan.structure.can_pair(*pair) for pair in combinations(plan.switches, 2))
    pair_runs = pairs * len(plan.datasets) * len(plan.first_seeds)
    total = spending("total", plan.cells)
    if total.seconds and prices.timing.is_measured:
        total = replace(total, seconds=total.seconds + startup_seconds(store, plan.spec))
    return Forecast(
        name=plan.spec.name,
        scale=plan.scale,
        seeds=plan.first_seeds,
        most_seeds=len(plan.seeds),
        jobs=jobs,
        variants=[
            _planned(plan, cell, owners, spending(cell.label, [cell])) for cell in plan.cells
        ],
        tiers=[spending(tier, cells) for tier, cells in by_tier.items() if cells],
        runs=total,
        all_pairs=prices.spending("all pairs", ["missing"] * pair_runs, plan.cells[:1] * pair_runs),
        left_out=list({owners[id_].label: None for id_ in owners if id_ in cut}),
        stale_reasons=dict(Counter(str(f.reason) for f in lookups.values() if f.state == "stale")),
        timed_from=prices.timing.source,
        detectable=_detectable(plan, slots, lookups),
    )


def _planned(plan: Plan, cell: Cell, owners: dict[str, Cell], runs: Spending) -> PlannedVariant:
    owner = owners[cell.trial(plan.seeds[0]).id]
    return PlannedVariant(
        name=cell.variant.name,
        dataset=cell.dataset,
        kind=cell.variant.kind,
        tier=cell.variant.tier,
        config=cell.config,
        changes=plan.changes(cell.variant),
        same_as=None if owner is cell else owner.variant.name,
        runs=runs,
    )


def _detectable(plan: Plan, slots: list[Slot], lookups: dict[str, Lookup]) -> float | None:
    """The effect that the singles would find four times in five, at the noise seen so far."""
    spec = plan.spec
    values: dict[tuple[str | None, str], dict[int, float]] = defaultdict(dict)
    for cell, seed in slots:
        record = lookups[cell.trial(seed).id].record
        if cell.variant.tier == "singles" and record and spec.metric.name in record.metrics:
            values[cell.dataset, cell.variant.name][seed] = record.metrics[spec.metric.name]
    noises = []
    for (dataset, _), own in values.items():
        full = values.get((dataset, "full"), {})
        differences = [value - full[seed] for seed, value in own.items() if seed in full]
        if len(differences) > 1 and (noise := stdev(differences)) > 1e-12 * abs(max(own.values())):
            noises.append(noise)
    if not noises or spec.metric.per_example:
        return None
    load_numerics()
    from ablate.analysis.stats.advice import detectable_effect

    comparisons = len(spec.components) * len(plan.datasets)
    return detectable_effect(median(noises), len(plan.seeds), comparisons, spec.test)
