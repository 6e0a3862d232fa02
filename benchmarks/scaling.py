"""Time each command, whole process, on small and large studies, and print a Markdown table.

Usage: python benchmarks/scaling.py [SHAPE...]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENTRY = """\
import random

def plain(cfg, seed):
    off = [i for i, on in enumerate(cfg.values()) if not on]
    return 0.9 - 0.001 * sum(i % 7 for i in off) + random.Random(f"{seed}{off}").gauss(0, 0.002)

def by_example(cfg, seed):
    chance, draw = plain(cfg, seed), random.Random(f"{seed}{cfg}").random
    return [{"id": i, "score": draw() < chance, "group": i // 20} for i in range(10_000)]

def answer(cfg, example):
    off = [i for i, on in enumerate(cfg.values()) if not on]
    return example["difficulty"] + 0.01 * sum(off) * example["luck"] < 0.8

def by_step(cfg, seed):
    end, draw = plain(cfg, seed), random.Random(f"{seed}{cfg}").random
    for step in range(100_000):
        yield {"step": step, "f1": end * step / (step + 5_000) + draw() / 100, "loss": draw()}
"""
SHAPES = {
    "small": ("2 components, 12 trials", 2, {"seeds": 4}),
    "wide": ("200 components, 1,005 trials", 200, {"seeds": 5}),
    "pairs": ("25 with all pairs, 978 trials", 25, {"design": "all_pairs"}),
    "factorial": ("12 as a factorial, 12,288 trials", 12, {"design": "factorial"}),
    "wide-pairs": ("200 with all pairs, 60,303 trials", 200, {"design": "all_pairs"}),
    "deep": ("9 components, 10,000 trials", 9, {"seeds": 1_000}),
    "deepest": ("9 components, 100,000 trials", 9, {"seeds": 10_000}),
    "examples": (
        "20 variants × 5 seeds × 10,000 examples",
        19,
        {"entry": "m.py:by_example", "seeds": 5, "metric": {"name": "f1", "per_example": True}},
    ),
    "calls": (
        "5 variants × 20,000 calls",
        4,
        {"entry": "m.py:answer", "examples": {"file": "examples.jsonl"}},
    ),
    "rounds": (
        "10 variants, stopping early among 20,000 examples",
        9,
        {"entry": "m.py:answer", "examples": {"file": "examples.jsonl", "min": 100}},
    ),
    "curves": (
        "100 trials × 100,000 steps × 3 metrics",
        19,
        {"entry": "m.py:by_step", "seeds": 5, "metric": {"name": "f1", "at": {"best": "loss"}}},
    ),
}
EXAMPLES = 20_000
ABLATE = [sys.executable, "-m", "ablate"]
STEPS = {
    "plan": [*ABLATE, "plan"],
    "run": [*ABLATE, "run", "--jobs", "2"],
    "cached run": [*ABLATE, "run"],
    "status": [*ABLATE, "status"],
    **{
        name: [*ABLATE, "report", "--format", name]
        for name in ("table", "json", "markdown", "latex", "csv", "html")
    },
    "check": [*ABLATE, "check", "--against", "results.json"],
    "run_inline": [sys.executable, "-c", "import ablate; ablate.run_inline('study.yaml')"],
}


def measure(command: list[str], folder: Path) -> tuple[float, float]:
    """Seconds, and the peak MiB of the largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed in {folder}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def write_examples(path: Path) -> None:
    draw = random.Random(0).random
    rows = ({"id": i, "difficulty": draw(), "luck": draw()} for i in range(EXAMPLES))
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def main() -> None:
    print(f"| Seconds | {' | '.join(STEPS)} | MiB: run, table |\n|---{'|--:' * (len(STEPS) + 1)}|")
    notes = []
    for shape in sys.argv[1:] or SHAPES:
        label, components, fields = SHAPES[shape]
        spec = {
            "entry": "m.py:plain",
            "metric": {"name": "f1", "margin": 0.002},
            "components": [f"part_{index}" for index in range(components)],
            "design": "leave_one_out",
        }
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "m.py").write_text(ENTRY)
            (folder / "study.yaml").write_text(json.dumps(spec | fields))
            write_examples(folder / "examples.jsonl")
            found = {step: measure(command, folder) for step, command in STEPS.items()}
        seconds = " | ".join(
            f"{took:.2f}" if took < 10 else f"{took:.0f}" for took, _ in found.values()
        )
        print(
            f"| {label} | {seconds} | {found['run'][1]:.0f}, {found['table'][1]:.0f} |", flush=True
        )
        if shape == "calls":
            each = [found[s][0] / (components + 1) / EXAMPLES * 1e6 for s in ("run", "run_inline")]
            notes.append("One call costs {:.0f} µs in `run`, and {:.0f} µs inline.".format(*each))
    print("", *notes, sep="\n")


if __name__ == "__main__":
    main()
