"""When to stop adding seeds to a contrast that shows no noise."""

import numpy as np

from ablate.analysis.stats.noise import Moments, rounding_error
from ablate.analysis.stats.types import FamilyValues, Flags

PATIENCE = 10  # the most seeds spent on such a contrast
COINCIDENCE = 1e-3  # a chance of tying on every seed that is small enough to stop at


def noiseless_for_good(family: FamilyValues, own: Moments, seeds: tuple[int, ...]) -> Flags:
    """Where a contrast has shown no noise for so long that more seeds would show none either."""
    if own.measured.all():
        return ~own.measured
    counts = np.array(seeds)
    tied = (own.n > 1) & (own.n >= _seeds_to_trust_a_tie(family.leading(seeds[0]), own))
    settled: Flags = ~own.measured & (tied | (own.n == 0) | (counts >= PATIENCE))
    return settled


def _seeds_to_trust_a_tie(first: FamilyValues, own: Moments) -> float:
    """Two variants can tie by chance, about as often as the metric's step is to its noise."""
    varying = first.spread > rounding_error(first)
    if not varying.any():
        return 0 if first.scores.shape[1] > 1 else PATIENCE
    stds = np.where(own.measured[:, 0], np.sqrt(own.variance[:, 0]), first.spread)[varying]
    gaps = np.diff(np.sort(first.scores[np.isfinite(first.scores)]))
    gaps = gaps[gaps > rounding_error(first)[varying].min()]
    chance = min(gaps.min(initial=np.inf) / np.median(stds), 0.9)
    return float(np.log(COINCIDENCE) / np.log(chance))
