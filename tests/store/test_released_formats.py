"""Files that a release wrote. They are never regenerated: each later release must open them."""

import re
import shutil
from pathlib import Path

import pytest

from ablate.store.trials.packages import PYTHON


@pytest.fixture
def released(workspace):
    shutil.copytree(Path(__file__).parent / "format_1", workspace.folder, dirs_exist_ok=True)
    (workspace.folder / "store").rename(workspace.folder / ".ablate")
    return workspace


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
