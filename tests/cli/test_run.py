import subprocess

import pytest

import ablate
from ablate.run.resources import usable_cpus


def verdicts(report):
    return {component["name"]: component["verdict"] for component in report["components"]}


def test_plan_run_and_report(workspace, study):
    study("pairs: [[a, b]]", components="[a, b, c, d]")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *step], cwd=workspace.folder, check=True, capture_output=True)
    plan = workspace.json("plan", "study.yaml")
    assert (plan["runs"]["total"], plan["runs"]["cached"], plan["all_pairs"]["total"]) == (
        33,
        0,
        18,
    )
    assert not (workspace.folder / ".ablate").exists()

    done = workspace.ablate("run", "study.yaml", "--budget", env={"API_TOKEN": "hunter2"})
    assert done.stdout.index("changes from full") < done.stdout.index("a helps")
    assert "[33/33]" in done.stderr
    results = workspace.results()
    assert (results["version"], len(results["provenance"]["git_commit"])) == (2, 40)
    assert "hunter2" not in str(results)
    assert str(workspace.folder) not in str(results)

    (workspace.folder / "train.py").rename(workspace.folder / "kept.py")
    report = workspace.json("report", "results.json")
    assert verdicts(report) == {"a": "helps", "b": "helps", "c": "hurts", "d": "helps"}
    (workspace.folder / "kept.py").rename(workspace.folder / "train.py")
    inline = ablate.run_inline(workspace.folder / "study.yaml").to_dict()
    assert [v["mean"] for v in inline["variants"]] == [v["mean"] for v in report["variants"]]

    assert "Running" not in workspace.ablate("run", "study.yaml").stderr
    plan = workspace.json("plan", "study.yaml")
    assert plan["runs"]["cached"] == 33
    assert 0.001 < plan["detectable"] < 0.02


def test_a_function_of_keywords_with_its_defaults_inside(workspace):
    workspace.write(
        "m.py", "def score(**overrides):\n    return len({overrides.get('n', (1, 2))}.pop())"
    )
    workspace.write(
        "study.yaml",
        """
        entry: m.py:score
        call: keywords
        metric: f1
        seeds: 1
        components: {bigrams: {without: {n: !tuple [1]}}}
        """,
    )
    assert "-1.000" in workspace.ablate("run").stdout


def test_a_bad_spec_or_a_foreign_file_stops_all_before_it_runs(workspace, study):
    study("seed: 3")
    assert (
        workspace.ablate("run", code=2).stderr
        == 'study.yaml:4: unknown key "seed". Did you mean "seeds"?\n'
    )
    study()
    mine = workspace.write("results.json", '{"accuracy": 0.9}')
    assert "not ablate's" in workspace.ablate("run", code=2).stderr
    assert mine.read_text() == '{"accuracy": 0.9}'
    assert not (workspace.folder / ".ablate").exists()


def test_another_studys_results_are_kept_and_a_report_never_replaces_results(workspace, study):
    study("name: first")
    workspace.ablate("run")
    study("name: second")
    assert "results.first.json" in workspace.ablate("run").stderr
    assert workspace.results("results.first.json")["name"] == "first"
    assert "destroy" in workspace.ablate("report", "--out", "results.first.json", code=2).stderr
    workspace.ablate("report", "--out", "table.tex")
    assert r"\toprule" in (workspace.folder / "table.tex").read_text()


def test_failures_are_shown_and_the_rest_reported(workspace, study):
    study("design: leave_one_out")
    code = "def evaluate(cfg, seed):\n    print('epoch', seed)\n    return 1 / (seed + cfg['b'])"
    workspace.write("train.py", code)
    done = workspace.ablate("run", code=3)
    assert 'train.py", line 3' in done.stderr
    assert "without_b, seed 0: ZeroDivisionError" in done.stdout
    assert workspace.json("status")["runs"].items() >= {"cached": 11, "failed": 1}.items()
    assert "epoch 0" in workspace.ablate("logs").stdout
    assert workspace.ablate("logs", "full", "--seed", 2).stdout == "epoch 2\n"
    assert workspace.json("report", "study.yaml")["trials"]["failed"] == 1


def test_shards_merge_into_the_whole_study(workspace, study):
    study()
    for number in (1, 2):
        workspace.ablate("run", "--shard", f"{number}/2", "--out", f"{number}.json")
        (workspace.folder / ".ablate").rename(workspace.folder / f".store{number}")
    assert workspace.json("report", "1.json")["trials"]["ok"] == 12
    workspace.ablate("check", "1.json", "--every-component", code=3)
    workspace.ablate("run")
    whole, joined = workspace.json("report"), workspace.json("report", "1.json", "2.json")
    assert joined["trials"] == whole["trials"]
    assert [v["interval"] for v in joined["variants"]] == [v["interval"] for v in whole["variants"]]
    study("seeds: {min: 3, max: 9}")
    assert "adaptive" in workspace.ablate("run", "--shard", "1/2", code=2).stderr


