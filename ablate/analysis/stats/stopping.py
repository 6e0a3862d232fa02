"""Where each contrast of an adaptive study stops, given its repeated p-values at every look."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.types import Flags, Floats

Indices = NDArray[np.int_]


@dataclass(frozen=True)
class Side:
    """One kind of claim (a direction, or negligible), as arrays of contrasts × looks."""

    claim: Floats  # the p-value for the claim; infinite where it can't be made
    release: Floats  # the p-value at which the contrast stops raising the bar for the others
    burden: Floats  # how much it raises that bar until then: 1 for a whole comparison
    ceiling: float  # the level when no other contrast raises the bar

    def next_level(self, at: tuple[Indices, Indices], level: float, alpha: float) -> float:
        """The level left for the contrasts that meet `level`, given those that don't."""
        burdens = self.burden[at]
        held = float(burdens @ (self.release[at] > level))
        shares = max(1.0, min(1 + held, float(np.count_nonzero(burdens))))
        return min(alpha / shares, self.ceiling)

    def claims(self, at: tuple[Indices, Indices], alpha: float) -> Flags:
        """Which claims stand, by Hochberg's step-up method."""
        level = self.ceiling
        while (lower := self.next_level(at, level, alpha)) < level:
            level = lower
        return self.claim[at] <= level


def find_stops(
    direction: Side, equivalence: Side, final: Flags, reached: Indices, alpha: float
) -> tuple[Indices, Flags]:
    """The look at which each contrast stands, and whether it is waiting for the next one.

    Each contrast runs until it would be decided if all the others were too. Once all have paused,
    those that stayed undecided lower the level, and whatever no longer meets it runs on. A contrast
    never goes past a `final` look, nor past the last that it `reached` (-1 for none).
    """
    rows, looks = np.arange(len(final)), np.arange(final.shape[1])
    ends = final | (looks >= reached[:, None])
    stops = np.zeros(len(final), dtype=int)
    direction_level, equivalence_level = direction.ceiling, equivalence.ceiling
    while True:
        met = (direction.claim <= direction_level) | (equivalence.claim <= equivalence_level)
        stops = ((met | ends) & (looks >= stops[:, None])).argmax(axis=1)
        at = rows, stops
        waiting = ~(met | final)[at]
        if waiting.any():
            return stops, waiting
        # Equivalence goes first: a contrast that it sends on may yet find its direction.
        level = equivalence.next_level(at, equivalence_level, alpha)
        if level != equivalence_level:
            equivalence_level = level
            continue
        level = direction.next_level(at, direction_level, alpha)
        if level == direction_level:
            return stops, waiting
        direction_level = level
