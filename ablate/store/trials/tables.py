"""The per-example metrics in the tables that an attempt returned."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ablate.errors import encodable, listed
from ablate.store.record import Examples
from ablate.store.trials.attempt import BARE, ERROR, IS_INFINITE, IS_NAN, Attempt
from ablate.store.trials.pooled import LABEL, PREDICTED, class_of, is_auc, pooled_scores
from ablate.store.trials.values import is_gap

NO_SCORE = "no score"
_LONGEST_ERROR = 200
_MOST_CLASSES = 100  # more labels are probably free text, unless the spec asks for their metric


def mean_of(scores: list[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return math.fsum(known) / len(known) if known else None


def first_line(error: str) -> str:
    """Cut between words, so that no part of a credential is left to be missed later."""
    line = error.strip().split("\n")[0]
    return line if len(line) <= _LONGEST_ERROR else f"{line[:_LONGEST_ERROR].rpartition(' ')[0]}..."


def tally(errors: Iterable[tuple[str, int]]) -> Counter[str]:
    """Errors that read the same once they have been cut or redacted are counted together."""
    counts = Counter[str]()
    for error, count in errors:
        counts[encodable(error)] += count
    return counts


def scored(attempt: Attempt, metric: str) -> tuple[Attempt, Examples | None]:
    """The attempt with every table's means, and the metric's examples if it has any."""
    found: dict[str, Examples] = {}
    means, unusable = dict(attempt.means), dict(attempt.unusable)
    for table in attempt.examples:
        for name, own in _metrics_in(attempt, table, metric):
            if isinstance(own, str):
                unusable[name] = own
            elif (mean := mean_of(own.scores)) is None:
                unusable[name] = f"failed on every example: {listed(own.errors, 2)}"
            else:
                found[name], means[name] = own, mean
    main = found.pop(metric, None) or found.pop(BARE, None)
    return replace(attempt, means=means, unusable=unusable), main and _joined(main, found)


def _metrics_in(attempt: Attempt, table: str, metric: str) -> Iterator[tuple[str, Examples | str]]:
    """Each with its examples, or with why it has none."""
    ids, scores, groups = attempt.examples[table]
    fields = dict(attempt.fields.get(table, {}))
    errors = [e if isinstance(e, str) else None for e in fields.get(ERROR) or [None] * len(ids)]
    if any(errors):
        del fields[ERROR]
    texts = {name: [None if is_gap(v) else v for v in own] for name, own in fields.items()}

    def unless_failed(column: list[Any]) -> list[Any]:
        return [None if error else value for value, error in zip(column, errors, strict=True)]

    def examples(own: list[float | None], **more: Any) -> Examples:
        why = (e or NO_SCORE for score, e in zip(own, errors, strict=True) if score is None)
        counts = Counter(map(first_line, why))
        return Examples(ids, own, groups, errors=dict(counts), fields=texts, **more)

    def named(column: str) -> str:
        return table if column == table.rpartition(".")[2] else f"{table}.{column}".lstrip(".")

    if scores:
        yield table, examples(scores)
        return
    if table == metric and metric.rpartition(".")[2] not in {*fields, *PREDICTED}:
        yield table, f'needs a "score" for each example. It has {listed(["id", *fields])}'
    for column, values in fields.items():
        if column not in (LABEL, *PREDICTED.values()) and _are_numbers(values):
            own = [value if value is None else float(value) for value in unless_failed(values)]
            yield named(column), _not_finite(ids, own) or examples(own)
    for pooled, column in PREDICTED.items():
        name = named(pooled)
        if pooled in fields:
            continue
        if not fields.keys() >= {LABEL, column}:
            if name == metric:
                yield name, f'needs "{LABEL}" and "{column}" for each example, or else a "score"'
            continue
        labels = [None if is_gap(label) else class_of(label) for label in fields[LABEL]]
        predicted, classes = unless_failed(fields[column]), {*labels, None}
        if len(classes) > _MOST_CLASSES and metric.rpartition(".")[2] != pooled:
            continue
        if fault := _not_finite(ids, predicted):
            yield name, fault
            continue
        try:
            own = pooled_scores(pooled, labels, predicted)
        except ValueError as reason:
            yield name, str(reason)
        else:
            if not is_auc(pooled):  # all that is no class is equally wrong, however long its text
                named_as = (p if p is None else class_of(p) for p in predicted)
                predicted = [p if p in classes else "(other)" for p in named_as]
            yield name, examples(own, labels=labels, predictions={name: predicted})


def _are_numbers(values: list[Any]) -> bool:
    kinds = set(map(type, values)) - {type(None)}
    return bool(kinds) and kinds <= {int, float, bool}


def _not_finite(ids: list[str], values: list[Any]) -> str | None:
    for example, value in zip(ids, values, strict=True):
        if type(value) is float and not math.isfinite(value):
            return f'for the example "{example}" {IS_NAN if math.isnan(value) else IS_INFINITE}'
    return None


def _joined(main: Examples, others: dict[str, Examples]) -> Examples:
    """With the other metrics that score the same examples, in the same groups."""
    joined = replace(main, others={}, fields={**main.fields}, predictions={**main.predictions})
    for name, other in others.items():
        place = {example: index for index, example in enumerate(other.ids)}
        if place.keys() != set(main.ids):
            continue
        order = [place[example] for example in main.ids]
        groups = other.groups and in_order(other.groups, order)
        labels = other.labels and in_order(other.labels, order)
        if groups not in (None, main.groups) or (labels and joined.labels not in (None, labels)):
            continue
        joined = replace(joined, labels=joined.labels or labels)
        joined.others[name] = in_order(other.scores, order)
        for own, theirs in ((joined.fields, other.fields), (joined.predictions, other.predictions)):
            own |= {
                key: in_order(column, order) for key, column in theirs.items() if key not in own
            }
    return joined


def in_order(column: list[Any], order: list[int]) -> list[Any]:
    return [column[index] for index in order]
