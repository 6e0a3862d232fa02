import io
import re

import pytest
from planted import AWKWARD_NAMES, noisy, report_of
from rich.cells import cell_len

from ablate.render import sections, terminal


def numbers(text):
    return set(re.findall(r"[-+]?\d+\.\d+", text))


@pytest.mark.parametrize("width", [40, 60, 80, 120])
@pytest.mark.parametrize("study", ["report", "report_on_datasets"])
def test_every_number_survives_a_narrow_terminal(request, study, width):
    document = sections.document(request.getfixturevalue(study))
    narrow = terminal.as_text(document, width)
    assert numbers(narrow) == numbers(terminal.as_text(document))
    assert max(map(cell_len, narrow.splitlines())) <= width + 2  # 字 in prose is two cells wide


def test_the_table_as_a_pipe_gets_it():
    scores = {True: [0.90, 0.92, 0.91], False: [0.80, 0.83, 0.80]}
    report = report_of(
        ["a"], lambda cfg, seed: scores[cfg["a"]][seed], seeds=3, design=[], test="paired"
    )
    assert terminal.as_text(sections.document(report)[:1]).splitlines() == [
        "study: score (higher is better, margin 0.01)",
        "variant    n    score ± std       Δ      95% interval                         verdict",
        "─────────────────────────────────────────────────────────────────────────────────────",
        "full       3  0.910 ± 0.010                                      │",
        "without_a  3  0.810 ± 0.017  -0.100  [-0.125, -0.075]  ──●──     │            a helps",
        "Δ is variant minus full. A removal's verdict is on the component removed.",
    ]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_never_the_only_signal(report, monkeypatch, no_color):
    for name, value in {"NO_COLOR": no_color, "TERM": "xterm", "COLUMNS": "200"}.items():
        monkeypatch.setenv(name, value)
    stream = Terminal()
    terminal.show(sections.document(report), stream)
    assert ("\x1b[" in stream.getvalue()) == (not no_color)
    text = re.sub(r"\x1b\[[\d;]*m", "", stream.getvalue())
    assert "<script> hurts" in text
    assert all(f"without_{name}" in text for name in AWKWARD_NAMES)


@pytest.mark.parametrize(("encoding", "sign"), [("ascii", "+/-"), ("cp1252", "±")])
def test_symbols_survive_a_narrow_encoding(report, encoding, sign):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    terminal.show(sections.document(report), stream)
    stream.seek(0)
    header = stream.read().splitlines()[1]
    assert f"score {sign} std" in header
    assert "delta" in header


def test_a_name_cannot_drive_the_terminal():
    report = report_of(["a\x1b[2J\nb"], noisy(len))
    assert "without_a\\x1b[2J\\nb" in terminal.as_text(sections.document(report))
