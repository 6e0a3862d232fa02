import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import first_less_others

from ablate.analysis.stats.fixed import judge
from ablate.analysis.stats.sequential import judge_in_rounds

FLIPPED = {"positive": "negative", "negative": "positive"}
examples = settings(derandomize=True, deadline=None, max_examples=120, database=None)


@st.composite
def studies(draw):
    """Scores with ties, gaps and inert variants, and a function that judges any such scores."""
    count, seeds = draw(st.integers(1, 8)), draw(st.integers(1, 14))
    rng = np.random.default_rng(draw(st.integers(0, 2**16)))
    scores = rng.normal(size=(count + 1, seeds)) * rng.choice([0, 0.1, 1, 1, 5], (count + 1, 1))
    scores += rng.choice([0, 0, 1, -3, 10], (count + 1, 1))
    scores = scores.round(draw(st.sampled_from([0, 2, 15])))
    scores[rng.random(count + 1) < 0.1] = scores[0]
    scores[rng.random(scores.shape) < draw(st.sampled_from([0, 0, 0.1, 0.6]))] = np.nan
    test = draw(st.sampled_from(["moderated", "paired"]))
    margin, least = draw(st.sampled_from([None, 0.37, 4.1])), draw(st.sampled_from([None, 2, 3]))

    def judged(scores, unit=1.0):
        family = first_less_others(scores)
        options = {"test": test, "margin": margin and margin * unit}
        if least is None:
            return judge(family, **options)
        return judge_in_rounds(family, np.full(count, seeds), least=least, most=14, **options)

    return scores, judged


def verdicts(rows):
    return [(row.outcome, row.n, row.seeds_wanted) for row in rows]


@examples
@given(studies(), st.randoms(use_true_random=False))
def test_the_order_of_rows_changes_nothing(study, random):
    scores, judged = study
    order = random.sample(range(len(scores) - 1), len(scores) - 1)
    before, after = verdicts(judged(scores)), verdicts(judged(scores[[0, *np.add(order, 1)]]))
    assert after == [before[i] for i in order]


@examples
@given(studies())
def test_negation_only_flips_directions(study):
    scores, judged = study
    expected = [(FLIPPED.get(said, said), *rest) for said, *rest in verdicts(judged(scores))]
    assert verdicts(judged(-scores)) == expected


@examples
@given(studies(), st.sampled_from([1e-6, 100.0, 1e9]))
def test_the_metrics_unit_changes_nothing(study, unit):
    scores, judged = study
    before, after = judged(scores), judged(scores * unit, unit)
    assert verdicts(after) == verdicts(before)
    for row, original in zip(after, before, strict=True):
        assert row.p == (original.p and pytest.approx(original.p, rel=1e-6))


@examples
@given(studies())
def test_figures_are_plain_finite_and_agree_with_each_other(study):
    scores, judged = study
    for row in judged(scores):
        assert type(row.n) is type(row.seeds_wanted) is int
        assert (row.mean is None) == (row.n == 0)
        assert (row.p is None) == (row.interval is None) == (row.outcome in ("zero", "unmeasured"))
        if row.seeds_to_settle is not None:
            assert row.outcome == "inconclusive"
            assert type(row.seeds_to_settle) is int and row.seeds_to_settle > row.n
        if row.p is not None:
            low, high = row.interval
            assert all(type(x) is float and math.isfinite(x) for x in (low, high, row.mean, row.p))
            assert 0 < row.p <= 1 and low < row.mean < high
            assert (row.p < 0.05) == (low > 0 or high < 0)
            assert row.p < 0.05 or row.outcome not in FLIPPED
