import math
from dataclasses import replace

import pytest
from planted import noisy, readings, report_of, results_of, row, verdicts, warning_kinds

from ablate.analysis.analyse import analyse
from ablate.render.formats import render


def losing(lost, worth, side=False, sign=1):
    """On two of six seeds, the side with or without `a` gives `lost`."""
    function = noisy(lambda cfg: worth * cfg["a"], sign=sign)
    return lambda cfg, seed: lost if cfg["a"] == side and seed % 3 == 0 else function(cfg, seed)


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
@pytest.mark.parametrize("lost", [math.nan, math.inf, None])
@pytest.mark.parametrize(
    ("side", "worth", "verdict"),
    [
        (False, 0, "inconclusive"),
        (False, -0.1, "inconclusive"),
        (False, 0.1, "helps"),
        (True, 0, "inconclusive"),
        (True, 0.1, "inconclusive"),
        (True, -0.1, "hurts"),
    ],
)
def test_the_side_that_lost_runs_can_only_be_shown_worse(side, worth, verdict, lost, goal, sign):
    report = report_of(["a"], losing(lost, worth, side, sign), goal=goal, design=[])
    assert verdicts(report) == {"a": verdict}
    assert (("lost_runs", "a") in readings(report)) == (verdict == "inconclusive")


def test_a_seed_that_every_variant_loses_withholds_nothing():
    function = noisy(lambda cfg: 0)
    report = report_of(["a"], lambda cfg, seed: function(cfg, seed) if seed else math.nan)
    assert verdicts(report) == {"a": "negligible"}


def test_the_spec_can_score_a_diverged_run():
    metric = {"name": "score", "goal": "maximize", "margin": 0.01, "diverged": -1}
    function = noisy(lambda cfg: 0)
    report = report_of(
        ["a"], lambda cfg, seed: function(cfg, seed) if cfg["a"] else math.nan, metric=metric
    )
    without = row(report, "without_a")
    assert (verdicts(report)["a"], without.mean, without.n, without.diverged) == ("helps", -1, 6, 6)


@pytest.mark.parametrize("name", ["table", "markdown", "latex", "csv", "html", "svg"])
def test_every_format_shows_it(name):
    content = render(report_of(["a"], losing(math.nan, 0), design=[]), name)
    assert "diverged 2 of 6" in (content if isinstance(content, str) else content.decode())


def test_a_nan_in_a_secondary_metric_leaves_it_without_a_mean():
    lossy, score = losing(math.nan, 0), noisy(lambda cfg: 0)
    report = report_of(["a"], lambda c, seed: {"score": score(c, seed), "norm": lossy(c, seed)})
    without = row(report, "without_a")
    assert (without.secondary, without.not_finite) == ({}, {"norm": 2})
    assert "not_finite" in warning_kinds(report)
    assert "NaN in 2" in render(report, "table")


@pytest.mark.parametrize(("attempts", "verdict"), [(1, "negligible"), (5, "inconclusive")])
def test_trying_until_it_passes_is_no_evidence(attempts, verdict):
    results = results_of(["a"], noisy(lambda cfg: 0), design=[])
    results.runs[1] = replace(results.runs[1], replaced=("failed: loss is NaN",) * attempts)
    report = analyse(results)
    assert (verdicts(report)["a"], row(report, "without_a").replaced) == (verdict, attempts)


def test_no_reading_rests_on_survivors():
    components = {"a": {"with": 1, "without": 0, "substitutes": {"cheap": 2}}}
    function = noisy(lambda cfg: 0.2 * bool(cfg["a"]))
    report = report_of(
        components, lambda c, seed: math.nan if c["a"] == 2 and seed % 2 else function(c, seed)
    )
    assert not [reading for reading in report.readings if "substitute" in reading.kind]


def test_together_that_always_diverges_has_been_tried():
    function = noisy(lambda cfg: 0)
    report = report_of(
        ["a", "b"], lambda c, seed: function(c, seed) if c["a"] or c["b"] else math.nan, design=[]
    )
    assert report.readings[0].text.endswith("is not settled: diverged 6 of 6.")


def test_a_scored_divergence_brings_its_other_metrics():
    metric = {"name": "score", "goal": "maximize", "diverged": 0}
    report = report_of(
        ["a"], lambda c, seed: {"score": 1 if seed else math.nan, "lat": seed}, metric=metric
    )
    assert row(report, "full").secondary == {"lat": 2.5}
