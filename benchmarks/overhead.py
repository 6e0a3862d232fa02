"""ablate beside its peers, whole process, on two cores. Prints a Markdown table.

    python benchmarks/overhead.py [GROUP ...] [--repeats N]

The groups are noop, sklearn, torch, project, watching, startup and scaling.

Peers that are not installed are left out: hydra-core, hydra-joblib-launcher, optuna, torch.
pandas and pyarrow must be installed, as they are for most users: scikit-learn imports them.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

PEERS = Path(__file__).with_name("overhead_peers.py").resolve()
ABLATE = [sys.executable, "-m", "ablate"]
RUN = [*ABLATE, "run", "study.yaml", "--jobs=2"]

NOOP = "def run(cfg, seed): return seed % 7 + cfg['a'] * (seed % 3)"
SKLEARN = """
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
X, y = load_digits(return_X_y=True)
def run(cfg, seed):
    model = RandomForestClassifier(100, random_state=seed).fit(X[:1200], y[:1200])
    return model.score(X[1200:], y[1200:])
"""
TORCH = """
import torch
def run(cfg, seed):
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = torch.nn.Linear(64, 10).to(device)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(20):
        loss = model(torch.randn(32, 64, device=device)).square().mean()
        optimizer.zero_grad(); loss.backward(); optimizer.step()
    return loss.item()
"""
READS_DATA = """
import src.part0.module0
def run(cfg, seed): return seed + float(open(cfg["data"] + "/0.txt").read())
"""
SHELL = 'echo "{\\"accuracy\\": $(cat $1/0.txt)}"'
OPENS = """
import time
def run(cfg, seed):
    began = time.perf_counter()
    for number in range(100_000):
        with open(f"data/{number % 20_000}", "rb") as file:
            file.read()
    return (time.perf_counter() - began) * 10
"""
HYDRA_APP = """
import hydra
@hydra.main(version_base=None)
def main(cfg):
    import work
    return work.run({"a": True}, cfg.seed)
if __name__ == "__main__":
    main()
