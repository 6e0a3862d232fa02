"""Per-example estimates: against statsmodels, at the edges, and in simulated studies."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import stdtr

from ablate.analysis.stats.examples import estimate
from ablate.analysis.stats.fixed import decide

GROUPS = np.repeat(np.arange(24), np.tile([4, 8, 12], 8))


def simulate(rng, seeds, *, seed_noise, binary, effect=0.0):
    """Differences with a shared effect per group and, if `seed_noise`, per seed."""
    latent = effect + 0.6 * rng.normal(size=24)[GROUPS] + rng.normal(size=(1, GROUPS.size))
    latent = latent + seed_noise * (
        rng.normal(size=(seeds, 1)) + rng.normal(size=(seeds, GROUPS.size))
    )
    return np.sign(latent) * (np.abs(latent) > 1) if binary else latent


def p_value(found):
    return 2 * stdtr(found.df, -abs(found.mean) / found.error)


def test_one_seed_agrees_with_statsmodels_cluster_robust_errors():
    rng = np.random.default_rng(0)
    differences = simulate(rng, 1, seed_noise=0, binary=False)
    order = rng.permutation(GROUPS.size)
    fit = sm.OLS(differences[0], np.ones(GROUPS.size)).fit(
        cov_type="cluster", cov_kwds={"groups": GROUPS}, use_t=True
    )
    found = estimate(differences[:, order], GROUPS[order])
    assert (found.n, found.df) == (1, fit.df_resid_inference)
    assert found.mean == pytest.approx(fit.params[0])
    assert found.error == pytest.approx(fit.bse[0])
    assert p_value(found) == pytest.approx(fit.pvalues[0])


def test_one_seed_without_groups_is_the_paired_t_test():
    differences = np.random.default_rng(1).normal(size=(1, 50))
    fit = sm.OLS(differences[0], np.ones(50)).fit()
    found = estimate(differences, None)
    assert (found.error, found.df) == pytest.approx((fit.bse[0], 49))


def test_balanced_error_is_that_of_the_crossed_anova():
    rng = np.random.default_rng(2)
    table = rng.normal(size=(4, 1)) + rng.normal(size=30) + rng.normal(size=(4, 30))
    rows, columns = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    residual = np.square(table - rows - columns + table.mean()).sum() / (3 * 29)
    mean_squares = 30 * rows.var(ddof=1) + 4 * columns.var(ddof=1) - residual
    assert estimate(table, None).error == pytest.approx(np.sqrt(mean_squares / table.size))


def test_seeds_that_change_nothing_add_no_evidence():
    once = simulate(np.random.default_rng(3), 1, seed_noise=0, binary=True)
    one, five = estimate(once, GROUPS), estimate(np.repeat(once, 5, axis=0), GROUPS)
    assert five.n == 5
    assert (five.mean, five.error, five.df) == pytest.approx((one.mean, one.error, one.df))


def test_noise_of_seeds_alone_is_the_t_test_over_seeds():
    by_seed = np.array([0.1, 0.4, 0.2])
    found = estimate(np.repeat(by_seed[:, None], GROUPS.size, axis=1), GROUPS)
    assert (found.error, found.df) == pytest.approx((by_seed.std(ddof=1) / np.sqrt(3), 2))


def test_many_seeds_dont_make_up_for_few_groups():
    differences = np.random.default_rng(4).normal(size=(20, 12))
    assert estimate(differences, np.arange(12) % 4).df == 3


@pytest.mark.parametrize(
    ("differences", "groups"),
    [
        pytest.param(np.zeros((3, 8)), None, id="no difference"),
        pytest.param(np.full((3, 8), 0.1), np.arange(8) % 4, id="constant"),
        pytest.param((np.arange(8.0)[None] + 0.1) - np.arange(8.0), None, id="rounding"),
        pytest.param(np.array([[1.0], [2.0]]), None, id="one example"),
        pytest.param(np.array([[1.0, 2.0, 4.0]]), np.zeros(3, dtype=np.intp), id="one group"),
    ],
)
def test_error_is_none_where_noise_cant_be_measured(differences, groups):
    found = estimate(differences, groups)
    assert found.error is None
    assert found.mean == pytest.approx(differences.mean())


def test_a_fix_and_a_break_in_one_group_are_not_no_difference():
    differences = np.array([[1.0, -1.0, 0.0, 0.0, 0.0, 0.0]])
    found = estimate(differences, np.array([0, 0, 1, 1, 2, 2]))
    assert (found.error, found.df) == pytest.approx((estimate(differences, None).error, 2))
    assert decide([found], margin=None)[0].outcome == "inconclusive"


def test_tiny_scores_keep_their_error():
    differences = simulate(np.random.default_rng(5), 3, seed_noise=0.3, binary=False)
    usual, tiny = estimate(differences, GROUPS), estimate(differences * 1e-15, GROUPS)
    assert (tiny.error * 1e15, tiny.df) == pytest.approx((usual.error, usual.df))


def share_with_a_claim(studies):
    judged = [decide(estimates, margin=None) for estimates in studies]
    return np.mean([any(j.outcome in ("positive", "negative") for j in study) for study in judged])


@pytest.mark.parametrize("binary", [False, True], ids=["graded", "binary"])
@pytest.mark.parametrize(("seeds", "seed_noise"), [(1, 0.0), (2, 0.5), (3, 0.5)])
def test_false_claims_stay_at_five_percent(seeds, seed_noise, binary):
    count = 500
    rng = np.random.default_rng(6)
    studies = [
        [simulate(rng, seeds, seed_noise=seed_noise, binary=binary) for _ in range(3)]
        for _ in range(count)
    ]
    clustered = [[estimate(d, GROUPS) for d in study] for study in studies]
    independent = [
        [estimate(d.mean(axis=0, keepdims=True), None) for d in study] for study in studies[:100]
    ]
    two_simulation_errors = 2 * np.sqrt(0.05 * 0.95 / count)
    assert share_with_a_claim(clustered) <= 0.05 + two_simulation_errors
    assert share_with_a_claim(independent) > 0.3


def test_a_dominant_group_makes_no_false_claims():
    rng, groups = np.random.default_rng(8), np.repeat(np.arange(41), [160] + [6] * 40)
    studies = [
        [estimate(rng.normal(size=41)[groups] + rng.normal(size=(1, 400)), groups)]
        for _ in range(1000)
    ]
    assert share_with_a_claim(studies) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 1000)


@pytest.mark.parametrize(("seeds", "seed_noise"), [(1, 0.0), (3, 0.1)])
def test_real_effects_are_found(seeds, seed_noise):
    rng = np.random.default_rng(7)
    studies = [
        [estimate(simulate(rng, seeds, seed_noise=seed_noise, binary=True, effect=0.8), GROUPS)]
        for _ in range(100)
    ]
    assert share_with_a_claim(studies) > 0.8
