import random

import numpy as np
import pytest

from ablate.plan.trial import TrialMaker
from ablate.run.inline import InlineCaller
from ablate.spec.load import load_spec


def record_for(function, per_example=False, config=None):
    metric = {"name": "accuracy", "per_example": per_example}
    spec = load_spec({"metric": metric, "components": ["a"]}, needs_entry=False)
    with InlineCaller(spec, function) as caller:
        return caller.call(TrialMaker(spec, "full", config or {}).trial(3))


@pytest.mark.parametrize(
    ("returned", "metrics"),
    [
        (np.float32(0.5), {"accuracy": 0.5}),
        (np.array([[2]]), {"accuracy": 2}),
        ({"accuracy": 1, "x": np.nan, "y": "text", "z": {"w": 2}}, {"accuracy": 1, "z.w": 2}),
    ],
)
def test_numbers(returned, metrics):
    assert record_for(lambda cfg: returned).metrics == metrics


@pytest.mark.parametrize(
    ("returned", "per_example", "cause"),
    [
        (None, False, "is None"),
        ([0.1, 0.2], False, "never averaged"),
        (np.ones(2), False, "shape (2,)"),
        ("0.9", False, "text"),
        ({"accuracy": {"q": 1}}, False, "per_example"),
        (0.5, True, "a score for each example"),
        ({"accuracy": {1: 1, "1": 0}}, True, "twice"),
    ],
)
def test_values_that_fail_the_trial(returned, per_example, cause):
    assert cause in record_for(lambda cfg: returned, per_example).error


@pytest.mark.parametrize(
    ("returned", "per_example", "cause"),
    [(np.inf, False, "is infinite"), ({"accuracy": {"q": np.nan}}, True, '"q" is NaN')],
)
def test_values_that_diverged(returned, per_example, cause):
    record = record_for(lambda cfg: returned, per_example)
    assert (record.error, record.not_finite) == (None, ("accuracy",))
    assert cause in record.divergence


def test_examples():
    rows = [{"id": 1, "score": True, "group": 7}, {"id": "b", "score": 0, "group": 7}]
    record = record_for(lambda cfg: {"accuracy": rows, "f1": {1: 0.5, 2: 1}}, per_example=True)
    assert record.metrics == {"accuracy": 0.5, "f1": 0.75}
    assert (record.examples.ids, record.examples.groups) == (["1", "b"], ["7", "7"])


def test_the_callers_generators_and_config_are_untouched():
    def draw(cfg):
        cfg["layers"].append(1)
        return random.random() + np.random.rand()

    config, states = {"layers": []}, (random.getstate(), np.random.get_state()[1].tolist())
    expected = random.Random(3).random() + np.random.RandomState(3).rand()
    assert record_for(draw, config=config).metrics == {"accuracy": expected}
    assert config == {"layers": []}
    assert states == (random.getstate(), np.random.get_state()[1].tolist())


def test_exceptions_reach_the_debugger():
    with pytest.raises(ZeroDivisionError):
        record_for(lambda cfg: 1 / 0)
