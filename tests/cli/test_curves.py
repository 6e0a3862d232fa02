"""Curves from the command line. test_cookbook.py has them on real training libraries."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

YIELDS = """
    def run(cfg, seed):
        for step in range(5000):
            yield {"step": step, "acc": step % 4000 + cfg["a"] + seed, "loss": abs(step - 10)}
"""


def define(workspace, **fields):
    fields = {"components": {"a": {"with": 1, "without": 0}}, "seeds": 2} | fields
    if "entry" not in fields:
        fields["command"] = [sys.executable, "t.py", "{a}", "{seed}", "{trial_dir}"]
    workspace.write("study.yaml", json.dumps(fields))


def means(workspace, *, is_first=False, **fields):
    define(workspace, **fields)
    assert ("Running" in workspace.ablate("run").stderr) == is_first
    return [variant["mean"] for variant in workspace.json("report")["variants"][:2]]


def test_from_a_generator_to_a_plot(workspace):
    pytest.importorskip("matplotlib")
    workspace.write("t.py", YIELDS)
    assert means(workspace, entry="t.py:run", metric="acc", is_first=True) == [1000.5, 999.5]
    metric = {"name": "acc", "at": {"best": "loss"}}
    assert means(workspace, entry="t.py:run", metric=metric) == [11.5, 10.5]
    assert (workspace.folder / "results.json").stat().st_size < 20_000
    page = workspace.ablate("report", "--format=html").stdout
    for words in ("Learning curves", "at the best loss", "point of the curve was the last"):
        assert words in page
    assert ">w/o a<" in workspace.ablate("report", "--plot=curves", "--format=svg").stdout


def test_the_plot_promises_no_band_for_one_seed_and_says_why_it_has_no_curve(workspace):
    pytest.importorskip("matplotlib")
    workspace.write("t.py", "def run(cfg): yield {'loss': 2}; yield {'loss': 1, 'acc': cfg['a']}")
    plot = "report", "--plot=curves", "--format=svg"
    means(workspace, entry="t.py:run", metric="loss", seeds=1, is_first=True)
    assert ">loss<" in workspace.ablate(*plot).stdout
    means(workspace, entry="t.py:run", metric="acc", seeds=1)
    assert "gives several times" in workspace.ablate(*plot, code=2).stderr


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"entry": "t.py:run"}, "def run(cfg):\n while wait(): yield {'acc': 0.625}"),
        ({}, "while wait(): print('{\"acc\": 0.625}', flush=True)"),
        (
            {"output": {"file": "m.csv"}},
            "open('m.csv', 'w').write('acc\\n0.625\\n')\nwhile wait(): pass",
        ),
    ],
)
def test_the_bar_shows_a_running_trials_value(workspace, fields, source):
    wait = "import os, time\ndef wait(): time.sleep(0.1); return not os.path.exists('go')\n"
    workspace.write("t.py", wait + source)
    define(workspace, metric="acc", cache="go", timeout=30, **fields)
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "ablate", "run", "--fail-fast"], b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, cwd=workspace.folder, stderr=theirs, env=environment) as run:
        os.close(theirs)
        with suppress(OSError):
            while b"seed 0: acc 0.625" not in shown and (chunk := os.read(ours, 4096)):
                shown += chunk
        run.kill()
    os.close(ours)
    assert b"full, seed 0: acc 0.625" in shown
