import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

from ablate.store.trials.pooled import pooled_scores


def error_of(gaps):
    return np.std(gaps, ddof=1) / len(gaps) ** 0.5


def test_auc_is_scikit_learns_and_its_paired_error_is_delongs():
    rng = np.random.default_rng(0)
    y = rng.random(600) < 0.2
    shared = rng.normal(size=600)
    models = [np.round(shared + rng.normal(size=600) + y * skill, 1) for skill in (1, 1.5)]
    scores = [np.array(pooled_scores("auc", y.tolist(), p.tolist())) for p in models]
    for own, p in zip(scores, models, strict=True):
        assert own.mean() == pytest.approx(roc_auc_score(y, p), abs=1e-12)
    a, b = (np.sign(p[y][:, None] - p[~y]) / 2 for p in models)
    delong = np.hypot(error_of((a - b).mean(axis=0)), error_of((a - b).mean(axis=1)))
    assert error_of(scores[0] - scores[1]) == pytest.approx(delong, rel=0.01)


def test_macro_f1_is_scikit_learns_and_its_paired_error_is_the_bootstraps():
    rng = np.random.default_rng(0)
    y = rng.choice(4, 500, p=[0.6, 0.2, 0.15, 0.05])
    models = [np.where(rng.random(500) < skill, y, rng.choice(4, 500)) for skill in (0.5, 0.6)]
    scores = [np.array(pooled_scores("macro_f1", y.tolist(), p.tolist())) for p in models]
    for own, p in zip(scores, models, strict=True):
        assert own.mean() == pytest.approx(f1_score(y, p, average="macro"), abs=1e-12)

    def macro(p, rows):
        counts = np.bincount(4 * y[rows] + p[rows], minlength=16).reshape(4, 4)
        return np.mean(2 * counts.diagonal() / (counts.sum(0) + counts.sum(1)))

    gaps = [
        macro(models[0], rows) - macro(models[1], rows) for rows in rng.choice(500, (3000, 500))
    ]
    assert error_of(scores[0] - scores[1]) == pytest.approx(np.std(gaps), rel=0.05)


def test_a_prediction_that_is_no_class_is_only_wrong_and_a_gap_is_left_out():
    labels, said = ["a", "a", "b", "b", "b"], ["a", "dunno", "b", None, "a"]
    scores = pooled_scores("macro_f1", labels, said)
    expected = f1_score(list("aabb"), ["a", "dunno", "b", "a"], labels=["a", "b"], average="macro")
    assert scores[3] is None
    assert np.mean(scores[:3] + scores[4:]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "labels", "predictions", "cause"),
    [
        ("auc", ["cat", "dog"] * 2, [0.1, 0.2] * 2, "labels that are 0 or 1"),
        ("auc", [0, 0, 0, 1], [0.1] * 4, "two examples of each class"),
        ("auc", [0, 1] * 2, ["no", "yes"] * 2, "needs a number"),
        ("auc", [0, 1, 1, 0, None], [0.1] * 5, "needs a label"),
        ("macro_f1", [0, 1], [0.2, 0.9], "not a probability"),
    ],
)
def test_refusals(metric, labels, predictions, cause):
    with pytest.raises(ValueError, match=cause):
        pooled_scores(metric, labels, predictions)
