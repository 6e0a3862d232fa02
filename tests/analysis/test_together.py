import pytest
from planted import noisy, readings, report_of, row, verdicts

NAMES = [f"c{index}" for index in range(8)]


def each_worth(size, goal="maximize", **fields):
    sign = 1 if goal == "maximize" else -1
    function = noisy(lambda cfg: size * sum(cfg[name] for name in NAMES), 0.0005, sign)
    return report_of(NAMES, function, goal=goal, design=[], **fields)


@pytest.mark.parametrize("goal", ["maximize", "minimize"])
@pytest.mark.parametrize("seeds", [3, {"min": 3, "max": 20, "start": 1}])
def test_small_effects_that_add_up_cannot_all_go(goal, seeds):
    report = each_worth(0.004, goal, seeds=seeds)
    assert set(verdicts(report).values()) == {"negligible"}
    assert readings(report) == {("cannot_all_go", *NAMES)}
    together = report.to_dict()["together"]
    assert (together["components"], together["verdict"]) == (NAMES, "worse")
    assert together["delta"] == pytest.approx(-0.032 * report.metric.sign, abs=0.002)


def test_idle_ones_go_together():
    report = each_worth(0)
    assert readings(report) == {("not_earning_its_place", *NAMES)}
    assert (report.together.verdict, row(report, "together").n) == ("negligible", 6)


def test_where_it_has_not_run_each_can_only_go_alone():
    report = each_worth(0, together=False)
    assert readings(report) == {("each_can_go_alone", *NAMES)}
    assert (report.together.verdict, report.together.delta) == ("unmeasured", None)


def test_one_negligible_component_needs_no_further_run():
    report = report_of(["a", "b"], noisy(lambda cfg: 0.1 * cfg["a"]), design=[])
    assert (report.together, report.trials.ok) == (None, 18)


def test_a_prerequisite_of_what_helps_stays():
    components = {"a": None, "b": {"requires": "a"}, "c": None, "d": None}
    report = report_of(components, noisy(lambda cfg: 0.1 * cfg["b"]), design=[])
    assert (verdicts(report)["a"], report.together.components) == ("negligible", ("c", "d"))


def test_only_what_is_negligible_on_every_data_set_goes():
    def truth(cfg):
        return 0.1 * cfg["x"] * (cfg["a"] + (cfg["b"] or cfg["c"]))

    datasets = {"one": {"x": 0}, "two": {"x": 1}}
    report = report_of(list("abc"), noisy(truth), datasets=datasets, design=[])
    together = report.together
    assert (together.components, together.dataset, together.verdict) == (("b", "c"), "two", "worse")
    on_one = {(r.kind, *r.components) for r in report.readings if r.dataset == "one"}
    assert on_one == {("not_earning_its_place", "b", "c"), ("each_can_go_alone", "a")}
