"""Verdicts for a study whose number of seeds was fixed in advance. See docs/method.md."""

from collections.abc import Sequence

import numpy as np

from ablate.analysis.stats.judgements import Estimates, judgements
from ablate.analysis.stats.moderation import moderate
from ablate.analysis.stats.noise import moments
from ablate.analysis.stats.student import p_against_margin, p_against_zero
from ablate.analysis.stats.types import ALPHA, Estimate, FamilyValues, Flags, Floats, Judgement
from ablate.spec.model import Test


def judge(
    family: FamilyValues, *, test: Test, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge every contrast of a family, holding the chance of any false claim to `alpha`."""
    own = moments(family, [family.values.shape[1]])
    variances, dfs = (
        moderate(own, family.weights) if test == "moderated" else (own.variance, own.df)
    )
    n, mean, measured, df = own.n[:, 0], own.mean[:, 0], own.measured[:, 0], dfs[:, 0]
    error = own.error(variances)[:, 0]
    estimates = Estimates(n, mean, measured, error, df, p_against_zero(mean, error, df))
    if test == "moderated":  # borrowing may ease the correction, but not replace own evidence
        own_p = p_against_zero(own.mean, own.error(own.variance), own.df)[:, 0]
        directed, negligible = _step_down(estimates, own_p < alpha, margin, alpha)
    else:
        at_margin = p_against_margin(mean, error, df, margin or 0)
        directed, negligible = _holm_and_tost(estimates, at_margin, margin, alpha)
    if test == "two_std":
        directed = np.abs(mean) > 2 * family.row_std
    return judgements(estimates, directed, negligible, margin, alpha, by_p=test != "two_std")


def decide(
    estimates: Sequence[Estimate], *, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge ready estimates: t tests under Holm, and equivalence tests under Bonferroni."""
    found, at_margin = tested(estimates, margin)
    rows = judgements(found, *_holm_and_tost(found, at_margin, margin, alpha), margin, alpha)
    return [row.over(one) if one.units else row for row, one in zip(rows, estimates, strict=True)]


def tested(
    estimates: Sequence[Estimate], margin: float | None, *, at_null: bool = False
) -> tuple[Estimates, Floats]:
    """With the two-sided p-values against the margin, which are 2 where a mean isn't clear of it.

    Each test takes the least favourable mean within the slack. `at_null` takes the noise to be
    what it would if Δ were zero, which is safer where only a few examples differ.
    """
    n = np.array([e.units or e.n for e in estimates], dtype=int)
    mean, error, df, down, up, unseen = (
        np.array([(e.mean, e.error or 0, e.df, *e.slack, e.unseen) for e in estimates], dtype=float)
        .reshape(-1, 6)
        .T
    )
    measured = (error > 0) & (df > 0)
    error, df = np.where(measured, error, 1.0), np.where(measured, df, 1.0)
    nearest = np.maximum(np.maximum(mean - down, -mean - up), 0.0)
    farthest = np.maximum(mean + up, down - mean)
    p = p_against_zero(nearest, np.hypot(error, at_null * mean / np.sqrt(np.maximum(n, 1))), df)
    at_margin = np.full_like(p, 2.0)
    if margin:
        is_inside = farthest < margin
        size = np.where(is_inside, farthest, nearest)
        at_margin = p_against_margin(size, np.sqrt(error**2 + unseen), df, margin)
        at_margin[~is_inside & (nearest < margin)] = 2.0
    return Estimates(n, mean, measured, error, df, p, unseen), at_margin


def _holm_and_tost(
    estimates: Estimates, at_margin: Floats, margin: float | None, alpha: float
) -> tuple[Flags, Flags]:
    """The textbook pair of corrections, each with all of `alpha`."""
    directed, _ = _step_down(estimates, estimates.measured, None, alpha)
    is_inside = np.abs(estimates.mean) < (margin or 0)
    return directed, is_inside & (at_margin / 2 * estimates.measured.sum() < alpha)


def _step_down(
    estimates: Estimates, eligible: Flags, margin: float | None, alpha: float
) -> tuple[Flags, Flags]:
    """Which contrasts have a direction, and which are negligible, from one budget of `alpha`.

    A contrast can be falsely given a direction (at zero) or falsely called negligible (at the
    margin), never both, so one share of alpha covers it. As in Holm's method, it hands that
    share on once both have been ruled out.
    """
    measured = estimates.measured
    at_zero = np.where(eligible & measured, estimates.p, 1.0)
    cleared_by, inside = at_zero, np.ones_like(at_zero)
    if margin:
        at_margin = p_against_margin(estimates.mean, estimates.error, estimates.df, margin)
        inside = np.where(np.abs(estimates.mean) < margin, at_margin / 2, 1.0)
        cleared_by = np.maximum(at_zero, np.minimum(inside, at_margin))
    shares = int(measured.sum())
    for p in sorted(cleared_by[measured].tolist()):
        if shares == 1 or p * shares >= alpha:
            break
        shares -= 1
    return at_zero * shares < alpha, inside * shares < alpha