"""


def write_study(folder, work, trials, more=""):
    Path(folder, "work.py").write_text(work)
    Path(folder, "hydra_app.py").write_text(HYDRA_APP)
    Path(folder, "study.yaml").write_text(
        "entry: work.py:run\nmetric: accuracy\ncomponents: [a]\ndesign: leave_one_out\n"
        f"seeds: {trials // 2}\n{more}"
    )


def timed(command, folder, gauge=None):
    """Seconds, or with a gauge its peak in MiB. Sampling costs time, so they are separate runs."""
    began, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while gauge and process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, gauge(psutil.Process(process.pid)))
        time.sleep(0.05)
    if process.wait():
        raise RuntimeError(f"{command} failed")
    return peak / 2**20 if gauge else time.perf_counter() - began


def tree_memory(process):
    return sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)])


def measure(command, work, trials, repeats=1, gauge=None, after=None):
    figures = []
    for _ in range(repeats):
        with tempfile.TemporaryDirectory() as folder:
            write_study(folder, work, trials)
            if after:
                timed(after, folder)
            figures.append(timed(command, folder, gauge))
    return statistics.median(figures)


def peer(name, trials):
    return [sys.executable, PEERS, name, str(trials), "2"]


def row(work, ours, other, theirs, least=None, unit="s"):
    ratio = theirs / ours
    target = f"{least:.3g}x | {'met' if ratio >= least else 'missed'}" if least else " | "
    figures = f"{ours:.2f} {unit} | {other} | {theirs:.2f} {unit} | {ratio:.2f}x"
    print(f"| {work} | {figures} | {target} |", flush=True)


def against(title, work, trials, repeats, peers):
    """In turns, so that a machine whose speed drifts slows all alike. Slow peers run once."""
    peers = [one for one in peers if find_spec(one[2])]
    times = {name: [] for name in ("ablate", *(one[0] for one in peers))}
    for _ in range(repeats):
        for name, own in times.items():
            if not (own and name in ("hydra_joblib", "process_each")):
                own.append(measure(RUN if name == "ablate" else peer(name, trials), work, trials))
    for name, label, _, least in peers:
        row(title, statistics.median(times["ablate"]), label, statistics.median(times[name]), least)


def noop(repeats):
    peers = [
        ("hydra_joblib", "Hydra with joblib", "hydra", 40),
        ("optuna_journal", "Optuna's journal", "optuna", 1),
        ("fork_loop", "a bare fork loop", "os", None),
    ]
    against("1,000 no-op trials", NOOP, 1000, repeats, peers)


def sklearn(repeats):
    peers = [
        ("process_each", "a process each", "os", 4),
        ("loop", "a for-loop", "os", None),
        ("joblib", "joblib", "joblib", 1),
        ("bare_workers", "two bare workers", "os", 1 / 1.15),
    ]
    against("36 scikit-learn fits", SKLEARN, 36, repeats, peers)
    ours, theirs = (measure(c, SKLEARN, 36, gauge=tree_memory) for c in (RUN, peer("joblib", 36)))
    row("their peak memory (PSS)", ours, "joblib", theirs, 1, "MiB")


def torch(repeats):
    if find_spec("torch"):
        ask = [sys.executable, "-c", "import torch; exit(torch.cuda.is_available())"]
        title = f"36 short torch trials ({'GPU' if subprocess.call(ask) else 'CPU'})"
        against(title, TORCH, 36, repeats, [("process_each", "a process each", "os", 8)])


def project(repeats):
    """The time that each further trial takes in a large project, less that in a tiny one."""

    def each_trial(folder, work, command):
        def run(trials):
            shutil.rmtree(Path(folder, ".ablate"), ignore_errors=True)
            write_study(folder, work, trials, "config: {data: data}")
            if command:
                spec = Path(folder, "study.yaml")
                spec.write_text(spec.read_text().replace("entry: work.py:run", command))
            return timed([*ABLATE, "run", "study.yaml"], folder)

        return statistics.median((run(110) - run(10)) / 100 for _ in range(repeats))

    with tempfile.TemporaryDirectory() as tiny, tempfile.TemporaryDirectory() as large:
        for folder, sources, data in ((tiny, 1, 1), (large, 2000, 100_000)):
            names = [f"src/part{i % 40}/module{i}.py" for i in range(sources)]
            for name in names + [f"data/{i}.txt" for i in range(data)]:
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text("1\n")
            Path(folder, "work.sh").write_text(SHELL)
        for title, command in [
            ("a function", None),
            ("a shell script", "command: sh work.sh {data} {a} {seed}"),
        ]:
            added = each_trial(large, READS_DATA, command) - each_trial(tiny, READS_DATA, command)
            title = f"added to {title} by 2,000 files beside 100,000"
            row(title, max(1000 * added, 0.01), "the limit", 50, 1, "ms")


def watching(repeats):
    """A data loader's worst case: tiny files that are already in memory, and nothing else to do."""
    with tempfile.TemporaryDirectory() as folder:
        write_study(folder, OPENS, 2)
        Path(folder, "data").mkdir()
        for number in range(20_000):
            Path(folder, f"data/{number}").write_text("1")
        timed([*ABLATE, "run", "study.yaml"], folder)
        runs = json.loads(Path(folder, "results.json").read_text())["runs"]
        ours = statistics.median(run["metrics"]["accuracy"] for run in runs)
        call = [sys.executable, "-c", "import work; print(work.run({}, 0))"]
        theirs = float(subprocess.check_output(call, cwd=folder))
    row("opening and reading a small file", ours, "plain Python", theirs, unit="µs")


def startup(repeats):
    if not find_spec("hydra"):
        return
    theirs = measure([sys.executable, "hydra_app.py", "--help"], NOOP, 36, 2 * repeats + 1)
    for title, command, least in [
        ("`--help`", [*ABLATE, "--help"], 2),
        ("`plan`", [*ABLATE, "plan", "study.yaml"], 1),
        ("a fully cached `run`", RUN, 1 / 2.5),
    ]:
        ours = measure(command, NOOP, 36, 2 * repeats + 1, after=RUN)
        row(title, ours, "Hydra's `--help`", theirs, least)


def scaling(repeats):
    small, large = (measure(RUN, NOOP, trials, repeats) for trials in (1000, 10_000))
    row("10,000 no-op trials", large, "12 times 1,000 trials", 12 * small, 1)
    memory = measure(RUN, NOOP, 10_000, gauge=lambda driver: driver.memory_info().rss)
    row("their driver's memory (RSS)", memory, "the limit", 200, 1, "MiB")


def main():
    groups = {
        group.__name__: group
        for group in (noop, sklearn, torch, project, watching, startup, scaling)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(groups))
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    arguments = parser.parse_args()
    if not (find_spec("pandas") and find_spec("pyarrow")):
        parser.error('install the bench extra: pip install ".[bench]"')
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    print("| Work | ablate | Against | Its figure | Ratio | Target | |\n" + "|---" * 7 + "|")
    for name in arguments.groups:
        groups[name](arguments.repeats)


if __name__ == "__main__":
    main()
