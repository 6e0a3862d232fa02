"""Changing how a trial is read never runs it again, unless what is to be read was never kept."""

import shutil
from dataclasses import replace

import pytest

from ablate.store.trials.attempt import Attempt
from ablate.store.trials.layout import attempt_name

CONFIG = {"a": 1}
COMMAND = "sh run.sh {a} {seed} {trial_dir}"
SCRIPT = r"""
    echo "{\"accuracy\": 1$2, \"f1\": 2$2}"
    echo '{"accuracy": 99} score: 98' >&2
    echo "score: 3$2"
    echo "late: 4$2" >&2
    echo "{\"accuracy\": 5$2}" > metrics.json
    mkdir "$3/version_0"
    printf 'step,accuracy\n1,0\n2,6%s\n' $2 > "$3/version_0/metrics.csv"
    echo "{\"accuracy\": 7$2}" > result.dat
    echo "{\"accuracy\": 8$2}" >> shared.jsonl
"""
READINGS = [
    ({}, 10),
    ({"metric": "f1"}, 20),
    ({"output": {"pattern": r"score: (\d+)"}}, 30),
    ({"output": {"pattern": r"late: (\d+)"}}, 40),
    ({"output": {"file": "metrics.json"}}, 50),
    ({"output": {"file": "{trial_dir}/**/*.csv"}}, 60),
]


def stored(study, **fields):
    study.define(command=COMMAND, **fields)
    return [study.look_up(trial) for trial in study.trials(CONFIG, seeds=2)]


def test_every_reading_comes_from_one_run(anywhere):
    anywhere.write("run.sh", SCRIPT.replace(">> shared.jsonl", "> /dev/null"))
    anywhere.define(command=COMMAND)
    for trial in anywhere.trials(CONFIG, seeds=2):  # a file that two write at once is not kept
        anywhere.values([trial])
    (anywhere.folder / "metrics.json").unlink()
    for fields, value in READINGS:
        found = [lookup.record.metrics for lookup in stored(anywhere, **fields)]
        assert [metrics[fields.get("metric", "accuracy")] for metrics in found] == [
            value,
            value + 1,
        ]


@pytest.mark.parametrize(("file", "value"), [("result.dat", 70), ("shared.jsonl", 80)])
def test_what_was_never_kept_runs_again_with_a_reason(study, file, value):
    study.write("run.sh", SCRIPT)
    study.define(command=COMMAND)
    study.values(study.trials(CONFIG, seeds=2))
    lookup = stored(study, output={"file": file}, metric={"name": "accuracy", "at": "mean"})[1]
    assert (lookup.state, lookup.reason) == (
        "stale",
        f"output now names {file}, of which no copy was kept",
    )
    assert study.store.keep(study.trials(CONFIG, seeds=2)) == 0
    study.define(command=COMMAND, output={"file": file})
    assert study.values(study.trials(CONFIG, seeds=2)) == [value, value + 1]
    assert [lookup.replaced for lookup in stored(study, output={"file": file})] == [(), ()]


@pytest.mark.parametrize(
    ("wrong", "found", "right"),
    [
        ({"metric": "acc"}, "It has accuracy, f1", 0),
        ({"output": {"pattern": r"scor: (\d+)"}}, "It ends: ", 2),
        ({"output": {"file": "metric.json"}}, "metrics.json", 4),
        ({"output": {"file": "{trial_dir}/*.csv"}}, "{trial_dir}/version_0/metrics.csv", 5),
    ],
)
def test_a_misreading_stops_at_the_first_trial_which_then_counts(study, wrong, found, right):
    study.write("run.sh", SCRIPT)
    study.define(command=COMMAND, retries=2, **wrong)
    assert study.run(study.trials(CONFIG, seeds=3))[1:] == [None, None]
    assert found in study.halted
    fields, value = READINGS[right]
    first, second = stored(study, **fields)
    assert (first.record.metrics["accuracy"], first.replaced, second.state) == (
        value,
        (),
        "missing",
    )


