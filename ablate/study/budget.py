"""Fit a plan under caps on runs, time and money: replication first, and only then breadth."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ablate.errors import AblateError, counted
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.spec.units import show_duration, show_money
from ablate.study.timing import Timing, wall_time

LEAST_SEEDS = 3


@dataclass(frozen=True)
class Caps:
    """What one command may spend. Cached trials are free."""

    runs: int | None = None
    seconds: float | None = None
    money: float | None = None

    def __bool__(self) -> bool:
        return self.runs is not None or self.need_timing

    @property
    def need_timing(self) -> bool:
        return self.seconds is not None or self.money is not None

    def wall_seconds(self, plan: Plan, jobs: int) -> float:
        """When time or money runs out, with every job busy."""
        seconds, price = math.inf if self.seconds is None else self.seconds, plan.spec.cost.per_hour
        if self.money is not None and price is None and not plan.spec.cost.metric:
            remedy = "Add cost: {per_hour: ...} or cost: {metric: ...} to the spec."
            raise AblateError(f"--max-cost needs a price. {remedy}")
        return min(seconds, self.money / price * 3600 / jobs) if self.money and price else seconds


class Budget:
    """Takes whole groups of runs while they fit. `needed` are the ids of the trials that cost."""

    def __init__(self, caps: Caps, plan: Plan, timing: Timing, jobs: int, needed: set[str]) -> None:
        wall, trial = caps.wall_seconds(plan, jobs), timing.seconds(plan.arms[0])
        if caps.seconds is not None and jobs > 1 and trial:
            wall = min(wall, caps.seconds // trial * trial)  # jobs fill up in whole waves
        self._runs_left = math.inf if caps.runs is None else caps.runs
        self._seconds_left = wall * jobs  # of one job
        is_reported = plan.spec.cost.metric and caps.money is not None
        self._money_left = caps.money or 0.0 if is_reported else math.inf
        self._plan = plan
        self._timing = timing
        self._jobs = jobs
        self._needed = set(needed)
        self._paid: set[str] = set()  # runs of stages
        self.taken: list[PlannedRun] = []

    def spend(self, runs: int, seconds: float, money: float = 0.0) -> None:
        self._money_left -= money
        self._runs_left -= runs
        self._seconds_left -= seconds

    def _price(self, planned: list[PlannedRun]) -> tuple[int, float, float]:
        planned = _with_tuning(planned)
        arms = {id_: arm for arm, seed in planned if (id_ := arm.trial(seed).id) in self._needed}
        trials = (trial for arm, seed in planned if (trial := arm.trial(seed)).id in arms)
        stages = [run for run in self._timing.stages.lacking(trials) if run.id not in self._paid]
        seconds = [
            *map(self._timing.seconds, arms.values()),
            *map(self._timing.stages.seconds, stages),
        ]
        return len(seconds), sum(seconds), sum(self._timing.money(a) or 0 for a in arms.values())

    def take(self, planned: list[PlannedRun]) -> bool:
        runs, seconds, money = self._price(planned)
        is_too_much = seconds > self._seconds_left + 1e-6 or money > self._money_left + 1e-9
        if runs and (runs > self._runs_left or is_too_much):
            return False
        self.spend(runs, seconds, money)
        planned = _with_tuning(planned)
        trials = [trial for arm, seed in planned if (trial := arm.trial(seed)).id in self._needed]
        self._paid |= {run.id for trial in trials for run in trial.needs}
        self._needed -= {trial.id for trial in trials}
        self.taken += planned
        return True

    def take_first_round(self) -> None:
        """The most important runs first. Refuses if the singles' don't fit."""
        seeds = self._plan.first_seeds
        for rank, arms in enumerate(_groups(self._plan)):
            essential = [(arm, seed) for seed in seeds[:LEAST_SEEDS] for arm in arms]
            if self.take(essential):
                for seed in seeds[LEAST_SEEDS:]:
                    if not self.take([(arm, seed) for arm in arms]):
                        break
            elif rank == 0:
                raise AblateError(_minimum(self._plan, *self._price(essential), self._jobs))


def _with_tuning(planned: list[PlannedRun]) -> list[PlannedRun]:
    """A variant is tuned wholly or not at all, and only if it can then run."""
    return [run for arm in {arm: None for arm, _ in planned} for run in arm.owed] + planned


def _groups(plan: Plan) -> Iterator[list[Arm]]:
    """Arms that answer a question only together, in the order in which compute is spent."""
    groups: dict[tuple[int, int], dict[tuple[str, ...], list[Arm]]] = defaultdict(dict)
    essential = {variant.name for variant in plan.singles_of(plan.components)}
    tiers = plan.tiers
    for arm in plan.arms:
        variant, dataset = arm.variant, plan.datasets.index(arm.dataset)
        if variant.name in essential:  # a later tier may own the other side of a single
            groups[0, dataset].setdefault((), []).append(arm)
        if tier := tiers.index(variant.tier):
            key = (variant.name,) if variant.alternative else variant.subject
            groups[tier, dataset].setdefault(key, []).append(arm)
    for (tier, dataset), by_subject in sorted(groups.items()):
        singles = groups[0, dataset][()] if tier else []
        shared = by_subject.get((), [])  # such as the baseline, which each add-one needs
        for subject, arms in by_subject.items():
            # An extra is read against full and its own singles, which cost nothing once taken.
            needs = [c for c in singles if set(c.variant.subject) <= set(subject)]
            yield needs + (shared if subject else []) + arms


def _minimum(plan: Plan, runs: int, seconds: float, money: float, jobs: int) -> str:
    needs = counted(runs, "run")
    if seconds:
        wall = show_duration(wall_time([seconds / runs] * runs, jobs))
        needs += f", about {wall} at {counted(jobs, 'job')}"
    if money := money + seconds / 3600 * (plan.spec.cost.per_hour or 0):
        needs += f", costing {show_money(money)}"
    seeds = counted(len(plan.first_seeds[:LEAST_SEEDS]), "seed")
    seeds += ", with their tuning" if plan.owed else ""
    return (
        f"The budget is too small. The minimum is full and every single on {seeds}: {needs}. "
        "Raise it, or use --only or a smaller scale."
    )
