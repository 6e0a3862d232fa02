import json
import shutil

import pytest

TRAIN = """
    import math, random

    def evaluate(cfg, seed):
        if cfg["lr"] > 5:
            return {"accuracy": math.nan, "val_accuracy": math.nan}
        best = 0.01 if cfg["momentum"] else 0.1
        score = 0.9 + 0.05 * cfg["wide"] - 0.05 * math.log10(cfg["lr"] / best) ** 2
        rng = random.Random(f"{seed} {cfg['lr']} {cfg['momentum']} {cfg['wide']}")
        score += 0.02 * cfg.get("extra", True)
        return {name: score + rng.gauss(0, 0.001) for name in ("accuracy", "val_accuracy")}
"""
STUDY = """
entry: train.py:evaluate
metric: {name: accuracy, margin: 0.01}
design: leave_one_out
config: {lr: 0.01, extra: true, workers: 1}
components: [momentum, wide]
"""
GRID = "tune: {over: {lr: [0.001, 0.01, 0.1, 1, 10]}, by: val_accuracy}\n"
SEARCH = "tune: {over: {lr: {log: [1e-4, 10]}}, by: val_accuracy, runs: 5}\n"


@pytest.fixture
def study(workspace):
    workspace.write("train.py", TRAIN)
    workspace.write("study.yaml", STUDY + SEARCH)
    return workspace


def settings(workspace, source="results.json"):
    return {v["name"]: v["tuned"] for v in workspace.json("report", source)["variants"]}


def attempts(workspace):
    return len([*workspace.folder.glob(".ablate/trials/*/*.json")])


def test_a_grid_overturns_the_untuned_verdict(study):
    study.write("study.yaml", STUDY)
    study.ablate("run", "study.yaml")
    study.write("study.yaml", STUDY + GRID)
    assert "tune in study.yaml changed" in study.ablate("report").stderr
    waiting = study.json("report", "study.yaml")["variants"]
    assert {(v["n"], v["tuned"]) for v in waiting} == {(0, None)}

    shown = study.ablate("run", "study.yaml").stdout
    assert 'verdict on without_momentum from "helps" to "negligible"' in shown
    report = study.json("report")
    assert [v["tuned"]["lr"] for v in report["variants"]] == [0.01, 0.1, 0.01]
    assert report["tuning"]["variants"][1]["untuned_delta"] == pytest.approx(-0.05, abs=0.005)
    assert report["checklist"][-1]["answered"]
    assert not report["warnings"]
    assert "Since these results" not in study.ablate("report").stderr
    assert (
        "trying lr=10, seed 900000"
        in study.ablate("logs", "study.yaml", "full", "--seed", 900000).stderr
    )
    assert (
        "without_momentum" in study.ablate("report", "--format", "svg", "--plot", "tuning").stdout
    )
    assert "tuned_lr" in study.ablate("report", "--format", "csv").stdout


def test_the_plan_is_the_price_and_jobs_and_pauses_change_nothing(study):
    plan = study.json("plan", "study.yaml")
    assert (plan["tuning"]["to_run"], plan["runs"]["to_run"]) == (15, 24)
    study.ablate("run", "study.yaml")
    assert attempts(study) == 24
    whole = study.json("report")["tuning"]

    shutil.rmtree(study.folder / ".ablate")
    study.ablate("run", "study.yaml", "--pilot")
    assert set(settings(study).values()) == {None}
    assert study.json("plan", "study.yaml")["runs"]["to_run"] == 21
    study.ablate("run", "study.yaml", "--jobs", 2, "--max-runs", 21)
    assert (study.json("report")["tuning"], attempts(study)) == (whole, 24)


def test_a_budget_tunes_a_variant_wholly_or_not_at_all(study):
    study.write("study.yaml", STUDY + SEARCH + "pairs: [[momentum, wide]]")
    assert "24 runs" in study.ablate("run", "study.yaml", "--max-runs", 23, code=2).stderr
    assert study.json("plan", "study.yaml", "--max-runs", 31)["runs"]["to_run"] == 24
    study.ablate("run", "study.yaml", "--max-runs", 31)
    assert attempts(study) == 24
    assert settings(study)["without_momentum+wide"] is None
    assert not study.json("report")["checklist"][-1]["answered"]
    assert "--shard can't" in study.ablate("run", "study.yaml", "--shard", "1/2", code=2).stderr


def test_further_components_and_seeds_retune_nothing(study):
    study.ablate("run", "study.yaml", "--only", "wide")
    first = settings(study)
    assert (first["without_momentum"], attempts(study)) == (None, 16)
    study.write("study.yaml", STUDY.replace("[momentum", "[extra, momentum") + SEARCH + "seeds: 4")
    study.ablate("run", "study.yaml")
    assert attempts(study) == 4 * (5 + 4)
    assert settings(study)["without_wide"] == first["without_wide"]
    assert "seeds_changed" in [w["kind"] for w in study.json("report")["warnings"]]


