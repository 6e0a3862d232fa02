"""Planted effects must yield their readings, whichever way the metric points."""

import re
from dataclasses import replace

import pytest
from planted import noisy, readings, report_of, results_of, verdicts

from ablate.analysis.analyse import analyse
from ablate.render.formats import render


@pytest.fixture(params=[("maximize", 1), ("minimize", -1)], ids=["maximize", "minimize"])
def study(request):
    goal, sign = request.param

    def run(components, truth, **fields):
        return report_of(components, noisy(truth, sign=sign), goal=goal, **fields)

    return run


def test_one_component_carries_the_result(study):
    report = study(["a", "b", "c"], lambda cfg: 0.5 + 0.2 * cfg["a"])
    assert verdicts(report) == {"a": "helps", "b": "negligible", "c": "negligible"}
    assert readings(report) == {
        ("helps", "a"),
        ("carries_the_result", "a"),
        ("not_earning_its_place", "b", "c"),
    }


def test_without_a_margin_the_reading_is_only_suggestive(study):
    report = study(["a", "b", "c"], lambda cfg: 0.5 + 0.2 * cfg["a"], margin=None)
    assert verdicts(report)["b"] == "inconclusive"
    assert ("carries_the_result", "a") in readings(report, suggestive=True) - readings(report)


def test_needed_together(study):
    report = study(["a", "b", "c"], lambda cfg: 0.2 * (cfg["a"] and cfg["b"]), pairs=[["a", "b"]])
    assert {("needed_together", "a", "b"), ("complementary", "a", "b")} <= readings(report)


def test_interchangeable(study):
    pair = {"components": ["b", "a"], "expect": "redundant"}
    report = study(["a", "b", "c"], lambda cfg: 0.2 * (cfg["a"] or cfg["b"]), pairs=[pair])
    assert {
        ("redundant", "a", "b"),
        ("interchangeable", "a", "b"),
        ("overturns_single", "a", "b"),
        ("hypothesis_held", "a", "b"),
    } <= readings(report)
    assert report.components[0].interacts_with == ["b"]


def test_redundant_components_with_unequal_singles_are_no_choice(study):
    def truth(cfg):
        return {(1, 1): 0.2, (1, 0): 0.25, (0, 1): 0.1, (0, 0): 0}[cfg["a"], cfg["b"]]

    report = study(["a", "b"], truth, pairs=[{"components": ["a", "b"], "expect": "complementary"}])
    kinds = {reading.kind for reading in report.readings}
    assert {"redundant", "hypothesis_refuted"} <= kinds
    assert "interchangeable" not in kinds
    assert [cell.keeps for cell in report.pairs[0].cells if cell.best] == [("a",)]


def test_additive_components_are_independent_and_no_more(study):
    report = study(["a", "b"], lambda cfg: 0.1 * cfg["a"] + 0.1 * cfg["b"], pairs=[["a", "b"]])
    assert report.pairs[0].verdict == "independent"
    assert {reading.kind for reading in report.readings} == {"helps"}


def test_harmful(study):
    report = study(["a", "b"], lambda cfg: 0.1 * cfg["a"] - 0.05 * cfg["b"])
    assert verdicts(report) == {"a": "helps", "b": "hurts"}
    assert ("harmful", "b") in readings(report)


@pytest.mark.parametrize(
    ("worth", "kind"),
    [
        (0.2, "no_better_than_substitute"),
        (0, "beats_its_substitute"),
        (0.3, "loses_to_its_substitute"),
    ],
)
def test_substitutes(study, worth, kind):
    components = {"a": {"with": "real", "without": None, "substitutes": {"random": "random"}}}
    report = study(components, lambda cfg: {"real": 0.2, "random": worth, None: 0}[cfg["a"]])
    assert {found for found, *_ in readings(report) if "substitute" in found} == {kind}


def test_the_pair_to_run_next_is_suggested(study):
    report = study(list("abcd"), lambda cfg: 0.1 * (cfg["b"] or cfg["d"]) + 0.1 * cfg["a"])
    assert [(p.components, p.expect) for p in report.suggested_pairs] == [(("b", "d"), "redundant")]


def test_an_inconclusive_row_gets_advice_with_numbers():
    function = noisy(lambda cfg: 0.01 * cfg["a"], noise=0.02)
    report = report_of(["a"], function, seeds=3)
    (advice,) = (reading.text for reading in report.readings if reading.kind == "inconclusive")
    assert f"about {report.components[0].seeds_to_settle} seeds" in advice
    assert "seeds: {min: 3, max:" in advice


def test_a_prerequisite_of_what_helps_is_never_the_one_to_drop(study):
    report = study(
        {"a": None, "b": {"requires": "a"}}, lambda cfg: 0.2 * cfg["b"] - 0.05 * cfg["a"]
    )
    assert verdicts(report)["a"] == "hurts"
    assert {kind for kind, *names in readings(report) if names == ["a"]} == {"prerequisite"}
    assert report.checklist[4].answer == "Needed by another: a."
    table = render(report, "table")
    assert re.search(r"without_a .* worse\nalso off: b +own Δ [-+]0\.0[45]\d*: hurts", table)


@pytest.mark.parametrize(
    "truth",
    [
        lambda cfg: cfg["c"] * (0.1 + 0.1 * cfg["a"] + 0.1 * cfg["b"]),
        lambda cfg: 0.2 * cfg["a"] * cfg["c"] + 0.1 * cfg["b"] * cfg["d"],
    ],
)
def test_needing_a_third_is_not_needing_each_other(study, truth):
    kinds = {reading.kind for reading in study(list("abcd"), truth).readings}
    assert "needs_others" in kinds
    assert "needed_together" not in kinds


def test_an_established_lead_over_a_substitute_wins_over_a_hint(study):
    components = {"a": {"with": 0.2, "without": 0, "substitutes": {"cheap": 0.175}}}
    report = study(components, lambda cfg: cfg["a"], margin=None)
    assert [r.kind for r in report.readings if "substitute" in r.kind] == ["beats_its_substitute"]


def test_like_findings_share_a_sentence(study):
    report = study(list("abcde"), lambda cfg: 0.1 * sum(cfg.values()), design=[])
    (reading,) = report.readings
    assert (reading.kind, sorted(reading.components)) == ("helps", list("abcde"))


def test_one_seed_is_described_and_not_read():
    function = noisy(lambda cfg: 0.2 * (cfg["a"] or cfg["b"]), noise=1e-6)
    (reading,) = report_of(["a", "b"], function, seeds=1, pairs=[["a", "b"]]).readings
    assert (reading.kind, reading.suggestive) == ("unmeasured", False)
    assert "Both a and b: -0.1999" in reading.text


def test_advice_on_seeds_gives_its_cost_in_time():
    results = results_of(["a"], noisy(lambda cfg: 0.01 * cfg["a"], noise=0.02), seeds=3, design=[])
    report = analyse(replace(results, runs=[replace(run, seconds=1800) for run in results.runs]))
    hours = report.components[0].seeds_to_settle - 3
    assert f"seeds, {hours}h 00m)" in report.readings[-1].text
    assert re.search(r"max: \d+} \(up to \d+h 00m of further runs\)", report.readings[-1].text)
