from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablate.errors import AblateError
from ablate.plan.trial import TrialMaker
from ablate.spec.load import load_spec
from ablate.store.trials import TrialStore
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.layout import attempt_name
from ablate.store.trials.packages import PYTHON
from ablate.study.activity import active_trials


def open_store(workspace, metric="accuracy", more=""):
    text = f"metric: {metric}\ncomponents: [a]\n{more}"
    spec = load_spec(workspace.write("study.yaml", text), needs_entry=False)
    return TrialStore(spec), TrialMaker(spec, "a/b.c", {}).trial(0)


def save(store, trial, **outcome):
    code = store.layout.save_version({"files": {}, "packages": {}, "python": PYTHON})
    name = attempt_name(trial.label, trial.seed, trial.id)
    store.layout.save_attempt(Attempt(name, code=code, **outcome))
    return name


def test_reading_creates_nothing(workspace):
    store, trial = open_store(workspace)
    assert store.look_up([trial])[trial.id].state == "missing"
    assert (active_trials(store), store.log_of(trial), store.read_note("x")) == ({}, None, None)
    assert not store.root.exists()


def test_notes_and_a_newer_format(workspace):
    store, _ = open_store(workspace)
    store.write_note("a/b", {"x": 1})
    assert store.read_note("a/b") == {"x": 1}
    assert (store.root / ".gitignore").read_text() == "*\n"
    workspace.write(".ablate/format.json", '{"format": 99}')
    with pytest.raises(AblateError, match="Upgrade"):
        open_store(workspace)


@pytest.mark.parametrize(
    ("metric", "more", "state"),
    [("loss", "", "ok"), ("f1", "", "failed"), ("loss", "inputs: [study.csv]", "stale")],
)
def test_the_spec_may_change(workspace, metric, more, state):
    workspace.write("study.csv", "1")
    save(*open_store(workspace), metrics={"accuracy": 1.0, "loss": 2.0})
    store, trial = open_store(workspace, metric, more)
    assert store.look_up([trial])[trial.id].state == state


def test_a_valid_success_outranks_a_later_failure(workspace):
    store, trial = open_store(workspace)
    save(store, trial, metrics={"accuracy": 1.0})
    save(store, trial, error="boom")
    assert store.look_up([trial])[trial.id].record.metrics == {"accuracy": 1.0}


@given(st.lists(st.tuples(st.sampled_from(["ok", "failed", "cut"]), st.floats(-9, 9)), max_size=5))
def test_the_newest_whole_success_is_what_counts(tmp_path_factory, attempts):
    path = tmp_path_factory.mktemp("study") / "study.yaml"
    path.write_text("metric: accuracy\ncomponents: [a]")
    spec = load_spec(path, needs_entry=False)
    store, trial = TrialStore(spec), TrialMaker(spec, "größe/..", {}).trial(0)
    for kind, value in attempts:
        outcome = {"error": "boom"} if kind == "failed" else {"metrics": {"accuracy": value}}
        record = Path(f"{store.layout.attempt(save(store, trial, **outcome))}.json")
        if kind == "cut":
            record.write_text(record.read_text()[:-1])
    found = TrialStore(spec).look_up([trial])[trial.id]
    if values := [value for kind, value in attempts if kind == "ok"]:
        assert (found.state, found.record.metrics) == ("ok", {"accuracy": values[-1]})
    else:
        assert found.state == ("failed" if "failed" in dict(attempts) else "missing")
