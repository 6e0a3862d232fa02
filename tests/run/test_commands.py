import sys
from pathlib import Path

import pytest

CONFIG = {"a": 0.5}


@pytest.mark.parametrize(
    ("script", "output", "expected"),
    [
        ("""echo '{"accuracy": 1}'; echo 'INFO {"accuracy": 2, "x": {"y": 1}} {bye}'""", None, 2),
        ("""printf '{\\n "accuracy": 3\\n}\\n'; echo '{"accuracy": 9}' >&2""", None, 3),
        ("echo acc: 1; echo acc: $1.", {"pattern": r"acc: (\S+)"}, 0.5),
        ("echo acc=4 >&2", {"pattern": r"acc=(?P<accuracy>\d)"}, 4),
        ("""echo '{"accuracy": 5}' > "$2/m.json" """, {"file": "{trial_dir}/m.json"}, 5),
        ("echo done", None, "printed no JSON object"),
        ("""echo '{"accuracy": 1}'; echo oops; exit 4""", None, "status 4: oops"),
        ("true", {"file": "old.json"}, "did not write old.json"),
    ],
)
def test_where_metrics_come_from(study, script, output, expected):
    study.write("old.json", '{"accuracy": 1}')
    study.write("run.sh", script)
    study.define(command="sh run.sh {a} {trial_dir} {seed}", output=output)
    (record,) = study.run(study.trials(CONFIG))
    if isinstance(expected, str):
        assert expected in record.error
    else:
        assert record.metrics["accuracy"] == expected


def test_a_python_script_gets_its_config_file_and_is_tracked_exactly(study):
    script = """
        import json, sys, yaml, helper
        text = open(sys.argv[1]).read()
        expected = {"a": 1e-5, "b": float("inf"), "c": "1e5"}
        assert json.loads(text) == yaml.safe_load(text) == expected
        print(json.dumps({"accuracy": float(open("data.txt").read())}))
    """
    for name, text in {"train.py": script, "helper.py": "", "plot.py": "", "data.txt": "1"}.items():
        study.write(name, text)
    study.define(command=[sys.executable, "train.py", "{config_file}", "{seed}"])
    (record,) = study.run(study.trials({"a": 1e-5, "b": float("inf"), "c": "1e5"}))
    assert record.error is None
    version = study.store.version(record.code)
    assert sorted(version.files) == ["data.txt", "helper.py", "train.py"]
    assert "pyyaml" in version.packages


def test_other_languages_depend_on_just_what_they_read(study):
    script = '. src/lib.sh; cat in.csv; echo $2 > $4; echo "{\\"accuracy\\": $X}"'
    files = {"src/run.sh": script, "src/lib.sh": "X=1", "src/other.sh": ""}
    for name, text in (files | {"in.csv": "", "unread.csv": "", "log.txt": ""}).items():
        study.write(name, text)
    study.define(command="sh src/run.sh {a} {seed} --out log.txt --data=unread.csv")
    for record in study.run(study.trials(CONFIG, seeds=2)):
        used = sorted(study.store.version(record.code).files)
        assert used == ["in.csv", "src/lib.sh", "src/run.sh"]


def test_a_missing_program_halts(study):
    study.define(command="no-such-program {a} {seed}")
    assert study.run(study.trials(CONFIG, seeds=3))[1:] == [None, None]
    assert "no-such-program" in study.halted


def test_parallel_trials_each_get_their_own_output_file(study):
    study.write("run.sh", 'echo "{\\"accuracy\\": $2}" > metrics.json; sleep 0.1')
    study.define(command="sh run.sh {a} {seed}", output={"file": "metrics.json"})
    assert study.values(study.trials(CONFIG, seeds=4), jobs=2) == [0, 1, 2, 3]


def test_the_example(study):
    repository = Path(__file__).parents[2]
    for name in ("specs/command.yaml", "examples/command.py"):
        study.write(name, (repository / name).read_text())
    study.ablate("run", "specs/command.yaml", "--jobs=2")
    report = study.ablate("report", "results.json", "--format=csv").stdout
    assert "helps" in next(line for line in report.splitlines() if "without_standardize" in line)


def test_a_pattern_never_cuts_a_number_short(study):
    study.define(command="echo {a} {seed} loss: 5e-05", output={"pattern": r"loss: ([\d.]+)"})
    assert study.values(study.trials({"a": True})) == [5e-05]
