import json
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
            "def f(cfg, seed):\n    return {'loss': seed + cfg.get('lr', 1e-3) - cfg['warmup']}",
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


def test_the_schema_accepts_the_bundled_specs(workspace, pytestconfig):
    validator = jsonschema.Draft202012Validator(json.loads(workspace.ablate("schema").stdout))
    for path in (pytestconfig.rootpath / "specs").glob("*.yaml"):
        validator.validate(json.loads(json.dumps(read_document(path).value)))
    assert not validator.is_valid({"metric": "loss", "components": ["a"], "seed": 1})


def test_the_version_needs_no_heavy_import():
    command = [sys.executable, "-X", "importtime", "-m", "ablate", "--version"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"ablate {ablate.__version__}\n"
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not {"numpy", "pydantic", "yaml"} & imported
