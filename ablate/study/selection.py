"""Which of a plan's trials one command is responsible for."""

import re
from dataclasses import dataclass, field

from ablate.errors import AblateError, suggest
from ablate.plan.plan import Plan, PlannedRun
from ablate.study.budget import Caps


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
        if self.shard and plan.least_seeds:
            raise AblateError(
                "--shard can't be used with adaptive seeds, since each round depends on every "
                "shard's results. Give a fixed number of seeds, or use --backend slurm or dask."
            )

    def of(self, plan: Plan, planned: list[PlannedRun]) -> list[PlannedRun]:
        if self.only:
            names = {variant.name for variant in plan.variants_about(self.only)}
            planned = [(arm, seed) for arm, seed in planned if arm.variant.name in names]
        if self.pilot:
            planned = [
                (c, s) for c, s in planned if c.variant.tier == "singles" and s == plan.seeds[0]
            ]
        return _dealt(plan, planned, self.shard) if self.shard else planned


def _dealt(plan: Plan, planned: list[PlannedRun], shard: Shard) -> list[PlannedRun]:
    """Deal trials round the shards variant by variant, so no variant stays on one machine."""
    place = {arm: index for index, arm in enumerate(plan.arms)}
    turns: dict[str, int] = {}
    for arm, seed in sorted(planned, key=lambda run: place[run[0]]):
        turns.setdefault(arm.trial(seed).id, len(turns))
    return [s for s in planned if turns[s[0].trial(s[1]).id] % shard.count == shard.number - 1]
