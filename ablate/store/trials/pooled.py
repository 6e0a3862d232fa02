"""Metrics that aren't means over examples, as scores whose mean they are.

Each score is a jackknife pseudo-value: the metric, plus what the example adds to it. Their spread
is the metric's noise, so they pair, group and test like any scores. They hold only for the
examples that they were computed from, so a subset needs its own.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ablate.errors import listed

LABEL = "label"
PREDICTED = {"auc": "probability", "macro_f1": "prediction"}  # the column that each metric reads
_TRUTHS = {"True": "1", "False": "0"}


def class_of(value: Any) -> str:
    """1, 1.0, True and "1" are one class."""
    if type(value) is str:
        return _TRUTHS.get(value, value)
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return _TRUTHS.get(text, text)


def is_auc(metric: str) -> bool:
    """Of a pooled metric, whose name may have its table's before it, as in test.auc."""
    return metric.endswith("auc")


def pooled_scores(
    metric: str, labels: Sequence[Any], predictions: Sequence[Any]
) -> list[float | None]:
    """A score for each example, with None where its prediction is.

    `metric` is a key of PREDICTED. A ValueError completes a sentence that starts with its name.
    """
    return _where_predicted(_auc if is_auc(metric) else _macro_f1, labels, predictions)


def own_scores(
    metric: str, labels: Sequence[Any], predictions: Sequence[Any]
) -> list[float | None]:
    """How well each example does by itself, from 0 to 1, for telling which ones changed."""
    return _where_predicted(_placements if is_auc(metric) else _hits, labels, predictions)


def _where_predicted(
    score: Callable[[list[str], list[Any]], list[float]],
    labels: Sequence[Any],
    predictions: Sequence[Any],
) -> list[float | None]:
    known = [index for index, predicted in enumerate(predictions) if predicted is not None]
    if not known or any(labels[index] is None for index in known):
        raise ValueError("needs a label and a prediction for each example")
    scores: Iterator[float] = iter(
        score([class_of(labels[i]) for i in known], [predictions[i] for i in known])
    )
    return [None if predicted is None else next(scores) for predicted in predictions]


def _placements(labels: list[str], predictions: list[Any]) -> list[float]:
    """The share of the other class that each example is on the right side of. Ties count half."""
    import numpy as np

    sizes = Counter(labels)
    if not sizes.keys() <= {"0", "1"}:
        raise ValueError(f"needs labels that are 0 or 1, and got {listed(sorted(sizes), 4)}")
    if min(sizes["0"], sizes["1"]) < 2:
        raise ValueError("needs at least two examples of each class")
    are_numbers = all(issubclass(kind, int | float) for kind in set(map(type, predictions)))
    if not are_numbers or any(map(math.isnan, predictions)):
        raise ValueError("needs a number as each example's probability")
    is_one = np.array(labels) == "1"
    ranks = np.unique(predictions, return_inverse=True)[1]
    zeros, ones = (np.bincount(ranks[own], minlength=len(ranks)) for own in (~is_one, is_one))
    below = [((own.cumsum() - own / 2) / own.sum())[ranks] for own in (zeros, ones)]
    shares: list[float] = np.where(is_one, below[0], 1 - below[1]).tolist()
    return shares


def _auc(labels: list[str], predictions: list[Any]) -> list[float]:
    shares, sizes, count = _placements(labels, predictions), Counter(labels), len(labels)
    auc = math.fsum(shares) / count
    return [
        auc + (share - auc) * (count - 1) / (sizes[label] - 1)
        for label, share in zip(labels, shares, strict=True)
    ]


def _hits(labels: list[str], predictions: list[Any]) -> list[float]:
    return [float(own == class_of(p)) for own, p in zip(labels, predictions, strict=True)]


def _macro_f1(labels: list[str], predictions: list[Any]) -> list[float]:
    """Over the classes among the labels, so that every variant is averaged over the same ones."""
    classes = set(labels)
    if any(type(p) is float and class_of(p) not in classes and p % 1 for p in predictions):
        raise ValueError("needs a class as each example's prediction, not a probability")
    pairs = list(zip(labels, map(class_of, predictions), strict=True))
    hits = Counter(label for label, predicted in pairs if label == predicted)
    mentions = Counter(name for pair in pairs for name in pair)

    def f1(name: str, without: tuple[str, ...] = ()) -> float:
        right, all_ = hits[name] - (without == (name, name)), mentions[name] - without.count(name)
        return 2 * right / all_ / len(classes) if all_ else 0.0

    adds = {pair: sum(f1(c) - f1(c, pair) for c in classes & {*pair}) for pair in set(pairs)}
    whole, usual = math.fsum(map(f1, classes)), math.fsum(map(adds.__getitem__, pairs)) / len(pairs)
    return [whole + (len(pairs) - 1) * (adds[pair] - usual) for pair in pairs]
