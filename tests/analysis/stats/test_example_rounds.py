"""Stopping early on examples, rare flips, and examples that failed."""

import json

import numpy as np
import pytest

import ablate
from ablate.analysis.stats.differences import Differences
from ablate.analysis.stats.example_rounds import _at_looks, judge_in_example_rounds
from ablate.analysis.stats.fixed import decide

MARGIN = 0.02


def against_full(full, other, groups=None):
    return Differences(np.array([[full], [other]], dtype=float), np.array([-1.0, 1.0]), groups)


def verdict(full, other, margin=MARGIN):
    return decide([against_full(full, other).estimate(margin)], margin=margin)[0]


def stopped(family, ends):
    """Replaying all the data stops where the rounds would have."""
    return judge_in_example_rounds(family, ends, least=100, margin=MARGIN, alpha=0.05)


@pytest.mark.parametrize(
    ("breaks", "fixes", "false"),
    [
        (0.02, 0.0, {"negligible"}),
        (0.05, 0.03, {"negligible"}),
        (0.02, 0.02, {"positive", "negative"}),
    ],
)
def test_false_claims_stay_rare_at_the_margin_and_at_zero(breaks, fixes, false):
    rng, count, wrong = np.random.default_rng(0), 3000, 0
    for _ in range(100):
        draws = rng.random((3, count))
        family = [against_full(own < breaks, own > 1 - fixes) for own in draws]
        wrong += any(row.outcome in false for row in stopped(family, np.arange(1, count + 1)))
    assert wrong <= 7


def test_groups_that_move_together_are_not_taken_for_many_examples():
    rng, groups, wrong = np.random.default_rng(0), np.repeat(np.arange(100), 20), 0
    for _ in range(60):
        scores = rng.normal(size=(2, 100))[:, groups] + rng.normal(size=(2, 2000))
        (row,) = stopped([against_full(*scores, groups)], np.arange(20, 2001, 20))
        wrong += row.outcome != "inconclusive"
        assert row.examples % 20 == 0
    assert wrong <= 5


def test_a_few_ties_dont_show_that_flips_are_rare():
    ones = np.ones(3000)
    (row,) = stopped([against_full(ones, ones)], np.arange(1, 3001))
    assert row.outcome == "negligible" and (1 - MARGIN) ** row.examples < 0.01
    two_flips = np.r_[0, 0, np.ones(298)]
    assert verdict(np.ones(300), two_flips).outcome == "inconclusive"


def test_a_change_on_every_example_is_an_effect():
    assert verdict(np.ones(30), np.zeros(30)).outcome == "negative"
    assert verdict(np.full(30, 0.8), np.full(30, 0.7)).outcome == "unmeasured"


def test_a_verdict_stands_only_if_no_score_for_the_failed_could_overturn_it():
    full, other = np.ones(1000), np.r_[np.zeros(50), np.ones(950)]
    assert verdict(np.r_[full[:-5], [np.nan] * 5], other).outcome == "negative"
    unsure = verdict(np.r_[full[:-60], [np.nan] * 60], other)
    assert unsure.outcome == "inconclusive" and unsure.bounds[1] > 0
    assert verdict(full, np.r_[[np.nan] * 30, np.ones(970)]).outcome == "inconclusive"


def study(tmp_path, score, count, **fields):
    file = tmp_path / "q.jsonl"
    file.write_text("".join(json.dumps({"id": i}) + "\n" for i in range(count)))
    examples = {"file": str(file), **fields.pop("examples", {})}
    spec = {"metric": "accuracy", "components": ["a"], "examples": examples, **fields}
    return ablate.run_inline(spec, score)


def test_means_over_different_examples_are_put_on_fulls_footing(tmp_path):
    hard = np.random.default_rng(0).random(3000)

    def score(cfg, example):
        right = hard[example["id"]] < 0.3 + 0.4 * cfg["a"] + 0.01 * cfg["b"]
        return {"accuracy": right, "tokens": example["id"] + 100 * cfg["a"]}

    report = study(tmp_path, score, 3000, components=["a", "b"], examples={"min": 50})
    full, early = report.variants[:2]
    assert early.examples == 50 < full.examples and full.own_mean is None
    assert early.mean - full.mean == pytest.approx(early.delta) != early.own_mean - full.mean
    assert early.secondary["tokens"] == pytest.approx(full.secondary["tokens"] - 100)


