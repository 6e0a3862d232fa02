"""From a family's test results, as arrays, to one Judgement for each contrast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.advice import seeds_to_settle
from ablate.analysis.stats.types import Flags, Floats, Judgement, Outcome


@dataclass(frozen=True)
class Evidence:
    """What is known of each contrast by itself. Where not `measured`, only n and mean count."""

    n: NDArray[np.int_]
    mean: Floats
    measured: Flags
    error: Floats
    p: Floats
    half_width: Floats


def judgements(
    evidence: Evidence,
    directed: Flags,
    negligible: Flags,
    *,
    margin: float | None,
    level: float,
    by_p: bool = True,
) -> list[Judgement]:
    """Word the decisions.

    `level` is the nominal level that an open contrast would have to meet, and `by_p` says
    whether directions go by p-values, so that more seeds could settle one.
    """
    e = evidence
    columns = (e.n, e.mean, e.measured, e.error, e.p, e.half_width, directed, negligible)
    rows = []
    for n, mean, measured, error, p, half, has_sign, is_small in zip(
        *(column.tolist() for column in columns), strict=True
    ):
        if not measured:
            rows.append(
                Judgement("unmeasured" if mean or not n else "zero", n, mean if n else None)
            )
            continue
        outcome: Outcome = "inconclusive"
        seeds = None
        if is_small:
            outcome = "negligible"
        elif has_sign:
            outcome = "positive" if mean > 0 else "negative"
        else:
            seeds = seeds_to_settle(n, mean, error, margin=margin, level=level, by_direction=by_p)
        rows.append(Judgement(outcome, n, mean, (mean - half, mean + half), p, seeds))
    return rows
