"""Borrowing variance across a family's contrasts, where each has too few seeds of its own."""

import numpy as np
from scipy import special

from ablate.analysis.stats.noise import Moments
from ablate.analysis.stats.types import Floats
from ablate.analysis.stats.weights import Weights

MOST_BORROWED = 4.0  # degrees of freedom
ENOUGH_DF = 8  # a contrast borrows only what it lacks of this
LENT_SHARE = 0.3  # of the other contrasts' degrees of freedom: they are correlated and unequal
WINSOR = 10.0  # no contrast counts as more than this many times the median variance
NOISY = 2.0  # past this multiple of the typical variance, a contrast isn't like the others
DOUBT = 0.002  # chance that a contrast's variance is above the bound that its own seeds set


def moderate(own: Moments, weights: Weights) -> tuple[Floats, Floats]:
    """The moderated variances and their degrees of freedom, as contrasts × looks.

    What is lent comes from the first look alone, which every contrast reaches.
    """
    df, lenders = own.df, own.measured[:, 0]
    if lenders.sum() < 2 or df.min() >= ENOUGH_DF:
        return own.variance, df
    scale = weights.total(weights.values**2)[:, None]
    capped = winsorized(own.variance[lenders, 0] / scale[lenders, 0], df[lenders, 0])
    lent = df[:, :1] * lenders[:, None]
    typical = scale * (capped @ df[lenders, 0] / lent.sum())
    borrowed = borrowed_df(df, lent.sum() - lent)
    pooled = (borrowed * typical + df * own.variance) / (borrowed + df)
    quantiles = special.chdtri(np.arange(ENOUGH_DF) + 1, 1 - DOUBT)
    ceiling = own.variance * (df / quantiles.take(df.astype(int) - 1, mode="clip"))
    likeness = NOISY * typical / np.maximum(own.variance, NOISY * typical + np.finfo(float).tiny)
    return np.clip(pooled, own.variance, ceiling), df + borrowed * likeness


def winsorized(variances: Floats, df: Floats) -> Floats:
    """The variances, capped so that a few wild ones can raise their mean only so far."""
    median = np.median(variances * df / special.chdtri(df, 0.5))
    capped: Floats = np.minimum(variances, WINSOR * median)
    return capped


def borrowed_df(own: Floats, others: Floats) -> Floats:
    """How many degrees of freedom a contrast borrows, given its own and the others' total."""
    wanted = np.minimum(own**2, ENOUGH_DF - own).clip(0.0, MOST_BORROWED)
    borrowed: Floats = np.minimum(wanted, LENT_SHARE * others)
    return borrowed
