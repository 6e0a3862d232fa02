"""Whatever stops a run, finished trials stay and no process does."""

import random
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ablate.study.activity import active_trials

COUNTED = """
    import os, time
    def run(cfg, seed):
        with open("calls.txt", "a") as file:
            print(cfg["a"], seed, file=file)
        time.sleep(0.01)
        return seed + cfg["a"] / 2
"""
HELD = """
    import os, time
    def run(cfg):
        with open("calls.txt", "a") as file:
            print(os.getpid(), file=file)
        while not os.path.exists("go"):
            time.sleep(0.02)
        return 1
"""
SPAWNS = """
    import pathlib, subprocess, time
    def run(cfg, seed):
        subprocess.run(["sh", "-c", "sleep 600 &"], start_new_session=True)
        subprocess.Popen(["sleep", "600"])
        if seed:
            pathlib.Path("waiting").touch()
            time.sleep(600)
        return 1
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_process(study, number):
    study.define(SPAWNS)
    driver = study.launch()
    study.until((study.folder / "waiting").exists)
    sleepers = lambda: [p for p in study.processes() if p.name() == "sleep"]  # noqa: E731
    study.until(lambda: len(sleepers()) == 2)  # those of the trials that ended are gone
    driver.send_signal(number)
    assert driver.wait() == (-9 if number == signal.SIGKILL else 130)
    study.until(lambda: not study.processes())
    trials = study.trials({"a": True}, seeds=2)
    assert [study.look_up(trial).state for trial in trials] == ["ok", "missing"]
    assert active_trials(study.store) == {}


@pytest.mark.slow
@pytest.mark.versions
def test_ctrl_z_suspends_the_trial_and_fg_resumes_it(study):
    study.define(HELD, seeds=1, design="leave_one_out", timeout=6)
    driver = study.launch(process_group=0)  # as a shell starts it
    trial = psutil.Process(int(study.until(lambda: study.lines("calls.txt"))[0]))
    driver.send_signal(signal.SIGTSTP)
    study.until(lambda: psutil.Process(driver.pid).status() == psutil.STATUS_STOPPED)
    study.until(lambda: trial.status() in (psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP))
    study.write("go", "")
    study.until(lambda: trial.status() == psutil.STATUS_ZOMBIE)  # its time ran out meanwhile
    driver.send_signal(signal.SIGCONT)
    assert driver.wait() == 0
    assert "timed out after it was suspended" in "".join(study.lines("driver0.txt"))


def test_deleting_the_store_stops_the_run_and_says_so_once(anywhere, tmp_path_factory):
    anywhere.define(HELD, seeds=3)
    driver = anywhere.launch("--jobs=1")
    anywhere.until(lambda: anywhere.lines("calls.txt"))
    anywhere.store.root.rename(tmp_path_factory.mktemp("trash") / "store")  # all at once
    anywhere.write("go", "")
    assert driver.wait() == 3
    said = "\n".join(anywhere.lines("driver0.txt"))
    assert said.count("Stopped") == said.count("was deleted during the run") == 1
    assert "Traceback" not in said


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
@pytest.mark.parametrize("form", ["table", "json"])
def test_a_report_onto_a_full_disk_says_so(study, form):
    study.define(COUNTED)
    study.ablate("run")
    command = f"{shlex.quote(sys.executable)} -m ablate report --format {form} >/dev/full"
    done = subprocess.run(command, shell=True, cwd=study.folder, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr == "The output can't be written, since its disk is full.\n"


def test_a_kill_during_import_leaves_no_process(study):
    study.define("import os, time\nos.mkdir('importing')\ntime.sleep(600)")
    driver = study.launch()
    study.until((study.folder / "importing").exists)
    driver.kill()
    study.until(lambda: not study.processes())


@pytest.mark.slow
@pytest.mark.versions
def test_kills_at_random_moments_lose_and_repeat_no_finished_trial(study):
    study.define(COUNTED, seeds=40, design="leave_one_out", jobs=2)
    trials = study.trials({"a": True}, {"a": False}, seeds=40)
    moments, finished = random.Random(0), set()
    for _ in range(4):
        study.write("calls.txt", "")
        driver = study.launch()
        study.until(lambda run=driver: study.lines("calls.txt") or run.poll() is not None)
        time.sleep(moments.uniform(0, 0.08))
        driver.kill()
        study.until(lambda: not study.processes())
        assert finished.isdisjoint(study.lines("calls.txt"))
        now = {f"{t.config['a']} {t.seed}" for t in trials if study.look_up(t).state == "ok"}
        assert now >= finished
        finished = now
    assert finished
    study.ablate("run", "study.yaml")
    values = sorted(run["metrics"]["accuracy"] for run in study.results()["runs"])
    assert values == [half / 2 for half in range(80)]


def test_two_runs_at_once_run_each_trial_once(study):
    study.define(COUNTED, seeds=30, design="leave_one_out")
    drivers = [study.launch(f"--out=results{index}.json") for index in range(2)]
    assert [driver.wait() for driver in drivers] == [0, 0]
    assert len(study.lines("calls.txt")) == len(set(study.lines("calls.txt"))) == 60
    assert study.results("results0.json")["runs"] == study.results("results1.json")["runs"]


def test_a_full_disk_stops_the_run_and_loses_nothing(study):
    study.define("def run(cfg, seed): return seed")
    study.store.root.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=64k", "tmpfs", study.store.root]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root on Linux")
    try:
        trials = study.trials(seeds=40)
        stored = [t.id for t, record in zip(trials, study.run(trials), strict=True) if record]
        assert "the disk is full" in study.halted
        assert stored == [trial.id for trial in trials if study.look_up(trial).state == "ok"] != []
        subprocess.run(["mount", "-o", "remount,size=1m", study.store.root], check=True)
        assert study.values(trials) == list(range(40))
    finally:
        subprocess.run(["umount", "--lazy", study.store.root], check=True)


def test_a_truncated_record_runs_again(study):
    study.define(COUNTED)
    trials = study.trials({"a": 0}, seeds=2)
    study.values(trials)
    (record,) = study.store.root.glob(f"trials/*/*{trials[0].id}*.json")
    record.write_bytes(record.read_bytes()[:40])
    study.define()
    assert [study.look_up(trial).state for trial in trials] == ["missing", "ok"]
    assert study.values(trials) == [0, 1]
    assert study.lines("calls.txt") == ["0 0", "0 1", "0 0"]


def test_a_killed_worker_costs_one_trial_and_the_exit_code_says_so(study):
    source = """
        import os
        def run(cfg, seed):
            if seed == 1 and cfg["a"]:
                os.kill(os.getppid(), 9)
                os._exit(1)
            return seed
    """
    study.define(source, design="leave_one_out")
    study.ablate("run", "study.yaml", code=3)
    assert [run.get("status") for run in study.results()["runs"]].count("failed") == 1
    assert not study.processes()


@pytest.mark.parametrize(
    ("source", "cause", "tried"),
    [
        ("def rum(cfg): pass", 'Did you mean "rum"', 1),
        ("def run(lr, depth): pass", "call: keywords", 1),
        ("def run(cfg:", "SyntaxError", 1),
        ("def run(cfg): open('nowhere')", "all failed alike", 5),
        ("def run(cfg): return {'acuracy': 1}", 'Did you mean "acuracy"', 1),
        ("def run(cfg, seed): return 1 / seed", None, 24),
        ("def run(cfg): return 1 / cfg['v']", None, 24),
    ],
)
def test_only_a_fault_common_to_all_trials_halts(study, source, cause, tried):
    study.define(source)
    records = study.run(study.trials(*({"v": v} for v in range(8)), seeds=3))
    assert cause in study.halted if cause else study.halted is None
    assert len([record for record in records if record]) == tried


def test_fail_fast(study):
    study.define("def run(cfg, seed): return 1 / (seed - 1)")
    assert study.run(study.trials(seeds=4), fail_fast=True)[2:] == [None, None]
    assert "seed 1" in study.halted
