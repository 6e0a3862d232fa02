"""From a family's test results, as arrays, to one Judgement for each contrast."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.advice import seeds_to_settle
from ablate.analysis.stats.student import half_width
from ablate.analysis.stats.types import INTERVAL_LEVEL, Flags, Floats, Judgement, Outcome


@dataclass(frozen=True)
class Estimates:
    """What is known of each contrast by itself. Where not `measured`, only n and mean count."""

    n: NDArray[np.int_]
    mean: Floats
    measured: Flags
    error: Floats
    df: Floats
    p: Floats
    unseen: Floats | None = None  # see Estimate


def judgements(
    e: Estimates,
    directed: Flags,
    negligible: Flags,
    margin: float | None,
    alpha: float,
    *,
    level: float | None = None,
    nominal: Callable[[float], float | Floats] = float,
    by_p: bool = True,
) -> list[Judgement]:
    """Word the decisions.

    `level` is the nominal level that an open contrast would have to meet, by default Bonferroni's.
    `nominal` gives each contrast's own for an overall one, and `by_p` says whether more seeds
    could settle a direction.
    """
    level = level or alpha / max(int(e.measured.sum()), 1)
    tail = alpha / max(int(e.measured.sum()), 2)  # the chance that one end of the bounds is wrong
    at_margin = e.error if e.unseen is None else np.sqrt(e.error**2 + e.unseen)
    sizes = (e.error, INTERVAL_LEVEL), (at_margin, 2 * tail)
    halves = (half_width(error, e.df, nominal(two)) for error, two in sizes)
    columns = (e.n, e.mean, e.measured, e.error, at_margin, e.p, *halves, directed, negligible)
    rows = []
    for n, mean, measured, error, wider, p, half, reach, has_sign, is_small in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        outcome: Outcome = "unmeasured" if mean or not n else "zero"
        if not measured:
            rows.append(Judgement(outcome, n, mean if n else None))
            continue
        outcome, seeds = "inconclusive", None
        if is_small:
            outcome = "negligible"
        elif has_sign:
            outcome = "positive" if mean > 0 else "negative"
        else:
            seeds = seeds_to_settle(
                n, mean, error, margin=margin, level=level, by_direction=by_p, at_margin=wider
            )
        interval, bounds = (mean - half, mean + half), (mean - reach, mean + reach)
        rows.append(Judgement(outcome, n, mean, interval, p, seeds, bounds=bounds))
    return rows
