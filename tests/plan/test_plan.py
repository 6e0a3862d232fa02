from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import plan_of

from ablate.errors import AblateError
from ablate.plan.designs import contrasts_in
from ablate.plan.designs.screening import fold_over


def configs(plan):
    return {arm.variant.name: arm.config for arm in plan.arms}


def trial_ids(plan):
    return {arm.trial(seed).id for arm, seed in plan.first_round()}


def test_names_and_configs_of_every_form():
    components = {
        "citations": None,
        "dropout": {"with": 0.2, "without": 0, "levels": [0, 0.5]},
        "reranking": {
            "with": {"rerank.model": "cross"},
            "without": {"rerank": {"model": None}},
            "substitutes": {"random": "shuffle"},
        },
    }
    plan = plan_of(components, config={"rerank": {"depth": 20}}, pairs=[["reranking", "citations"]])
    found = configs(plan)
    assert list(found) == [
        *("full", "without_citations", "without_dropout", "without_reranking", "baseline"),
        *("only_citations", "only_dropout", "only_reranking", "reranking=random"),
        *("dropout=0", "dropout=0.5", "without_citations+reranking"),
    ]
    full = {"rerank": {"depth": 20, "model": "cross"}, "citations": True, "dropout": 0.2}
    assert found["full"] == full
    assert found["reranking=random"] == full | {"rerank": {"depth": 20, "model": "shuffle"}}
    assert found["only_dropout"] == full | {
        "rerank": {"depth": 20, "model": None},
        "citations": False,
    }
    assert len(trial_ids(plan)) == 10 * 6  # dropout=0 and the pair repeat other variants


def test_patches_apply_in_order_and_lists_replace():
    plan = plan_of(
        ["a"],
        config={"x": [1, 2], "y": 0},
        scales={"small": {"x": [3], "y": 1}},
        datasets={"wiki": {"y": 2}},
    )
    assert configs(plan)["full"] == {"x": [3], "y": 2, "a": True}


def test_prerequisites_go_along():
    components = {"a": None, "b": {"requires": "a"}, "c": {"requires": "a"}, "d": None}
    found = configs(plan_of(components))
    on = {
        name: "".join(key for key, value in config.items() if value)
        for name, config in found.items()
    }
    assert (on["without_a"], on["without_b+c"], on["only_b"]) == ("d", "ad", "ab")


def test_seeds_run_one_after_another():
    assert [seed for _, seed in plan_of(["a"], seeds=[7, 3], design=[]).first_round()] == [
        7,
        7,
        3,
        3,
    ]


def test_an_oversize_plan_is_refused_with_its_count():
    with pytest.raises(AblateError, match="1,099,511,627,776 variants"):
        plan_of([f"c{i}" for i in range(40)], design="factorial")


@pytest.mark.parametrize("count", [2, 3, 7, 12, 25, 40])
def test_screening_keeps_main_effects_clear_of_two_way_interactions(count):
    names = [f"c{i}" for i in range(count)]
    signs = np.array([[1 - 2 * (n in off) for n in names] for off in fold_over(names)])
    products = np.array([signs[:, i] * signs[:, j] for i, j in combinations(range(count), 2)])
    assert len(signs) <= 2 * count + 14
    assert (signs.T @ signs == len(signs) * np.eye(count)).all()
    assert not (products @ signs).any()


@st.composite
def structures(draw):
    names = "abcde"[: draw(st.integers(2, 5))]
    return {
        name: {
            "requires": sorted(draw(st.sets(st.sampled_from(names[:i]), max_size=2))) if i else []
        }
        for i, name in enumerate(names)
    }


DESIGNS = ["add_one", "all_pairs", "cumulative", "factorial", "screening"]


@given(structures(), st.sets(st.sampled_from(DESIGNS)))
def test_no_impossible_variant_runs_and_each_contrast_has_its_variants(components, designs):
    plan = plan_of(components, design=sorted(designs), seeds=1)
    for config in configs(plan).values():
        assert all(
            config[need] for name in config if config[name] for need in components[name]["requires"]
        )
    run = {variant.off for variant in plan.variants if not variant.alternative}
    contrasts = contrasts_in(designs, plan.structure)
    assert [c.subject for c in contrasts if c.family == "single"] == [(n,) for n in components]
    for contrast in contrasts:
        assert sum(contrast.weights) == pytest.approx(0)
        if contrast.family != "add_one" or "add_one" in designs:
            assert run >= set(contrast.variants)


@given(structures(), st.randoms())
def test_identity_depends_on_no_name_or_position(components, random):
    shuffled = dict(random.sample(list(components.items()), len(components)))
    plan = plan_of(components, design=DESIGNS[:2], seeds=[0, 1])
    other = plan_of(shuffled, design=DESIGNS[:2], seeds=[1, 0], name="other", margin=0.5)
    assert trial_ids(plan) == trial_ids(other)


def test_identity_tells_types_apart():
    values = [1, 1.0, True, "1", [1], (1,), {1: 1}, {"1": 1}]
    ids = {plan_of(["a"], config={"x": value}).arms[0].trial(0).id for value in values}
    assert len(ids) == len(values)


def test_a_level_of_zero_takes_dependents_along_however_it_is_spelled():
    components = {"a": {"with": 0.2, "without": 0.0, "levels": [0]}, "b": {"requires": "a"}}
    assert configs(plan_of(components))["a=0"] == {"a": 0, "b": False}


def test_dotted_names_patched_levels_and_tuples():
    components = {
        "llama3.1": None,
        "a": {"without": {"x": 0, "y": 0}, "levels": [{"x": 5}, {"y": 5}]},
    }
    found = configs(plan_of(components, pairs=[("llama3.1", "a")]))
    assert found["full"] == {"llama3.1": True}
    assert {"a=x:5", "a=y:5", "without_llama3.1+a"} <= found.keys()


def test_a_confirmation_has_both_sides_of_a_single_whichever_design_ran_them():
    plan = plan_of({"a": None, "b": {"requires": "a"}, "c": {"requires": "a"}})
    assert [variant.name for variant in plan.singles_of(["a"])] == ["full", "without_a", "only_a"]
