"""On random projects and edits, a run from the store gives what each trial gives alone."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

TERMS = [
    "helper.X",
    "__import__('late').X * cfg['a']",
    "number('data/' + 'x.txt')",
    "float(sh('cat data/y.txt')) * seed",
    "float(os.path.exists('optional.txt') and number('optional.txt'))",
    "sum(map(number, glob.glob('parts/*.txt')))",
    "len(os.listdir('data'))",
    "float(os.environ.get('GAIN', 0))",
    "float(sh('sh gain.sh'))",
    "float(sh(f'PYTHONPATH=lib {sys.executable} -S -B -c \"import deep; print(deep.X)\"'))",
    "resumed('last.ckpt', helper.X + seed + cfg['a'])",
    "resumed(f'.cache/{seed}', number('data/x.txt') * cfg['a'])",
    "float(sh(f'echo {seed} >> sum.log; wc -l < sum.log'))",
]
MODEL = """
import glob, os, subprocess, sys, helper
def sh(line): return subprocess.check_output(line, shell=True)
def number(path): return float(open(path).read())
def resumed(path, value):
    if not os.path.exists(path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        open(path, "w").write(str(value))
    return number(path)
def run(cfg, seed): return {}
"""
TEMPLATES = {
    **dict.fromkeys(["helper.py", "late.py", "lib/deep.py"], "X = {}"),
    **dict.fromkeys(["data/x.txt", "data/y.txt", "parts/0.txt"], "{}"),
    "gain.sh": "echo ${{SHIFT:-{}}}",
}
OPTIONAL = ["optional.txt", "parts/1.txt", "parts/2.md", "data/z.txt", "notes.md"]
FURTHER_PROJECTS = [
    pytest.param(number, marks=[pytest.mark.slow, pytest.mark.versions])
    for number in range(2, int(os.environ.get("ABLATE_TEST_PROJECTS", "6")))
]


def alone(files, trial, folder):
    """In a clean copy and a plain interpreter."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    call = f"import model; print(float(model.run({trial.config}, {trial.seed})))"
    return json.loads(subprocess.check_output([sys.executable, "-S", "-c", call], cwd=folder))


@pytest.mark.parametrize("number", [0, 1, *FURTHER_PROJECTS])
def test_random_projects(study, monkeypatch, tmp_path_factory, number):
    draw, clean = random.Random(number), tmp_path_factory.mktemp("clean")
    terms = draw.sample(TERMS, 5)
    files = {name: template.format(1) for name, template in TEMPLATES.items()}
    files["model.py"] = MODEL.format(" + ".join(f"{10**i} * {t}" for i, t in enumerate(terms)))
    for name, text in files.items():
        study.write(name, text)
    study.define()
    trials = study.trials({"a": True}, {"a": False}, seeds=2)
    for _ in range(5):
        expected = [alone(files, trial, clean) for trial in trials]
        assert study.values(trials, jobs=draw.choice([1, 2])) == expected
        assert [study.look_up(trial).reason for trial in trials] == [None] * len(trials)
        for name in draw.sample([*TEMPLATES, *OPTIONAL, "GAIN", "SHIFT"], 2):
            value = draw.randrange(1, 4)
            if name.isupper():
                monkeypatch.setenv(name, str(value))
            elif name in OPTIONAL and name in files:
                del files[name]
                (study.folder / name).unlink()
            else:
                files[name] = TEMPLATES.get(name, "{}").format(value)
                study.write(name, files[name])
