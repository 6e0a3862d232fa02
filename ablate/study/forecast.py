"""What a plan would run, what is stored already, and what the rest would cost."""

import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations
from statistics import median, stdev

from ablate.credentials import Redactor
from ablate.plan.command_line import command_of
from ablate.plan.plan import Arm, Change, Plan, PlannedRun
from ablate.plan.summary import Forecast, PlannedVariant, Spending
from ablate.plan.trial import Trial
from ablate.spec.command import Command
from ablate.spec.model import Spec
from ablate.spec.secrets import redactor_for
from ablate.store.trials import Lookup, TrialStore
from ablate.study.activity import active_trials
from ablate.study.history import startup_seconds
from ablate.study.ledger import distinct_trials
from ablate.study.numerics import load_numerics
from ablate.study.selection import Selection
from ablate.study.stages import stage_lookups
from ablate.study.stored import stored_ledger
from ablate.study.timing import Timing, wall_time


@dataclass(frozen=True)
class _Prices:
    timing: Timing
    jobs: int
    per_hour: float | None

    def spending(self, name: str, states: list[str], to_run: list[Arm]) -> Spending:
        found = self._of(name, states, [self.timing.seconds(arm) for arm in to_run])
        reported = [money for money in map(self.timing.money, to_run) if money is not None]
        calls = round(sum(self.timing.calls(arm) for arm in to_run if arm.portion))
        return replace(found, money=sum(reported) if reported else found.money, calls=calls)

    def if_run(self, name: str, arms: list[Arm]) -> Spending:
        """Of a new trial for each of the arms."""
        return self.spending(name, ["missing"] * len(arms), arms)

    def of_stages(self, trials: list[Trial], active: Mapping[str, str]) -> list[Spending]:
        costs, lacking = self.timing.stages, self.timing.stages.lacking(trials)
        return [
            self._of(
                f"stage {name}",
                [f.state if f.state == "ok" else active.get(i, f.state) for i, f in own.items()],
                [costs.seconds(run) for run in lacking if run.stage == name],
            )
            for name, own in costs.runs.items()
        ]

    def _of(self, name: str, states: list[str], seconds: list[float]) -> Spending:
        tally, is_known = Counter(states), self.timing.source is not None or not seconds
        hours = sum(seconds) / 3600
        return Spending(
            name=name,
            total=len(states),
            cached=tally["ok"],
            stale=tally["stale"],
            failed=tally["failed"],
            running=tally["running"],
            queued=tally["queued"],
            to_run=len(seconds),
            seconds=wall_time(seconds, self.jobs) if is_known else None,
            money=hours * self.per_hour if is_known and self.per_hour is not None else None,
        )


def forecast(store: TrialStore, plan: Plan, selection: Selection, jobs: int) -> Forecast:
    selection.check(plan)
    ledger, active = stored_ledger(store, plan), active_trials(store)
    plan, planned, lookups = ledger.plan, list(ledger.planned), ledger.lookups
    waiting = [(a, s) for a, s in planned + plan.owed if a.is_waiting and plan.spec.stages]
    timing = Timing(
        plan, planned + ledger.tuning, lookups | store.look_up(distinct_trials(waiting))
    )
    prices = _Prices(timing, jobs, plan.spec.cost.per_hour)
    # Tuning runs that have yet to end are priced through their stand-ins.
    ended = [(a, s) for a, s in ledger.tuning if lookups[a.trial(s).id].state in ("ok", "failed")]
    tuning = {arm.trial(seed).id: arm for arm, seed in ended + plan.owed}
    lookups = dict.fromkeys(tuning, Lookup("missing")) | lookups
    priced = ended + plan.owed + planned
    wanted = selection.wanted(plan, priced, lookups)
    chosen = {trial.id for trial in selection.fitting(plan, priced, wanted, timing, jobs)}

    owners: dict[str, Arm] = {}
    states: dict[Arm, list[str]] = {arm: [] for arm in plan.arms}
    for arm, seed in planned:
        id_ = arm.trial(seed).id
        if owners.setdefault(id_, arm) is arm:
            state = lookups[id_].state
            states[arm].append(state if state == "ok" else active.get(id_, state))
    to_run = Counter(owners[id_] for id_ in chosen - tuning.keys())
    asked = [active.get(t.id, lookups[t.id].state) for t in distinct_trials(ledger.tuning)]
    tuning_states = asked + ["missing"] * (len(tuning) - len(asked))
    tuning_to_run = [arm for id_, arm in tuning.items() if id_ in chosen]

    def spending(name: str, arms: list[Arm], *, tunes: bool = False) -> Spending:
        own_states = [state for arm in arms for state in states[arm]] + tuning_states * tunes
        own = [arm for arm in arms for _ in range(to_run[arm])] + tuning_to_run * tunes
        return prices.spending(name, own_states, own)

    by_tier = {tier: [arm for arm in plan.arms if arm.variant.tier == tier] for tier in plan.tiers}
    cut = {trial.id for trial in wanted} - chosen
    stages = prices.of_stages([trial for trial in wanted if trial.id in chosen], active)
    total = _total(store, plan.spec, timing, spending("total", plan.arms, tunes=True), stages)
    command, redact = command_of(plan.spec), redactor_for(plan.spec)
    return Forecast(
        name=plan.spec.name,
        scale=plan.scale,
        seeds=plan.first_seeds,
        most_seeds=len(plan.seeds),
        jobs=jobs,
        variants=[
            _planned(plan, arm, command, owners, spending(arm.label, [arm]), redact)
            for arm in plan.arms
        ],
        tiers=[spending(tier, arms) for tier, arms in by_tier.items() if arms],
        tuning=spending("tuning", [], tunes=True) if plan.spec.tune else None,
        stages=stages,
        runs=total,
        together=_together(plan, prices),
        all_pairs=_all_pairs(plan, prices),
        left_out=list({owners[id_].label: None for id_ in owners if id_ in cut}),
        stale_reasons=dict(Counter(str(f.reason) for f in lookups.values() if f.state == "stale")),
        other_reasons=dict(
            Counter(filter(None, (_why_lacking(a, lookups[id_]) for id_, a in owners.items())))
        ),
        can_recheck=not plan.spec.examples
        and any(f.is_keepable for f in (lookups | stage_lookups(lookups)).values()),
        timed_from=timing.source,
        detectable=_detectable(plan, planned, lookups),
        examples=max((len(p.file.ordered.ids) for p in plan.portions.values()), default=None),
        least_examples=plan.least_examples,
        unstopped=_unstopped(store, plan, jobs) if plan.least_examples and chosen else None,
    )