def test_a_log_that_was_cut_gives_no_earlier_value(study):
    study.write("run.sh", SCRIPT)
    study.define(command=COMMAND)
    study.values(study.trials(CONFIG))
    log = study.store.log_of(study.trials(CONFIG)[0])
    log.write_bytes(log.read_bytes()[:-2])
    assert stored(study)[0].state == "ok"
    assert stored(study, output={"pattern": r"late: (\d+)"})[0].state == "stale"


def test_a_misnamed_metric_reruns_nothing(study):
    study.define("def run(cfg): return {'accuracy': 1}")
    study.values(study.trials(seeds=3))
    study.define(metric="f1")
    assert study.run(study.trials(seeds=3)) == [None] * 3
    assert "It has accuracy" in study.halted
    study.define("def run(cfg): return {'f1': 1}", metric="f1")
    assert [record.metrics for record in study.run(study.trials(seeds=3))] == [{"f1": 1}] * 3


def test_trials_that_are_running_at_a_misreading_get_to_end(study):
    study.define("import time\ndef run(cfg, seed): time.sleep(seed); return {'acc': seed}")
    study.run(study.trials(seeds=4), jobs=2)
    study.define(metric="acc")
    states = [study.look_up(trial).state for trial in study.trials(seeds=4)]
    assert states == ["ok", "ok", "missing", "missing"]


def test_a_metric_that_others_had_fails_one_trial(study):
    study.define("def run(cfg, seed): return {'x' if seed == 1 else 'accuracy': 1}")
    errors = [bool(record.error) for record in study.run(study.trials(seeds=3))]
    assert (errors, study.halted) == ([False, True, False], None)


def test_another_per_example_metric_needs_no_run(study):
    source = "def run(cfg): return {'accuracy': {'q': 1, 'r': 0}, 'f1': {'q': 0.5, 'r': 0.25}}"
    study.define(source)
    study.run(study.trials())
    study.define(metric={"name": "accuracy", "per_example": True})
    assert "per_example changed" in study.look_up(study.trials()[0]).reason
    study.values(study.trials())
    study.define(metric={"name": "f1", "per_example": True})
    assert study.look_up(study.trials()[0]).record.examples.scores == [0.5, 0.25]


def test_a_file_that_a_run_by_hand_began_is_refused(study):
    study.write("run.sh", SCRIPT)
    study.write("shared.jsonl", '{"accuracy": 99}\n')
    study.define(command=COMMAND, output={"file": "shared.jsonl"})
    (record,) = study.run(study.trials(CONFIG))
    assert "was there before the study" in record.error


def test_a_trial_of_the_first_release_counts_only_as_it_was_read(study):
    study.write("run.sh", SCRIPT)
    output = {"pattern": r"score: (\d+)"}
    study.define(command=COMMAND, output=output)
    (trial,) = study.trials(CONFIG)
    code = study.run([trial])[0].code
    shutil.rmtree(study.store.root / "trials")
    assert trial.former_ids == ("ea5ba9428c15934c6f4d",)  # as 0.1.0 computes it
    old = Attempt(attempt_name("full", 0, trial.former_ids[0]), {"": 0.25}, code=code)
    study.store.layout.save_attempt(replace(old, seconds=1.0))
    assert stored(study, output=output)[0].record.metrics == {"accuracy": 0.25}
    best = stored(study, output=output, metric={"name": "accuracy", "at": "best"})[0]
    assert (best.state, "earlier ablate" in best.reason) == ("stale", True)
    study.write("run.sh", f"{SCRIPT}\ntrue")
    study.define(command=COMMAND, output=output)
    assert study.store.keep([trial]) == 1
    assert [stored(study, **o)[0].state for o in ({"output": output}, {})] == ["ok", "missing"]


def test_kept_trials_are_read_from_their_first_attempt(study):
    study.write("run.sh", SCRIPT)
    study.define(command=COMMAND)
    study.values(study.trials(CONFIG))
    study.write("run.sh", f"{SCRIPT}\ntrue")
    study.define(command=COMMAND)
    assert study.store.keep(study.trials(CONFIG)) == 1
    assert stored(study, output={"file": "metrics.json"})[0].record.metrics == {"accuracy": 50}
