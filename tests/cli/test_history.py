"""What was tried before a table was made stays on the record."""

FLAKY = """
    import os, random
    def evaluate(cfg, seed):
        if not cfg["a"] and seed < 2 and not os.path.exists("mended"):
            return float("nan") if seed else 1 / 0
        return random.SystemRandom().gauss(0.7, 0.0001)
"""


def warnings(workspace):
    return {notice["kind"]: notice["message"] for notice in workspace.json("report")["warnings"]}


def test_a_divergence_is_run_again_only_on_purpose(workspace, study):
    study("design: []", "cache: [mended]", "seeds: 4", components="[a]")
    workspace.write("train.py", FLAKY)
    workspace.ablate("run", code=3)
    workspace.write("mended", "")
    again = workspace.ablate("run")
    assert "Running 1 trial " in again.stderr
    assert "diverged 1 of 4, 1 bad attempt replaced" in again.stdout
    assert "ZeroDivisionError" in warnings(workspace)["replaced_attempts"]
    chosen = workspace.ablate("run", "--rerun", "diverged", "--rerun", "full:3")
    assert "Running 2 trials " in chosen.stderr
    assert "full (seed 3)" in warnings(workspace)["replaced_attempts"]
    assert "2 bad attempts replaced" in chosen.stdout
    workspace.write("train.py", f"{FLAKY}\n    EDITED = True")
    assert "2 bad attempts replaced" in workspace.ablate("run", "--keep-stale").stdout
    for wrong in ("ful", "full:9"):
        workspace.ablate("run", "--rerun", wrong, code=2)


def test_a_study_that_only_diverges_pauses_once(workspace, study):
    study("design: []")
    workspace.write("train.py", "def evaluate(cfg, seed): return float('nan')")
    assert "run again for the rest" in workspace.ablate("run", code=3).stderr
    workspace.ablate("run")
    assert len(workspace.json("report")["diverged"]) == 12


def test_seeds_that_changed_after_results(workspace, study):
    for seeds, is_late in [(1, False), (3, False), (4, True), ([0, 2], True), ([7, 8, 9], True)]:
        study("design: []", f"seeds: {seeds}", components="[a]")
        workspace.ablate("run")
        assert ("seeds_changed" in warnings(workspace)) == is_late, seeds
    workspace.write("train.py", "def evaluate(cfg, seed): return seed + cfg['a']")
    study("design: []", "seeds: {min: 3, max: 5, start: 1}", components="[a]")
    workspace.ablate("run")
    assert "seeds_changed" not in warnings(workspace)
    assert min(run["seed"] for run in workspace.results()["runs"]) == 1


def test_trials_that_are_kept_twice_count_once(workspace, study):
    study("design: []", components="[a]")
    workspace.ablate("run")
    train = workspace.folder / "train.py"
    for edit in ("\nA = 1", "\nB = 2"):
        train.write_text(train.read_text() + edit)
        workspace.ablate("run", "--keep-stale")
    assert warnings(workspace)["kept_stale"].startswith("Each of 6 trials was kept")


def test_a_long_report_is_cut_to_about_a_screen(workspace, study):
    study(components=str([f"c{index}" for index in range(20)]))
    short = workspace.ablate("run", "--jobs", 2).stdout
    assert (
        len(short.splitlines()) < 45 < len(workspace.ablate("report", "--all").stdout.splitlines())
    )
    assert "--all also shows a reviewer's questions, each component alone" in short