def test_adaptive_seeds_end_alike_whatever_the_jobs_or_interruptions(workspace, study):
    def outcome():
        report = workspace.json("report")
        return verdicts(report), [(v["n"], v["mean"], v["p"]) for v in report["variants"]]

    study(
        "seeds: {min: 3, max: 30}", "design: leave_one_out", components="[a, idle]", margin=0.0015
    )
    workspace.ablate("run", "--jobs", 2)
    straight = outcome()
    assert straight[1][1][0] < straight[1][2][0]
    (workspace.folder / ".ablate").rename(workspace.folder / ".first")
    assert "budget leaves out" in workspace.ablate("run", "--max-runs", 10).stderr
    workspace.ablate("run")
    assert outcome() == straight


def test_earlier_ablations_stay_with_their_own_code(workspace, study):
    study("design: leave_one_out", components="[a, b]")
    workspace.ablate("run")
    before = workspace.json("report")
    study("design: leave_one_out", components="[a, b, d]")
    train = workspace.folder / "train.py"
    train.write_text(train.read_text().replace("0.5 +", "0.6 +"))
    done = workspace.ablate("run", "--only", "d")
    assert "Running 6 trials" in done.stderr
    assert f"code {before['provenance']['code']}" in done.stdout
    report = workspace.json("report")
    assert [v["name"] for v in report["variants"] if v["n"]] == ["full", "without_d"]
    assert report["earlier"][0]["variants"] == before["variants"]
    workspace.ablate("run", "--only", "a")
    assert list(verdicts(workspace.json("report")["earlier"][0])) == ["b"]


def test_criteria_that_change_after_the_fact_are_reported(workspace, study):
    study("call: keywords", margin=0.5)
    workspace.ablate("run", code=3)
    study("pairs: [{components: [a, b], expect: redundant}]")
    workspace.ablate("run")
    assert "recorded before the first trial" in workspace.json("report")["checklist"][5]["answer"]
    study("pairs: [{components: [a, b], expect: independent}]", margin=0.06)
    output = workspace.ablate("run").stdout
    assert "the margin was 0.01 and is now 0.06" in output
    assert "a+b was redundant and is now independent" in output
    assert "the goal was maximize" in workspace.ablate("report", "--goal", "minimize").stdout
    study("name: renamed", "seeds: 4", margin=0.06)
    assert "some trials had run before it was recorded" in workspace.ablate("run").stdout


def test_confirm_reruns_the_top_components_at_full_scale_on_fresh_seeds(workspace, study):
    study("scales: {small: {epochs: 1}, large: {epochs: 9}}", components="[idle, a, b, c, d]")
    assert "Confirmation at scale large" in workspace.ablate("confirm").stdout
    results = workspace.results()
    assert (results["scale"], results["seeds"], results["confirmation"]["seeds"]) == (
        "small",
        [0, 1, 2],
        [3, 4, 5],
    )
    confirmation = workspace.json("report")["confirmation"]
    assert verdicts(confirmation) == {"a": "helps", "b": "helps", "c": "hurts"}
    workspace.ablate("run", "--scale", "large")
    report = workspace.json("report")
    assert (report["scale"], report["other_scales"][0]["scale"]) == ("large", "small")
    assert {variant["n"] for variant in report["variants"]} == {3}


def test_prune_prints_the_simplified_config(workspace, study):
    study("config: {shape: !tuple [1, 2]}", components="[a, c, idle]")
    assert (
        "shape: !tuple [1, 2]\na: true\nc: false\nidle: false" in workspace.ablate("prune").stdout
    )
    pruning = workspace.json("prune")
    assert (pruning["kept"], pruning["dropped"]) == (["a"], ["c", "idle"])


@pytest.mark.parametrize(
    "arguments", [["--jobs", "0"], ["--shard", "0/2"], ["--only", "z"], ["--scale", "z"]]
)
def test_bad_options_exit_2(workspace, study, arguments):
    study()
    message = workspace.ablate("run", *arguments, code=2).stderr
    assert arguments[1] in message
    assert "Traceback" not in message


def test_the_drivers_own_thread_limit_never_reaches_trials(workspace, study, monkeypatch):
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    study()
    code = "import os\ndef evaluate(cfg):\n    return int(os.environ['OPENBLAS_NUM_THREADS'])"
    workspace.write("train.py", code)
    workspace.ablate("run", "--only", "a")
    workspace.ablate("run", "--budget")
    assert {run["metrics"]["accuracy"] for run in workspace.results()["runs"]} == {usable_cpus()}
