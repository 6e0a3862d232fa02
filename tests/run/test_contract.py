"""What every back end must do."""

import json
import random
import signal
import time

import ablate
from ablate.study.activity import active_trials

GATED = """
    import os, time
    def run(cfg, seed):
        print("working on", seed)
        with open("calls.txt", "a") as file:
            print(cfg["a"], seed, file=file)
        while seed == 1 and not os.path.exists("go"):
            time.sleep(0.02)
        return seed + cfg["a"]
"""


def test_tuning_chooses_as_it_does_inline(anywhere):
    source = """
        def run(cfg, seed):
            return dict.fromkeys(["accuracy", "val_accuracy"], -abs(cfg["lr"] - 2 - cfg["a"]))
    """
    tune = {"over": {"lr": [1, 2, 3, 4]}, "by": "val_accuracy", "runs": 3}
    anywhere.write("tuned.py", source)
    anywhere.define(entry="tuned.py:run", seeds=1, design="leave_one_out", tune=tune)
    assert anywhere.launch().wait() == 0
    stored = json.loads(anywhere.ablate("report", "--format", "json").stdout)
    inline = ablate.run_inline(anywhere.folder / "study.yaml")
    assert stored["tuning"] == inline.to_dict()["tuning"]


def test_values_are_those_of_a_new_interpreter(anywhere):
    anywhere.define("""
        import math, os, random, sys
        calls, at_import = [], random.random()
        def run(cfg, seed):
            calls.append(seed)
            folder = os.environ["ABLATE_TRIAL_DIR"]
            assert cfg == {"shape": (1, 2), "by": {3: math.inf}, "out": folder}
            assert os.listdir(cfg["out"]) == [] and len(sys.argv) == 1 and sys.stdin.read() == ""
            assert sys.flags.hash_randomization == 0
            return len(calls) + at_import + random.random()
    """)
    config = {"shape": (1, 2), "by": {3: float("inf")}, "out": "{trial_dir}"}
    trials = anywhere.trials(config, seeds=4)
    expected = [1 + random.Random(0).random() + random.Random(seed).random() for seed in range(4)]
    assert anywhere.values(trials) == expected
    assert [anywhere.look_up(trial).state for trial in trials] == ["ok"] * 4
    assert sorted(anywhere.ended) == sorted(trial.id for trial in trials)


def test_a_failure_costs_only_its_trial(anywhere):
    faults = {
        "None": None,
        "1 / 0": "ZeroDivisionError",
        "ctypes.string_at(0)": "SIGSEGV",
        "time.sleep(600)": "timed out after 1s",
        "float('nan')": None,
        "sys.exit(0)": "sys.exit(0)",
        "os._exit(0)": "without a result",
        "os.kill(os.getpid(), 9)": "lack of memory",
        "0.5": None,
    }
    source = """
        import ctypes, os, sys, time
        def run(cfg):
            print("before the fault")
            return eval(cfg["do"]) or 1
    """
    anywhere.define(source, timeout=1)
    trials = anywhere.trials(*({"do": fault} for fault in faults))
    records = anywhere.run(trials)
    for record, expected in zip(records, faults.values(), strict=True):
        assert expected in record.error if expected else record.error is None
    assert records[4].divergence == "accuracy is NaN"
    assert "model.py" in records[1].traceback
    assert "worker" not in records[1].traceback
    assert "model.py" in records[2].traceback
    assert anywhere.store.log_of(trials[1]).read_text().count("before the fault") == 1
    assert anywhere.look_up(trials[1]).state == "failed"
    assert anywhere.halted is None


def test_a_broken_entry_stops_the_study(anywhere):
    anywhere.define("import no_such_module")
    records = anywhere.run(anywhere.trials(seeds=40), jobs=2)
    assert "no_such_module" in anywhere.halted
    assert len([record for record in records if record]) == 1


def test_retries(anywhere):
    source = """
        import os
        def run(cfg):
            if not os.path.exists("tried"):
                os.mkdir("tried")
                raise ConnectionError("flaky")
            return 1
    """
    anywhere.define(source, retries=1)
    assert anywhere.values(anywhere.trials()) == [1]
    assert len(anywhere.ended) == 1


def test_a_deadline_ends_what_runs(anywhere):
    anywhere.define("import time\ndef run(cfg): time.sleep(600)")
    trials = anywhere.trials(seeds=3)
    assert anywhere.run(trials, deadline=time.monotonic() + 1) == [None] * 3
    anywhere.until(lambda: not anywhere.processes())
    assert anywhere.look_up(trials[2]).state == "missing"


def test_adaptive_seeds_run_in_rounds(anywhere):
    source = "import random\ndef run(cfg, seed): return random.Random(f'{cfg}{seed}').random()"
    anywhere.define(source, seeds={"min": 3, "max": 5}, design="leave_one_out")
    assert anywhere.launch().wait() == 0
    values = {(r["variant"], r["seed"]): r["metrics"] for r in anywhere.results()["runs"]}
    assert len(values) == 10
    assert values["full", 4] == {"accuracy": random.Random("{'a': True}4").random()}


def test_commands(anywhere):
    anywhere.write("score.sh", 'echo "{\\"accuracy\\": $1}"')
    anywhere.define(command="sh score.sh {seed} {a}")
    assert anywhere.values(anywhere.trials({"a": 1}, seeds=2)) == [0, 1]


def test_a_killed_driver_resumes_and_status_and_logs_work_meanwhile(anywhere):
    anywhere.define(GATED, seeds=2, design="leave_one_out")
    done, held = anywhere.trials({"a": True}, seeds=2)
    driver = anywhere.launch("--jobs=1")
    log = anywhere.until(lambda: anywhere.store.log_of(held))
    anywhere.until(lambda: "working on 1" in log.read_text())
    assert active_trials(anywhere.store)[held.id] == "running"
    assert done.id not in active_trials(anywhere.store)
    driver.send_signal(signal.SIGKILL)
    driver.wait()
    anywhere.write("go", "")
    assert anywhere.launch("--jobs=1").wait() == 0
    assert anywhere.lines("calls.txt").count("True 0") == 1
    runs = anywhere.results()["runs"]
    assert sorted(run["metrics"]["accuracy"] for run in runs) == [0, 1, 1, 2]


def test_an_edit_during_the_run_never_mixes_versions(anywhere):
    anywhere.define(GATED, seeds=3, design="leave_one_out")
    driver = anywhere.launch("--jobs=1")
    anywhere.until(lambda: "True 1" in anywhere.lines("calls.txt"))
    anywhere.write("model.py", GATED.replace("return seed", "return 100 + seed"))
    anywhere.write("go", "")
    assert driver.wait() == 3
    runs = [run for run in anywhere.results()["runs"] if run.get("status", "ok") == "ok"]
    assert all(run["metrics"]["accuracy"] >= 100 for run in runs)
    assert min(anywhere.values(anywhere.trials({"a": True}, {"a": False}, seeds=3))) == 100
