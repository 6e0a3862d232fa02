"""The `tune` block, and the grid of settings that it spans."""

import math
from functools import cache, cached_property
from itertools import count
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ablate.spec.execution import Count, Section
from ablate.spec.goals import Goal, with_goal
from ablate.spec.patch import Config, Patch, as_patch, canonical

Setting = tuple[int, ...]  # a place among each key's values
Axes = tuple[tuple[int, bool], ...]  # for each key: how many values, and whether they are amounts

FIRST_SEED = 900_000  # a setting's first tuning run has this seed, and a repeat has the next
MOST_RUNS, MOST_ON_A_GRID, MOST_KEYS = 200, 10_000, 8
_STEPS_PER_DECADE, _FEWEST_STEPS, _MOST_STEPS = 8, 8, 48


def is_amount(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _values(given: Any) -> list[Any]:
    """In order, if they are amounts. A log range is a fine grid, whole if both its ends are."""
    if isinstance(given, list | tuple):
        if len(given) < 2 or len({*map(canonical, given)}) < len(given):
            raise ValueError("needs two or more values, each listed once.")
        return sorted(given) if all(map(is_amount, given)) else [*given]
    if not isinstance(given, dict) or [*given] != ["log"]:
        raise ValueError("must be a list of values, or a range such as {log: [0.0001, 1]}.")
    ends = given["log"] if isinstance(given["log"], list | tuple) else ()
    if len(ends) != 2 or not all(map(is_amount, ends)) or not 0 < ends[0] < ends[1]:
        raise ValueError("log needs two numbers above 0, the lower first.")
    low, high = ends
    decades = math.log10(high) - math.log10(low)
    steps = min(max(round(_STEPS_PER_DECADE * decades), _FEWEST_STEPS), _MOST_STEPS)
    digits = 2 + max(0, math.ceil(-math.log10(decades)))
    inner = [
        float(f"{low ** (1 - i / steps) * high ** (i / steps):.{digits}g}") for i in range(steps)
    ]
    kind = round if isinstance(low, int) and isinstance(high, int) else float
    return sorted({*map(kind, [low, *inner[1:], high])})


def _checked(given: Any) -> Any:
    _values(given)
    return given


class Criterion(Section):
    name: Annotated[str, Field(min_length=1)]
    goal: Goal = "maximize"

    @model_validator(mode="before")
    @classmethod
    def _knows_its_goal(cls, given: Any) -> Any:
        fields = {"name": given} if isinstance(given, str) else given
        return with_goal(fields, "by", "choose the worst")


class Tune(Section):
    """Choose these settings for each variant anew."""

    over: Annotated[
        dict[str, Annotated[Any, AfterValidator(_checked)]],
        Field(min_length=1, description="For each config key: a list, or {log: [low, high]}."),
    ]
    by: Annotated[
        Criterion, BeforeValidator(lambda given: given, json_schema_input_type=str | Criterion)
    ]
    runs: Annotated[Count, Field(le=MOST_RUNS)] | None = Field(
        None, description="For each variant. By default, the whole grid once."
    )

    @model_validator(mode="after")
    def _can_be_searched(self) -> Self:
        if len(self.over) > MOST_KEYS:
            raise ValueError(f"more than {MOST_KEYS} settings can't be searched. Fix some.")
        if not self.runs and any(isinstance(given, dict) for given in self.over.values()):
            raise ValueError("a log range has no whole grid to try. Add runs, as in runs: 8.")
        if not self.runs and self.size > MOST_ON_A_GRID:
            raise ValueError(f"the grid has {self.size:,} settings. Add runs, as in runs: 20.")
        return self

    @cached_property
    def values(self) -> dict[str, list[Any]]:
        return {key: _values(given) for key, given in self.over.items()}

    @property
    def axes(self) -> Axes:
        return tuple((len(own), all(map(is_amount, own))) for own in self.values.values())

    @property
    def size(self) -> int:
        return math.prod(map(len, self.values.values()))

    def named(self, setting: Setting) -> dict[str, Any]:
        return {key: own[at] for (key, own), at in zip(self.values.items(), setting, strict=True)}

    def patch(self, setting: Setting, config: Config) -> Patch:
        return as_patch(self.named(setting), config)


@cache
def spread(axes: Axes, most: int) -> list[Setting]:
    """The grid from its middle on, so that any first few cover it evenly (Roberts' sequence)."""
    ratio = 2.0
    for _ in range(50):
        ratio = (1 + ratio) ** (1 / (len(axes) + 1))
    wanted = min(most, math.prod(size for size, _ in axes))
    settings: dict[Setting, None] = {}
    for index in count():
        shares = ((0.5 + index / ratio**power) % 1 for power in count(1))
        settings[tuple(int(size * next(shares)) for size, _ in axes)] = None
        if len(settings) == wanted:
            break
    return [*settings]
