import random

import pytest

import ablate
from ablate.render import formats

SPEC = {"metric": {"name": "f1", "per_example": True}, "components": ["a", "b"], "seeds": 1}


def scored(cfg):
    def is_right(i):
        return (i % 4 == 0 and not (cfg["b"] and i == 8)) or (cfg["a"] and i % 4 == 1)

    examples = [{"id": f"q{i}", "score": is_right(i), "group": i // 5} for i in range(200)]
    random.Random(str(cfg)).shuffle(examples)
    return {"f1": examples, "latency_ms": 10 + 30 * cfg["a"]}


def test_one_seed_gives_verdicts_examples_and_costs():
    report = ablate.run_inline(SPEC, scored)
    a, b = report.components
    assert (a.verdict, a.gain, a.examples.fixed, a.examples.broken) == ("helps", 0.25, 50, 0)
    assert (b.verdict, b.examples.most_broken) == ("inconclusive", ["q8"])
    assert a.costs["latency_ms"] == 30
    text = formats.render(report, "table")
    assert "200 examples in 40 groups" in text
    assert "the choice of examples only" in text
    assert "b breaks q8." in text


def test_differing_examples_are_named():
    with pytest.raises(ablate.AblateError, match=r"only full \(seed 0\) has q2"):
        ablate.run_inline(SPEC, lambda cfg: {"f1": {f"q{i}": 1 for i in range(2 + cfg["a"])}})


def test_a_bare_mapping_of_scores_is_the_metric():
    report = ablate.run_inline(SPEC, lambda cfg: {i: cfg["a"] and i % 2 for i in range(100)})
    assert report.components[0].gain == 0.5
