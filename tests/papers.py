"""Reading a paper's tables, as source and as set."""

import shutil
import subprocess

import pytest


def tasks(count):
    return {f"task_{number}": {"task": number} for number in range(count)}


def line(text, start):
    return next(own for own in text.splitlines() if own.strip("| ").startswith(start))


def typeset(folder, latex, options="twocolumn"):
    """The text of the page, which must have no overfull box."""
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("pdflatex and pdftotext are not installed")
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs}}"
    (folder / "p.tex").write_text(f"{preamble}\\begin{{document}}{latex}\\end{{document}}", "utf-8")
    run = {"cwd": folder, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run(["pdflatex", "-halt-on-error", "p.tex"], **run)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout
    return subprocess.run(["pdftotext", "-layout", "p.pdf", "-"], **run).stdout
