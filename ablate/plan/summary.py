"""A priced plan, as `plan` and `status` show it."""

from dataclasses import astuple, dataclass
from typing import Any

from ablate.plan.plan import Change
from ablate.spec.patch import Config


@dataclass(frozen=True)
class Spending:
    """Trials by state, and the wall time and money for those to run; None where unknown."""

    name: str
    total: int
    cached: int
    stale: int
    failed: int
    running: int
    queued: int
    to_run: int
    seconds: float | None
    money: float | None
    calls: int = 0  # to run, if there are examples

    def followed_by(self, other: "Spending") -> "Spending":
        pairs = zip(astuple(self)[1:], astuple(other)[1:], strict=True)
        sums: list[Any] = [None if None in pair else sum(pair) for pair in pairs]
        return Spending(self.name, *sums)


@dataclass(frozen=True)
class PlannedVariant:
    name: str
    dataset: str | None
    kind: str
    tier: str
    config: Config
    changes: list[Change]
    command: list[str] | None  # on the first seed
    same_as: str | None  # the variant whose trials it shares
    runs: Spending


@dataclass(frozen=True)
class Forecast:
    name: str
    scale: str | None
    seeds: list[int]
    most_seeds: int  # above len(seeds) where they are adaptive
    jobs: int
    variants: list[PlannedVariant]
    tiers: list[Spending]
    tuning: Spending | None  # part of `runs`
    stages: list[Spending]
    runs: Spending  # those of stages included
    together: Spending  # beyond `runs`, if two components should prove negligible
    all_pairs: Spending
    left_out: list[str]  # variants that the budget cuts short
    stale_reasons: dict[str, int]
    can_recheck: bool
    other_reasons: dict[str, int]  # why the rest aren't cached, once the study has a past
    timed_from: str | None
    detectable: float | None
    examples: int | None  # in the largest file
    least_examples: int | None
    unstopped: Spending | None  # what is to run if no variant stops early
