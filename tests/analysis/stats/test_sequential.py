import numpy as np
import pytest
from planted import first_less_others
from scipy import stats

from ablate.analysis.stats.fixed import judge
from ablate.analysis.stats.looks import plan_looks
from ablate.analysis.stats.sequential import judge_in_rounds

LEAST, MOST = 3, 40


def replay(scores, seeds, *, test="moderated", margin=None, least=LEAST, most=MOST):
    """Judge each removal, when variant i has run only its first `seeds[i]` seeds."""
    seeds = np.broadcast_to(seeds, len(scores))
    seen = np.where(np.arange(scores.shape[1]) < seeds[:, None], scores, np.nan)[:, : seeds.max()]
    family = first_less_others(seen)
    finished = np.minimum(seeds[0], seeds[1:])
    return judge_in_rounds(family, finished, least=least, most=most, test=test, margin=margin)


def run_study(scores, interruptions=None, **options):
    """The study loop. `interruptions` is a generator that cuts each round short at random."""
    seeds = np.zeros(len(scores), dtype=int)
    while any(wanted := [row.seeds_wanted for row in replay(scores, seeds, **options)]):
        goal = np.maximum(seeds, [max(wanted), *wanted])
        assert (goal > seeds).any()
        cut_short = interruptions is not None and seeds.any()
        seeds = interruptions.integers(seeds, goal + 1) if cut_short else goal
    return replay(scores, seeds, **options), seeds


def noisy(effects, seed=0):
    noise = np.random.default_rng(seed).normal(scale=0.7, size=(len(effects) + 1, MOST))
    return noise - np.array([0, *effects])[:, None]


@pytest.mark.parametrize("test", ["moderated", "paired", "two_std"])
@pytest.mark.parametrize("margin", [None, 0.7])
@pytest.mark.parametrize("seed", range(4))
def test_the_outcome_depends_on_neither_interruptions_nor_extra_seeds(seed, margin, test):
    scores = noisy([3, -1, 0.6, 0.3, 0, 0], seed)
    scores[2, 1] = scores[0, 4] = np.nan
    if seed % 2:
        scores = scores.round()
    scores[-1] = scores[0]
    rows, seeds = run_study(scores, test=test, margin=margin)
    cut_rows, cut_seeds = run_study(scores, np.random.default_rng(seed), test=test, margin=margin)
    assert rows == cut_rows == replay(scores, MOST, test=test, margin=margin)
    assert seeds.tolist() == cut_seeds.tolist()


def test_seeds_go_to_the_contrasts_that_are_open():
    scores = noisy([20, -20, 1.5, 0])
    rows, seeds = run_study(scores)
    assert [row.outcome for row in rows] == ["positive", "negative", "positive", "inconclusive"]
    assert seeds[1] == seeds[2] == LEAST < seeds[3] < seeds[4] == seeds[0] == MOST
    for row, without in zip(rows, scores[1:], strict=True):
        assert row.mean == pytest.approx((scores[0] - without)[: row.n].mean())


def test_a_margin_stops_an_idle_contrast():
    rows, seeds = run_study(noisy([20, 0]), margin=1.5)
    assert [row.outcome for row in rows] == ["positive", "negligible"]
    assert seeds.max() < MOST / 2
    assert -1.5 < rows[1].interval[0] < rows[1].interval[1] < 1.5


def test_an_interrupted_study_keeps_what_is_decided_and_asks_for_the_rest():
    decided, open_ = replay(noisy([50, 0]), [9, 3, 9])
    assert (decided.outcome, decided.seeds_wanted) == ("positive", 0)
    assert (open_.outcome, open_.n, open_.seeds_wanted) == ("inconclusive", 8, 10)
    (early,) = replay(noisy([50]), 2)
    assert (early.outcome, early.n, early.seeds_wanted) == ("inconclusive", 2, LEAST)


def test_rounds_are_long_far_from_a_decision_and_short_near_one():
    looks = plan_looks(3, 300)
    start = looks.seeds.index(min(n for n in looks.seeds if n >= 100))
    misses = np.array([1.1, 10, 1e6, np.inf])[:, None] * np.ones(start + 1)
    growth = np.take(looks.seeds, looks.following(misses)[:, start]) / looks.seeds[start]
    assert growth == pytest.approx([1.05, 1.27, 1.48, 1.05], abs=0.03)


