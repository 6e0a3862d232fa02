import json
from dataclasses import replace

import pytest
from planted import noisy, results_of

from ablate.analysis.analyse import analyse
from ablate.plan.design import Contrast
from ablate.store.contrasts import ablated, contrasts_of, without_extras
from ablate.store.results_file import read_results, write_results

COMPONENTS = {"a": None, "b": {"requires": "a"}, "c": {"with": 1, "without": 0, "levels": [2]}}
DESIGNS = ["add_one", "all_pairs", "cumulative", "screening", "factorial"]


def worth(cfg):
    return 0.1 * sum(cfg.values())


def test_results_name_each_contrast():
    assert results_of(COMPONENTS, noisy(worth), design=[]).contrasts == [
        Contrast("single", ("a",), ("without_b", "without_a")),
        Contrast("single", ("b",), ("full", "without_b")),
        Contrast("single", ("c",), ("full", "without_c")),
        Contrast("alternative", ("c",), ("full", "c=2")),
    ]


def test_a_file_without_contrasts_gives_the_same_report(tmp_path):
    results, path = results_of(COMPONENTS, noisy(worth), design=DESIGNS), tmp_path / "results.json"
    write_results(results, path)
    fields = json.loads(path.read_text())
    assert {contrast["family"] for contrast in fields.pop("contrasts")} == {
        *("single", "add_one", "pair", "alternative", "cumulative"),
        *("screening", "main", "interaction", "shapley"),
    }
    path.write_text(json.dumps(fields))
    assert analyse(read_results(path)).to_dict() == analyse(results).to_dict()


def test_the_stored_contrasts_are_the_ones_judged():
    results = results_of(["a", "b"], noisy(worth), design=[])
    stored = [Contrast("main", ("a",), ("without_a", "full"), (-2, 2))]
    report = analyse(replace(results, contrasts=stored))
    assert report.components == []
    assert [effect.effect for effect in report.effects] == pytest.approx([0.2], abs=0.005)


def test_a_large_design_is_stored_without_its_contrasts(tmp_path):
    results = results_of(list("abcdefghi"), worth, design="factorial", seeds=1)
    write_results(replace(results, other_scales=[results]), tmp_path / "results.json")
    stored = read_results(tmp_path / "results.json")
    assert (stored.contrasts, stored.other_scales[0].contrasts) == (None, None)
    assert contrasts_of(stored) == results.contrasts


def test_what_is_remembered_keeps_both_sides_of_each_single():
    components = {"a": None, "b": {"requires": "a"}, "c": {"requires": "a"}}
    results = results_of(components, noisy(worth), pairs=[["b", "c"]])
    remembered = without_extras(results)
    assert len(remembered.variants) < len(results.variants)
    assert ablated(remembered) == {"a", "b", "c"}
    gains = [[component.gain for component in analyse(r).components] for r in (remembered, results)]
    assert gains[0] == gains[1]
