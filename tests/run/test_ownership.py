"""A trial owns what it writes."""

import shutil
import subprocess

import pytest

RESUMES = {
    "Python": """
        import os
        def run(cfg, seed):
            if not os.path.exists("last.ckpt"):
                open("last.ckpt", "w").write(str(seed))
            return float(open("last.ckpt").read())
    """,
    "native code": """
        import ctypes
        def run(cfg, seed):
            libc, text = ctypes.CDLL(None), ctypes.create_string_buffer(1)
            if libc.access(b"last.ckpt", 0):
                libc.write(libc.creat(b"last.ckpt", 0o644), b"%d" % seed, 1)
            libc.read(libc.open(b"last.ckpt", 0), text, 1)
            return float(text.raw)
    """,
    "a shell": """
        import subprocess
        def run(cfg, seed):
            line = f"mkdir -p .out; [ -e .out/x ] || echo {seed} > .out/x; cat .out/x"
            return float(subprocess.check_output(line, shell=True))
    """,
    "the newest match of a glob": """
        import glob, os
        os.makedirs("ckpt", exist_ok=True)
        def run(cfg, seed):
            open(f"ckpt/{9 - seed}.pt", "w").write(str(seed))
            return float(open(max(glob.glob("ckpt/*.pt"))).read())
    """,
    "a log that is appended to": """
        def run(cfg, seed):
            print(seed, file=open("scores.txt", "a"), flush=True)
            return sum(map(float, open("scores.txt")))
    """,
    "a database": """
        import sqlite3
        def run(cfg, seed):
            with sqlite3.connect("runs.db") as db:
                db.execute("create table if not exists t(x)")
                db.execute("insert into t values (?)", [seed])
                return db.execute("select sum(x) from t").fetchone()[0]
    """,
    "a folder that is renamed": """
        import os, pathlib, tempfile
        def run(cfg, seed):
            if not os.path.isdir("model"):
                partial = tempfile.mkdtemp(dir=".")
                pathlib.Path(partial, "w").write_text(str(seed))
                os.rename(partial, "model")
            return float(open("model/w").read())
    """,
    "a folder as a marker": """
        import os
        def run(cfg, seed):
            if os.path.exists("done"):
                return -1
            os.mkdir("done")
            return seed
    """,
    "a plain mkdir": """
        import os
        def run(cfg, seed):
            os.mkdir("out")
            open("out/w", "w").close()
            return seed
    """,
    "a link to the latest": """
        import os
        def run(cfg, seed):
            open(f"{seed}.pt", "w").write(str(seed))
            if not os.path.lexists("latest.pt"):
                os.symlink(f"{seed}.pt", "latest.pt")
            return float(open("latest.pt").read())
    """,
    "a folder that is backed up": """
        import os, time
        def run(cfg, seed):
            if os.path.exists("out"):
                os.rename("out", f"out.{time.time_ns()}")
            os.mkdir("out")
            open("out/w", "w").close()
            return seed
    """,
    "a cache in the home folder": """
        import pathlib
        def run(cfg, seed):
            path = pathlib.Path.home() / ".cache/mine/features"
            if not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(str(seed))
            return float(path.read_text())
    """,
}
BEST = """
    import os, time
    def run(cfg, seed):
        open("best.pt", "w").write(str(seed))
        open(f"met/{seed}", "w").close()
        deadline = time.monotonic() + 1
        while not (met := os.path.exists(f"met/{seed ^ 1}")) and time.monotonic() < deadline:
            time.sleep(0.01)
        return {"accuracy": float(open("best.pt").read()), "met": met}
"""


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("source", RESUMES.values(), ids=RESUMES)
def test_no_trial_finds_what_another_wrote(study, source, jobs):
    study.define(source)
    trials = study.trials(seeds=4)
    assert study.values(trials, jobs=jobs) == [0, 1, 2, 3]
    assert [study.look_up(trial).reason for trial in trials] == [None] * 4


@pytest.mark.parametrize("name", ["Python", "a log that is appended to", "a database"])
def test_nor_without_tracing(study, name):
    study.define(RESUMES[name], watch=False)
    trials = study.trials(seeds=3)
    assert study.values(trials) == [0, 1, 2]
    assert [study.look_up(trial).reason for trial in trials] == [None] * 3


