"""One contrast over examples, and what may be claimed of it despite failures and rare flips."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.examples import estimate
from ablate.analysis.stats.types import Estimate, Floats


@dataclass(frozen=True)
class Differences:
    scores: Floats  # variants × seeds × examples; NaN where the example failed
    weights: Floats
    groups: NDArray[np.intp] | None  # coded from 0 up, as they first appear

    @cached_property
    def values(self) -> Floats:
        """Seeds × examples; NaN where any of the variants failed."""
        return self._weighted(self.scores)

    def _weighted(self, scores: Floats) -> Floats:
        values: Floats = (self.weights[:, None, None] * scores).sum(axis=0)
        return values

    def leading(self, count: int) -> "Differences":
        groups = None if self.groups is None else self.groups[:count]
        return Differences(self.scores[:, :, :count], self.weights, groups)

    def estimate(self, margin: float | None = None) -> Estimate:
        """From the examples that none of the variants failed on, with what the others could do."""
        is_whole = ~np.isnan(self.values.sum(axis=0))
        if not self.values.size or not is_whole.any():
            return Estimate(0, 0, None, 0)
        count = self.values.shape[1]
        units = count if self.groups is None else int(self.groups.max()) + 1
        if is_whole.all():
            values, found = self.values, estimate(self.values, self.groups)
        else:
            values = self.values[:, is_whole]
            found = self._despite_failures(values, is_whole)
        if found.error is None and found.mean and units > 1 and self._varies_by_example:
            found = replace(found, error=abs(found.mean) / math.sqrt(units), df=units - 1)
        unseen = self._unseen_variance(values.mean(axis=0), margin) if margin else 0.0
        return replace(found, examples=count, units=units, unseen=unseen)

    @property
    def _varies_by_example(self) -> bool:
        """If not, one figure for the whole run may have been copied to every example."""
        return bool(np.isin(self.scores, (0, 1)).all() or np.ptp(self.scores, axis=2).any())

    @cached_property
    def _range(self) -> tuple[float, float]:
        """What a score might be: 0 to 1 if none is outside that, and else what has been seen."""
        low, high = float(np.nanmin(self.scores)), float(np.nanmax(self.scores))
        return (0.0, 1.0) if low >= 0 and high <= 1 else (low, high)

    def _despite_failures(self, values: Floats, is_whole: NDArray[np.bool_]) -> Estimate:
        """Each failed example might have had the best score or the worst."""
        groups = self.groups
        found = estimate(
            values, None if groups is None else np.unique(groups[is_whole], return_inverse=True)[1]
        )
        low, high = self._range
        low, high = (low, high) if high > low else (low - 1, high + 1)
        is_up = (self.weights > 0)[:, None, None]
        least, most = (
            estimate(self._weighted(np.where(np.isnan(self.scores), fill, self.scores)), groups)
            for fill in (np.where(is_up, low, high), np.where(is_up, high, low))
        )
        widest = max(found, least, most, key=lambda one: one.error or 0)
        slack = max(found.mean - least.mean, 0.0), max(most.mean - found.mean, 0.0)
        return replace(widest, mean=found.mean, slack=slack)

    def _unseen_variance(self, gaps: Floats, margin: float) -> float:
        """What the mean's variance would have more if the truth were at the margin.

        Where most examples tie, a few that were never drawn could make up the rest of the margin.
        For scores of 0 or 1, this gives the score test for paired rare events.
        """
        size, square = abs(float(gaps.mean())), float(np.square(gaps).mean())
        if size >= margin:
            return 0.0
        ties = 1 - np.count_nonzero(gaps) / len(gaps)
        flip = max(float(np.abs(gaps).max()), ties * (self._range[1] - self._range[0]))
        at_margin = (
            square + math.hypot(square, 2 * flip * math.sqrt(margin * (margin - size)))
        ) / 2
        return max(at_margin - margin**2 - (square - size**2), 0.0) / len(gaps)