def test_a_component_that_is_new_to_the_code_takes_over_fulls_tuning(study):
    study.ablate("run", "study.yaml")
    first = settings(study)
    study.write("study.yaml", STUDY.replace("[momentum", "[new, momentum") + SEARCH)
    study.write("train.py", TRAIN.replace("score += ", 'score += 0.1 * cfg["new"] + '))
    said = study.ablate("run", "study.yaml", "--recheck").stderr
    assert (said.count("] without_new trying"), said.count("] full trying")) == (5, 5)
    assert settings(study)["without_new"] == first["full"]


def test_a_recheck_notices_an_edit_that_breaks_one_setting(workspace):
    source = "def run(cfg, seed): return dict.fromkeys(['accuracy', 'val_accuracy'], {})"
    spec = "entry: t.py:run\nmetric: accuracy\ncomponents: [a]\n"
    workspace.write("study.yaml", spec + "tune: {over: {lr: [1, 2, 3, 4]}, by: val_accuracy}")
    for score, best in (("cfg['lr']", 4), ("cfg['lr'] % 4", 3)):
        workspace.write("t.py", source.format(f"{score} + seed / 1e9"))
        workspace.ablate("run", "--recheck")
        assert workspace.json("report")["variants"][0]["tuned"] == {"lr": best}


def test_edits(study):
    study.ablate("run", "study.yaml")
    first = settings(study)
    ignoring = STUDY.replace("workers: 1", "workers: 2") + SEARCH + "ignore: [workers]"
    study.write("study.yaml", ignoring)
    assert "Running" not in study.ablate("run", "study.yaml").stderr

    study.write("train.py", TRAIN + "    UNUSED = 1\n")
    assert set(settings(study, "study.yaml").values()) == {None}
    rechecked = study.ablate("run", "study.yaml", "--recheck").stderr
    assert (rechecked.count("] full"), settings(study)) == (5 + 1, first)

    study.write("train.py", TRAIN.replace("else 0.1", "else 0.001"))
    assert "Running" not in study.ablate("run", "study.yaml", "--keep-stale").stderr
    study.write("train.py", TRAIN.replace("else 0.1", "else 0.002"))
    study.ablate("run", "study.yaml")
    after = study.json("report")["tuning"]
    assert after["variants"][1]["settings"]["lr"] < 0.01
    shutil.rmtree(study.folder / ".ablate")
    study.ablate("run", "study.yaml")
    assert study.json("report")["tuning"] == after


def test_a_crash_is_a_bad_setting_and_is_said(study):
    study.write("train.py", TRAIN.replace('return {"accuracy": math.nan', 'return {"a": 1 / 0'))
    study.write("study.yaml", STUDY + GRID)
    assert "failed, and count as bad settings" in " ".join(
        study.ablate("run", "study.yaml", code=3).stdout.split()
    )
    assert "3 failed" in study.ablate("check", "--every-component", code=3).stdout
    assert settings(study)["without_momentum"] == {"lr": 0.1}


def test_confirm_and_prune_tune_their_own_variants(study):
    study.write("study.yaml", STUDY + GRID + "scales: {small: {size: 1}, large: {size: 2}}")
    study.ablate("confirm", "study.yaml")
    confirmation = study.json("report")["confirmation"]
    assert [v["tuned"] for v in confirmation["variants"]] == [{"lr": 0.01}] * 2
    pruning = study.json("prune", "study.yaml")
    assert (pruning["dropped"], pruning["config"]["lr"]) == (["momentum"], 0.1)


def test_a_command(study):
    script = """
        import argparse, json
        parser = argparse.ArgumentParser()
        for name in ("lr", "width", "seed"):
            parser.add_argument(f"--{name}", type=float)
        given = parser.parse_args()
        print(json.dumps(dict.fromkeys(["loss", "val_loss"], abs(given.lr - given.width))))
    """
    study.write("train.py", script)
    spec = {
        "command": "python train.py --lr {lr} --width {width}",
        "metric": "loss",
        "seeds": 1,
        "components": {"width": {"with": 3, "without": 2}},
        "tune": {"over": {"lr": [1, 2, 3]}, "by": "val_loss"},
    }
    study.write("study.yaml", json.dumps(spec))
    assert "lr = 3 is at the edge of its range for full" in study.ablate("run", "study.yaml").stdout
    assert settings(study)["without_width"] == {"lr": 2}
