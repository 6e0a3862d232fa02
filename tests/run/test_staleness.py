import os
import shutil
import sys

import pytest

from ablate.spec.load import load_spec
from ablate.store.trials import TrialStore

USES_ALL = """
    import glob, helper
    def run(cfg):
        import late
        return helper.X + late.Y + sum(float(open(name).read()) for name in glob.glob("data/*.txt"))
"""
FILES = {"helper.py": '"""Be brief."""\nX = 1', "late.py": "Y = 10", "data/a.txt": "100"}


@pytest.fixture
def trial(study):
    for name, text in (FILES | {"named.bin": "1", "listed/x": "1", "unused.py": ""}).items():
        study.write(name, text)
    study.define(USES_ALL, inputs=["listed/"])
    (trial,) = study.trials({"weights": "named.bin"})
    assert study.values([trial]) == [111]
    return trial


def test_each_kind_of_edit_is_named_and_reverting_it_restores_the_result(study, trial):
    for name, text, named in [
        ("helper.py", '"""Be brief."""\nX = 2', "helper.py"),
        ("helper.py", '"""Be long."""\nX = 1', "helper.py"),
        ("late.py", "Y = 20", "late.py"),
        ("data/a.txt", "200", "data/a.txt"),
        ("data/b.txt", "5", "the files in data"),
        ("listed/y", "", "listed"),
    ]:
        path = study.folder / name
        before = path.read_text() if path.exists() else None
        path.write_text(text)
        lookup = study.look_up(trial)
        assert (lookup.state, named in lookup.reason) == ("stale", True)
        path.unlink() if before is None else path.write_text(before)
        assert study.look_up(trial).state == "ok"


def test_comments_other_files_and_moving_change_nothing(study, trial, tmp_path_factory):
    study.write("helper.py", "'''Be brief.'''\n\n# why\nX = (\n  1\n)")
    for name in ("unused.py", "named.bin", "data/notes.md", "figure.png"):
        study.write(name, "X = 5")
    moved = tmp_path_factory.mktemp("moved") / "project"
    shutil.copytree(study.folder, moved, copy_function=shutil.copy)
    study.write("late.py", "Y = 0")
    assert TrialStore(load_spec(moved / "study.yaml")).look_up([trial])[trial.id].state == "ok"


def test_an_edit_that_keeps_size_and_time_is_run(study, trial):
    helper = study.folder / "helper.py"
    __import__("py_compile").compile(helper)
    before = helper.stat()
    helper.write_text(helper.read_text().replace("1", "2"))
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert study.values([trial]) == [112]


def test_keeping_is_recorded_and_lasts_until_the_next_edit(study, trial):
    study.write("late.py", "Y = 20")
    assert [study.store.keep([trial]), study.store.keep([trial])] == [1, 0]
    (caution,) = study.look_up(trial).record.cautions
    assert (caution.kind, "late.py" in caution.message) == ("kept_stale", True)
    study.write("late.py", "Y = 30")
    assert study.look_up(trial).state == "stale"


def test_only_imported_packages_count(study, monkeypatch):
    study.define("import yaml\ndef run(cfg): return 1")
    (trial,) = study.trials()
    (record,) = study.run([trial])
    assert list(study.store.version(record.code).packages) == ["pyyaml"]
    (study.folder / "site-packages/PyYAML-99.0.dist-info").mkdir(parents=True)
    monkeypatch.setattr(sys, "path", [str(study.folder / "site-packages"), *sys.path])
    assert study.look_up(trial).reason.endswith("to 99.0")


def test_data_edited_during_a_trial_makes_it_stale(study):
    study.write("data.txt", "1")
    source = """
        import os, time
        def run(cfg):
            os.system("true")  # running a program doesn't make the edit the trial's own
            value = float(open("data.txt").read())
            os.makedirs("has_read", exist_ok=True)
            while not os.path.exists("go"):
                time.sleep(0.02)
            return value
    """
    study.define(source, seeds=1, design="leave_one_out")
    driver = study.launch()
    study.until((study.folder / "has_read").exists)
    study.write("data.txt", "2")
    study.write("go", "")
    assert driver.wait() == 3
    trials = study.trials({"a": True}, {"a": False})
    assert [study.look_up(trial).state for trial in trials] == ["stale", "ok"]


@pytest.mark.parametrize("cache", [[], ["derived.txt"]])
def test_readers_of_a_cache_depend_on_what_it_was_built_from(study, cache):
    study.write("data.txt", "1")
    source = """
        from pathlib import Path
        def run(cfg):
            derived = Path("derived.txt")
            if not derived.exists():
                derived.write_text(Path("data.txt").read_text())
            return float(derived.read_text())
    """
    study.define(source, cache=cache)
    trials = study.trials(seeds=3)
    study.run(trials)
    assert {study.look_up(trial).state for trial in trials} == {"ok"}
    study.write("data.txt", "2")
    assert {study.look_up(trial).reason for trial in trials} == {"data.txt changed"}


def test_a_file_that_native_code_opens_by_a_path_in_the_source(study):
    study.write("data.parquet", "1")
    study.write("scores.parquet", "")
    source = """
        import ctypes
        def run(cfg):
            libc = ctypes.CDLL(None)
            libc.write(libc.creat(b"scores.parquet", 0o644), b"1", 1)
            return libc.lseek(libc.open(b"data.parquet", 0), 0, 2)
    """
    study.define(source)
    trials = study.trials(seeds=2)
    assert study.values(trials) == [1, 1]
    assert {study.look_up(trial).state for trial in trials} == {"ok"}
    study.write("data.parquet", "22")
    assert {study.look_up(trial).reason for trial in trials} == {"data.parquet changed"}
