import json
import re
import subprocess
import sys

import jsonschema
import pytest

import ablate
from ablate.spec.yaml_document import read_document


def test_init_gives_a_study_that_runs_and_overwrites_nothing(workspace):
    workspace.ablate("init")
    assert "attention helps" in workspace.ablate("run").stdout
    assert "exists already" in workspace.ablate("init", code=2).stderr


@pytest.mark.parametrize(
    ("target", "code"),
    [
        (
            "m.py:f",
            """
            async def f(cfg):
                return {'loss': cfg['seed'] + cfg.get('lr', 1e-3) - (1 if cfg['warmup'] else 0)}
            """,
        ),
        (
            "m.py",
            "def f(seed, warmup=True, n=(1, 2), act='no'):\n    return {'loss': seed - warmup}",
        ),
        (
            "m.py",
            """
            import argparse, json
            parser = argparse.ArgumentParser()
            parser.add_argument("--seed", type=int)
            parser.add_argument("--lr", type=float, default=1e-3)
            parser.add_argument("--no-warmup", action="store_true")
            args = parser.parse_args()
            print(json.dumps({"loss": args.seed + args.no_warmup}))
            """,
        ),
        (
            "m.py",
            """
            import argparse
            parser = argparse.ArgumentParser()
            parser.add_argument("--manual-seed", type=int, default=1)
            parser.add_argument("--size", type=float, default=5)
            parser.add_argument("--warmup", type=bool, default=True)
            parser.add_argument("--dry-run", action="store_true")
            parser.set_defaults(size=1)
            args = parser.parse_args()
            print("epoch 0 loss: 2.3")
            if not args.dry_run:
                print(f"Final loss: {args.manual_seed / 1e5 - args.size * args.warmup:e}, done")
            """,
        ),
    ],
    ids=["config", "keywords", "argparse", "printed"],
)
def test_init_finds_the_switches_in_existing_code(workspace, target, code):
    workspace.write("m.py", code)
    workspace.ablate("init", target)
    workspace.ablate("run")
    (component,) = workspace.json("report")["components"]
    assert (component["name"], component["gain"]) == ("warmup", pytest.approx(1))


DATACLASSES = """
    from dataclasses import dataclass, field
    @dataclass
    class Base:
        seed: int = 0
    @dataclass
    class Optim:
        lr: float = 0.1
        warm_up: bool = field(default=True, metadata={"help": "?"})
    @dataclass
    class Args(Base):
        optim: Optim = field(default_factory=Optim)
        mixup: bool = False
        track: bool = False
"""
STACKS = {
    "tyro": {
        "settings.py": DATACLASSES,
        "m.py": """
            from tyro import cli
            from settings import Args
            a = cli(Args)
            print(f"val loss {a.seed - a.optim.warm_up * (not a.mixup and not a.track)}")
        """,
    },
    "hydra": {
        "conf/main.yaml": "defaults: [_self_, optim: sgd]\nseed: null\nepochs: 1",
        "conf/optim/sgd.yaml": "_partial_: true\nlr: 1\nwarm_up: true\nmixup: false",
        "m.py": """
            import hydra
            @hydra.main(version_base=None, config_path="conf", config_name="main")
            def main(cfg):
                print("loss:", cfg.seed - cfg.optim.warm_up * (not cfg.optim.mixup))
            main()
        """,
    },
    "ast": {  # globals, overridden by another file
        "configure.py": """
            import ast, sys
            for word in sys.argv[1:]:
                key, value = word[2:].split("=")
                globals()[key] = ast.literal_eval(value)
        """,
        "m.py": """
            seed = 1
            epochs = 1
            warm_up = True
            exec(open("configure.py").read())
            is_first = True
            print(f"train loss {9}, val loss {seed - epochs * warm_up}")
        """,
    },
    "argparse": {
        "options.py": """
            import argparse
            parser = argparse.ArgumentParser()
            parser.add_argument("--seed", type=int)
            parser.add_argument("--warm-up", action="store_true")
            parser.add_argument("--no-warm-up", action="store_false", dest="warm_up")
            parser.add_argument("--mixup", action=argparse.BooleanOptionalAction)
            if __name__ == "__main__":
                parser.add_argument("--no-other", action="store_true")
        """,
        "m.py": """
            import options
            a = options.parser.parse_args()
            print("loss:", a.seed - a.warm_up * (not a.mixup))
        """,
    },
    "click": {
        "m.py": """
            import click
            @click.command()
            @click.option("--seed", default=0)
            @click.option("--warm-up/--cold", default=True)
            def main(seed, warm_up):
                print("loss:", seed - warm_up)
            main()
        """,
    },
}


