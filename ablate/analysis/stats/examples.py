"""The mean of per-example differences, with an error that covers both examples and seeds.

Seeds and groups of examples are crossed random effects. The variance of the mean is the
cluster-robust variance over groups, plus the variance over seeds, less the seed × group part that
both of them count (two-way clustering).
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtridf, stdtrit

from ablate.analysis.stats.types import ALPHA, Estimate, Floats

# An error below this share of the largest difference is rounding, not noise.
ROUNDING = 1e-10
# Degrees of freedom are matched at this quantile: Holm's first step among ten contrasts.
MATCHED_QUANTILE = 1 - ALPHA / 10 / 2
# Groups are taken as balanced while the usual variance is at least this share of the true one.
BALANCED_ENOUGH = 0.95


def estimate(differences: Floats, groups: NDArray[np.intp] | None) -> Estimate:
    """Estimate one contrast from its seeds × examples differences; `n` counts the seeds.

    `groups` codes each example's cluster from 0 up; None makes examples independent. The error is
    None with fewer than two clusters, or where all the differences are the same.
    """
    seeds, examples = differences.shape
    mean = float(differences.mean())
    residuals = differences - mean
    if groups is None:
        weights, shares = np.full(examples, 1 / examples), residuals / examples
    else:
        weights = np.bincount(groups) / examples
        shares = np.array([np.bincount(groups, weights=row) for row in residuals]) / examples
    if len(weights) < 2:
        return Estimate(n=seeds, mean=mean, error=None, df=0.0)

    rounding = (ROUNDING * float(np.abs(differences).max())) ** 2
    variance, over_seeds = _two_way_variance(shares, weights)
    if variance <= rounding:
        # Gains and losses that cancel inside every group are still noise.
        variance = float(np.square(residuals).mean()) / (examples - 1)
    if variance <= rounding:
        return Estimate(n=seeds, mean=mean, error=None, df=0.0)

    df = _degrees_of_freedom(min(over_seeds / variance, 1.0), seeds - 1, _group_df(weights))
    return Estimate(n=seeds, mean=mean, error=math.sqrt(variance), df=df)


def _group_df(weights: Floats) -> float:
    """One less than the number of groups, or fewer still where some dominate.

    A dominant group pulls the mean toward itself, which hides its own deviation. The df then
    makes up for the worst case, in which a group's examples all move together.
    """
    clusters = len(weights)
    squares, cubes = float(weights @ weights), float(weights * weights @ weights)
    variance_seen = (1 - 2 * cubes / squares + squares) * clusters / (clusters - 1)
    if variance_seen >= BALANCED_ENOUGH:
        return clusters - 1
    effective = max(1 / squares - 1, 1.0)
    critical = float(stdtrit(effective, MATCHED_QUANTILE)) / math.sqrt(variance_seen)
    return float(stdtridf(MATCHED_QUANTILE, critical))


def _two_way_variance(shares: Floats, weights: Floats) -> tuple[float, float]:
    """The variance of the mean, and that of the seeds' means alone.

    `shares` is seeds × groups: what each group adds to each seed's deviation from the mean.
    `weights` are the groups' shares of the examples.
    """
    seeds, clusters = shares.shape
    few_clusters = clusters / (clusters - 1)
    by_group = shares.mean(axis=0)
    over_groups = few_clusters * float(by_group @ by_group)
    if seeds == 1:
        return over_groups, 0.0

    by_seed = shares.sum(axis=1)
    crossed = shares - by_group - np.outer(by_seed, weights)
    over_seeds = float(by_seed @ by_seed) / (seeds * (seeds - 1))
    counted_twice = few_clusters * float(np.square(crossed).sum()) / (seeds * (seeds - 1))
    return over_groups + max(over_seeds - counted_twice, 0.0), over_seeds


def _degrees_of_freedom(seed_share: float, seed_df: int, group_df: float) -> float:
    """The df whose critical value is Banerjee's: the two sources' squared ones, weighted.

    Satterthwaite's df trusts a seed variance that came out small by chance, and with two seeds
    rejects up to 12% of true nulls at the 5% level.
    """
    if seed_df == 0 or seed_df >= group_df or seed_share < ROUNDING:
        return float(group_df)
    critical = math.sqrt(
        seed_share * stdtrit(seed_df, MATCHED_QUANTILE) ** 2
        + (1 - seed_share) * stdtrit(group_df, MATCHED_QUANTILE) ** 2
    )
    return float(np.clip(stdtridf(MATCHED_QUANTILE, critical), seed_df, group_df))
