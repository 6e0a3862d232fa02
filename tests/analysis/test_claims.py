import math
import random

import pytest
from planted import noisy, report_of, results_of

from ablate.analysis.analyse import analyse
from ablate.analysis.claims import checks_on, regressions
from ablate.analysis.limits import limit_checks
from ablate.errors import AblateError
from ablate.spec.model import Claim


def truth(cfg):
    return 0.1 * cfg["good"] - 0.1 * cfg["bad"] + 0.1 * (cfg["x"] or cfg["y"])


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ({"component": "good"}, "holds"),
        ({"component": "good", "at_least": 0.05}, "holds"),
        ({"component": "good", "at_least": 0.1}, "inconclusive"),
        ({"component": "good", "at_least": 0.2}, "false"),
        ({"component": "good", "verdict": "negligible"}, "false"),
        ({"component": "bad"}, "false"),
        ({"component": "bad", "verdict": "hurts", "at_least": 0.05}, "holds"),
        ({"component": "x"}, "false"),
        ({"component": "x", "verdict": "negligible"}, "holds"),
        ({"component": "absent"}, "missing"),
        ({"pair": ["y", "x"], "verdict": "redundant", "at_least": 0.05}, "holds"),
        ({"pair": ["x", "y"], "verdict": "independent"}, "false"),
    ],
)
def test_claims(claim, status, goal, sign):
    function = noisy(truth, sign=sign)
    results = results_of(
        ["good", "bad", "x", "y"], function, goal=goal, pairs=[["x", "y"]], design=[]
    )
    (check,) = checks_on([Claim(**claim)], analyse(results))
    assert check.status == status


@pytest.mark.parametrize("seeds", [6, [10, 11, 12, 13]])
@pytest.mark.parametrize(
    ("shift", "status"),
    [(0.1, "holds"), (-0.003, "holds"), (-0.01, "inconclusive"), (-0.05, "false")],
)
def test_a_regression_must_exceed_the_margin(shift, status, seeds):
    old = results_of(["a"], noisy(lambda cfg: 0.5))
    new = results_of(["b"], noisy(lambda cfg: 0.5 + shift), seeds=seeds)
    assert [check.status for check in regressions(new, old, analyse(new))] == [status]


def test_results_for_another_goal_are_not_compared():
    old, new = (results_of(["a"], noisy(len), goal=goal) for goal in ("maximize", "minimize"))
    with pytest.raises(AblateError, match="different metrics"):
        list(regressions(new, old, analyse(new)))


def test_at_least_is_corrected_like_the_verdict_that_it_strengthens():
    names, rng = list("abcdefgh"), random.Random(0)
    claims = [Claim(component=name, at_least=1e-6) for name in names]
    reports = [
        report_of(names, lambda cfg: rng.gauss(0, 1), margin=None, design=[]) for _ in range(150)
    ]
    for report in reports:
        for component, check in zip(report.components, checks_on(claims, report), strict=True):
            assert check.status != "holds" or component.verdict == "helps"
    uncorrected = [any(c.interval[0] > 0 for c in report.components) for report in reports]
    corrected = [any(c.bounds[0] > 0 for c in report.components) for report in reports]
    assert sum(corrected) <= 0.05 * len(reports) < sum(uncorrected)


def test_a_claim_between_the_interval_and_the_bounds_is_open():
    report = report_of(["good", "bad", "x", "y"], noisy(truth), design=[])
    good = report.components[0]
    claim = Claim(component="good", at_least=(good.bounds[0] + good.interval[0]) / 2)
    (check,) = checks_on([claim], report)
    assert check.status == "inconclusive"
    assert check.evidence.endswith(f"corrected {report.digits[0].interval(good.bounds)}")


@pytest.mark.parametrize(("at_least", "status"), [(0.1, "holds"), (0.1001, "false")])
def test_a_deterministic_claim_is_exact(at_least, status):
    report = report_of(["good", "bad", "x", "y"], truth, deterministic=True, design=[])
    (check,) = checks_on([Claim(component="good", at_least=at_least)], report)
    assert check.status == status


@pytest.mark.parametrize(
    ("limit", "status"),
    [
        ({"metric": "latency", "at_most": 31}, "holds"),
        ({"metric": "latency", "at_most": 30}, "inconclusive"),
        ({"metric": "latency", "at_most": 29}, "false"),
        ({"metric": "latency", "component": "a", "at_least": 19, "at_most": 21}, "holds"),
        ({"metric": "latency", "component": "b", "at_least": 1}, "false"),
        ({"metric": "params", "component": "a", "at_most": 500}, "holds"),
        ({"metric": "params", "at_most": 499}, "false"),
        ({"metric": "norm", "component": "a", "at_most": 9}, "missing"),
    ],
)
def test_limits_on_other_metrics(limit, status):
    latency = noisy(lambda cfg: 10 + 20 * cfg["a"], noise=0.2)

    def function(cfg, seed):
        norm = 1 if cfg["a"] or seed else math.nan
        return {"score": 1, "latency": latency(cfg, seed), "params": 500 * cfg["a"], "norm": norm}

    (check,) = limit_checks(Claim(**limit), results_of(["a", "b"], function))
    assert check.status == status


def test_an_unwired_switch_is_neither_negligible_nor_independent():
    results = results_of(["a", "b"], lambda cfg, seed: seed + cfg["b"], pairs=[["a", "b"]])
    claims = [
        Claim(component="a", verdict="negligible"),
        Claim(pair=["a", "b"], verdict="independent"),
    ]
    assert [check.status for check in checks_on(claims, analyse(results))] == ["inconclusive"] * 2
