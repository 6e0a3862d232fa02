"""Which of a plan's trials one command runs. `plan` and `run` both ask here."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ablate.errors import AblateError, suggest
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.store.trials import Lookup
from ablate.study.budget import Budget, Caps
from ablate.study.ledger import distinct_trials
from ablate.study.timing import Timing

DIVERGED = "diverged"


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise AblateError(f'--shard is I/N with I from 1 to N, as in 1/4, not "{text}".')
        return cls(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class Selection:
    only: tuple[str, ...] = ()
    shard: Shard | None = None
    pilot: bool = False
    caps: Caps = field(default_factory=Caps)
    keep_stale: bool = False
    recheck: bool = False
    rerun: tuple[str, ...] = ()  # each is VARIANT, VARIANT:SEED or diverged

    @classmethod
    def parse(
        cls,
        only: list[str] | None,
        shard: str | None,
        max_runs: int | None,
        max_time: float | None,
        max_cost: float | None,
    ) -> "Selection":
        caps = Caps(max_runs, max_time, max_cost)
        return cls(tuple(only or ()), None if shard is None else Shard.parse(shard), caps=caps)

    def check(self, plan: Plan) -> None:
        for name in self.only:
            if name not in plan.components:
                raise AblateError(
                    f'--only names no component "{name}". {suggest(name, plan.components)}'
                )
        names = [*(variant.name for variant in plan.variants), "together", DIVERGED]
        for choice in self.rerun:
            name, _, seed = (choice, "", "") if choice in names else choice.rpartition(":")
            if choice in plan.spec.stages:
                raise AblateError(
                    f"To run a stage again, delete what `ablate folder` prints for {choice}."
                )
            if name not in names:
                raise AblateError(
                    f'--rerun names no variant "{name or choice}". {suggest(name or choice, names)}'
                )
            if choice not in names and seed not in map(str, plan.seeds):
                raise AblateError(f'--rerun {choice}: the study has no seed "{seed}".')
        if self.keep_stale and self.recheck:
            raise AblateError("--keep-stale would leave nothing for --recheck to test. Choose one.")
        if self.shard and plan.spec.tune:
            raise AblateError(
                "--shard can't be used with tune, since each round depends on every shard's "
                "results. Use --backend slurm or dask."
            )
        if self.recheck and plan.spec.examples:
            raise AblateError(
                "--recheck would have to call every example again to vouch for them. If results "
                "can't have changed, use --keep-stale."
            )
        if self.rerun and self.caps and plan.spec.examples:
            raise AblateError("With examples, --rerun can't be held to a budget. Leave out one.")
        if self.shard and plan.least_examples:
            raise AblateError(
                "--shard can't be used with examples.min, since each round depends on every "
                "shard's results. Raise examples.concurrency or --jobs instead."
            )
        if self.shard and plan.least_seeds:
            raise AblateError(
                "--shard can't be used with adaptive seeds, since each round depends on every "
                "shard's results. Give a fixed number of seeds, or use --backend slurm or dask."
            )

    def wanted(
        self, plan: Plan, planned: list[PlannedRun], lookups: Mapping[str, Lookup]
    ) -> list[Trial]:
        """The trials that are this command's to run, if the budget allows."""
        if self.only:
            names = {variant.name for variant in plan.variants_about(self.only)}
            planned = [(arm, seed) for arm, seed in planned if arm.variant.name in names]
        if self.pilot:
            names = {variant.name for variant in plan.singles_of(plan.components)}
            first = [(a, s) for a, s in planned if a.turn == 0 or s == plan.seeds[0]]
            planned = [(arm, seed) for arm, seed in first if arm.variant.name in names]
        own = distinct_trials(_dealt(plan, planned, self.shard) if self.shard else planned)
        again = self.repeats(planned, lookups)
        return [trial for trial in own if lookups[trial.id].state != "ok" or trial.id in again]

    def repeats(self, planned: list[PlannedRun], lookups: Mapping[str, Lookup]) -> set[str]:
        """The trials that --rerun names."""
        return {
            arm.trial(seed).id
            for arm, seed in planned
            if self.rerun and arm.turn is None and self._reruns(arm, seed, lookups)
        }

    def _reruns(self, arm: Arm, seed: int, lookups: Mapping[str, Lookup]) -> bool:
        record = lookups[arm.trial(seed).id].record
        names = [arm.variant.name, *([DIVERGED] if record and record.divergence else [])]
        return any(name in self.rerun or f"{name}:{seed}" in self.rerun for name in names)

    def fitting(
        self,
        plan: Plan,
        planned: list[PlannedRun],
        wanted: list[Trial],
        timing: Timing,
        jobs: int,
        runs_spent: int = 0,
        seconds_spent: float = 0.0,
        money_spent: float = 0.0,
    ) -> list[Trial]:
        """Those of the wanted that the budget allows."""
        if plan.spec.examples:  # which are rationed call by call
            return wanted
        if not self.caps or (self.caps.need_timing and not timing.source and not runs_spent):
            return wanted
        ids, first_seeds = {trial.id for trial in wanted}, set(plan.first_seeds)
        budget = Budget(self.caps, plan, timing, jobs, ids)
        budget.spend(runs_spent, seconds_spent, money_spent)
        later = [(a, seed) for a, seed in planned if seed not in first_seeds and not a.is_waiting]
        if not plan.is_whole:
            later = planned
        elif len(later) < len(planned):
            budget.take_first_round()
        budget.take(later)  # part of an adaptive round would decide nothing
        taken = {trial.id: trial for trial in distinct_trials(budget.taken) if trial.id in ids}
        # If time may run out, the most important go first.
        return [*taken.values()] if self.caps.need_timing else [t for t in wanted if t.id in taken]


def _dealt(plan: Plan, planned: list[PlannedRun], shard: Shard) -> list[PlannedRun]:
    """Deal trials round the shards variant by variant, so no variant stays on one machine."""
    place = {arm: index for index, arm in enumerate(plan.arms)}
    turns: dict[str, int] = {}
    for arm, seed in sorted(planned, key=lambda run: place[run[0]]):
        turns.setdefault(arm.trial(seed).id, len(turns))
    return [s for s in planned if turns[s[0].trial(s[1]).id] % shard.count == shard.number - 1]
