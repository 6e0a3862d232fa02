import math

import pytest
from planted import completer, noisy, plan_of, results_of

from ablate.analysis.pruning import on_half_the_examples
from ablate.study.prune import Pruner


def pruned(components, function, **fields):
    return Pruner(plan_of(components, **fields), completer(function)).prune()


@pytest.mark.parametrize(("goal", "sign"), [("maximize", 1), ("minimize", -1)])
def test_of_two_that_cover_for_each_other_exactly_one_goes(goal, sign):
    function = noisy(
        lambda cfg: 0.2 * (cfg["a"] or cfg["b"]) + 0.1 * cfg["c"] - 0.1 * cfg["d"], sign=sign
    )
    pruning = pruned(list("abcd"), function, goal=goal)
    assert pruning.dropped in (["a", "d"], ["b", "d"])
    assert pruning.config == {name: name in pruning.kept for name in "abcd"}
    assert pruning.verification.standing == "better"
    assert pruning.verification_seeds == [6, 7, 8, 9, 10, 11]


def test_small_losses_do_not_add_up_past_the_margin():
    pruning = pruned(list("abcdef"), noisy(lambda cfg: 0.004 * sum(cfg.values()), noise=0.0002))
    assert len(pruning.dropped) == 2


def test_a_result_that_fresh_seeds_refute_drops_nothing():
    function = noisy(lambda cfg: 0)
    pruning = pruned(["a"], lambda cfg, seed: function(cfg, seed) + (seed > 5) * cfg["a"])
    assert (pruning.verification.standing, pruning.dropped) == ("worse", [])


def test_a_removal_that_fails_on_a_seed_is_not_made():
    function = noisy(lambda cfg: -0.1 * cfg["a"])
    pruning = pruned(["a"], lambda cfg, seed: function(cfg, seed) if seed or cfg["a"] else None)
    assert (pruning.dropped, pruning.failed) == ([], 1)


def test_the_config_is_the_one_that_was_verified():
    pruning = pruned(["a"], noisy(len), config={"epochs": 7}, scales={"small": {"epochs": 2}})
    assert pruning.config == {"epochs": 2, "a": False}


def test_a_tie_drops_nothing():
    pruning = pruned(["a"], lambda cfg, seed: seed)
    assert (pruning.dropped, pruning.kept_as, pruning.verification) == ([], {"a": "tied"}, None)


def test_a_result_that_diverges_on_fresh_seeds_drops_nothing():
    function = noisy(lambda cfg: 0)
    pruning = pruned(["a"], lambda c, seed: function(c, seed) if c["a"] or seed < 10 else math.nan)
    assert (pruning.verification.standing, pruning.dropped) == ("unstable", [])


def test_examples_that_chose_do_not_verify():
    metric = {"name": "score", "goal": "maximize", "margin": 0.05, "per_example": True}
    ids, fields = [f"q{index}" for index in range(200)], {"metric": metric, "seeds": 1}
    results = results_of(["a"], lambda cfg: dict.fromkeys(ids, 0), **fields)
    (choosing,) = on_half_the_examples(results, held_out=False).example_sets

    def function(cfg):
        return {id_: (id_ in choosing.ids) != cfg["a"] and int(id_[1:]) % 5 > 0 for id_ in ids}

    pruning = pruned(["a"], function, **fields)
    assert [step.dropped for step in pruning.steps] == [("a",)]
    assert (pruning.verification.standing, pruning.held_out, pruning.dropped) == ("worse", 100, [])


def test_a_seed_that_diverges_in_every_variant_stops_no_removal():
    function = noisy(lambda cfg: -0.1 * cfg["a"])
    assert pruned(["a"], lambda c, seed: function(c, seed) if seed else math.nan).dropped == ["a"]
