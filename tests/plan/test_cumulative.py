import numpy as np
import pytest
from planted import noisy, plan_of, report_of, row
from scipy import stats

from ablate.errors import AblateError
from ablate.render.formats import render


def either(cfg):
    return 0.1 * (cfg["a"] or cfg["b"]) - 0.05 * cfg["c"] + 0.2 * cfg["d"]


def build_up(components="abcd", function=None, **fields):
    fields = {"design": ["cumulative"]} | fields
    return report_of(list(components), function or noisy(either), **fields)


def steps(report):
    return {step.component: step.verdict for step in report.steps}


def test_components_are_added_in_their_order():
    plan = plan_of(list("cabd"), design=["cumulative"], seeds=1)
    on = {arm.variant.name: "".join(k for k, v in arm.config.items() if v) for arm in plan.arms}
    assert list(on.items())[5:] == [
        *(("baseline", ""), ("plus_c", "c"), ("plus_a", "ca")),
        *(("plus_b", "cab"), ("plus_d", "cabd")),
    ]
    assert len({arm.trial(0).id for arm in plan.arms}) == 8  # the last two repeat a single and full


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_each_delta_is_against_the_row_above(goal, sign):
    report = build_up(function=noisy(either, sign=sign), goal=goal)
    found = report.to_dict()["steps"]
    assert [step["name"] for step in found] == ["plus_a", "plus_b", "plus_c", "plus_d"]
    assert [step["verdict"] for step in found] == ["helps", "negligible", "hurts", "helps"]
    deltas = [step["delta"] for step in found]
    assert deltas == pytest.approx(sign * np.array([0.1, 0, -0.05, 0.2]), abs=0.002)
    assert sum(deltas) == pytest.approx(-row(report, "baseline").delta)


def test_a_step_agrees_with_scipy():
    function = noisy(either, noise=0.05)
    step = build_up(function=function, test="paired").steps[1]
    configs = ({"a": True, "b": b, "c": False, "d": False} for b in (True, False))
    expected = stats.ttest_rel(*([function(cfg, seed) for seed in range(6)] for cfg in configs))
    assert (step.p, *step.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )


def test_the_order_decides_who_gets_the_credit():
    assert steps(build_up("bacd")) == {"b": "helps", "a": "negligible", "c": "hurts", "d": "helps"}


@pytest.mark.parametrize("name", ["table", "markdown", "html"])
def test_each_format_shows_the_table_and_says_that_order_matters(name):
    text = render(build_up(), name).replace("\\+", "+")
    table = text[text.index("Build-up") :]
    places = [table.index(variant) for variant in ("baseline", "+ a", "+ b", "+ d")]
    assert places == sorted(places)
    assert "depend on the order" in table
    assert "c hurts" in table[table.index("+ c") : table.index("+ d")]


@pytest.mark.parametrize("others", [[], ["add_one", "all_pairs", "screening", "factorial"]])
def test_the_table_starts_at_the_baseline_whatever_else_runs(others):
    components = {"a": None, "b": {"requires": "a"}, "c": {"requires": "b"}}
    report = report_of(components, noisy(len), design=["cumulative", *others])
    assert [step.above for step in report.steps] == ["baseline", "plus_a", "plus_b"]
    assert [variant.name for variant in report.variants].count("baseline") == 1


def test_a_component_cannot_come_before_its_prerequisite():
    with pytest.raises(AblateError, match="b comes before a, which it requires"):
        plan_of({"b": {"requires": "a"}, "a": None}, design=["cumulative"])


def test_a_failed_row_gives_no_delta_to_itself_or_the_next():
    def function(cfg, seed):
        is_second = [*cfg.values()] == [True, True, False, False]
        return None if is_second else noisy(either)(cfg, seed)

    report = build_up(function=function)
    assert [step.delta is None for step in report.steps] == [False, True, True, False]
    lines = render(report, "table").splitlines()
    assert next(line for line in lines if line.startswith("+ b")).endswith("failed 6 of 6")


def test_each_data_set_has_its_own_table():
    function = noisy(lambda cfg: cfg["sign"] * either(cfg))
    report = build_up(function=function, datasets={"x": {"sign": 1}, "y": {"sign": -1}})
    assert [(s.dataset, s.verdict) for s in report.steps if s.component == "a"] == [
        ("x", "helps"),
        ("y", "hurts"),
    ]
    assert all(f"Build-up on {name}" in render(report, "table") for name in "xy")


def test_adaptive_seeds_go_on_until_each_step_is_decided():
    function = noisy(lambda cfg: 0.012 * cfg["a"] + cfg["b"] * (1 + cfg["a"]) + cfg["c"], 0.01)
    report = build_up("abc", function, seeds={"min": 3, "max": 80}, margin=None)
    assert set(steps(report).values()) == {"helps"}
    assert row(report, "without_a").n < row(report, "plus_a").n == row(report, "baseline").n


def test_only_one_component_runs_its_row_and_the_one_above():
    plan = plan_of(list("abcde"), design=["cumulative"])
    names = [variant.name for variant in plan.variants_about(["c"])]
    assert names == ["full", "without_c", "plus_b", "plus_c", "plus_e"]  # the last is full again