@pytest.mark.parametrize("stack", STACKS)
def test_init_drafts_a_study_that_runs_as_it_is(workspace, stack, request):
    pytest.importorskip(stack)
    if stack == "hydra":
        request.getfixturevalue("hydra")
    for name, text in STACKS[stack].items():
        workspace.write(name, text)
    before = set(workspace.folder.rglob("*"))
    assert "Look it over" in workspace.ablate("init", "m.py").stderr
    spec = workspace.folder / "study.yaml"
    assert set(workspace.folder.rglob("*")) == {*before, spec}
    spec.write_text(re.sub("(?m)^seeds: .*", "seeds: [1, 2]", spec.read_text()))
    workspace.ablate("run")
    report = workspace.json("report")
    (component,) = report["components"]
    assert (component["name"].rpartition(".")[2], component["gain"]) == ("warm_up", 1)
    assert report["variants"][0]["mean"] == 0.5


def drafted_for(workspace, code):
    workspace.write("m.py", f"seed = 0\nema = True\nexec('')\n{code}")
    workspace.ablate("init", "m.py")
    return read_document(workspace.folder / "study.yaml").value


@pytest.mark.parametrize(
    ("line", "ending", "steps", "means"),
    [
        ("f'Epoch {e}/4 | val loss: {9 - e}'", "", [2, 4], [7, 5]),
        ("'iter=%d, val_loss=%f' % (e, 9 - e)", "", [2, 4], [7, 5]),
        ("f'epoch {e}: val loss {9 - e}'", "print(f'at last, val loss {1}')", [1, 2, 3], [7, 5, 1]),
    ],
)
def test_a_drafted_pattern_has_the_step_unless_it_would_skip_a_line(
    workspace, line, ending, steps, means
):
    drafted_for(workspace, f"for e in (2, 4): print({line})\n{ending}")
    workspace.ablate("run")
    curve = workspace.json("report")["curves"][0]
    assert (curve["steps"], curve["means"]) == (steps, means)


@pytest.mark.parametrize(
    ("code", "output"),
    [
        ("SummaryWriter().add_scalar('loss', 1)", {"tensorboard": "runs"}),
        ("SummaryWriter(log_dir=f'a/b/c{seed}').add_scalar('loss', 1)", {"tensorboard": "a/b"}),
        ("SummaryWriter(out).add_scalar('loss', 1)", {"tensorboard": "."}),
        ("CSVLogger('logs', name='x'); self.log('loss', 1)", {"file": "logs/**/metrics.csv"}),
        ("TensorBoardLogger(save_dir='tb'); self.log('loss', 1)", {"tensorboard": "tb"}),
        ("self.log('loss', 1)", None),
    ],
)
def test_init_finds_where_a_logger_writes(workspace, code, output):
    assert drafted_for(workspace, code).get("output") == output


def test_a_logger_whose_folder_is_not_known_is_found_anywhere_in_the_project(workspace):
    code = """import os
def CSVLogger(folder): os.makedirs(folder, exist_ok=True); return open(f"{folder}/metrics.csv", "w")
def log(name, value): print(name, value, sep="\\n", file=CSVLogger(os.path.join("a", "b")))
log("loss", 3)"""
    drafted_for(workspace, code)
    workspace.ablate("run")
    assert workspace.json("report")["variants"][0]["mean"] == 3


@pytest.mark.parametrize(
    "code",
    [
        "def f(cfg): return cfg['lr'] * cfg['epochs'] * (cfg['p'] if cfg['p'] and cfg['a'] else 1)",
        "def f(lr, epochs, p, a: bool, seed): return lr * epochs * (p or 1) * a",
    ],
)
def test_only_what_is_seen_to_be_a_boolean_becomes_a_switch(workspace, code):
    workspace.write("m.py", code)
    assert "TODO" in workspace.ablate("init", "m.py").stderr
    spec = workspace.folder / "study.yaml"
    assert list(read_document(spec).value["components"]) == ["a"]
    assert set(re.findall(r"# (\w+): +# TODO: its value", spec.read_text())) == {
        "lr",
        "epochs",
        "p",
    }


