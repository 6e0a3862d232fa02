"""What goes into a statistical test, and what comes out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Test = Literal["moderated", "paired", "two_std"]
Outcome = Literal["positive", "negative", "negligible", "inconclusive", "zero", "unmeasured"]

ALPHA = 0.05


@dataclass(frozen=True)
class Family:
    """Contrasts that share one error rate, evaluated seed by seed."""

    values: Floats  # contrasts × seeds, in seed order; NaN where a variant lacks the seed
    spread: Floats  # each contrast's std if its variants were independent; NaN under two seeds
    size: Floats  # the magnitude of the raw values behind each contrast, to tell rounding error
    row_std: Floats  # root mean square of the variants' stds, for the 2·std rule


@dataclass(frozen=True)
class Estimate:
    """A contrast's mean with its standard error, which is None where noise wasn't measured."""

    n: int
    mean: float
    error: float | None
    df: float


@dataclass(frozen=True)
class Judgement:
    """The verdict on one contrast. `outcome` is corrected for its family; the rest is per row."""

    outcome: Outcome
    n: int
    mean: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None
    seeds_to_settle: int | None = None  # about how many seeds in all, if inconclusive
    seeds_wanted: int = 0  # adaptive seeds: how many the next look needs in all; 0 once stopped
