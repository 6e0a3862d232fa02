import pytest

from ablate.errors import AblateError
from ablate.plan.trial import TrialMaker
from ablate.spec.load import load_spec
from ablate.store.trials import TrialStore
from ablate.store.trials.layout import attempt_name
from ablate.store.trials.packages import PYTHON


def open_store(workspace, metric="accuracy", more=""):
    text = f"metric: {metric}\ncomponents: [a]\n{more}"
    spec = load_spec(workspace.write("study.yaml", text), needs_entry=False)
    return TrialStore(spec), TrialMaker(spec, "a/b.c", {}).trial(0)


def save(store, trial, **outcome):
    code = store.layout.save_version({"files": {}, "packages": {}, "python": PYTHON})
    name = attempt_name(trial.label, trial.seed, trial.id)
    store.save({"name": name, "trial": trial.id, "code": code, **outcome})


def test_reading_creates_nothing(workspace):
    store, trial = open_store(workspace)
    assert store.look_up([trial])[trial.id].state == "missing"
    assert (store.running(), store.log_of(trial), store.read_note("x")) == (set(), None, None)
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
