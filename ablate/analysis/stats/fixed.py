"""Verdicts for a study whose number of seeds was fixed in advance. See docs/statistics.md."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.judgements import Evidence, judgements
from ablate.analysis.stats.moderation import moderate
from ablate.analysis.stats.noise import moments
from ablate.analysis.stats.student import half_width, p_against_margin, p_against_zero
from ablate.analysis.stats.types import (
    ALPHA,
    INTERVAL_LEVEL,
    Estimate,
    Family,
    Flags,
    Floats,
    Judgement,
)
from ablate.spec.model import Test


def judge(
    family: Family, *, test: Test, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge every contrast of a family, holding the chance of any false claim to `alpha`."""
    own = moments(family, [family.values.shape[1]])
    variances, dfs = (
        moderate(own, family.weights) if test == "moderated" else (own.variance, own.df)
    )
    n, mean, measured, df = own.n[:, 0], own.mean[:, 0], own.measured[:, 0], dfs[:, 0]
    evidence = _evidence(n, mean, measured, own.error(variances)[:, 0], df)
    if test == "moderated":  # borrowing may ease the correction, but not replace own evidence
        own_p = p_against_zero(own.mean, own.error(own.variance), own.df)[:, 0]
        directed, negligible = _step_down(evidence, df, own_p < alpha, margin, alpha)
    else:
        directed, negligible = _holm_and_tost(evidence, df, margin, alpha)
    if test == "two_std":
        directed = np.abs(mean) > 2 * family.row_std
    level = alpha / max(int(measured.sum()), 1)
    by_p = test != "two_std"
    return judgements(evidence, directed, negligible, margin=margin, level=level, by_p=by_p)


def decide(
    estimates: Sequence[Estimate], *, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge ready estimates: t tests under Holm, and equivalence tests under Bonferroni."""
    n = np.array([e.n for e in estimates], dtype=int)
    mean, error, df = (
        np.array([(e.mean, e.error or 0.0, e.df) for e in estimates], dtype=float).reshape(-1, 3).T
    )
    measured = (error > 0) & np.isfinite(error) & (df > 0)
    error, df = np.where(measured, error, 1.0), np.where(measured, df, 1.0)
    evidence = _evidence(n, mean, measured, error, df)
    directed, negligible = _holm_and_tost(evidence, df, margin, alpha)
    level = alpha / max(int(measured.sum()), 1)
    return judgements(evidence, directed, negligible, margin=margin, level=level)


def _evidence(
    n: NDArray[np.int_], mean: Floats, measured: Flags, error: Floats, df: Floats
) -> Evidence:
    p = p_against_zero(mean, error, df)
    return Evidence(n, mean, measured, error, p, half_width(error, df, INTERVAL_LEVEL))


def _holm_and_tost(
    evidence: Evidence, df: Floats, margin: float | None, alpha: float
) -> tuple[Flags, Flags]:
    """The textbook pair of corrections, each with all of `alpha`."""
    directed, _ = _step_down(evidence, df, evidence.measured, None, alpha)
    if not margin:
        return directed, np.zeros_like(directed)
    p = p_against_margin(evidence.mean, evidence.error, df, margin) / 2
    return directed, (np.abs(evidence.mean) < margin) & (p * evidence.measured.sum() < alpha)


def _step_down(
    evidence: Evidence, df: Floats, eligible: Flags, margin: float | None, alpha: float
) -> tuple[Flags, Flags]:
    """Which contrasts have a direction, and which are negligible, from one budget of `alpha`.

    A contrast can be falsely given a direction (at zero) or falsely called negligible (at the
    margin), never both, so one share of alpha covers it. As in Holm's method, it hands that
    share on once both have been ruled out.
    """
    measured = evidence.measured
    at_zero = np.where(eligible & measured, evidence.p, 1.0)
    cleared_by, inside = at_zero, np.ones_like(at_zero)
    if margin:
        at_margin = p_against_margin(evidence.mean, evidence.error, df, margin)
        inside = np.where(np.abs(evidence.mean) < margin, at_margin / 2, 1.0)
        cleared_by = np.maximum(at_zero, np.minimum(inside, at_margin))
    shares = int(measured.sum())
    for p in sorted(cleared_by[measured].tolist()):
        if shares == 1 or p * shares >= alpha:
            break
        shares -= 1
    return at_zero * shares < alpha, inside * shares < alpha
