"""The reference study against its published figures."""

import csv
import shutil

import pytest

pytestmark = pytest.mark.slow

PUBLISHED = {
    "full": ["0.8883"],
    "without_bigrams": ["0.8861", "-0.0022"],
    "without_stopwords": ["0.8754", "-0.0129"],
    "without_lowercase": ["0.8840", "-0.0043"],
    "without_sublinear_tf": ["0.8887", "+0.0004"],
    "without_min_df": ["0.8956", "+0.0073"],
    "without_stopwords+min_df": ["0.8732", "-0.0150"],
}


@pytest.fixture
def project(workspace, shared_data, pytestconfig, monkeypatch):
    for folder in ("specs", "examples"):
        ignored = shutil.ignore_patterns(".*", "rag", "data")
        shutil.copytree(pytestconfig.rootpath / folder, workspace.folder / folder, ignore=ignored)
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(shared_data / "newsgroups"))
    return workspace


def test_the_published_figures(project):
    lines = project.ablate("run", "specs/newsgroups.yaml", "--jobs", 2).stdout.splitlines()
    rows = {words[0]: words[2:] for line in lines[3:11] if (words := line.split())}
    assert {name: rows[name][: len(figures)] for name, figures in PUBLISHED.items()} == PUBLISHED
    assert {rows[name][-1] for name in PUBLISHED if name != "full"} == {"unmeasured"}


def test_five_seeds(project, shared_data):
    output = project.ablate("run", "specs/newsgroups_seeds.yaml", "--jobs", 2).stdout
    for finding in ("stopwords helps", "min_df hurts", "are redundant", "keeps stopwords alone"):
        assert finding in output
    assert "interchangeable" not in output
    assert project.json("report")["pairs"][0]["interaction"] == pytest.approx(-0.0070, abs=5e-5)
    with (shared_data / "newsgroups/five_seeds.csv").open() as file:
        expected = sorted(float(row["accuracy"]) for row in csv.DictReader(file))
    assert sorted(run["metrics"]["accuracy"] for run in project.results()["runs"]) == pytest.approx(
        expected
    )


def test_two_data_sets_at_small_scale(project):
    project.ablate("run", "specs/newsgroups_datasets.yaml", "--jobs", 2)
    report = project.json("report")
    assert (report["scale"], report["trials"]["ok"], list(report["ordering"]["orders"])) == (
        "small",
        36,
        ["A", "B"],
    )
