import csv
import math
from dataclasses import astuple

import numpy as np
import pytest
from planted import first_less_others
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

from ablate.analysis.stats.fixed import decide, judge
from ablate.analysis.stats.student import p_against_margin
from ablate.analysis.stats.types import Estimate, FamilyValues, Judgement
from ablate.analysis.stats.unpaired import welch
from ablate.analysis.stats.weights import Weights

TESTS = ("moderated", "paired", "two_std")
NAN = math.nan


def removals(*scores):
    """The first row less each of the others."""
    return first_less_others(np.array(scores))


def outcomes(judgements):
    return [judgement.outcome for judgement in judgements]


@pytest.fixture
def sleep(shared_data):
    with (shared_data / "oracles/sleep.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: int(row["ID"]))
    return [np.array([float(r["extra"]) for r in rows if r["group"] == g]) for g in "12"]


@pytest.mark.parametrize("test", ["moderated", "paired"])
def test_students_sleep_data(sleep, test):
    (row,) = judge(removals(*sleep), test=test, margin=0.5)
    assert (row.outcome, row.n) == ("negative", 10)
    assert row.p == pytest.approx(0.002833, abs=5e-7)
    assert row.interval == pytest.approx((-2.4598858, -0.7001142), abs=5e-8)


def test_sleep_data_against_a_margin(sleep):
    for margin, outcome in ((2.28, "negative"), (2.30, "negligible")):
        assert (ttost_paired(*sleep, -margin, margin)[0] < 0.05) == (outcome == "negligible")
        assert outcomes(judge(removals(*sleep), test="paired", margin=margin)) == [outcome]


def test_sleep_data_equivalence_p(sleep):
    estimate = np.mean(sleep[0] - sleep[1]), stats.sem(sleep[0] - sleep[1]), 9
    assert 1 - p_against_margin(*estimate, 0.5) / 2 == pytest.approx(0.9892, abs=5e-5)


def test_sleep_data_unpaired(sleep):
    (row,) = decide([welch(sleep, [1, -1])], margin=None)
    assert row.outcome == "inconclusive"
    assert row.p == pytest.approx(0.07939, abs=5e-6)


@pytest.mark.parametrize("seed", range(10))
def test_paired_is_scipys_test_under_holm_and_tost(seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(7, 12)) + np.array([[0, 0, 0, 0.8, -1.3, 1.7, 4]]).T
    scores[rng.integers(7), rng.integers(12)] = NAN
    rows = judge(removals(*scores), test="paired", margin=1.5)
    shared = [scores[[0, i]][:, ~np.isnan(scores[0] - scores[i])] for i in range(1, 7)]
    expected = [stats.ttest_rel(*pair) for pair in shared]
    rejected = multipletests([result.pvalue for result in expected], method="holm")[0]
    for row, pair, result, has_sign in zip(rows, shared, expected, rejected, strict=True):
        assert row.n == pair.shape[1]
        assert row.p == pytest.approx(result.pvalue, rel=1e-9)
        assert row.interval == pytest.approx(tuple(result.confidence_interval()), rel=1e-9)
        if ttost_paired(*pair, -1.5, 1.5)[0] < 0.05 / 6:
            assert row.outcome == "negligible"
        else:
            direction = "positive" if result.statistic > 0 else "negative"
            assert row.outcome == (direction if has_sign else "inconclusive")


def test_welch_is_scipys_test():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1, 3, 9), rng.normal(0, 1, 4)
    estimate = welch([np.append(first, NAN), second, np.array([])], [1, -1, 0])
    expected = stats.ttest_ind(first, second, equal_var=False)
    assert (estimate.n, estimate.df) == (4, pytest.approx(expected.df))
    assert decide([estimate], margin=None)[0].p == pytest.approx(expected.pvalue)


def test_estimates_without_noise():
    estimates = [
        welch([np.array([3.0]), np.array([1.0, 2.0])], [1, -1]),
        welch([np.array([0.1 + 0.2] * 2), np.array([0.3] * 2)], [1, -1]),
        welch([np.array([]), np.array([1.0])], [1, -1]),
        Estimate(5, 1.0, 0.0, 4.0),
    ]
    assert decide(estimates, margin=10) == [
        Judgement("unmeasured", 1, 1.5),
        Judgement("zero", 2, 0.0),
        Judgement("unmeasured", 0),
        Judgement("unmeasured", 5, 1.0),
    ]
    assert decide([], margin=None) == []


