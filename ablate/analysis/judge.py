"""The one corrected test, behind verdicts, effects, claims, pruning and ordering."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from ablate.analysis.measurements import Measurements, Terms
from ablate.analysis.per_example import ExampleScores
from ablate.analysis.stats import fixed
from ablate.analysis.stats.example_rounds import judge_in_example_rounds
from ablate.analysis.stats.sequential import judge_in_rounds
from ablate.analysis.stats.types import FamilyValues, Interval, Judgement, Outcome
from ablate.analysis.stats.unpaired import welch
from ablate.analysis.stats.weights import Weights

_NO_DATA = Judgement("unmeasured", n=0)


def judge(
    data: Measurements, family: Sequence[Terms], *, steers_seeds: bool = False
) -> list[Judgement]:
    """Judge contrasts that share one chance of a false claim."""
    if not family:
        return []
    least = data.results.least_seeds if steers_seeds else None
    examples = data.examples
    stops_early = bool(steers_seeds and examples and examples.stops_early(data.results))
    takes_part = data.counts
    if least or stops_early:  # the family's size is fixed, however few trials have ended
        takes_part = [sum(run.status != "left_out" for run in r.values()) for r in data.runs]
    tested = {i: c for i, c in enumerate(family) if c and all(takes_part[row] for row in c)}
    judgements = [_NO_DATA] * len(family)
    if tested:
        terms = [*tested.values()]
        if examples and stops_early:
            judged = _in_example_rounds(data, examples, terms)
        elif data.results.paired and not examples:
            judged = _seed_by_seed(data, terms, least)
        else:
            judged = _from_estimates(data, terms)
        for place, found in zip(tested, judged, strict=True):
            judgements[place] = _among_survivors(
                data, family[place], _where_noise_is_absent(data, found)
            )
    return judgements


def side_of(bounds: Interval | None, threshold: float, sign: int = 1) -> int:
    """1 if a contrast times `sign` is shown to reach the threshold, -1 to fall short, else 0."""
    if bounds is None:
        return 0
    low, high = sorted(sign * end for end in bounds)
    return 1 if low >= threshold - 1e-9 * abs(threshold) else -1 if high < threshold else 0


def _seed_by_seed(data: Measurements, family: list[Terms], least: int | None) -> list[Judgement]:
    rows = sorted({row for terms in family for row in terms})
    column = {row: index for index, row in enumerate(rows)}
    weights = Weights.of([{column[row]: w for row, w in terms.items()} for terms in family])
    values, test = FamilyValues.of(data.scores[rows], weights), data.results.test
    if not least:
        return fixed.judge(values, test=test, margin=data.margin, alpha=data.alpha)
    attempted = {}
    for row in rows:
        ended = {seed for seed, run in data.runs[row].items() if run.has_ended}
        attempted[row] = len([*takewhile(ended.__contains__, data.seeds)])
    finished = np.array([min(attempted[row] for row in terms) for terms in family])
    most, coarse = len(data.results.seeds), data.results.coarse_rounds
    return judge_in_rounds(
        values,
        finished,
        least=least,
        most=most,
        test=test,
        margin=data.margin,
        alpha=data.alpha,
        coarse=coarse,
    )


def _in_example_rounds(
    data: Measurements, examples: ExampleScores, family: list[Terms]
) -> list[Judgement]:
    """A contrast that lacks one of the seeds has not finished a round."""
    found = [*map(examples.differences, family)]
    judged = judge_in_example_rounds(
        [own if len(own.values) == len(data.seeds) else own.leading(0) for own in found],
        examples.ends,
        least=data.results.least_examples or 0,
        margin=data.margin,
        alpha=data.alpha,
    )
    return [  # a switch that isn't wired up must not pass for negligible
        replace(row, outcome="zero", interval=None, p=None)
        if row.outcome == "negligible" and not own.values.any()
        else row
        for row, own in zip(judged, found, strict=True)
    ]


def _from_estimates(data: Measurements, family: list[Terms]) -> list[Judgement]:
    """For per-example scores, and for runs that no seeds pair."""
    if data.examples:
        estimates = [data.examples.differences(terms).estimate(data.margin) for terms in family]
    else:
        estimates = [welch([data.scores[row] for row in c], [*c.values()]) for c in family]
    judgements = fixed.decide(estimates, margin=data.margin, alpha=data.alpha)
    if data.results.test == "two_std":
        return [_by_rule_of_thumb(data, *both) for both in zip(family, judgements, strict=True)]
    return judgements


def _by_rule_of_thumb(data: Measurements, terms: Terms, judgement: Judgement) -> Judgement:
    within = data.within_spread(terms, judgement.mean)
    if judgement.outcome in ("zero", "negligible") or judgement.mean is None:
        return judgement
    if within is None:
        return replace(judgement, outcome="unmeasured")
    return replace(judgement, outcome="inconclusive" if within else _direction(judgement.mean))


def _where_noise_is_absent(data: Measurements, judgement: Judgement) -> Judgement:
    mean = judgement.mean
    if judgement.outcome == "zero":
        # Between another tool's single runs, a tie is no sign of an inert component.
        if data.results.origin == "imported" and judgement.n == 1:
            return replace(judgement, outcome="unmeasured")
        return replace(judgement, bounds=(0.0, 0.0))
    if mean is None or not data.is_exact:
        return judgement
    outcome = _direction(mean) if abs(mean) >= (data.margin or 0) * (1 - 1e-9) else "negligible"
    return replace(judgement, outcome=outcome, bounds=(mean, mean))


def _among_survivors(data: Measurements, terms: Terms, judgement: Judgement) -> Judgement:
    """Lost runs were probably bad ones, so the side that lost more can only be shown worse."""
    losses = data.losses(list(terms))
    if len(set(losses)) == 1 or judgement.outcome == "unmeasured":
        return judgement
    weight = [*terms.values()][losses.index(max(losses))]
    if len(terms) == 2 and judgement.outcome == _direction(-data.sign * weight):
        return judgement
    return replace(judgement, outcome="inconclusive", bounds=None, seeds_to_settle=None)


def _direction(mean: float) -> Outcome:
    return "positive" if mean > 0 else "negative"
