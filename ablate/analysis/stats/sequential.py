"""Verdicts for a study that adds seeds until each contrast is decided. See docs/method.md."""

from dataclasses import replace

import numpy as np

from ablate.analysis.stats.fixed import judge
from ablate.analysis.stats.judgements import Estimates, judgements
from ablate.analysis.stats.looks import Looks, plan_looks
from ablate.analysis.stats.moderation import moderate
from ablate.analysis.stats.noise import moments
from ablate.analysis.stats.stopping import Side, find_stops
from ablate.analysis.stats.student import p_against_margin, p_against_zero
from ablate.analysis.stats.ties import noiseless_for_good
from ablate.analysis.stats.types import ALPHA, FamilyValues, Flags, Floats, Indices, Judgement
from ablate.spec.model import Test

FAR = 2.0  # margins from zero, past which a contrast with a direction isn't at the margin
MARGIN_IN_ERRORS = 5.0  # once the margin spans this many standard errors, any Δ is decided

Course = Estimates  # as contrasts × looks, with repeated p-values


def judge_in_rounds(
    family: FamilyValues,
    finished: Indices,
    *,
    least: int,
    most: int,
    test: Test,
    margin: float | None,
    alpha: float = ALPHA,
    coarse: bool = False,
) -> list[Judgement]:
    """Replay the looks that the finished seeds allow, and say which seeds are wanted next.

    `finished` counts each contrast's leading seeds that were attempted. The study is over once
    no judgement has `seeds_wanted`. Until then, an undecided contrast that is only waiting for
    the others wants the seeds that it already has.
    """
    finished = np.asarray(finished)
    if least >= most or not len(finished):
        rows = judge(family.leading(most), test=test, margin=margin, alpha=alpha)
        return [
            _wanting(row, most) if has < most else row
            for row, has in zip(rows, finished, strict=True)
        ]
    looks = plan_looks(least, most, coarse)
    reached = np.searchsorted(looks.seeds, finished, side="right") - 1
    seeds = looks.seeds[: max(reached.max(), 0) + 1]
    own = moments(family, seeds)
    variance, df = own.variance, own.df
    if test == "moderated":
        variance, df = moderate(own, family.weights)
    error = own.error(variance)
    p = looks.repeated_p(p_against_zero(own.mean, error, df))

    course = Course(own.n, own.mean, own.measured, error, df, p)
    at_margin = p_against_margin(own.mean, error, df, margin or 0)
    direction, equivalence = sides_of(
        looks, course, reached, at_margin, margin, alpha, own.variance
    )
    if test == "moderated":
        own_p = looks.repeated_p(p_against_zero(own.mean, own.error(own.variance), own.df))
        claim = np.maximum(direction.claim, np.where(own_p < alpha, 0.0, own_p))
        direction = replace(direction, claim=claim, release=claim)

    final = noiseless_for_good(family, own, seeds) | (np.array(seeds) == most)
    final[reached < 0] = False
    final[finished == 0] = True  # a contrast that was never started holds up no other
    return conclude(looks, course, (direction, equivalence), final, reached, margin, alpha)


def conclude(
    looks: Looks,
    own: Course,
    sides: tuple[Side, Side],
    final: Flags,
    reached: Indices,
    margin: float | None,
    alpha: float,
) -> list[Judgement]:
    """Each contrast as it stands at its stop, with the seeds that it wants next."""
    (direction, equivalence), seeds = sides, looks.seeds
    stops, wanted = find_stops(looks, sides if margin else sides[:1], final, reached, alpha)

    at, waiting = (np.arange(len(stops)), stops), wanted > stops
    stopped = replace(own, **{name: c[at] for name, c in vars(own).items() if c is not None})
    rows = judgements(
        replace(stopped, p=stopped.p.clip(0, 1)),
        direction.claims(at, alpha) & ~waiting,
        equivalence.claims(at, alpha) & ~waiting,
        margin=margin,
        alpha=alpha,
        level=float(looks.nominal_levels(alpha / len(stops)).max()),
        nominal=lambda level: looks.nominal_levels(level)[stops],
    )
    unfinished = bool(waiting.any())
    for i, (stop, look, last) in enumerate(zip(stops, wanted, reached, strict=True)):
        if last < 0:
            rows[i] = _wanting(rows[i], seeds[0])
        elif look > stop:
            rows[i] = _wanting(rows[i], seeds[look])
        elif unfinished and rows[i].outcome == "inconclusive" and seeds[stop] < seeds[-1]:
            rows[i] = _wanting(rows[i], seeds[stop])
    return rows


def sides_of(
    looks: Looks,
    own: Course,
    reached: Indices,
    at_margin: Floats,
    margin: float | None,
    alpha: float,
    variance: Floats | None = None,
) -> tuple[Side, Side]:
    """The evidence for a direction and for being negligible, and each one's cost to the others."""
    testable, p = own.measured & (reached >= 0)[:, None], own.p
    at_zero, burden = np.where(testable, p, np.inf), own.measured.astype(float)
    if not margin:
        never = np.full_like(p, np.inf)
        return Side(at_zero, at_zero, burden, alpha), Side(never, never, burden, 0.0)
    size = np.abs(own.mean)
    at_margin = looks.repeated_p(at_margin) / 2
    inside = np.where(testable & (size < margin), at_margin, np.inf)
    far = (size > FAR * margin) & (at_zero <= alpha)

    # A quiet contrast is sure to stop early, so it could never have spent the later looks' alpha.
    std = own.error * np.sqrt(own.n) if variance is None else np.sqrt(variance)
    horizon = np.minimum(MARGIN_IN_ERRORS * std / margin, looks.seeds[-1]) ** 2
    spendable = np.interp(np.maximum(horizon, own.n), looks.seeds, looks.spent)
    return (
        Side(at_zero, at_zero, np.where(inside <= alpha / 2, spendable, burden), alpha),
        Side(inside, np.where(far, 0.0, at_margin), burden, alpha / 2),
    )


def _wanting(row: Judgement, seeds: int) -> Judgement:
    outcome = row.outcome if row.p is None else "inconclusive"
    return replace(row, outcome=outcome, seeds_wanted=seeds)
