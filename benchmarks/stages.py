"""Time a study with a stage against a for-loop over the same runs, whole process, on one core.

Of its five components, one affects the stage, which does nine tenths of a run's work.

Usage: python benchmarks/stages.py [SECONDS_PER_RUN]
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

WORK = """\
def work(state, steps):
    for _ in range(steps):
        state = (state * 48271 + 1) % 2147483647
    return state
"""
PRETRAIN = """\
import os
from work import work

def pretrain(cfg, seed):
    state = work(2 * seed + cfg["a"], 9 * cfg["steps"])
    with open(os.environ["ABLATE_TRIAL_DIR"] + "/weights", "w") as file:
        file.write(str(state))
"""
FINETUNE = """\
from work import work

def finetune(cfg, seed):
    with open(cfg["weights"]) as file:
        state = int(file.read()) + sum(cfg[name] << bit for bit, name in enumerate("bcde"))
    return work(state, cfg["steps"]) / 2147483647
"""
LOOP = """\
import json, os, sys, tempfile
from finetune import finetune
from pretrain import pretrain

names, values = "abcde", []
variants = ["", *names, names, *(names.replace(name, "") for name in names)]
for seed in range(3):
    for off in variants:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ABLATE_TRIAL_DIR"] = folder
            cfg = {name: name not in off for name in names}
            cfg |= {"steps": int(sys.argv[1]), "weights": folder + "/weights"}
            pretrain(cfg, seed)
            values.append(finetune(cfg, seed))
print(json.dumps(values))
"""
FILES = {"work.py": WORK, "pretrain.py": PRETRAIN, "finetune.py": FINETUNE, "loop.py": LOOP}


def timed(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """Wall seconds, CPU seconds and standard output."""
    began, before = time.perf_counter(), sum(os.times()[2:4])
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return time.perf_counter() - began, sum(os.times()[2:4]) - before, done.stdout


def main(seconds_per_run: float) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, source in FILES.items():
            (folder / file).write_text(source)
        pace = timed(folder, "-c", "from work import work; work(1, 10**7)")[1] / 10**7
        steps = round(seconds_per_run / 10 / pace)
        spec = {
            "entry": "finetune.py:finetune",
            "metric": "accuracy",
            "stages": {"pretrain": {"entry": "pretrain.py:pretrain", "uses": ["a", "steps"]}},
            "config": {"steps": steps, "weights": "{stages.pretrain}/weights"},
            "components": list("abcde"),
        }
        (folder / "study.yaml").write_text(json.dumps(spec))
        loop = timed(folder, "loop.py", str(steps))
        study = timed(folder, "-m", "ablate", "run")
        runs = json.loads((folder / "results.json").read_text())["runs"]
    if sorted(run["metrics"]["accuracy"] for run in runs) != sorted(json.loads(loop[2])):
        sys.exit("The study and the loop gave different values.")
    print(f"| {len(runs)} runs of {seconds_per_run:g} s | Wall | CPU |\n|---|---|---|")
    print(f"| for-loop | {loop[0]:.1f} s | {loop[1]:.1f} s |")
    print(f"| `ablate run` | {study[0]:.1f} s | {study[1]:.1f} s |")
    print(f"| speed-up | {loop[0] / study[0]:.1f}× | {loop[1] / study[1]:.1f}× |")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
