"""Runs that are wildly off, such as one that diverged."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ablate.analysis.stats.moderation import MOST_BORROWED, winsorized
from ablate.analysis.stats.types import LARGEST, ROUNDING, Floats

FALSE_ALARMS = 0.005  # share of studies with Gaussian noise that each of the two tests flags
WILD = 8.0  # standard deviations; nothing nearer is flagged, however well the noise is known
MAD_EFFICIENCY = 0.37  # degrees of freedom that a median absolute deviation gets from each seed


def outlying_seeds(scores: Floats) -> list[tuple[int, int]]:
    """The (variant, seed) places far from their variant's median, in variants × seeds with NaNs.

    Far is by the variant's own robust noise or, so that three seeds suffice, by that noise
    pooled with the other variants'.
    """
    counts = np.isfinite(scores).sum(axis=1)
    rows = np.flatnonzero(counts >= 3)
    if not len(rows):
        return []
    kept, counts = np.where(np.isfinite(scores), scores, np.nan)[rows], counts[rows]
    medians = 2 * _medians(kept / 2, counts)  # halved, since a sum of two could overflow
    offsets = (kept - medians[:, None]).clip(-LARGEST, LARGEST)
    gaps, tail = np.abs(offsets), FALSE_ALARMS / 2 / counts.sum()

    own = (_medians(gaps, counts) / special.ndtri(0.75) * counts / (counts - 1)) ** 2
    own_df = MAD_EFFICIENCY * (counts - 1)
    others, others_df = _noise_of_the_others(offsets, counts)
    borrowed = np.minimum(others_df, MOST_BORROWED)
    pooled = np.maximum((own * own_df + others * borrowed) / (own_df + borrowed), others)

    limit = _limit(pooled, own_df + others_df, tail)
    limit = np.where(own > 0, np.minimum(limit, _limit(own, own_df, tail)), limit)
    far = gaps > np.maximum(limit, WILD * _step(kept))[:, None]
    return [(int(rows[row]), int(seed)) for row, seed in np.argwhere(far)]


def _medians(values: Floats, counts: NDArray[np.int_]) -> Floats:
    """Of each row, in which `counts` are not NaN. `nanmedian` is far slower on small arrays."""
    ordered, rows = np.sort(values, axis=1), np.arange(len(values))
    medians: Floats = (ordered[rows, (counts - 1) // 2] + ordered[rows, counts // 2]) / 2
    return medians


def _noise_of_the_others(offsets: Floats, counts: NDArray[np.int_]) -> tuple[Floats, Floats]:
    """For each variant, the typical variance of the rest, and its degrees of freedom."""
    filled, df = np.nan_to_num(offsets), counts - 1.0
    variances = ((filled**2).sum(axis=1) - filled.sum(axis=1) ** 2 / counts) / df
    varying = variances > 0
    if not varying.any():
        return np.zeros_like(df), np.zeros_like(df)
    variances[varying] = winsorized(variances[varying], df[varying])
    others_df = _sum_of_the_rest(df * varying)
    return _sum_of_the_rest(variances * df) / np.maximum(others_df, 1), others_df


def _sum_of_the_rest(terms: Floats) -> Floats:
    """Adds what is before and after each term; subtracting a huge one would lose the rest."""
    padded = np.concatenate([[0.0], terms, [0.0]])
    sums: Floats = padded.cumsum()[:-2] + padded[::-1].cumsum()[::-1][2:]
    return sums


def _limit(variance: Floats, df: Floats, tail: float) -> Floats:
    limit: Floats = np.maximum(-special.stdtrit(df, tail), WILD) * np.sqrt(variance)
    return limit


def _step(scores: Floats) -> float:
    """The smallest difference between scores: a coarse metric has no finer noise than this."""
    ordered = np.sort(scores[np.isfinite(scores)])
    gaps = np.diff(ordered)
    return float(gaps[gaps > ROUNDING * np.abs(ordered[1:])].min(initial=np.inf))
