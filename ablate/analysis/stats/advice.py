"""What a study of a given size can show, and what size would show more."""

import math
from functools import cache

import numpy as np
from scipy import special

from ablate.analysis.stats.moderation import borrowed_df
from ablate.analysis.stats.types import ALPHA
from ablate.spec.model import Test

POWER = 0.8
CAUTION = 0.15  # the simulated cost of never moderating a variance downward, per share borrowed
MOST_SEEDS_FOR_A_DIRECTION = 1000  # a Δ that needs more is too near zero to plan for
MOST_GROWTH = 30  # unless it has this many times fewer already, as with examples
MOST_SEEDS = 10**6


def detectable_effect(noise: float, seeds: int, comparisons: int, test: Test) -> float | None:
    """The |Δ| found with 80% power, where `noise` is the typical std of paired differences."""
    if seeds < 2 or comparisons < 1 or not 0 < noise < math.inf:
        return None
    df, level = seeds - 1.0, ALPHA / comparisons
    if test == "two_std":  # taking the two variants as independent, each with noise/√2
        shift = _shift_to_pass(math.sqrt(2 * seeds), 2 * df)
    elif test == "paired":
        shift = _shift_to_pass(_critical(df, level), df)
    else:
        borrowed = float(borrowed_df(np.array(df), np.array(df * (comparisons - 1))))
        total = df + borrowed
        shift = max(
            _shift_to_pass(_critical(total, level), total) * (1 + CAUTION * borrowed / total),
            _shift_to_pass(_critical(df, ALPHA), df),
        )
    return shift * noise / math.sqrt(seeds) if math.isfinite(shift) else None


def seeds_to_settle(
    n: int,
    mean: float,
    error: float,
    *,
    margin: float | None,
    level: float,
    by_direction: bool,
    at_margin: float | None = None,
) -> int | None:
    """About how many seeds in all would decide a contrast, were its Δ and noise as estimated."""
    std, size = error * math.sqrt(n), abs(mean)
    routes = []
    if by_direction:
        most = max(MOST_SEEDS_FOR_A_DIRECTION, n * MOST_GROWTH)
        routes.append(_seeds_to_cross(size, std, level / 2, most))
    if margin:
        std = (at_margin or error) * math.sqrt(n)  # the error that the test against it takes
        routes.append(_seeds_to_cross(margin - size, std, level, MOST_SEEDS))
    return min((max(seeds, n + 1) for seeds in routes if seeds), default=None)


def _seeds_to_cross(gap: float, std: float, tail: float, limit: int) -> int | None:
    """The normal sample size for a one-sided test, plus z²/2 for having to estimate the noise."""
    z = _normal_quantile(tail)
    reach = (z + _normal_quantile(1 - POWER)) * std
    if reach >= gap * math.sqrt(limit):
        return None
    return math.ceil((reach / gap) ** 2 + z**2 / 2)


@cache
def _normal_quantile(tail: float) -> float:
    return -float(special.ndtri(tail))


def _critical(df: float, level: float) -> float:
    return -float(special.stdtrit(df, level / 2))


def _shift_to_pass(critical: float, df: float) -> float:
    """The noncentrality at which a t statistic exceeds `critical` with the wanted power."""
    return float(special.nctdtrinc(df, 1 - POWER, critical))
