import argparse
import math

import pytest

from ablate.spec.command import Command

CONFIG = {"lr": 0.1, "name": "a b; $x", "on": True, "off": False, "no": None, "net": {"w": [1, 2]}}


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("--lr {lr} --seed={seed}", ["--lr", "0.1", "--seed=7"]),
        ("{name} '{{x}} y'", ["a b; $x", "{x} y"]),
        ("{on?--amp} {off?--amp} {off?--a:--no-a}", ["--amp", "--no-a"]),
        ("--x {no} --y={no} z={no}", ["z=null"]),
        ("--w {net.w} w={net.w}", ["--w", "1", "2", "w=[1,2]"]),
        ("{trial_dir}/m {config_file}", ["{trial_dir}/m", "{config_file}"]),
        (
            "hydra.run.dir={stages.a}/m b=${{stages.b}}",
            ["hydra.run.dir='{stages.a}/m'", "b=${stages.b}"],
        ),
        ("{flags}", ["--lr=0.1", "--name=a b; $x", "--on", "--net.w", "1", "2"]),
        (
            "{overrides}",
            ["lr=0.1", "name='a b; $x'", "on=true", "off=false", "no=null", "net.w=[1,2]"],
        ),
    ],
)
def test_rendering(template, words):
    assert Command.parse(f"train {template}").render(CONFIG, 7) == ["train", *words]


@pytest.mark.parametrize(
    ("command", "cause"),
    [("a | b", "no shell"), ("X=1 a", "env X=1"), ("a 'b", "never closed"), (" ", "empty")],
)
def test_what_only_a_shell_could_run_is_refused(command, cause):
    with pytest.raises(ValueError, match=cause):
        Command.parse(command)


def test_a_space_in_braces_is_pointed_out():
    with pytest.raises(ValueError, match=r'spaces, which leaves "{on\?--on"'):
        Command.parse("t {on?--on 1:--on 0}")
    assert Command.parse("t '{on?a b}' {{on?").render(CONFIG, 0) == ["t", "a b", "{on?"]


@pytest.mark.parametrize("value", [-1e-05, -2.5e-12, -1e30, -math.inf, math.inf])
@pytest.mark.parametrize("template", ["--x {x}", "--x={x}", "{flags}"])
def test_argparse_gets_any_float(template, value):
    parser = argparse.ArgumentParser()
    parser.add_argument("--x", type=float)
    assert parser.parse_args(Command.parse(f"t {template}").render({"x": value}, 0)[1:]).x == value


@pytest.mark.parametrize("value", [-1e-05, -math.inf, math.inf])
@pytest.mark.parametrize("template", ["x={x}", "{overrides}", "x=[{x}] hydra.verbose=true"])
def test_hydra_gets_any_float(template, value):
    overrides = pytest.importorskip("hydra.core.override_parser.overrides_parser")
    word = Command.parse(f"t {template}").render({"x": value}, 0)[1]
    assert overrides.OverridesParser.create().parse_override(word).value() in (value, [value])
