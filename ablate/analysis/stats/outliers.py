"""Runs that are wildly off, such as one that diverged."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ablate.analysis.stats.types import ROUNDING, Floats

FALSE_ALARMS = 0.01  # share of studies with Gaussian noise in which any run is flagged
WILD = 8.0  # standard deviations; nothing nearer is flagged, however well the noise is known
MAD_EFFICIENCY = 0.37  # degrees of freedom that a median absolute deviation gets from each seed
WINSOR = 4.0  # no variant counts as more than this many times the median noise


def outlying_seeds(scores: Floats) -> list[tuple[int, int]]:
    """The (variant, seed) cells far from their variant's median, in variants × seeds with NaNs.

    Far means against both the variant's own noise and the study's, so that three seeds suffice.
    """
    counts = np.isfinite(scores).sum(axis=1)
    rows = np.flatnonzero(counts >= 3)
    if not len(rows):
        return []
    kept, counts = np.where(np.isfinite(scores), scores, np.nan)[rows], counts[rows]
    gaps = np.abs(kept - _medians(kept, counts)[:, None])
    own = _medians(gaps, counts) / special.ndtri(0.75) * counts / (counts - 1)
    noisy = np.sort(own[own > 0])
    typical = np.minimum(own, WINSOR * noisy[len(noisy) // 2]).mean() if len(noisy) else 0.0

    # Variants with equal scores, such as those of an inert switch, are one measurement of noise.
    df = MAD_EFFICIENCY * max(len(set(noisy.tolist())), 1) * (counts.mean() - 1)
    threshold = max(WILD, -special.stdtrit(max(df, 1.0), FALSE_ALARMS / 2 / counts.sum()))
    far = gaps > np.maximum(threshold * np.maximum(own, typical), WILD * _step(kept))[:, None]
    return [(int(rows[row]), int(seed)) for row, seed in np.argwhere(far)]


def _medians(values: Floats, counts: NDArray[np.int_]) -> Floats:
    """Each row's median, ignoring NaNs; much faster than np.nanmedian on small arrays."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    medians: Floats = ordered[rows, (counts - 1) // 2] / 2 + ordered[rows, counts // 2] / 2
    return medians


def _step(scores: Floats) -> float:
    """The smallest difference between scores: a coarse metric has no finer noise than this."""
    ordered = np.sort(scores[np.isfinite(scores)])
    gaps = np.diff(ordered)
    return float(gaps[gaps > ROUNDING * np.abs(ordered[1:])].min(initial=np.inf))