def _total(
    store: TrialStore, spec: Spec, timing: Timing, trials: Spending, stages: list[Spending]
) -> Spending:
    total = reduce(Spending.followed_by, stages, trials)
    if spec.cost.metric:  # which stages don't report
        total = replace(total, money=trials.money)
    if total.seconds and timing.is_measured:
        total = replace(total, seconds=total.seconds + startup_seconds(store, spec))
    return total


def _runs_each(plan: Plan) -> int:
    """Of a further variant on one data set."""
    return len(plan.first_seeds) + plan.spec.tuning_runs


def _together(plan: Plan, prices: _Prices) -> Spending:
    """What it would remove isn't known yet, so it is priced as full."""
    full = [arm for arm in plan.arms if arm.variant.kind == "full" and plan.awaits_together]
    return prices.if_run("together", full * _runs_each(plan))


def _all_pairs(plan: Plan, prices: _Prices) -> Spending:
    pairs = sum(plan.structure.can_pair(*pair) for pair in combinations(plan.components, 2))
    runs = pairs * len(plan.datasets) * _runs_each(plan)
    return prices.if_run("all pairs", plan.arms[:1] * runs)


def _unstopped(store: TrialStore, plan: Plan, jobs: int) -> Spending:
    arms = [arm.over(sys.maxsize) for arm in plan.arms]
    planned = plan.with_arms(arms).first_round()
    lookups = store.look_up(distinct_trials(planned))
    lacking = {t.id: arm for arm, s in planned if lookups[(t := arm.trial(s)).id].state != "ok"}
    prices = _Prices(Timing(plan, planned, lookups), jobs, plan.spec.cost.per_hour)
    return prices.if_run("every example", [*lacking.values()])


def _why_lacking(arm: Arm, lookup: Lookup) -> str | None:
    if lookup.state == "failed":
        return f"failed: {lookup.reason}"
    if lookup.state == "missing" and lookup.sheet and lookup.sheet.calls:
        return "some examples have not been called"
    return arm.history if lookup.state == "missing" else None


def _planned(
    plan: Plan,
    arm: Arm,
    command: Command | None,
    owners: dict[str, Arm],
    runs: Spending,
    redact: Redactor,
) -> PlannedVariant:
    trial = arm.trial(plan.seeds[0])
    owner, changes = owners[trial.id], plan.changes(arm.variant)
    return PlannedVariant(
        name=arm.variant.name,
        dataset=arm.dataset,
        kind=arm.variant.kind,
        tier=arm.variant.tier,
        config=redact.tree(arm.config),
        changes=[Change(c.key, redact(c.before), redact(c.after)) for c in changes],
        command=redact.tree(command.render(trial.config, trial.seed)) if command else None,
        same_as=None if owner is arm else owner.variant.name,
        runs=runs,
    )


def _detectable(plan: Plan, planned: list[PlannedRun], lookups: dict[str, Lookup]) -> float | None:
    """The effect that the singles would find four times in five, at the noise seen so far."""
    spec = plan.spec
    values: dict[tuple[str | None, str], dict[int, float]] = defaultdict(dict)
    for arm, seed in planned:
        record = lookups[arm.trial(seed).id].record
        if arm.variant.tier == "singles" and record and spec.metric.name in record.metrics:
            values[arm.dataset, arm.variant.name][seed] = record.metrics[spec.metric.name]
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
