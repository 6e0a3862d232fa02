import csv
import io

import pandas as pd
import pytest

import ablate

SPEC = """
entry: train.py:train
metric: accuracy
seeds: 2
design: []
config: {features: [age, income], model: tree}
each_of: features
variants: {Linear: {model: linear}}
"""
TRAIN = """
def train(cfg, seed):
    return {"accuracy": 0.1 * len(cfg["features"]) + seed / 100 + (cfg["model"] == "tree") / 2,
            "status": 7}
"""


@pytest.fixture
def study(workspace):
    workspace.write("study.yaml", SPEC)
    workspace.write("train.py", TRAIN)
    workspace.ablate("run")
    return workspace


def test_restyling_needs_no_run_and_reruns_nothing(study):
    style = "table: {labels: {full: Ours}, columns: [{metric: accuracy, percent: true, digits: 1}]}"
    study.write("study.yaml", f"{SPEC}{style}\nreported: {{He: {{accuracy: 0.761}}}}")
    done = study.ablate("report", "--format", "latex")
    assert "Ours & 70.5" in done.stdout and "76.1" in done.stdout and "Since" not in done.stderr
    assert "Running" not in study.ablate("run").stderr
    study.write("study.yaml", f"{SPEC}table: {{lables: {{}}}}")
    done = study.ablate("report", "--format", "tabular")
    assert "Ours & 70.5" in done.stdout and 'Did you mean "labels"' in done.stderr
    study.write("style.yaml", "table: {labels: {full: Mine}}")
    assert (
        "Mine & 0.705" in study.ablate("report", "--spec", "style.yaml", "--format", "latex").stdout
    )


def test_runs_are_the_same_in_a_csv_and_in_pandas(study):
    rows = [*csv.DictReader(io.StringIO(study.ablate("report", "--format", "runs").stdout))]
    frame = pd.DataFrame(ablate.load(study.folder / "results.json").runs)
    assert [*frame.columns] == [*rows[0]] and len(frame) == len(rows) == 8
    assert frame.accuracy.tolist() == [float(row["accuracy"]) for row in rows]
    means = frame.groupby("variant").accuracy.mean().to_dict()
    expected = {"full": 0.705, "without_age": 0.605, "without_income": 0.605, "Linear": 0.205}
    assert means == pytest.approx(expected)
    assert set(frame.status) == {"ok"} and set(frame.metric_status) == {7}
    assert set(frame[frame.with_age.eq(False)].variant) == {"without_age"}
