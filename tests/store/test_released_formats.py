"""Files that a release wrote. They are never regenerated: each later release must open them."""

import re
import shutil
from pathlib import Path

import pytest

from ablate.store.results_file import read_results, to_json_types
from ablate.store.trials.packages import PYTHON


def unpacked(name, workspace):
    shutil.copytree(Path(__file__).parent / name, workspace.folder, dirs_exist_ok=True)
    (workspace.folder / "store").rename(workspace.folder / ".ablate")
    return workspace


@pytest.fixture
def released(workspace):
    return unpacked("format_1", workspace)


@pytest.fixture
def with_examples(workspace):
    return unpacked("format_2", workspace)


def test_results_of_format_1(released):
    report = released.json("report", "results.json")
    assert report["trials"] == {"ok": 14, "failed": 1, "missing": 0}
    assert [v["mean"] for v in report["variants"][:2]] == pytest.approx([0.8023333, 0.6013333])
    assert [component["verdict"] for component in report["components"]] == ["helps", "helps"]
    assert report["pairs"][0]["expect"] == "redundant"
    assert re.search("a helps, by at least 0.1 +holds", released.ablate("check", code=3).stdout)


def test_a_trial_store_of_format_1(released):
    runs = released.json("status")["runs"]
    state = "cached" if PYTHON == "3.11" else "stale"  # it was written under Python 3.11
    assert (runs[state], runs["failed"], runs["total"]) == (14, 1, 15)
    report = released.json("report", "study.yaml")
    assert "recorded before the first trial" in report["checklist"][5]["answer"]


def holds(new, old):
    """Whether it has all that the old value has. Later releases may add fields."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_results_of_format_2(with_examples):
    stored = with_examples.results()
    assert stored.pop("version") == 2
    assert holds(to_json_types(read_results(with_examples.folder / "results.json")), stored)

    report = with_examples.json("report", "results.json", "--by", "parity")
    rows = {row["name"]: row for row in report["variants"]}
    assert (rows["full"]["mean"], rows["without_hints"]["mean"]) == (21 / 24, 21 / 48)
    assert (rows["without_shots"]["failed_examples"], report["cost"]) == (2, 572)
    assert [(part["name"], part["examples"]) for part in report["slices"]] == [
        ("even", 12),
        ("odd", 12),
    ]
    assert report["table"]["labels"] == {"shots": "few-shot examples"}
    assert report["reported"][0]["figures"] == {"correct": 0.5}
    flip = report["components"][0]["examples"]["fixes"][0]
    assert flip["input"]["question"] == "What is twice 21?"
    assert flip["outputs"] == [{"reply": "It is 42."}, {"reply": "It is -1."}]


def test_a_trial_store_of_format_2(with_examples):
    runs = with_examples.json("status")["runs"]
    if PYTHON != "3.11":  # under which it was written
        assert (runs["stale"], runs["total"]) == (8, 8)
        return
    assert (runs["cached"], runs["failed"], runs["total"], runs["calls"]) == (4, 4, 8, 4)
    stored, derived = (with_examples.json("report", f) for f in ("results.json", "study.yaml"))
    for part in ("variants", "components", "warnings", "cost"):
        assert derived[part] == stored[part]
