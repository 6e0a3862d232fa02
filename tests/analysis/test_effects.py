import csv

import pytest
from planted import noisy, report_of, row


def effects(report, kind):
    return {":".join(e.components): e for e in report.effects if e.kind == kind}


def test_the_nist_sums_of_squares(shared_data):
    names = ["speed", "rate", "grit", "direction", "batch"]
    with (shared_data / "oracles/nist_ceramic_2x5.csv").open() as file:
        strength = {
            tuple(r[n] == "1" for n in names): float(r["strength"]) for r in csv.DictReader(file)
        }
    report = report_of(
        names, lambda cfg: strength[tuple(map(cfg.get, names))], seeds=1, design="factorial"
    )
    found = effects(report, "main") | effects(report, "interaction")
    published = {"speed": 894.33, "rate": 3497.20, "grit": 12663.96, "direction": 315132.65}
    published |= {"batch": 33653.91, "speed:rate": 4872.57}
    assert {name: round(found[name].sum_of_squares, 2) for name in published} == published


@pytest.mark.parametrize("needs", [[], ["a"]])
def test_shapley_values_add_up_to_full_minus_baseline(needs):
    function = noisy(lambda cfg: 0.3 * (cfg["a"] and cfg["b"]) + 0.1 * cfg["c"])
    components = {"a": None, "b": {"requires": needs}, "c": None}
    report = report_of(components, function, design=["add_one", "factorial"])
    values = effects(report, "shapley")
    assert [e.effect for e in values.values()] == pytest.approx([0.15, 0.15, 0.1], abs=0.002)
    assert sum(e.effect for e in values.values()) == pytest.approx(-row(report, "baseline").delta)
    assert all(e.interval[0] < e.effect < e.interval[1] for e in values.values())


def test_screening_finds_the_few_among_dozens_despite_an_interaction():
    def truth(cfg):
        return 0.1 * cfg["c3"] - 0.05 * cfg["c17"] + 0.2 * (cfg["c1"] == cfg["c2"])

    report = report_of([f"c{i}" for i in range(30)], noisy(truth), design="screening", seeds=3)
    found = {
        name: e.verdict
        for name, e in effects(report, "screening").items()
        if e.verdict != "negligible"
    }
    assert found == {"c3": "helps", "c17": "hurts"}
