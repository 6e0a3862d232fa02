import re

import pytest

HOSTILE = "\x1b[31m[bold]x[/] <script>alert(1)</script> @octocat #12 | **b** \\input{x}"
KEY, SECRET = "sk-" + "a1B2" * 8, "hunter2-hunter2"
AGENT = f"""
    import os

    def evaluate(cfg):
        rows = []
        for i in range(80):
            right = i % 4 == 0 if not cfg["tools"] else i > 0 and (i % 4 == 0 or i % 2 == 1)
            wrong = {HOSTILE!r} + "\\nid: forged {KEY} " + os.environ["MY_API_KEY"]
            kind = {HOSTILE!r} if i % 2 else "prose"
            row = dict(id=f"q{{i}}", f1=right, recall=right / 2, kind=kind, text=f"Why {{i}}?")
            rows.append(row | dict(said="yes" if right else wrong))
        return rows
"""


@pytest.fixture
def ran(workspace, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", SECRET)
    workspace.write("agent.py", AGENT)
    spec = "entry: agent.py:evaluate\nmetric: {name: f1, per_example: true}\ncomponents: [tools]\n"
    workspace.write("study.yaml", spec + "seeds: 1")
    workspace.ablate("run")
    return workspace


def test_flips_and_slices_in_every_format(ran):
    listing = ran.ablate("examples", "tools", "--limit", 2).stdout
    assert "tools fixes 40 and breaks 1 of 80 examples" in listing
    assert "Fixes, the largest 2 of 40" in listing
    assert re.search(r"id: q0\n.*\n  text: Why 0\?\n  full: f1 0\n", listing)
    assert "\n    | id: forged [hidden] [hidden]\n" in listing
    (found,) = ran.json("examples", "tools")
    assert found["breaks"][0]["outputs"][1]["said"] == "yes"

    slices = ran.json("report", "--by", "kind")["slices"]
    verdicts = {part["name"]: part["components"][0]["verdict"] for part in slices}
    assert verdicts == {HOSTILE: "helps", "prose": "inconclusive"}
    table, page, comment = (
        ran.ablate("report", "--by", "kind", "--format", name).stdout
        for name in ("table", "html", "comment")
    )
    assert "[bold]x[/]" in table
    assert "<dd>Why 0?</dd>" in page
    assert "| tools | +0.49 | " in comment
    assert not re.search(r"@\w|#\d\d\b|[^\\]\*\*b", comment)
    assert "<script>" not in page + comment
    for text in (listing, table, page, comment, (ran.folder / "results.json").read_text()):
        assert not any(unwanted in text for unwanted in ("\x1b", KEY, SECRET))

    assert 'Did you mean "tools"?' in ran.ablate("examples", "tool", code=2).stderr
    assert 'Did you mean "kind"?' in ran.ablate("report", "--by", "kinds", code=2).stderr


def test_another_column_becomes_the_metric_without_a_rerun(ran):
    spec = ran.folder / "study.yaml"
    spec.write_text(spec.read_text().replace("f1", "recall"))
    assert "Running" not in ran.ablate("run").stderr
    assert ran.json("report")["components"][0]["gain"] == pytest.approx(39 / 160)
