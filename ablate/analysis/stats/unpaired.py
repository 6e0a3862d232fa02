"""Contrasts of groups whose runs can't be matched by seed."""

from collections.abc import Sequence

import numpy as np

from ablate.analysis.stats.types import ROUNDING, Estimate, Floats


def welch(groups: Sequence[Floats], weights: Sequence[float]) -> Estimate:
    """The weighted sum of the groups' means, with Satterthwaite's degrees of freedom.

    `n` is the size of the smallest group. NaNs are left out, and so are groups of weight zero.
    """
    pairs = [(np.asarray(g, dtype=float), w) for g, w in zip(groups, weights, strict=True) if w]
    terms = [(group[np.isfinite(group)], weight) for group, weight in pairs]
    n = min((len(group) for group, _ in terms), default=0)
    if n == 0:
        return Estimate(0, 0.0, None, 0.0)
    tiny = ROUNDING * sum(abs(weight) * np.abs(group).max() for group, weight in terms)
    mean = float(sum(weight * group.mean() for group, weight in terms))
    if n > 1:
        shares = np.array([weight**2 * group.var(ddof=1) / len(group) for group, weight in terms])
        error = float(np.sqrt(shares.sum()))
        if error > tiny:
            freedoms = np.array([len(group) - 1 for group, _ in terms])
            df = 1 / ((shares / shares.sum()) ** 2 / freedoms).sum()
            return Estimate(n, mean, error, float(df))
    return Estimate(n, mean if abs(mean) > tiny else 0.0, None, 0.0)
