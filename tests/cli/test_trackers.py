"""Trials know their names, trackers show them, and `folder` finds what they wrote."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SAVES = """
    import os, pathlib
    def run(cfg, seed):
        pathlib.Path("out").mkdir(exist_ok=True)
        pathlib.Path("out/best.pt").write_text(f"{os.environ['ABLATE_VARIANT']} {seed} one")
        return 0.5 + cfg["a"] + seed / 100
"""


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    for name in ("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path_factory.mktemp("wandb")))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")


def define(workspace, source, **fields):
    workspace.write("m.py", source)
    spec = {"metric": "accuracy", "components": ["a"], "seeds": 2, **fields}
    workspace.write(
        "study.yaml", json.dumps(spec if "command" in spec else {"entry": "m.py:run"} | spec)
    )


def folder(workspace, *arguments):
    return Path(workspace.ablate("folder", *arguments).stdout.removesuffix("\n"))


def printed(workspace, variant, *arguments):
    return workspace.ablate("logs", variant, "--seed", 0, *arguments).stdout.strip()


def is_all_cached(workspace):
    return "Running" not in workspace.ablate("run").stderr


def test_a_name_reaches_the_trial_and_is_no_part_of_it(workspace):
    source = """
        import os
        NAME = os.environ.get("ABLATE_VARIANT")
        def run(cfg, seed):
            print(NAME, cfg["run"], cfg["prompt"], os.environ["WANDB_NAME"], sep="|")
            return seed + cfg["k"]
    """
    config = {"run": "x/{variant}", "prompt": "Explain {variant}"}
    fields = {"config": config, "datasets": {"d": {}}}
    define(workspace, source, components={"a": {"with": {"k": 1}, "without": {"k": 0}}}, **fields)
    assert not is_all_cached(workspace)
    assert printed(workspace, "without_a") == (
        "without_a|x/without_a|Explain {variant}|without_a on d-0"
    )
    define(workspace, source, components={"b": {"with": {"k": 1}, "without": {"k": 0}}}, **fields)
    assert is_all_cached(workspace)


def test_a_command_gets_the_name_unless_the_config_has_that_key(workspace):
    source = "import sys; print(*sys.argv[3:]); print('{\"accuracy\": %s}' % sys.argv[1])"
    command = "python m.py {seed} {a} --name={variant} {{variant}}"
    define(workspace, source, command=command)
    workspace.ablate("run")
    assert printed(workspace, "without_a").startswith("--name=without_a {variant}\n")
    define(workspace, source, command=command, config={"variant": "large"})
    workspace.ablate("run")
    assert printed(workspace, "without_a").startswith("--name=large {variant}\n")


def test_hydra_reads_any_name(workspace, hydra):
    source = """
        import hydra
        @hydra.main(config_path=None, version_base=None)
        def main(cfg): print(cfg.name, cfg.out.rpartition("/")[2], '\\n{"accuracy": 1}')
        main()
    """
    command = "python m.py +a={a} +name={variant} +out={trial_dir}/{variant} hydra.run.dir=."
    components = {"a": {"with": 1, "without": 0, "substitutes": {"b, {c}": 2}}}
    define(workspace, source, command=command, seeds=1, components=components)
    workspace.ablate("run")
    assert printed(workspace, "a=b, {c}").startswith("a=b, {c} a=b, {c} \n")


def test_the_users_own_names_stand(workspace):
    source = """
        import os
        def run(cfg): return print(os.getenv("WANDB_NAME"), os.getenv("WANDB_RUN_GROUP")) or 1
    """
    define(workspace, source, seeds=1)
    workspace.write(".env", "export WANDB_RUN_GROUP=for_dotenv_to_load")
    workspace.ablate("run", env={"WANDB_NAME": "mine"})
    assert printed(workspace, "full") == "mine None"


@pytest.mark.parametrize("jobs", [1, 2])
def test_folder_leads_to_each_trials_checkpoint(workspace, jobs):
    define(workspace, SAVES, jobs=jobs)
    workspace.ablate("run")
    before = [path.read_text() for path in workspace.folder.glob("out/*")]
    trials = [(variant, seed) for variant in ("full", "without_a") for seed in (0, 1)]
    files = [folder(workspace, v, "--seed", seed) / "files/out/best.pt" for v, seed in trials]
    assert [path.read_text() for path in workspace.folder.glob("out/*")] == before
    assert is_all_cached(workspace)
    define(workspace, SAVES.replace("one", "two"), jobs=jobs)
    workspace.ablate("run")
    assert [file.read_text() for file in files] == [f"{v} {seed} one" for v, seed in trials]
    define(workspace, SAVES, jobs=jobs)  # so the table is the first run's again
    listed = workspace.ablate("folder").stdout.splitlines()
    assert sorted(listed) == sorted(str(file.parents[2]) for file in files)


def test_a_trial_that_gives_way_leaves_the_file_to_its_writer(workspace):
    source = """
        import time
        def run(cfg):
            time.sleep(0 if cfg["a"] else 0.5)
            with open("best.pt", "w") as file:
                file.write(str(cfg["a"]))
            time.sleep(1.5 if cfg["a"] else 0)
            return 1
    """
    define(workspace, source, seeds=1, jobs=2)
    workspace.ablate("run")
    assert (folder(workspace, "full") / "files/best.pt").read_text() == "True"


def test_trials_that_save_over_a_run_by_hand_keep_their_checkpoints(workspace):
    define(workspace, SAVES, seeds=1)
    workspace.write("out/best.pt", "by hand")
    workspace.ablate("run")
    for variant in ("full", "without_a"):
        assert (folder(workspace, variant) / "files/out/best.pt").read_text() == f"{variant} 0 one"


def test_folder_finds_files_outside_the_project_and_of_kept_trials(workspace, tmp_path_factory):
    source = SAVES.replace('"out', f'"{tmp_path_factory.mktemp("scratch")}/out')
    define(workspace, source, seeds=1)
    workspace.ablate("run")
    define(workspace, source.replace("one", "two"), seeds=1)
    workspace.ablate("run", "--keep-stale")
    for variant in ("full", "without_a"):
        (file,) = folder(workspace, variant).rglob("best.pt")
        assert file.read_text() == f"{variant} 0 one"


def test_folder_says_when_there_is_none(workspace):
    define(workspace, "def run(cfg): return 1", seeds=1)
    assert "No such trial has started" in workspace.ablate("folder", code=2).stderr
    workspace.ablate("run")
    assert "no files were written" in workspace.ablate("folder", "full", code=2).stderr
    assert "No trial has written" in workspace.ablate("folder", "--tensorboard", code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize("place", ["'runs/fixed'", "None", "os.environ['ABLATE_TRIAL_DIR']"])
def test_tensorboard_shows_each_trial_by_name(workspace, place):
    pytest.importorskip("torch")
    events = pytest.importorskip("tensorboard.backend.event_processing.event_multiplexer")
    source = f"""
        import os
        from torch.utils.tensorboard import SummaryWriter
        def run(cfg, seed):
            with SummaryWriter({place}) as writer:
                writer.add_scalar("x", seed + 10 * cfg["a"])
            return seed
    """
    define(workspace, source)
    workspace.ablate("run")
    runs = events.EventMultiplexer().AddRunsFromDirectory(str(folder(workspace, "--tensorboard")))
    assert {run: [e.value for e in runs.Scalars(run, "x")] for run in runs.Reload().Runs()} == {
        "full/seed-0": [10],
        "full/seed-1": [11],
        "without_a/seed-0": [0],
        "without_a/seed-1": [1],
    }


@pytest.mark.slow
@pytest.mark.parametrize(("jobs", "watch", "by_hand"), [(1, True, 1), (2, True, 0), (1, False, 0)])
def test_wandb_runs_are_named_grouped_and_left_for_sync(workspace, jobs, watch, by_hand):
    pytest.importorskip("wandb")
    source = """
        import wandb
        def run(cfg, seed):
            with wandb.init(name="own" if seed else None) as run:
                run.log({"x": 1})
                print("named", run.name, run.group)
            return seed
    """
    define(workspace, source, jobs=jobs, watch=watch)
    if by_hand:
        command = [sys.executable, "-c", "import m; m.run({}, 0)"]
        subprocess.run(command, cwd=workspace.folder, check=True, capture_output=True)
    workspace.ablate("run")
    logs = workspace.ablate("logs", "without_a").stdout
    assert "named without_a-0 study/without_a\n" in logs
    assert "named own study/without_a\n" in logs
    runs = f"{'' if watch else '**/'}wandb/offline-run-*/*.wandb"  # unwatched, they are put away
    assert len(list(workspace.folder.glob(runs))) == 4 + by_hand
    assert is_all_cached(workspace)


@pytest.mark.slow
@pytest.mark.parametrize(("store", "jobs"), [("mlruns", 1), ("sqlite:///mlflow.db", 2)])
def test_mlflow_keeps_all_runs_in_one_store(workspace, store, jobs):
    pytest.importorskip("mlflow")
    pytest.importorskip("alembic")
    source = f"""
        import os, mlflow
        mlflow.set_tracking_uri({store!r})
        def run(cfg, seed):
            os.listdir()
            with mlflow.start_run(run_name="own" if seed else None), open("best.pt", "w"):
                mlflow.log_metric("x", seed)
                mlflow.log_text("text", "note.txt")
            return seed
    """
    define(workspace, source, jobs=jobs)

    def python(code):
        command = [sys.executable, "-c", f"import m, mlflow\n{code}"]
        return subprocess.check_output(command, cwd=workspace.folder, text=True)

    python("mlflow.start_run(run_name='by hand')")
    workspace.ablate("run")
    assert is_all_cached(workspace)
    runs = python("""for run in mlflow.search_runs(None, "metrics.x >= 0", output_format="list"):
        text = mlflow.artifacts.load_text(f"{run.info.artifact_uri}/note.txt")
        print(run.info.run_name, run.data.tags["variant"], text)""")
    assert set(runs.splitlines()) == {
        "full-0 full text",
        "own full text",
        "own without_a text",
        "without_a-0 without_a text",
    }


def test_an_mlflow_artifact_is_an_input(workspace):
    artifact = workspace.write("mlruns/0/abc/artifacts/weight", "1")
    define(workspace, f"def run(cfg): return float(open({os.fspath(artifact)!r}).read())", seeds=1)
    workspace.ablate("run")
    artifact.write_text("2")
    workspace.ablate("run")
    assert {variant["mean"] for variant in workspace.json("report")["variants"]} == {2}


def test_trials_may_repoint_a_link_to_their_latest_folder(workspace):
    source = """
        import os, tempfile
        def run(cfg, seed):
            own = tempfile.mkdtemp(dir=".")
            open(f"{own}/log", "w").close()
            if was_there := os.path.lexists("latest"):
                os.remove("latest")
            os.symlink(own, "new")
            os.rename("new", "latest")
            return was_there
    """
    define(workspace, source)
    workspace.ablate("run")
    assert {variant["mean"] for variant in workspace.json("report")["variants"]} == {0}
