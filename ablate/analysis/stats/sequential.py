"""Verdicts for a study that adds seeds in rounds until each contrast is decided."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.fixed import judge
from ablate.analysis.stats.types import ALPHA, Family, Judgement, Test


def judge_in_rounds(
    family: Family,
    finished: NDArray[np.int_],
    *,
    least: int,
    most: int,
    test: Test,
    margin: float | None,
    alpha: float = ALPHA,
) -> list[Judgement]:
    """Replay the looks that the finished seeds allow, and say which seeds are wanted next."""
    looks = [least]
    while looks[-1] < most:
        looks.append(min(2 * looks[-1], most))
    stopped: dict[int, Judgement] = {}
    rows = range(len(finished))
    for seeds in looks:
        now = judge(family.leading(seeds), test=test, margin=margin, alpha=alpha / len(looks))
        if any(finished[i] < seeds for i in rows if i not in stopped):
            waiting = [replace(j, outcome="inconclusive", seeds_wanted=seeds) for j in now]
            return [stopped.get(i, waiting[i]) for i in rows]
        for i in rows:
            if now[i].outcome != "inconclusive" or seeds == most:
                stopped.setdefault(i, now[i])
    return [stopped[i] for i in rows]
