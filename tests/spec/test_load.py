import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.spec.goals import known_goal
from ablate.spec.load import load_spec
from ablate.spec.model import Spec
from ablate.spec.units import parse_duration

HEAD = "entry: train.py:run\nmetric: accuracy\n"
COMMAND = "metric: accuracy\ncommand: "


@pytest.fixture
def load(workspace, monkeypatch):
    monkeypatch.chdir(workspace.folder)
    workspace.write("train.py", "")
    return lambda text: load_spec(workspace.write("study.yaml", text).name)


def faults(load, text):
    with pytest.raises(AblateError) as caught:
        load(text)
    return str(caught.value).splitlines()


def test_the_shortest_spec(load):
    spec = load(HEAD + "components: [a, on]")
    assert (spec.name, spec.seed_list, list(spec.components)) == ("study", [0, 1, 2], ["a", "on"])


def test_all_faults_come_at_once_in_line_order(load):
    text = """
        entry: trian.py:run
        metric: score
        seed: 3
        components:
          stopwords:
          min_df: {wiht: 2, without: 1}
          lang: {with: en, without: no}
        pairs:
          - [stopwords]
          - [stopwords, mindf]
    """
    found = faults(load, text)
    assert [line.split(":")[1] for line in found] == ["1", "2", "3", "6", "7", "9", "10"]
    assert 'Did you mean "seeds"?' in found[2]
    assert 'Did you mean "with"?' in found[3]
    assert found[6] == (
        'study.yaml:10: pair [stopwords, mindf] names no component "mindf". Did you mean "min_df"?'
    )


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("components: {a: {with: 1, without: 1}}", "same with and without"),
        ("config: {k: 1}\ncomponents: {a: {without: {k: 1}}}", "same with and without"),
        ("components: {a: {with: 1}}", 'Add "without"'),
        ("components: {a: 0.2}", "needs both its settings"),
        ("components: {a: {without: {k: 1}}, b: {without: {k.x: 2}}}", "both set k"),
        ("config: {dropout: 0.2}\ncomponents: [dropout]", "true or false"),
        ("config: {model: {dropout: 0.2}}\ncomponents: [dropout]", '"model.dropout"'),
        (
            "config: {rerank: {depth: 2}}\ncomponents: {a: {without: {rerank.dpeth: 0}}}",
            "rerank.depth",
        ),
        ("config: {layers: [1]}\ncomponents: {a: {without: {layers.0: 0}}}", "whole list"),
        ("components: {a: {with: {k: 1}, without: 0}}", "as a patch"),
        ("components: {a: {with: 1, without: 0, substitutes: {s: 1}}}", "same as full"),
        ("components: {a: {with: 1, without: 0, levels: [2, 2]}}", "listed twice"),
        ("components: [a, a]", "listed twice"),
        ("components: [a]\nconfig: {trainer: {seed: 1}}", "seed_key: trainer.seed"),
        ("components: [a]\ndatasets: {x: {a: 1}}", "belongs to the component"),
        ("components: [a]\nscales: {x: {k: 1}, y: {k: 1}}", "same config"),
        ("components: [a]\nseeds: [1, 2, 1]", "already listed on line 4"),
        ("components: [a]\nscales: {x: {k: 1}, y: {k: 2}}\ndatasets: {d: {k: 3}}", "same config"),
        ("components: [a]\nseeds: true", "a count"),
        ("components: [a]\nseeds: {min: 5, max: 4}", "below min"),
        ("components: [a]\ntimeout: soon", "not a duration"),
        ("components: [a]\ndesign: factorail", '"factorial"'),
        ("components: [a]\ninputs: [nowhere]", "does not exist"),
        ("components: [a]\nconfig: nowhere.yaml", "nowhere.yaml"),
        ("components: {a: {requires: a}}", "requires itself"),
        ("components: {a: {requires: b}, b: }\npairs: [[a, b]]", "one requires the other"),
        ("components: [a]\nclaims: [{component: a, verdict: negligible}]", "needs a margin"),
        ("components: [a]\nconfig: {x: &w off}", "boolean or text"),
    ],
)
def test_each_fault_gets_one_line(load, rest, cause):
    (message,) = faults(load, HEAD + rest)
    assert cause in message


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("t --seed {seed}\ncomponents: [a]", "a never reaches"),
        ("t --a {a}\ncomponents: [a]", "seed never reaches"),
        ("t {seed} {a} {lr}\ncomponents: [a]", "{lr} has no value"),
        ("t {seed} {a?--a}\ncomponents: {a: {with: 2, without: 1}}", "same command line"),
        ("|\n  t {seed} \\\n  # {a}\ncomponents: [a]", "has a comment"),
        ("t {seed} {a} | tee\ncomponents: [a]", "no shell"),
    ],
)
def test_a_command_must_receive_all_that_varies(load, rest, cause):
    (message,) = faults(load, COMMAND + rest)
    assert cause in message


@pytest.mark.parametrize(
    "rest",
    [
        "config: {beta1: 0.9, top_k: 5}\ncomponents: [beta2, top_p]",
        "config: {trainer: {seed: 1}, data: {seed: 2}}\nseed_key: trainer.seed\ncomponents: [a]",
        "components:\n  - a\n  - b: {with: 1, without: 0}\ndeterministic: yes",
        "components: {a: {with: 1, without: 1.0}}",
    ],
)
def test_sound_specs_load(load, rest):
    assert Plan(load(HEAD + rest)).variants[0].name == "full"


def test_a_config_file_is_read_and_blamed_by_its_own_lines(load, workspace):
    config = {"lr": 1e-3, "clip": float("inf"), "prompt": "😀"}
    workspace.write("base.json", json.dumps(config, indent="\t"))
    assert load(HEAD + "components: [a]\nconfig: base.json").config == config
    workspace.write("base.yaml", "lr: 1\nseed: 7")
    assert faults(load, HEAD + "components: [a]\nconfig: base.yaml")[0].startswith("base.yaml:2:")


def test_only_unambiguous_names_imply_a_goal():
    names = ["Accuracy", "val_loss", "f1_macro", "neg_loss", "score", "accuracy_drop"]
    assert [known_goal(name) for name in names] == [
        "maximize",
        "minimize",
        "maximize",
        None,
        None,
        None,
    ]


def test_durations():
    typed = [90, "90s", "1.5m", "1m 30s", "1.5 minutes", "0:01:30", "90000ms"]
    assert {parse_duration(text) for text in typed} == {90}


words = st.sampled_from(["a", "b", "with", "without", "levels", "name", "max", "components", ""])
junk = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 3) | words,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(words | st.integers(0, 1), inner, max_size=3)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(list(Spec.model_fields)), junk, max_size=3))
def test_any_fields_give_a_plan_or_a_message(fields):
    try:
        spec = load_spec({"metric": "loss", "components": ["a", "b"]} | fields, needs_entry=False)
        assert Plan(spec).arms
    except AblateError as error:
        assert str(error).startswith(("spec: ", "Two variants"))