def test_without_tracing_a_file_of_unknown_origin_stops_the_study(study):
    study.define(RESUMES["native code"], watch=False)
    for _ in range(2):
        assert [r for r in study.run(study.trials(seeds=3)) if r and not r.error] == []
        assert "last.ckpt appeared" in study.halted


def test_nothing_that_was_written_is_lost(study):
    study.define(RESUMES["Python"])
    study.values(study.trials(seeds=3))
    kept = sorted(path.read_text() for path in study.store.root.glob("trials/*/*/files/last.ckpt"))
    assert (kept, study.lines("last.ckpt")) == (["0", "1"], ["2"])
    assert len([message for message in study.said if "last.ckpt" in message]) == 1


def test_outputs_that_no_other_trial_looks_at_stay(study):
    study.define("""
        import os
        def run(cfg, seed):
            os.makedirs("out", exist_ok=True)
            open(f"out/{seed}.json", "w").write("{}")
            print(seed, file=open("log.csv", "a"))
            return seed
    """)
    study.values(study.trials(seeds=4), jobs=2)
    assert len([*(study.folder / "out").iterdir()]) == 4
    assert sorted(study.lines("log.csv")) == ["0", "1", "2", "3"]


def test_a_deleted_store_leaves_no_checkpoint_to_resume(study):
    study.define(RESUMES["Python"])
    trials = study.trials(seeds=2)
    study.values(trials[:1])
    shutil.rmtree(study.store.root)
    assert study.values(trials[1:]) == [1]


def test_a_killed_attempt_is_not_resumed(study):
    source = """
        import os, time
        def run(cfg):
            if os.path.exists("last.ckpt"):
                return -1
            open("last.ckpt", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.02)
            return 1
    """
    study.define(source, seeds=1, design="leave_one_out")
    driver = study.launch()
    study.until((study.folder / "last.ckpt").exists)
    driver.kill()
    study.until(lambda: not study.processes())
    study.write("go", "")
    assert study.values(study.trials({"a": True})) == [1]


def test_a_linked_folder_is_kept_apart_too(study, tmp_path_factory):
    (study.folder / "out").symlink_to(tmp_path_factory.mktemp("scratch"))
    study.write("met/start", "")
    study.define(BEST.replace("best.pt", "out/best.pt"), cache=["met"])
    assert study.values(study.trials(seeds=4), jobs=2) == [0, 1, 2, 3]


def test_a_study_in_another_folder_gets_no_file_of_this_one(study):
    study.define(RESUMES["a cache in the home folder"])
    study.values(study.trials(seeds=8)[-1:])
    study.write("other/study.yaml", "entry: ../model.py:run\nmetric: accuracy\ncomponents: [a]")
    study.ablate("run", "other/study.yaml")
    runs = study.results()["runs"]
    assert {(run["seed"], run["metrics"]["accuracy"]) for run in runs} == {(0, 0), (1, 1), (2, 2)}


def test_what_is_unpacked_at_import_is_unpacked_again(study):
    source = """
        import os
        if not os.path.isdir("data"):
            os.mkdir("data")
            open("data/x", "w").write("{}")
        def run(cfg): return float(open("data/x").read())
    """
    for value in (1, 2):
        study.define(source.format(value))
        assert study.values(study.trials(seeds=2)) == [value, value]


def test_a_folder_that_is_made_at_import_keeps_later_runs_warm(study):
    study.define("""
        import os
        if not os.path.exists("out"):
            os.mkdir("out")
        pid = os.getpid()
        def run(cfg, seed):
            open(f"out/{seed}", "w").close()
            return pid != os.getpid()
    """)
    assert [study.values(study.trials({"run": run})) for run in range(2)] == [[1], [1]]


def test_opening_data_for_writing_without_changing_it(study):
    study.write("data.h5", "1")
    study.define("""
        def run(cfg):
            with open("data.h5", "r+") as file:
                text = file.read()
                file.seek(0)
                file.write(text)
            return float(text)
    """)
    trials = study.trials(seeds=2)
    assert study.values(trials) == [1, 1]
    assert [study.look_up(trial).reason for trial in trials] == [None] * 2


