"""What a trial reads counts, however it reads it, and nothing else does."""

import os
import py_compile
import subprocess

import pytest

# What the trial evaluates, then a change that it would notice, and one that it wouldn't.
READS = {
    "native code": ("libc.lseek(libc.open(b'data/' + b'a.bin', 0), 0, 2)", "data/a.bin", "data/b"),
    "another program": ("len(sh('cat data/a.bin'))", "data/a.bin", "data/b"),
    "a file's size": ("os.path.getsize('data/a.bin')", "data/a.bin", "data/b"),
    "an absent file": ("os.path.exists('local.yaml')", "local.yaml", "other.yaml"),
    "absent, for a shell": ("len(sh('[ -e local.sh ] && echo 1; true'))", "local.sh", "other.sh"),
    "a listing": ("len(os.listdir('data'))", "data/b", "b"),
    "a glob": ("len(glob.glob('*.csv'))", "b.csv", "b.png"),
    "pathlib's glob": ("len([*pathlib.Path().glob('*.csv')])", "b.csv", "b.png"),
    "a shell's glob": ("len(sh('echo data/*'))", "data/b", "b"),
    "an optional module": ("importlib.util.find_spec('extra') is None", "extra.py", "plot.py"),
    "a module that gets hidden": (
        "len(importlib.import_module('yaml').__name__)",
        "yaml.py",
        "y.py",
    ),
    "a Python with its own path": (
        "len(sh(f'PYTHONPATH=src {sys.executable} -c \"import lib\"'))",
        "src/lib.py",
        "src/notes.md",
    ),
    "a file outside": ("len(open('../outside.txt').read())", "../outside.txt", "../other.txt"),
    "git, as trackers run it": ("len(sh('git status; cat data/a.bin'))", "data/a.bin", "README"),
}
HEADER = """
import ctypes, glob, importlib.util, os, pathlib, subprocess, sys
libc = ctypes.CDLL(None)
def sh(line): return subprocess.check_output(line, shell=True)
"""


@pytest.fixture
def workspace(workspace):
    workspace.folder /= "project"
    for name in ("data/a.bin", "src/lib.py", "../outside.txt", "README"):
        workspace.write(name, "1")
    return workspace


def run_one(study, expression, **fields):
    study.define(f"{HEADER}def run(cfg): return {expression}", **fields)
    (trial,) = study.trials()
    study.values([trial])
    return lambda: study.look_up(trial).state


@pytest.mark.parametrize(("expression", "used", "unused"), READS.values(), ids=READS)
def test_files(study, expression, used, unused):
    subprocess.run("git init -q; git add .", shell=True, cwd=study.folder, check=True)
    state = run_one(study, expression)
    study.write(unused, "22")
    assert state() == "ok"
    study.write(used, "22")
    assert state() == "stale"


@pytest.mark.parametrize("expression", [read[0] for read in READS.values()][:2])
def test_without_tracing_the_whole_project_counts(study, expression):
    state = run_one(study, expression, watch=False)
    assert state() == "ok"
    study.write("data/a.bin", "2")
    assert state() == "stale"


@pytest.mark.parametrize(
    "expression",
    [
        "len(os.environ.get('MOD' + 'EL', ''))",
        "len(os.environ.copy().get('MODEL', ''))",
        "len(sh('echo $MODEL'))",
        "len(sh('sh show.sh'))",
        "len(os.path.expandvars('$' + 'model'.upper()))",
    ],
)
@pytest.mark.parametrize("before", [None, "big"])
def test_variables(study, monkeypatch, expression, before):
    study.write("show.sh", "echo ${MODEL:-small}" if "show" in expression else "")
    monkeypatch.setenv("MODEL", before) if before else monkeypatch.delenv("MODEL", raising=False)
    state = run_one(study, expression)
    for name in ("TERM", "SSH_TTY", "SOMETHING_ELSE"):
        monkeypatch.setenv(name, "another")
    assert state() == "ok"
    monkeypatch.setenv("MODEL", "tiny")
    assert state() == "stale"
    stored = [path.read_text() for path in study.store.root.glob("versions/*")]
    assert not any("big" in text for text in stored)


def test_another_program_of_the_same_name(study, monkeypatch):
    for folder in ("one", "two"):
        study.write(f"../{folder}/score", f"#!/bin/sh\necho {folder}").chmod(0o755)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{study.folder.parent}/one:{path}")
    state = run_one(study, "len(sh('score'))")
    monkeypatch.setenv("PATH", f"/nowhere:{study.folder.parent}/one:{path}")
    assert state() == "ok"
    monkeypatch.setenv("PATH", f"{study.folder.parent}/two:{path}")
    assert state() == "stale"


def test_a_link_that_leads_elsewhere(study):
    study.write("data2/a.bin", "2")
    (study.folder / "current").symlink_to("data")
    state = run_one(study, "float(open('current/a.bin').read())")
    (study.folder / "current").unlink()
    (study.folder / "current").symlink_to("data2")
    assert state() == "stale"


def test_a_package_that_is_reinstalled_at_its_version(study, monkeypatch):
    def install(text):
        py_compile.compile(study.write("../site-packages/mine.py", text))  # so it is never opened
        study.write("../site-packages/mine-1.0.dist-info/RECORD", f"mine.py,sha256={text[-1]},5\n")

    install("X = 1")
    monkeypatch.setenv("PYTHONPATH", str(study.folder.parent / "site-packages"))
    monkeypatch.syspath_prepend(study.folder.parent / "site-packages")
    state = run_one(study, "__import__('mine').X")
    install("X = 1")
    assert state() == "ok"
    install("X = 2")
    assert state() == "stale"


def test_the_order_of_keys(study):
    study.define("def run(cfg): return next(iter(cfg.values()))")
    assert study.values(study.trials({"x": 1, "y": 2})) == [1]
    assert study.values(study.trials({"y": 2, "x": 1})) == [2]


def test_a_trial_that_stops_cleanly_at_its_timeout_has_failed(study):
    source = """
        import signal, time
        def run(cfg):
            stop = []
            signal.signal(signal.SIGTERM, lambda *_: stop.append(1))
            while not stop:
                time.sleep(0.01)
            return 1
    """
    study.define(source, timeout=0.3)
    for fresh in (False, True):
        (record,) = study.run(study.trials(), fresh_interpreters=fresh)
        assert record.error == "timed out after 0.3s"


def test_work_that_is_handed_to_a_container_counts_the_whole_project(study):
    study.write("../docker", "#!/bin/sh\necho 1").chmod(0o755)
    state = run_one(study, "float(sh('../docker run image'))")
    assert state() == "ok"
    assert any("can't see" in message for message in study.said)
    study.write("data/a.bin", "2")
    assert state() == "stale"


@pytest.mark.parametrize("watch", [True, False])
@pytest.mark.slow
def test_many_files_count_by_their_folder(study, watch):
    for number in range(5100):
        study.write(f"../many/{number}", "1")
    expression = "sum(len(open(f'../many/{n}').read()) for n in range(5100))"
    state = run_one(study, expression, watch=watch)
    assert state() == "ok"
    study.write("../many/5099", "22")
    assert state() == "stale"


def test_the_newest_of_several_files(study):
    os.utime(study.write("data/old.bin", "2"), (0, 0))
    state = run_one(study, "float(open(max(glob.glob('data/*'), key=os.path.getmtime)).read())")
    assert state() == "ok"
    os.utime(study.folder / "data/old.bin", (2**31, 2**31))
    assert state() == "stale"
