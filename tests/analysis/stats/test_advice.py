import numpy as np
import pytest
from planted import first_less_others
from statsmodels.stats.power import TTestPower

from ablate.analysis.stats.advice import detectable_effect
from ablate.analysis.stats.fixed import decide, judge
from ablate.analysis.stats.types import Estimate


@pytest.mark.parametrize(("test", "seeds"), [("moderated", 3), ("paired", 5), ("two_std", 3)])
def test_the_detectable_effect_is_found_four_times_in_five(test, seeds):
    scores = np.random.default_rng(0).normal(scale=0.5**0.5, size=(400, 9, seeds))
    scores[:, 1] -= detectable_effect(1.0, seeds, 8, test)
    rows = [judge(first_less_others(study), test=test, margin=None)[0] for study in scores]
    assert np.mean([row.outcome == "positive" for row in rows]) == pytest.approx(0.8, abs=0.07)


def test_the_paired_detectable_effect_matches_statsmodels():
    expected = TTestPower().solve_power(nobs=20, alpha=0.05 / 4, power=0.8)
    assert detectable_effect(0.01, 20, 4, "paired") == pytest.approx(0.01 * expected, rel=1e-3)


@pytest.mark.parametrize(("noise", "seeds"), [(1.0, 1), (0.0, 3), (np.nan, 3), (np.inf, 3)])
def test_nothing_is_detectable_without_noise(noise, seeds):
    assert detectable_effect(noise, seeds, 8, "moderated") is None


def settle(mean, margin=None):
    return decide([Estimate(4, mean, 0.5, 3)], margin=margin)[0].seeds_to_settle


def test_seeds_to_settle_give_eighty_percent_power():
    assert settle(0.5) == pytest.approx(TTestPower().solve_power(0.5, alpha=0.05, power=0.8), abs=1)


def test_an_effect_near_zero_is_settled_only_by_a_margin():
    assert settle(0.0) is settle(0.01) is None
    assert settle(0.01, margin=0.5) < settle(0.01, margin=0.1)