def test_a_skipped_look_is_not_taken_though_its_seeds_were_run():
    scores = noisy([0])
    scores[1] = scores[0] - np.resize([1, -1, 0], MOST)
    visited = {replay(scores, seeds)[0].n for seeds in range(LEAST, MOST + 1)}
    assert len(visited) < len(plan_looks(LEAST, MOST).seeds) / 2
    assert visited == {LEAST} | {replay(scores, n)[0].seeds_wanted for n in visited - {MOST}}


def test_a_contrast_that_was_never_started_holds_up_no_other():
    decided, absent = replay(noisy([2, 0]), [MOST, MOST, 0])
    assert (decided.outcome, decided.seeds_wanted) == ("positive", 0)
    assert (absent.outcome, absent.seeds_wanted) == ("unmeasured", LEAST)


def test_an_inert_switch_stops_at_once_on_a_continuous_metric():
    scores = noisy([0, 5, 5, 5])
    scores[1] = scores[0]
    rows, seeds = run_study(scores)
    assert (rows[0].outcome, seeds[1]) == ("zero", LEAST)


def test_early_ties_on_a_coarse_metric_are_not_trusted():
    scores = noisy([3, 0, 1]).round()
    scores[1, :LEAST] = scores[0, :LEAST]
    scores[2] = scores[0]
    rows, seeds = run_study(scores)
    assert [row.outcome for row in rows[:2]] == ["positive", "zero"]
    assert LEAST < seeds[2] <= 10


def test_no_seeds_are_wasted_where_they_change_nothing_or_always_fail():
    scores = np.tile([[1.0], [0.5], [1.0], [np.nan]], MOST)
    rows, seeds = run_study(scores)
    assert [row.outcome for row in rows] == ["unmeasured", "zero", "unmeasured"]
    assert seeds.max() == LEAST


def test_a_study_may_start_from_one_seed():
    rows, _ = run_study(noisy([5, -5]), least=1)
    assert [row.outcome for row in rows] == ["positive", "negative"]


def test_a_single_look_is_the_fixed_test():
    scores = noisy([3, 1, 0])[:, :5]
    family = first_less_others(scores)
    rows, _ = run_study(scores, least=5, most=5, margin=1)
    assert rows == judge(family, test="moderated", margin=1)


@pytest.mark.parametrize(("least", "most"), [(1, 2), (3, 4), (3, 30), (100, 101), (3, 5000)])
def test_looks_span_the_range_and_their_levels_match_their_p_values(least, most):
    looks = plan_looks(least, most)
    assert (looks.seeds[0], looks.seeds[-1]) == (least, most)
    assert (np.diff(looks.seeds) > 0).all()
    for level in (1e-10, 0.001, 0.05):
        nominal = looks.nominal_levels(level)
        assert nominal.max() < level <= nominal.sum()
        assert looks.repeated_p(nominal[None]) == pytest.approx(level)


@pytest.mark.slow
def test_boundaries_agree_with_the_multivariate_normal():
    looks = plan_looks(1000, 2000)
    seeds, bounds = np.array(looks.seeds), stats.norm.isf(looks.nominal_levels(0.05) / 2)
    correlation = np.sqrt(np.minimum.outer(seeds, seeds) / np.maximum.outer(seeds, seeds))
    inside = stats.multivariate_normal(cov=correlation, seed=0).cdf(bounds, lower_limit=-bounds)
    assert 1 - inside == pytest.approx(0.05, abs=3e-4)


def test_a_null_crosses_closely_spaced_boundaries_as_often_as_intended():
    looks, rng = plan_looks(3, 300), np.random.default_rng(0)
    values, n = rng.normal(size=(20_000, 300)), np.array(looks.seeds)
    mean, square = (v.cumsum(axis=1)[:, n - 1] / n for v in (values, values**2))
    t = np.abs(mean) / np.sqrt((square - mean**2) / (n - 1))
    crossed = (t > stats.t.isf(looks.nominal_levels(0.05) / 2, n - 1)).any(axis=1)
    assert crossed.mean() == pytest.approx(0.05, abs=0.005)
