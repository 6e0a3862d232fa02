import json
from dataclasses import replace

import pytest
from planted import noisy, results_of

from ablate.errors import AblateError
from ablate.store.merge import merged
from ablate.store.results import Provenance
from ablate.store.results_file import make_room, read_results, write_results


@pytest.fixture
def results():
    return results_of(["a", "b"], noisy(len), pairs=[["a", "b"]])


@pytest.fixture
def path(tmp_path, results):
    write_results(results, tmp_path / "results.json")
    return tmp_path / "results.json"


def test_results_round_trip_even_with_a_bom(path, results):
    path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert read_results(path) == results


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda fields: fields.update(version=99), "Upgrade ablate"),
        (lambda fields: fields.pop("metric"), "metric"),
        (lambda fields: fields["runs"].append(fields["runs"][0]), "2 times"),
        (lambda fields: fields["runs"][0].update(metrics={}), "has no score"),
        (lambda fields: fields["runs"][0].update(metrics={"score": float("nan")}), "finite"),
        (lambda fields: fields["runs"][0].update(variant="x"), "not in the plan"),
        (lambda fields: fields["contrasts"][0].update(variants=["full", "x"]), "single contrast"),
        (lambda fields: fields["contrasts"][0].update(weights=[1]), "single contrast"),
    ],
)
def test_a_newer_or_damaged_file_gets_a_message(path, edit, cause):
    fields = json.loads(path.read_text())
    edit(fields)
    path.write_text(json.dumps(fields))
    with pytest.raises(AblateError, match=cause):
        read_results(path)


def test_no_other_study_is_ever_overwritten(path, results):
    assert make_room(path, "study", None) is None
    for kept in ("results.study.json", "results.study.2.json"):
        assert kept in make_room(path, "other", None)
        assert read_results(path.with_name(kept)) == results
        write_results(results, path)


def test_a_truncated_file_is_set_aside(path):
    path.write_text(path.read_text()[:300])
    assert "results.damaged.json" in make_room(path, "study", None)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"provenance": Provenance(files={"train.py": "2"})}, "train.py differs"),
        ({"provenance": Provenance(packages={"torch": "2"})}, "torch is 1 and 2"),
        ({"spec": {"config": {"lr": 0.1}}}, "config.lr"),
        ({"scale": "full"}, "scale"),
    ],
)
def test_a_merge_names_what_differs(results, changes, named):
    first = replace(
        results, provenance=Provenance(files={"train.py": "1"}, packages={"torch": "1"})
    )
    with pytest.raises(AblateError, match=named):
        merged({"a.json": first, "b.json": replace(first, **changes)})
