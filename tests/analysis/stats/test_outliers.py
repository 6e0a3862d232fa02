import numpy as np
import pytest

from ablate.analysis.stats.outliers import outlying_seeds


@pytest.mark.parametrize("shape", [(2, 3), (4, 3), (9, 3), (41, 3), (9, 10)])
def test_ordinary_noise_is_rarely_flagged(shape):
    rng = np.random.default_rng(0)
    studies = rng.normal(size=(200, *shape))
    shared = studies / 10 + rng.normal(size=(200, 1, shape[1]))
    for kind in (studies, shared, studies.round()):
        assert np.mean([bool(outlying_seeds(scores)) for scores in kind]) <= 0.02


@pytest.mark.parametrize("score", [-40, 1e200])
@pytest.mark.parametrize("shape", [(3, 3), (9, 3), (1, 20)])
def test_a_diverged_run_is_flagged(shape, score):
    scores = np.random.default_rng(0).normal(size=shape)
    scores[-1, 1] = score
    assert outlying_seeds(scores) == [(shape[0] - 1, 1)]


def test_several_diverged_runs_are_flagged_around_missing_ones():
    scores = np.random.default_rng(0).normal(size=(9, 4))
    scores[0, :2] = scores[3, 0] = np.nan
    scores[3, 2] = scores[5, 0] = -100
    assert outlying_seeds(scores) == [(3, 2), (5, 0)]


def test_nothing_is_flagged_without_enough_seeds_or_any_noise():
    assert outlying_seeds(np.array([[0.9, 0.1], [0.8, 0.81]])) == []
    assert outlying_seeds(np.ones((3, 3))) == []
    assert outlying_seeds(np.empty((0, 0))) == []


def test_one_step_of_a_saturated_metric_is_not_wild():
    assert outlying_seeds(np.array([[1, 1, 0.99], [1, 1, 1], [1, 1, 1]])) == []