def test_an_open_row_says_how_many_more_examples_it_needs(tmp_path):
    draws = np.random.default_rng(1).normal(size=(2, 100))
    draws -= draws.mean(axis=1, keepdims=True)
    report = study(tmp_path, lambda c, e: draws[int(c["a"]), e["id"]] + 0.1 * c["a"], 100)
    std = np.std(draws[1] - draws[0], ddof=1)
    assert report.components[0].more_examples == pytest.approx((28 * std) ** 2 - 100, rel=0.1)
    assert "more examples" in report.readings[-1].text


def test_two_seeds_say_why_they_cost_power_and_samples_dont(tmp_path):
    def score(cfg, example, seed):
        return np.random.default_rng([example["id"], seed, cfg["a"]]).normal(0.25 * cfg["a"])

    seeded = study(tmp_path, score, 300, seeds=2)
    assert seeded.components[0].verdict == "inconclusive"
    assert "seeds: 1 and examples.samples: 2" in seeded.readings[-1].text
    assert study(tmp_path, score, 300, examples={"samples": 2}).components[0].verdict == "helps"


def test_an_outage_raises_inline_with_its_cause(tmp_path):
    with pytest.raises(ablate.AblateError, match="16 calls in a row") as raised:
        study(tmp_path, lambda cfg, example: 1 / 0, 100, retries=0)
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_macro_f1_comes_from_each_examples_label_and_prediction(tmp_path):
    f1_score = pytest.importorskip("sklearn.metrics", reason="no scikit-learn").f1_score
    labels, guesses = np.random.default_rng(0).choice(["cat", "dog", "eel"], (2, 200)).tolist()
    better = labels[:100] + guesses[100:]

    def score(cfg, example):
        predicted = (better if cfg["a"] else guesses)[example["id"]]
        return {"label": labels[example["id"]], "prediction": predicted}

    report = study(tmp_path, score, 200, metric="macro_f1")
    expected = [f1_score(labels, own, average="macro") for own in (better, guesses)]
    assert [row.mean for row in report.variants[:2]] == pytest.approx(expected)
    assert report.components[0].verdict == "helps" and report.components[0].examples.broken == 0
    with pytest.raises(ablate.AblateError, match="one prediction for every example"):
        study(tmp_path, score, 200, metric="macro_f1", examples={"min": 20})


def test_the_examples_that_it_asks_for_would_settle_rare_flips():
    def with_flips(count):
        return verdict(np.ones(count), np.arange(count) % 120 > 0)

    open_ = with_flips(240)
    assert open_.outcome == "inconclusive"
    assert with_flips(open_.examples_to_settle).outcome != "inconclusive"


def test_a_switch_that_changes_nothing_is_identical_though_it_stopped_early(tmp_path):
    metric = {"name": "accuracy", "margin": 0.05}
    report = study(tmp_path, lambda c, e: e["id"] % 2, 2000, metric=metric, examples={"min": 50})
    assert report.components[0].verdict == "identical" and report.variants[1].examples < 500
    assert "identical" in [notice.kind for notice in report.warnings]


def test_remembered_looks_serve_only_the_same_scores_and_groups():
    full, other = np.random.default_rng(0).random((2, 400))
    groups = np.arange(400) // 4
    edited = np.concatenate([other[:1] + 0.5, other[1:]])
    for scores, own in ((other, groups), (edited, groups), (other, np.arange(400) // 2)):
        differences = against_full(full, scores, own)
        counts = [100, 200, 400]
        expected = [differences.leading(count).estimate(MARGIN) for count in counts]
        assert [*_at_looks(differences, counts, 400, MARGIN)] == expected