def test_a_function_of_a_dataclass_runs_once_it_does_as_the_draft_says(workspace):
    workspace.write("settings.py", DATACLASSES)
    code = "from settings import Optim\ndef f(o: Optim):\n    return {'loss': o.lr - o.warm_up}"
    workspace.write("m.py", code)
    workspace.ablate("init", "m.py")
    line = re.search("start it with (.*)", (workspace.folder / "study.yaml").read_text())[1]
    workspace.write("m.py", code.replace("return", f"{line}; return"))
    workspace.ablate("run")
    assert workspace.json("report")["components"][0]["gain"] == pytest.approx(1)


def test_a_script_that_shows_no_options_gets_a_skeleton_and_is_not_run(workspace):
    workspace.write("m.py", "open('trained', 'w')")
    workspace.ablate("init", "m.py")
    assert sorted(path.name for path in workspace.folder.iterdir()) == ["m.py", "study.yaml"]
    assert "seeds can't reach it" in (workspace.folder / "study.yaml").read_text()
    assert "components is missing" in workspace.ablate("plan", code=2).stderr


def test_the_schema_accepts_the_bundled_specs(workspace, pytestconfig):
    validator = jsonschema.Draft202012Validator(json.loads(workspace.ablate("schema").stdout))
    for path in (pytestconfig.rootpath / "specs").glob("*.yaml"):
        validator.validate(json.loads(json.dumps(read_document(path).value)))
    assert not validator.is_valid({"metric": "loss", "components": ["a"], "seed": 1})


@pytest.mark.slow
@pytest.mark.versions
def test_each_command_works_with_only_its_own_imports(workspace):
    """The quick tests fork their commands with much already imported."""
    workspace.ablate("init")
    for command in ("schema", "plan", "run", "status", "report", "prune"):
        assert workspace.ablate(command).stdout
    workspace.ablate("logs", "full")
    assert "needs two scales" in workspace.ablate("confirm", code=2).stderr
    assert "checks hold" in workspace.ablate("check", "--every-component").stdout
    assert "no files" in workspace.ablate("folder", "full", code=2).stderr
    assert "example" in workspace.ablate("examples", "attention", code=2).stderr
    assert "Cancelled 0 jobs" in workspace.ablate("cancel").stderr


def test_the_version_needs_no_heavy_import():
    command = [sys.executable, "-X", "importtime", "-m", "ablate", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"ablate {ablate.__version__}\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not {"numpy", "pydantic", "yaml"} & imported


@pytest.mark.parametrize(
    ("command", "needed"),
    [("--help", set()), ("plan", {"pydantic"}), ("run", {"pydantic", "numpy"})],
)
def test_a_plain_study_imports_only_what_it_needs(workspace, command, needed):
    workspace.write("train.py", "def f(cfg, seed): return cfg['a'] + seed / 100")
    workspace.write("study.yaml", "{entry: 'train.py:f', metric: accuracy, components: [a]}")
    words = [sys.executable, "-X", "importtime", "-m", "ablate", command]
    done = subprocess.run(words, cwd=workspace.folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = {"asyncio", "duckdb", "jinja2", "matplotlib", "numpy", "psutil", "pydantic"}
    assert heavy & {name.partition(".")[0] for name in imported} == needed


@pytest.mark.parametrize(
    "code",
    [
        "def f(cfg): return {'loss': cfg.get('aug', True) + (3 if cfg.get('mix') else 0)}",
        """
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument("--seed", type=int)
        parser.add_argument("--mix", action="store_true")
        parser.add_argument("--no-aug", action="store_true")
        parser.add_argument("--ema", action=argparse.BooleanOptionalAction, default=True)
        parser.set_defaults(mix=True, ema=False)
        print("loss:", parser.parse_args().seed)
        """,
    ],
)
def test_full_is_the_code_as_it_runs_by_default(workspace, code):
    workspace.write("m.py", code)
    workspace.ablate("init", "m.py")
    full = workspace.json("plan")["variants"][0]["config"]
    assert [key for key, value in full.items() if value is True] == ["aug"]
