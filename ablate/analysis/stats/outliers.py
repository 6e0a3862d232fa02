"""Runs that are wildly off, such as one that diverged."""

import numpy as np

from ablate.analysis.stats.types import Floats


def outlying_seeds(scores: Floats) -> list[tuple[int, int]]:
    """The (variant, seed) cells far from their variant's other seeds, given the typical noise."""
    rows = np.flatnonzero(np.isfinite(scores).sum(axis=1) >= 3)
    if len(rows) < 3:
        return []
    noise = np.median(np.nanstd(scores[rows], axis=1, ddof=1))
    gaps = np.abs(scores[rows] - np.nanmedian(scores[rows], axis=1, keepdims=True))
    return [(int(rows[i]), int(j)) for i, j in np.argwhere(gaps > 12 * noise) if noise > 0]
