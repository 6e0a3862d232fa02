import json
import math
import random
import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import noisy, report_of, results_of, row, verdicts, warning_kinds
from scipy import stats

import ablate
from ablate.analysis.analyse import analyse
from ablate.analysis.digits import Digits
from ablate.render.formats import render
from ablate.store.results_file import from_json_types, to_json_types


def additive(cfg):
    return 0.1 * cfg["a"] - 0.05 * cfg["b"]


def test_the_paired_test_agrees_with_scipy():
    function = noisy(additive, noise=0.05)
    found = row(report_of(["a", "b"], function, test="paired"), "without_a")
    full, without = ([function({"a": a, "b": True}, s) for s in range(6)] for a in (True, False))
    expected = stats.ttest_rel(without, full)
    assert (found.mean, found.std) == pytest.approx((np.mean(without), np.std(without, ddof=1)))
    assert found.p == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))
    spread = math.sqrt((np.var(full, ddof=1) + np.var(without, ddof=1)) / 2)
    assert found.within_spread == (abs(found.delta) < 2 * spread)


def test_a_failed_seed_is_paired_out_and_flagged():
    def function(cfg, seed):
        return (
            None if seed == 0 and not cfg["a"] else seed + additive(cfg) + seed**2 * cfg["a"] / 1e4
        )

    report = report_of(["a", "b"], function, design=[])
    assert (row(report, "without_a").n, row(report, "full").n, report.trials.failed) == (5, 6, 1)
    assert row(report, "without_a").delta == pytest.approx(-0.1011)
    assert {"failed_trials", "survivors"} <= warning_kinds(report)


def test_a_study_in_which_everything_fails_still_reports():
    report = report_of(["a", "b"], lambda cfg: None, pairs=[["a", "b"]], design="factorial")
    fields = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert fields["trials"]["ok"] == 0
    assert {variant["mean"] for variant in fields["variants"]} == {None}


@pytest.mark.parametrize(("seeds", "kind"), [(1, "one_seed"), (3, "seeds_change_nothing")])
def test_no_noise_means_no_verdict(seeds, kind):
    report = report_of(["a", "b"], additive, seeds=seeds, pairs=[["a", "b"]])
    assert {*verdicts(report).values(), report.pairs[0].verdict} == {"unmeasured"}
    assert row(report, "without_a").delta == pytest.approx(-0.1)
    assert kind in warning_kinds(report)


def test_a_deterministic_study_is_judged_against_the_margin():
    report = report_of(["a", "b"], additive, deterministic=True, margin=0.06, design=[])
    assert verdicts(report) == {"a": "helps", "b": "negligible"}
    assert (report.trials.ok, report.warnings) == (3, [])


def test_an_inert_switch_is_called_out_but_a_shared_level_is_not():
    components = {"a": {"with": 1, "without": 0, "levels": [1]}, "b": None}
    report = report_of(components, lambda cfg, seed: seed + cfg["a"], design=[])
    assert verdicts(report)["b"] == "identical"
    (warning,) = report.warnings
    assert "without_b" in warning.message
    assert "a=1" not in warning.message


def test_a_prerequisite_is_measured_with_its_dependents_off():
    report = report_of({"a": None, "b": {"requires": "a"}}, noisy(lambda cfg: 0.2 * cfg["b"]))
    assert verdicts(report) == {"a": "negligible", "b": "helps"}
    assert row(report, "without_a").delta == pytest.approx(-0.2, abs=0.005)


@pytest.mark.parametrize(
    ("on_news", "expected"), [(0.1, "holds"), (-0.1, "reversed"), (None, "reshuffled")]
)
def test_a_reversal_is_told_from_a_reshuffle(on_news, expected):
    def truth(cfg):
        if on_news is None:
            return 0.0
        return (
            (on_news if cfg["corpus"] == "news" else 0.1) * cfg["a"]
            + 0.2 * cfg["b"]
            + 0.3 * cfg["c"]
        )

    datasets = {name: {"corpus": name} for name in ("wiki", "news")}
    report = report_of(list("abc"), noisy(truth), datasets=datasets, design=[])
    assert report.ordering.verdict == expected
    reversed_pairs = [(r.ahead, r.behind) for r in report.ordering.reversals]
    assert reversed_pairs == [("full", "without_a")] * (expected == "reversed")
    assert report.checklist[2].answered


def test_adaptive_seeds_stop_spending_on_what_is_decided():
    function = noisy(lambda cfg: 0.5 * cfg["a"] + 0.012 * cfg["b"], noise=0.01)
    report = report_of(["a", "b"], function, seeds={"min": 3, "max": 80}, margin=None)
    assert verdicts(report) == {"a": "helps", "b": "helps"}
    counts = {variant.name: variant.n for variant in report.variants}
    assert (
        counts["baseline"] == 3 <= counts["without_a"] < counts["without_b"] == counts["full"] < 80
    )


