"""What the user says about a file that its content doesn't."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ablate.spec.goals import Goal


@dataclass(frozen=True)
class Choices:
    """The flags of the same names. Whatever is left out must be obvious from the file."""

    variant: Sequence[str] = ()
    seed: Sequence[str] = ()
    dataset: Sequence[str] = ()
    metric: str | None = None
    full: str | None = None
    goal: Goal | None = None
    margin: float | None = None
    mark: Literal["decimal", "thousands"] | None = None
    units: Literal["same", "mixed"] | None = None
