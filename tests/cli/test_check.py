import subprocess
import sys
from xml.etree import ElementTree


def test_each_exit_code(workspace, study):
    def check(claim, *options, code):
        workspace.write(
            "claims.yaml", f"metric: accuracy\ncomponents: [a, b, c]\nclaims: [{claim}]"
        )
        return workspace.ablate(
            "check", "results.json", "--spec", "claims.yaml", *options, code=code
        )

    study("claims: [{component: a, verdict: helps, at_least: 0.1}]")
    workspace.ablate("run")
    assert "a helps, by at least 0.1" in workspace.ablate("check", "results.json").stdout
    undecided, false = "{component: b, at_least: 0.1}", "{component: c}"
    check(undecided, code=4)
    check(undecided, "--inconclusive", "pass", code=0)
    check(f"{undecided}, {false}", code=1)
    check("{component: b}", "--margin", 0.5, code=1)
    check("{component: z}", code=2)
    check("", code=2)
    workspace.ablate("check", "--every-component", code=1)

    study("seeds: 4")
    workspace.ablate("run", "--only", "a")
    check(false, "--inconclusive", "pass", code=3)


def test_a_regression_with_junit_and_a_summary(workspace, study):
    study("name: a<b")
    workspace.ablate("run", "--out", "old.json")
    workspace.ablate("check", "old.json", "--against", "old.json")
    train = workspace.folder / "train.py"
    train.write_text(train.read_text().replace("0.5 +", "0.4 +"))
    assert "Since these results, train.py changed" in workspace.ablate("report", "old.json").stderr
    workspace.ablate("run")
    summary = workspace.write("summary.md", "An earlier step.\n")
    options = ["--against", "old.json", "--junit", "junit.xml", "--github-summary"]
    workspace.ablate("check", *options, code=1, env={"GITHUB_STEP_SUMMARY": str(summary)})
    (suite,) = ElementTree.parse(workspace.folder / "junit.xml").getroot()
    assert (suite.get("name"), suite.get("tests"), suite.get("failures")) == ("a<b", "2", "1")
    assert summary.read_text().startswith("An earlier step.\n### a&lt;b: 1 of 2 checks hold")


def test_a_claim_must_survive_its_confirmation(workspace, study):
    study("scales: {small: {n: 1}, big: {n: 2}}", "claims: [{component: b}]", components="[a, b]")
    code = "def evaluate(cfg, seed):\n    return seed / 99 + cfg['a'] + cfg['b'] * (cfg['n'] == 1)"
    workspace.write("train.py", code)
    workspace.ablate("run")
    workspace.ablate("check")
    workspace.ablate("confirm")
    assert "b helps at scale big" in workspace.ablate("check", code=1).stdout
    assert ",big," in workspace.ablate("report", "--format", "csv", "--margin", 0.5).stdout
    workspace.ablate("confirm", "--top", 1)
    workspace.ablate("check", code=1)
    workspace.write("train.py", f"{code}\nUNUSED = 1")
    workspace.ablate("run")
    assert "run ablate confirm" in workspace.ablate("check", code=3).stdout
    workspace.ablate("confirm", "--top", 1)
    workspace.ablate("check", code=1)


def test_results_from_before_an_edit_pass_nothing(workspace, study):
    claims, train = "claims: [{component: a}]", workspace.folder / "train.py"
    study(claims, "config: {epochs: 1}", components="[a]")
    workspace.ablate("run")
    study(claims, "config: {epochs: 1}", "jobs: 2 # harmless", components="[a]", margin=0.02)
    workspace.ablate("check", "--spec", "study.yaml")
    for edit in (["config: {epochs: 2}"], ["config: {epochs: 1}", "seeds: 4"]):
        study(claims, *edit, components="[a]")
        assert "in study.yaml changed" in workspace.ablate("check", code=3).stdout
    study(claims, "config: {epochs: 1}", components="[a]")
    workspace.write("claims.yaml", f"metric: accuracy\ncomponents: [a]\nconfig: {{e: 1}}\n{claims}")
    workspace.ablate("check", "--spec", "claims.yaml", code=3)
    train.write_text(train.read_text().replace("0.2", "-0.2"))
    assert "train.py changed" in workspace.ablate("check", code=3).stdout
    (workspace.folder / ".ablate").rename(workspace.folder / "elsewhere")
    assert "train.py changed" in workspace.ablate("check", code=3).stdout


def test_a_closed_output_changes_neither_the_exit_code_nor_junit(workspace, study):
    study("claims: [{component: a}]", components="[a]")
    workspace.ablate("run")
    for number, closing in enumerate(["| true; exit ${PIPESTATUS[0]}", ">&-"]):
        command = f'"$0" -m ablate check --junit {number}.xml {closing}'
        subprocess.run(["bash", "-c", command, sys.executable], cwd=workspace.folder, check=True)
        assert (
            ElementTree.parse(workspace.folder / f"{number}.xml").getroot()[0].get("tests") == "2"
        )


def test_limits_and_regressions_hold_at_the_largest_scale_too(workspace, study):
    scales = "scales: {small: {n: 1}, big: {n: 2}}"
    study(scales, "claims: [{metric: accuracy, at_least: 0.5}]", "design: []", components="[a]")
    code = "def evaluate(cfg, seed): return seed / 1e4 + cfg['a'] - LOSS * (cfg['n'] == 2)"
    workspace.write("train.py", f"LOSS = 0\n{code}")
    workspace.ablate("confirm", "--out", "old.json")
    workspace.write("train.py", f"LOSS = 0.6\n{code}")
    workspace.ablate("run")
    workspace.ablate("check", code=3)
    workspace.ablate("confirm")
    lines = workspace.ablate("check", "--against", "old.json", code=1).stdout.splitlines()
    assert ["false" in line for line in lines if "at scale big" in line] == [True, True]


def test_variables_and_claims_count_as_edits(workspace, study):
    study("claims: [{component: a}]", components="[a]")
    code = "import os\ndef evaluate(cfg, seed): return seed + cfg['a'] * int(os.environ['GAIN'])"
    workspace.write("train.py", code)
    workspace.ablate("run", env={"GAIN": "9"})
    workspace.ablate("check")
    assert "GAIN changed" in workspace.ablate("check", code=3, env={"GAIN": "-9"}).stdout
    study("claims: [{component: a, verdict: hurts}]", components="[a]")
    assert "claims in study.yaml changed" in workspace.ablate("check", code=3).stdout
