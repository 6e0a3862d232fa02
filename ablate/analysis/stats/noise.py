"""Each contrast's mean and noise, after any number of leading seeds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.types import LARGEST, ROUNDING, FamilyValues, Floats

SINGLE_ROUNDING = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Moments:
    """Arrays of contrasts × looks, where a look is a number of leading seeds."""

    n: NDArray[np.int_]
    mean: Floats  # exactly 0 where the values are all 0 to within rounding, or there are none
    variance: Floats  # of one seed's value; 1, as a placeholder, where it wasn't measured
    measured: NDArray[np.bool_]

    @property
    def df(self) -> Floats:
        return np.maximum(self.n - 1, 1).astype(float)

    def error(self, variance: Floats) -> Floats:
        """The standard error of the mean, were this the variance."""
        error: Floats = np.sqrt(variance / np.maximum(self.n, 1))
        return error


def moments(family: FamilyValues, looks: Sequence[int]) -> Moments:
    """Summarize the contrasts at each look. No look depends on the seeds after it."""
    values = family.values if family.values.shape[1] else np.full((len(family.values), 1), np.nan)
    present = ~np.isnan(values)
    last = np.clip(looks, 1, values.shape[1]) - 1
    n = present.cumsum(axis=1)[:, last]

    # Measuring from each row's first value keeps the running sums precise.
    first = values[np.arange(len(values)), present.argmax(axis=1)][:, None]
    offsets = np.where(present, values - first, 0.0)
    mean = np.where(n > 0, first + offsets.cumsum(axis=1)[:, last] / np.maximum(n, 1), 0.0)
    offsets = offsets.clip(-LARGEST, LARGEST)
    sums, squares = offsets.cumsum(axis=1)[:, last], (offsets**2).cumsum(axis=1)[:, last]
    variance = np.maximum(squares - sums**2 / np.maximum(n, 1), 0.0) / np.maximum(n - 1, 1)

    tiny = rounding_error(family.leading(looks[0]))[:, None]
    measured = np.sqrt(variance) > tiny
    if not measured.all():
        mean[~measured & (np.abs(mean) <= tiny)] = 0.0
        constant = ~measured & (mean != 0) & (n > 1)
        for look in np.flatnonzero(constant.any(axis=0)).tolist():
            spread = family.leading(looks[look]).spread
            rows = constant[:, look] & (spread > tiny[:, 0])
            variance[rows, look], measured[rows, look] = spread[rows] ** 2, True
    measured &= np.abs(mean) < LARGEST / np.maximum(n, 1)  # a capped variance would be too small
    variance[~measured] = 1.0
    return Moments(n, mean, variance, measured)


def rounding_error(family: FamilyValues) -> Floats:
    """The largest difference in each contrast that floating-point rounding could explain."""
    scores = family.scores[np.abs(family.scores) < np.finfo(np.float32).max]
    single = (scores.astype(np.float32) == scores).all() and (scores % 1).any()
    return family.size * (SINGLE_ROUNDING if single else ROUNDING)
