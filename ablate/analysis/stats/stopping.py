"""Where each contrast of an adaptive study stops, given its repeated p-values at every look."""

from dataclasses import dataclass

import numpy as np

from ablate.analysis.stats.looks import Looks
from ablate.analysis.stats.types import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class Side:
    """One kind of claim (a direction, or negligible), as arrays of contrasts × looks."""

    claim: Floats  # the p-value for the claim; infinite where there is none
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
    looks: Looks, sides: tuple[Side, ...], final: Flags, reached: Indices, alpha: float
) -> tuple[Indices, Indices]:
    """The look at which each contrast stands, and the one it waits for: the same, if none.

    Each contrast runs until it would be decided if all the others were too. Once all have paused,
    those that stayed undecided lower the levels, and whatever no longer meets one runs on. A
    contrast never goes past a `final` look, nor past the last that it `reached` (-1 for none).
    """
    rows, here = np.arange(len(final)), np.arange(final.shape[1])
    stops = np.zeros(len(final), dtype=int)
    levels = {side: side.ceiling for side in sides}
    while True:
        miss = np.min([side.claim / level for side, level in levels.items()], axis=0)
        wanted = np.where((miss <= 1) | final, here, looks.following(miss))
        moves = np.where(wanted > reached[:, None], here, wanted)
        while (moves[rows, stops] != stops).any():
            stops = moves[rows, stops]
        at = rows, stops
        lower = {side: min(side.next_level(at, old, alpha), old) for side, old in levels.items()}
        if looks.coarse:  # one level at a time, the last side's first
            moved = ((side, side.next_level(at, levels[side], alpha)) for side in reversed(sides))
            lower = levels | dict([(side, new) for side, new in moved if new != levels[side]][:1])
        if (wanted[at] > stops).any() or lower == levels:
            return stops, wanted[at]
        levels = lower
