"""The config reaches a script, or the first trial says why not."""

import argparse
import json
import re

import pytest

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.run.requests import Requests
from ablate.run.worker.arguments import arguments_of, unapplied, variables_for
from ablate.run.worker.probe._ablate_options import watch
from ablate.spec.load import load_spec

OPTIONAL = {"action": argparse.BooleanOptionalAction}
STORE_TRUE, STORE_FALSE = {"action": "store_true"}, {"action": "store_false"}
NULL = {"with": 0.1, "without": None}


def requests_for(command, component=None, **fields):
    study = {"command": command, "metric": "loss", "seeds": 1, "design": "leave_one_out"}
    spec = load_spec(study | {"components": {"a": component}} | fields)
    return [Requests(spec).of(arm.trial(0), {}) for arm in Plan(spec).arms]


@pytest.fixture
def parse(monkeypatch):
    """Parses a request's words under the probe, and gives the reason to stop, if any."""

    def parse(request, *options):
        notes, parser = {}, argparse.ArgumentParser()
        for name, settings in options:
            parser.add_argument(name, **settings)
        with monkeypatch.context() as patch:
            for name, value in variables_for(request).items():
                patch.setenv(name, value)
            for method in ("_parse_known_args", "_get_value"):  # so that they are put back
                patch.setattr(type(parser), method, getattr(type(parser), method))
            watch(argparse, lambda kind, *texts: notes.setdefault(kind, []).append(list(texts)))
            try:
                parser.parse_known_args(arguments_of(request, {"{trial_dir}": "dir"})[1:])
            except SystemExit:
                return unapplied(request, notes, False) or "exited"
        return unapplied(request, notes, True)

    return parse


@pytest.mark.parametrize(
    ("words", "component", "option"),
    [
        ("{flags}", None, ("--a", STORE_TRUE)),
        ("{flags}", None, ("--augment", STORE_TRUE)),
        ("{flags}", None, ("--a", OPTIONAL)),
        ("{flags}", None, ("--a", STORE_FALSE | {"dest": "plain"})),
        ("{flags}", NULL, ("--a", {"type": float})),
        ("{flags}", NULL, ("--a", {"type": float, "default": 0})),
        ("{flags}", {"with": None, "without": 0}, ("--a", {"type": float, "default": 0.1})),
        ("{flags}", {"with": 1, "without": 0}, ("--a", {"type": int, "default": 1})),
        ("{flags} {a?--a:--no-a}", None, ("--a", OPTIONAL | {"default": True})),
        ("{flags} {a?:--no-a}", None, ("--no-a", STORE_TRUE)),
        ("{flags} {a?:--no-a}", None, ("--no-a", STORE_FALSE | {"dest": "a"})),
        ("{flags} {a?--a}", None, ("--other", {})),
        ("{flags} --a {a}", NULL, ("--other", {})),
        ("{flags} --a={a?1}", None, ("--a", {"type": bool, "default": True})),
        ("--a {a}", None, ("--a", {"type": json.loads, "default": True})),
        ("--a {a}", None, ("--a", {})),
        ("--a {a}", NULL, ("--a", {"type": float, "default": 0})),
        ("--a {a}", {"with": None, "without": 0}, ("--a", {"type": float, "default": 0.5})),
        ("--a 3 {flags}", {"with": 1, "without": 2}, ("--a", {"type": int})),
        ("--use {a} --use 3", {"with": 1, "without": 2}, ("--use", {"action": "append"})),
    ],
)
def test_options_that_reach_the_script(parse, words, component, option):
    requests = requests_for(f"t {words}", component)
    assert [parse(request, option) for request in requests] == [None, None]


@pytest.mark.parametrize(
    ("words", "component", "option", "cause"),
    [
        ("{flags}", None, ("--a", OPTIONAL | {"default": True}), "{a?--a:--no-a}"),
        ("{flags}", None, ("--a", STORE_TRUE | {"default": True}), "then has True"),
        ("{flags}", None, ("--a", STORE_FALSE), "then has True"),
        ("{flags}", None, ("--a", {"nargs": "?", "const": True, "default": True}), "has True"),
        ("{flags}", NULL, ("--a", {"type": float, "default": 0.5}), "in place of null"),
        ("{flags}", None, ("--no-a", STORE_TRUE), "no argparse parser"),
        ("{flags}", NULL, ("--other", {}), "add --a {a}"),
        ("{flags}", {"with": 1, "without": 0}, ("--a", {"type": bool}), "type=bool"),
        ("{a?--use}", None, ("--use", OPTIONAL | {"default": True}), "then has True"),
        ("{a?:--no-a}", None, ("--a", OPTIONAL | {"default": False}), "then has False"),
        ("--a {a}", NULL, ("--a", {"type": float, "default": 0.1}), "then has 0.1"),
        ("--a {a}", NULL, ("--a", {"type": float, "default": 0.5}), "then has 0.5"),
        ("--a={a}", NULL, ("--a", {"type": float, "default": 0.5}), "then has 0.5"),
        ("-c 't --a {a}|tee log'", None, ("--a", {"type": bool}), '"--a false" as true'),
        ("""-c 'cd x; t --a="{a}"'""", None, ("--a", {"type": bool}), '"--a false" as true'),
        ("-c 't {a?--a}'", None, ("--a", STORE_FALSE), "then has True"),
        ("--a {a}", None, ("--a", {"default": True}), '"--a false" as true'),
        ("--use {a}", None, ("--use", {"type": bool}), "--use={a?1}"),
        ("--a={a?True:False}", None, ("--a", {"type": bool}), '"--a False" as true'),
    ],
)
def test_any_trial_shows_an_option_that_is_lost(parse, words, component, option, cause):
    for request in requests_for(f"t {words}", component):
        assert cause in parse(request, option)