def test_rounds_of_the_first_release_keep_their_verdicts():
    def truth(cfg):
        return 2 * cfg["a"] + 0.9 * cfg["b"] + 0.6 * cfg["c"] + 0.1 * cfg["d"]

    fields = {"seeds": 80, "margin": 0.7, "design": ["leave_one_out"], "together": False}
    results = results_of(list("abcd"), noisy(truth, noise=0.7), **fields)
    stored = to_json_types(replace(results, least_seeds=3))
    del stored["coarse_rounds"]
    found = [(c.verdict, c.decided_at) for c in analyse(from_json_types(stored, "old")).components]
    assert found == [("helps", 5), ("helps", 10), ("helps", 5), ("negligible", 35)]  # as 0.1.0 gave


def test_the_order_of_stored_runs_changes_no_adaptive_verdict():
    function = noisy(lambda cfg: 0.01 * cfg["a"] + 0.02 * (cfg["b"] or cfg["c"]), noise=0.01)
    results = results_of(list("abc"), function, seeds={"min": 3, "max": 40}, pairs=[["b", "c"]])
    shuffled = replace(results, runs=random.Random(0).sample(results.runs, len(results.runs)))
    assert analyse(shuffled).components == analyse(results).components
    with pytest.raises(ablate.AblateError, match="chosen in rounds"):
        analyse(results, "paired")


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from([0, 0.004, -0.02, 0.05]), min_size=4, max_size=4),
    st.permutations("abcd"),
    st.sampled_from([3, 5, {"min": 3, "max": 12}]),
)
def test_reordering_and_negating_change_no_verdict(effects, order, seeds):
    def truth(cfg):
        return sum(effect * cfg[name] for name, effect in zip("abcd", effects, strict=True))

    def outcomes(names, goal, sign):
        function = noisy(truth, 0.004, sign)
        report = report_of(names, function, goal=goal, seeds=seeds, design="all_pairs")
        return verdicts(report), {frozenset(p.components): p.verdict for p in report.pairs}

    assert outcomes(list("abcd"), "maximize", 1) == outcomes(order, "minimize", -1)


@pytest.mark.parametrize(
    ("mean", "noise", "shown"),
    [
        (0.888321, [], "0.8883"),
        (0.888321, [0.031], "0.888"),
        (0.888321, [1e-17], "0.8883"),
        (15234.56, [240.0], "15235"),
        (1.23456e-9, [2.1e-11], "1.235e-09"),
    ],
)
def test_digits_follow_the_noise(mean, noise, shown):
    assert Digits.fitting([mean], [], noise).value(mean) == shown


def test_run_inline_stores_and_prints_nothing(workspace, monkeypatch, capsys):
    monkeypatch.chdir(workspace.folder)
    spec = workspace.write("study.yaml", "metric: f1\ncomponents: [a, b]")
    fields = ablate.run_inline(spec, noisy(additive)).to_dict()
    assert [component["verdict"] for component in fields["components"]] == ["helps", "hurts"]
    assert (list(workspace.folder.iterdir()), *capsys.readouterr()) == ([spec], "", "")


def test_an_effect_has_one_size_though_its_verdict_came_early():
    function = noisy(lambda cfg: 0.2 * cfg["a"] + 0.1 * cfg["b"], noise=0.01)
    report = report_of(["a", "b"], function, seeds={"min": 3, "max": 20}, pairs=[["a", "b"]])
    component, single = report.components[0], row(report, "without_a")
    assert component.decided_at < component.n == single.n
    assert (component.gain, component.interval[0]) == (-single.delta, -single.interval[1])


def test_a_reversal_survives_a_data_set_on_which_all_fails():
    function = noisy(lambda cfg: 0.1 * cfg["a"] * cfg["s"] + 0.2 * cfg["b"])
    datasets = {"x": {"s": 1}, "y": {"s": -1}, "z": {"s": math.nan}}
    report = report_of(["a", "b"], function, datasets=datasets)
    assert report.ordering.verdict == "reversed"
    assert report.ordering.text.endswith("Not compared: z.")
    assert report.checklist[4].answer == "Shown to help on only some data sets: a."


def test_a_misspelt_secondary_metric_is_named():
    report = report_of(["a"], lambda cfg: {"score": cfg["a"], "latency": 1}, secondary="latncy")
    assert any('Did you mean "latency"?' in warning.message for warning in report.warnings)


def test_a_wildly_diverged_run_is_flagged_and_breaks_no_format():
    function = noisy(additive)

    def diverging(cfg, seed):
        return 1e200 if seed == 1 and cfg["b"] and not cfg["a"] else function(cfg, seed)

    report = report_of(["a", "b"], diverging, pairs=[["a", "b"]], design="factorial")
    assert verdicts(report) == {"a": "unmeasured", "b": "hurts"}
    assert "outlying_seed" in warning_kinds(report)
    for name in ("table", "json", "latex", "csv"):
        assert not re.search(r"\b(inf|Infinity|nan|NaN)\b", render(report, name))
    assert re.search(r"\nfull +6 +0\.05\d\d", render(report, "table"))
