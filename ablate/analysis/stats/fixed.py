"""Verdicts for a study whose number of seeds was fixed in advance."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from ablate.analysis.stats.types import ALPHA, Estimate, Family, Judgement, Outcome, Test

ROUNDING = 1e-12


def judge(
    family: Family, *, test: Test, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge every contrast of a family, holding the chance of any false claim to `alpha`."""
    estimates = []
    for row, spread, size in zip(family.values, family.spread, family.size, strict=True):
        values, tiny = row[~np.isnan(row)], ROUNDING * size
        n = len(values)
        mean = float(values.mean()) if n and np.abs(values).max() > tiny else 0.0
        std = float(values.std(ddof=1)) if n > 1 and np.abs(values).max() > tiny else 0.0
        if n > 1 and std <= tiny and mean:
            std = float(spread)
        estimates.append(Estimate(n, mean, std / n**0.5 if std > tiny else None, n - 1))
    return decide(estimates, margin=margin, alpha=alpha)


def decide(
    estimates: Sequence[Estimate], *, margin: float | None, alpha: float = ALPHA
) -> list[Judgement]:
    """Judge ready estimates: t tests under Holm, and equivalence tests under Bonferroni."""
    p = {
        i: float(2 * special.stdtr(e.df, -abs(e.mean) / e.error))
        for i, e in enumerate(estimates)
        if e.error
    }
    rejected = set()
    for rank, i in enumerate(sorted(p, key=p.__getitem__)):
        if p[i] * (len(p) - rank) >= alpha:
            break
        rejected.add(i)
    judgements = []
    for i, e in enumerate(estimates):
        if not e.error:
            zero = e.n > 0 and e.mean == 0
            judgements.append(
                Judgement("zero" if zero else "unmeasured", e.n, e.mean if e.n else None)
            )
            continue
        outcome: Outcome = "inconclusive"
        if margin and special.stdtr(e.df, (abs(e.mean) - margin) / e.error) < alpha / len(p):
            outcome = "negligible"
        elif i in rejected:
            outcome = "positive" if e.mean > 0 else "negative"
        half = float(special.stdtrit(e.df, 0.975)) * e.error
        judgements.append(Judgement(outcome, e.n, e.mean, (e.mean - half, e.mean + half), p[i]))
    return judgements