@pytest.mark.parametrize("test", TESTS)
def test_rows_without_noise(test):
    full = [0.3, 0.5, 0.4]
    family = removals(full, [0.1 + 0.2, 0.5, 0.4], [NAN, 0.25, NAN], [NAN] * 3, [NAN, NAN, 0.4])
    assert judge(family, test=test, margin=1) == [
        Judgement("zero", 3, 0.0),
        Judgement("unmeasured", 1, 0.25),
        Judgement("unmeasured", 0),
        Judgement("zero", 1, 0.0),
    ]
    seedless = removals([0.75] * 3, [0.5] * 3)
    assert judge(seedless, test=test, margin=1) == [Judgement("unmeasured", 3, 0.25)]
    assert judge(removals([], []), test=test, margin=1) == [Judgement("unmeasured", 0)]


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("test", TESTS)
def test_constant_differences_fall_back_on_the_spread(test, precision):
    full, without = np.array([[0.81, 0.87, 0.93], [0.80, 0.86, 0.92]], dtype=precision)
    (row,) = judge(removals(full, without), test=test, margin=None)
    assert row.outcome == "inconclusive"
    assert row.p == pytest.approx(2 * stats.t.sf(0.01 / (0.06 * (2 / 3) ** 0.5), 2), rel=1e-4)


def test_small_effects_on_a_large_metric_are_not_taken_for_rounding():
    family = removals(1e9 + np.array([1.0, 1.1, 0.9, 1.0]), 1e9 + np.array([0, 0.05, 0, 0.02]))
    assert outcomes(judge(family, test="moderated", margin=None)) == ["positive"]


@pytest.mark.parametrize("test", TESTS)
def test_an_exploded_run_spoils_only_its_own_row(test):
    family = removals([1.0, 1.1, 0.9], [1e200, 1.0, 1.2], [9.0, 9.2, 9.1], [5.0, 5.0, 5.1])
    rows = judge(family, test=test, margin=0.1)
    assert outcomes(rows) == ["unmeasured", "negative", "negative"]
    assert all(math.isfinite(bound) for row in rows[1:] for bound in row.interval)


def test_two_std_goes_by_the_variants_spreads_with_the_paired_figures():
    family = removals([1.0, 2.0, 3.0], [-1.2, -0.1, 1.0], [-0.9, 0.1, 1.11])
    rows, paired = (judge(family, test=test, margin=None) for test in ("two_std", "paired"))
    assert outcomes(paired) == ["positive", "positive"]
    assert outcomes(rows) == ["inconclusive", "inconclusive"]
    assert [astuple(row)[1:5] for row in rows] == [astuple(row)[1:5] for row in paired]
    assert rows[0].seeds_to_settle is None
    wider = removals([1.0, 2.0, 3.0], [0.5, -0.5, -1.5])
    assert outcomes(judge(wider, test="two_std", margin=None)) == ["positive"]


def test_moderation_finds_what_holm_misses_and_doubts_a_lucky_variance():
    noise = [[0, 0, 0], [-1, 0, 1], [1, -1, 0], [0, 1, -1], [1, 0, -1], [-1, 1, 0], [0, -1, 1]]
    family = removals(*noise, [-5, -4, -3], [-0.5, -0.53, -0.56])
    assert outcomes(judge(family, test="paired", margin=None))[-2:] == ["inconclusive", "positive"]
    rows = judge(family, test="moderated", margin=None)
    assert outcomes(rows)[-2:] == ["positive", "inconclusive"]


def test_a_nearly_inert_switch_is_not_burdened_with_the_others_noise():
    scores = np.random.default_rng(0).normal(size=(9, 3))
    scores[1] = scores[0] + scores[1] / 1000
    assert judge(removals(*scores), test="moderated", margin=0.2)[0].outcome == "negligible"


def test_moderation_ends_at_nine_seeds():
    family = removals(*np.random.default_rng(0).normal(size=(9, 9)))
    assert judge(family, test="moderated", margin=None) == judge(family, test="paired", margin=None)


def test_a_large_factorial_family():
    rng = np.random.default_rng(0)
    weights = rng.choice([-1.0, 1.0], (1000, 1024)) / 512
    scores = rng.normal(size=(1024, 3)) + 512 * weights[:1].T
    family = FamilyValues.of(scores, Weights.of([dict(enumerate(row)) for row in weights]))
    rows = judge(family, test="moderated", margin=None)
    assert len(rows) == 1000
    assert rows[0].outcome == "positive"
    assert rows[0].mean == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(("count", "confidence"), [(1, 0.95), (2, 0.95), (5, 0.98)])
def test_bounds_are_the_paired_interval_at_the_corrected_level(count, confidence):
    scores = np.random.default_rng(0).normal(size=(count + 1, 6))
    weights = Weights.of([{0: 1, row + 1: -1} for row in range(count)])
    first, *_ = judge(FamilyValues.of(scores, weights), test="paired", margin=None)
    expected = stats.ttest_rel(scores[0], scores[1]).confidence_interval(confidence)
    assert first.bounds == pytest.approx(tuple(expected))
