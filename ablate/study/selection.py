"""Which of a plan's trials one command is responsible for."""

import re
from dataclasses import dataclass, field

from ablate.errors import AblateError, suggest
from ablate.plan.plan import Cell, Plan, Slot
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
            if name not in plan.switches:
                raise AblateError(
                    f'--only names no component "{name}". {suggest(name, plan.switches)}'
                )
        if self.shard and plan.least_seeds:
            raise AblateError(
                "--shard can't be used with adaptive seeds, since each round depends on every "
                "shard's results. Give a fixed number of seeds, or use --backend slurm or dask."
            )

    def of(self, plan: Plan, slots: list[Slot]) -> list[Slot]:
        if self.only:
            cells = self._cells_about(plan)
            slots = [(cell, seed) for cell, seed in slots if cell in cells]
        if self.pilot:
            slots = [(c, s) for c, s in slots if c.variant.tier == "singles" and s == plan.seeds[0]]
        return _dealt(plan, slots, self.shard) if self.shard else slots

    def _cells_about(self, plan: Plan) -> set[Cell]:
        """Full, the components' own variants, and the other sides of their contrasts."""
        structure, only = plan.structure, set(self.only)
        own = {variant.name: variant for variant in plan.variants if only & set(variant.subject)}
        sides = structure.removal_cells(only)
        for variant in own.values():
            if variant.kind == "add_one":
                sides.update(structure.addition(*variant.subject))
            elif variant.kind == "pair":
                sides.update(structure.pair_cells(*variant.subject))
        names = own.keys() | {v.name for v in plan.variants if v.off in sides and not v.alternative}
        return {cell for cell in plan.cells if cell.variant.name in names}


def _dealt(plan: Plan, slots: list[Slot], shard: Shard) -> list[Slot]:
    """Deal trials round the shards variant by variant, so no variant stays on one machine."""
    place = {cell: index for index, cell in enumerate(plan.cells)}
    turns: dict[str, int] = {}
    for cell, seed in sorted(slots, key=lambda slot: place[slot[0]]):
        turns.setdefault(cell.trial(seed).id, len(turns))
    return [s for s in slots if turns[s[0].trial(s[1]).id] % shard.count == shard.number - 1]