def test_a_checkpoint_of_a_run_by_hand_is_pointed_out(study):
    study.write("out/last.ckpt", "7")
    source = RESUMES["Python"].replace("last.ckpt", "out/last.ckpt")
    study.define(source.replace("import os", "import os; os.makedirs('out', exist_ok=True)"))
    assert "read out/last.ckpt, which no trial wrote" in study.ablate("run").stdout


def test_a_cache_is_shared(study):
    study.define(RESUMES["Python"], cache=["last.ckpt"])
    assert study.values(study.trials(seeds=3)) == [0, 0, 0]


def test_a_file_that_is_edited_by_hand_is_the_users(study):
    study.define(RESUMES["Python"])
    trials = study.trials(seeds=2)
    study.values(trials)
    study.write("last.ckpt", "7")
    assert study.values(trials) == [7, 7]


def test_changing_a_file_that_was_there_stops_the_study_until_it_is_deleted(study):
    study.write("scores.txt", "10\n")
    study.define(RESUMES["a log that is appended to"])
    trials = study.trials(seeds=3)
    for _ in range(2):
        assert [r for r in study.run(trials) if r and not r.error] == []
        assert "scores.txt was there before" in study.halted
    (study.folder / "scores.txt").unlink()
    assert study.values(trials) == [0, 1, 2]


def test_a_librarys_download_is_made_once_and_counts_as_an_input(study, tmp_path_factory):
    source = tmp_path_factory.mktemp("remote") / "data.txt"
    source.write_text("5")
    study.define(f"""
        import os, urllib.request
        def run(cfg, seed):
            had = os.path.exists("data.txt")
            if not had:
                urllib.request.urlretrieve("{source.as_uri()}", "data.txt")
            return {{"accuracy": float(open("data.txt").read()), "had": had}}
    """)
    trials = study.trials(seeds=3)
    assert [record.metrics["had"] for record in study.run(trials)] == [0, 1, 1]
    assert {study.look_up(trial).state for trial in trials} == {"ok"}
    study.write("data.txt", "6")
    assert {study.look_up(trial).reason for trial in trials} == {"data.txt changed"}


def test_trials_that_write_one_checkpoint_still_run_at_once(study):
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this system has no mount namespaces")
    study.write("met/start", "")
    study.define(BEST, cache=["met"])
    records = study.run(study.trials(seeds=6), jobs=2)
    assert [record.metrics["accuracy"] for record in records] == list(range(6))
    assert [record.metrics["met"] for record in records[2:4]] == [1, 1]
    assert not any("take turns" in message for message in study.said)


def test_without_private_views_they_take_turns(study):
    study.write("met/start", "")
    study.define(BEST, cache=["met", "absent"])  # which can't be shared with a view
    assert study.values(study.trials(seeds=4), jobs=2) == [0, 1, 2, 3]
    assert any("take turns" in message for message in study.said)


def test_a_trial_that_meets_another_runs_file_stops_its_study(study):
    source = """
        import os, time
        def run(cfg, seed):
            if not os.path.exists("last.ckpt"):
                open("last.ckpt", "w").close()
            while not os.path.exists("go"):
                time.sleep(0.02)
            return 1
    """
    study.define(source, seeds=1)
    driver = study.launch()
    study.until((study.folder / "last.ckpt").exists)
    assert study.run(study.trials({"other": 1})) == [None]
    assert "both used last.ckpt" in study.halted
    study.write("go", "")
    assert driver.wait() == 0


def test_a_file_that_came_and_went_since_it_was_missed_counts_as_seen(study):
    """The look is checked before the system makes it, so the file may have come in between."""
    source = """
        import os, time
        def meet(name):
            deadline = time.monotonic() + 5
            while not os.path.exists(f"met/{name}") and time.monotonic() < deadline:
                time.sleep(0.01)
        def run(cfg, seed):
            print(seed, file=open("calls.txt", "a"), flush=True)
            if seed:
                meet("looked")
                open("last.ckpt", "w").close()
                os.remove("last.ckpt")
                open("met/gone", "w").close()
            else:
                os.path.exists("last.ckpt")
                open("met/looked", "w").close()
                meet("gone")
            return seed
    """
    study.write("met/folder", "")
    study.define(source, cache=["met"])
    assert study.values(study.trials(seeds=2), jobs=2) == [0, 1]
    assert sorted(study.lines("calls.txt")) == ["0", "0", "1"]
