"""What goes into a statistical test, and what comes out."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.weights import Weights

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.int_]
Interval = tuple[float, float]
Outcome = Literal["positive", "negative", "negligible", "inconclusive", "zero", "unmeasured"]

ALPHA = 0.05
INTERVAL_LEVEL = 0.05  # intervals are 95%, whatever a family's alpha is
ROUNDING = 1e-13  # relative differences below this are floating-point error
LARGEST = 1e140  # deviations are capped here, so that sums of their squares stay finite


@dataclass(frozen=True)
class FamilyValues:
    """Contrasts that share one error rate, evaluated seed by seed. Build one with `of`."""

    values: Floats  # contrasts × seeds, in seed order; NaN where a variant lacks the seed
    spread: Floats  # each contrast's std if its variants were independent; NaN under two seeds
    size: Floats  # the magnitude of the raw values behind each contrast, to tell rounding error
    row_std: Floats  # root mean square of the variants' stds, for the 2·std rule
    scores: Floats  # variants × seeds; NaN where a trial failed or is missing
    weights: Weights

    @classmethod
    def of(cls, scores: Floats, weights: Weights) -> "FamilyValues":
        """The contrasts `weights @ scores`, each over the seeds that all its variants have."""
        scores, used = np.asarray(scores, dtype=float), weights.variants
        present = np.isfinite(scores)
        filled = np.where(present, scores, 0.0)
        count = present.sum(axis=1)
        centre = filled.sum(axis=1) / np.maximum(count, 1)
        squares = (((filled - centre[:, None]) * present).clip(-LARGEST, LARGEST) ** 2).sum(axis=1)
        variance = squares / np.maximum(count - 1, 1)
        values = weights.total(weights.values[:, None] * filled[used])
        spread = np.sqrt(weights.total(weights.values**2 * variance[used]))
        row_std = np.sqrt(weights.total(variance[used]) / weights.total(np.ones(len(used))))
        if scores.shape[1] < 2 or not present.all():
            values[weights.total(~present[used]) > 0] = np.nan
            lonely = weights.total(count[used] < 2) > 0
            spread[lonely] = row_std[lonely] = np.nan
        largest = np.abs(filled).max(axis=1, initial=0.0).clip(max=LARGEST)
        size = weights.total(np.abs(weights.values) * largest[used])
        return cls(values, spread, size, row_std, scores, weights)

    def leading(self, seeds: int) -> "FamilyValues":
        """The same contrasts as they stood after the first `seeds` seeds."""
        if seeds >= self.scores.shape[1]:
            return self
        return FamilyValues.of(self.scores[:, :seeds], self.weights)


@dataclass(frozen=True)
class Estimate:
    """A contrast's mean with its standard error, which is None where noise wasn't measured."""

    n: int
    mean: float
    error: float | None
    df: float
    examples: int = 0
    units: int = 0  # groups of examples, or the examples if they have none
    slack: Interval = (0.0, 0.0)  # how far down and up the examples that failed could move it
    unseen: float = 0.0  # further variance, were the truth at the margin


@dataclass(frozen=True)
class Judgement:
    """The verdict on one contrast. Only `outcome` and `bounds` are corrected for its family."""

    outcome: Outcome
    n: int
    mean: float | None = None
    interval: Interval | None = None
    p: float | None = None
    seeds_to_settle: int | None = None  # about how many seeds in all, if inconclusive
    seeds_wanted: int = 0  # the seeds, or examples, that the next look needs in all; else 0
    bounds: Interval | None = None  # what is compared with any threshold but zero and the margin
    examples: int = 0
    examples_to_settle: int | None = None

    def over(self, found: Estimate) -> "Judgement":
        """From one that counted the estimate's groups of examples as its seeds."""
        groups, (down, up) = self.seeds_to_settle, found.slack
        # More examples mend neither failures nor the doubt that comes from few seeds.
        would_do = not down + up and (found.n == 1 or found.df > found.units / 2)
        needs = groups and would_do and math.ceil(groups * found.examples / found.units)
        return replace(
            self,
            n=found.n,
            seeds_to_settle=None,
            bounds=self.bounds and (self.bounds[0] - down, self.bounds[1] + up),
            examples=found.examples,
            examples_to_settle=needs or None,
        )

    def times(self, sign: int) -> "Judgement":
        if sign > 0 or self.mean is None:
            return self
        opposite: dict[Outcome, Outcome] = {"positive": "negative", "negative": "positive"}
        outcome = opposite.get(self.outcome, self.outcome)
        interval, bounds = (i and (0.0 - i[1], 0.0 - i[0]) for i in (self.interval, self.bounds))
        return replace(
            self, outcome=outcome, mean=0.0 - self.mean, interval=interval, bounds=bounds
        )