@pytest.mark.parametrize(("words", "name"), [("{a}", "a"), ("--a {a}", "--a")])
def test_any_converter_that_makes_false_true_stops_that_trial(parse, words, name):
    full, without = requests_for(f"t {words}")
    truthy = (name, {"type": lambda text: text != ""})
    assert parse(full, truthy) is None
    assert "as true" in parse(without, truthy)


def test_a_value_that_another_option_replaces_stops_that_trial(parse):
    full, without = requests_for("t {flags} -b 1", {"with": 1, "without": 2})
    options = ("--a", {}), ("-b", {"dest": "a"})
    assert parse(full, *options) is None
    assert "a later argument sets a to 1" in parse(without, *options)


@pytest.mark.parametrize(
    ("words", "word"),
    [
        ("{flags} --a 0.1", "--a"),
        ("{flags} --a=0.1", "--a=0.1"),
        ("{flags} --no-a", "--no-a"),
        ("--a 0.1 {flags}", "--a"),
        ("--a {a} --a 0.1", "--a"),
        ("{a?--a:--no-a} --a", "--a"),
        ("-c 't --a {a} --a 0.1'", "--a"),
        ("{overrides} hydra.run.dir={trial_dir} a=0.1", "a=0.1"),
        ("{overrides} ++a=0.1", "++a=0.1"),
        ("{overrides} ~a", "~a"),
        ("net.p={a} net.p=0.1", "net.p=0.1"),
        ("--set p={a} --set p=0.1", "p=0.1"),
        ("{flags} --seed 0", "--seed"),
    ],
)
def test_a_literal_that_overrides_a_varied_value_is_refused(words, word):
    with pytest.raises(AblateError, match=re.escape(f'"{word}" overrides')):
        requests_for(f"t --seed {{seed}} {words}", NULL, seeds=2)


@pytest.mark.parametrize(
    "words",
    [
        "a=0.1 {overrides}",
        "{overrides} a={a} b=2",
        "{flags} --a runs/{a} --b 2",
        "{a?:--no-a} --a 0.1",
        "--optimiser type={a} --schedule type=cosine",
        "-c 't --a {a} && other --a 0.1'",
    ],
)
def test_a_literal_that_overrides_nothing_varied_is_accepted(words):
    assert len(requests_for(f"t {words}", NULL, config={"b": 1})) == 2


def test_patches_may_set_a_components_own_key_and_those_inside_it():
    full, without = requests_for("t {overrides}", {"with": {"a": {"b": 1}}, "without": {"a": None}})
    assert (full["command"], without["command"]) == (["t", "a.b=1"], ["t", "a=null"])


def test_a_long_value_stays_out_of_the_environment():
    full, _ = requests_for("t --a {a}", {"with": "x" * 100_000, "without": "y"})
    assert len(str(variables_for(full))) < 1000


def test_a_constant_false_needs_no_parser_but_must_not_be_contradicted(parse):
    full, _ = requests_for("t {flags}", config={"b": False, "c": None})
    assert parse(full, ("--a", STORE_TRUE), ("--c", {"default": 1})) is None
    assert "--b is left out" in parse(full, ("--a", STORE_TRUE), ("--b", STORE_FALSE))


def test_a_null_branch_leaves_out_each_of_its_options(parse):
    full, _ = requests_for("t {flags}", {"without": {"aug": None}}, config={"aug": {"on": True}})
    assert parse(full, ("--aug.on", STORE_TRUE)) is None
    assert "has True" in parse(full, ("--aug.on", OPTIONAL | {"default": True}))


def test_a_launcher_does_not_speak_for_its_script(parse):
    full, _ = requests_for("launch t.py {flags}")
    launcher = [("--a", STORE_TRUE), ("script", {}), ("rest", {"nargs": argparse.REMAINDER})]
    assert "no argparse parser" in parse(full, *launcher)


def test_a_trial_that_failed_before_parsing_proves_nothing():
    assert unapplied(requests_for("t {flags}")[0], {}, succeeded=False) is None


def test_flags_keeps_a_key_that_the_command_uses_for_something_else():
    full, _ = requests_for("t {flags} --tag {a} {a?--fast}", {"with": 2, "without": 1})
    assert full["command"] == ["t", "--a=2", "--tag", "2", "--fast"]


def test_only_hydras_own_words_are_quoted():
    command = "env OUT={trial_dir} t log={trial_dir}/x {overrides} --dir={trial_dir}"
    full, _ = requests_for(command)
    words = ["env", "OUT=it's", "t", r"log='it\'s/x'", "a=true", "--dir=it's"]
    assert arguments_of(full, {"{trial_dir}": "it's"}) == words


def test_an_empty_mapping_that_no_ablation_sets_keeps_the_apps_own():
    full, _ = requests_for("t {overrides}", {"without": {"net.p": 0}}, config={"net": {}})
    assert full["command"] == ["t", "net={}"]
