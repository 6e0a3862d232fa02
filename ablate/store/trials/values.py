"""Sorting what a trial returned into numbers, curves, per-example scores, and what is neither."""

import json
import math
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

from ablate.credentials import Redactor
from ablate.store.trials.attempt import BARE, ERROR, IS_INFINITE, IS_NAN, Attempt, Columns
from ablate.store.trials.curves import Curve

DEEPEST = 3
MOST_METRICS = 20  # more plain numbers than this, under per_example, are examples' scores
LISTS = "list of "  # how the tables of returned lists are named
IS_NONE = "is None. Is a return statement missing?"
IS_TEXT = "is the text"
_LONGEST_FIELD = 10_000
_WITHOUT_KEYS = Redactor()
_ENDS_EARLY = "is missing from the last rows. If it isn't measured every time, set metric.at"


class _UnusableError(Exception):
    """The message completes a sentence that starts with the metric's name."""


def values_of(returned: Any, examples_of: str | None) -> Attempt:
    """Every number is kept, so that the spec's metric can change without a rerun."""
    if type(returned) in (float, int) and -1e300 < returned < 1e300:
        return Attempt(metrics={BARE: float(returned)})
    returned, values = _unpacked(returned), Attempt()
    if examples_of and _is_series(returned) and examples_of in returned:
        returned = returned.to_dict()
    is_named = _is_mapping(returned) and not (
        examples_of and _is_bare_scores(returned, examples_of)
    )
    _collect(values, returned if is_named else {BARE: returned}, "", examples_of)
    return values


def flattened(returned: Any, name: str = BARE) -> Iterator[tuple[str, Any]]:
    """Each value under its name, with dots for nested mappings."""
    returned = returned if type(returned) in (float, int, bool, str) else _unpacked(returned)
    if _is_mapping(returned) and name.count(".") < DEEPEST:
        for key, value in returned.items():
            yield from flattened(value, f"{name}.{key}" if name else str(key))
    else:
        yield name, returned


def sorting_for(examples_of: str | None) -> str:
    """Metrics for which this is the same can be read from the same values."""
    return f"examples in {examples_of.rpartition('.')[0]}" if examples_of else "numbers"


class Rows:
    """Gathers curves from a mapping for each epoch, line or match. Any may lack some names."""

    def __init__(self, table: str = "rows") -> None:
        self.count = 0
        self._table = table
        self._columns: dict[str, tuple[array[float], array[float]]] = {}  # rows and values
        self._doubts: dict[str, tuple[int, str]] = {}  # the last row that had no number, and why

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def add(self, row: Any, prefix: str = "") -> None:
        self._fill(row, prefix)
        self.count += 1

    def add_yielded(self, row: Any) -> None:
        row = _unpacked(row)
        self.add(row if _is_mapping(row) else {BARE: row})

    def doubt(self, name: str, why: str) -> None:
        self._doubts[name] = self.count, why

    def latest(self) -> dict[str, float]:
        return {name: values[-1] for name, (_, values) in self._columns.items()}

    def values(self) -> Attempt:
        found = Attempt()
        curves = {name: Curve(self._table, *column) for name, column in self._columns.items()}

        @cache
        def has_only_gaps(row: float, earlier: float) -> bool:
            """It has nothing that the earlier row lacks."""
            return not any(other.at(row) and not other.at(earlier) for other in curves.values())

        for name, curve in curves.items():
            (row, why), last = self._doubts.get(name, (-1, "")), curve.places[-1]
            add_curve(found, name, curve._replace(fault=why))
            # A gap where a value was due is how pandas writes NaN, so no earlier one counts.
            due = last + _stride(curve.places) if last < self.count - 1 else math.inf
            if name in found.metrics and (
                row > last or (due < self.count and has_only_gaps(due, last))
            ):
                del found.metrics[name]
                found.unusable[name] = why if row > last else _ENDS_EARLY
        found.unusable |= {n: why for n, (_, why) in self._doubts.items() if n not in curves}
        return found

    def ending_on(self, last: Any, examples_of: str | None) -> Attempt:
        """The last row's values, with the curves, and with what only earlier rows had."""
        found = values_of(last, examples_of)
        if not examples_of:
            earlier, own = self.values(), found.metrics | found.unusable
            found.metrics |= {n: v for n, v in earlier.metrics.items() if n not in own}
            found.unusable |= {n: why for n, why in earlier.unusable.items() if n not in own}
            found.curves = earlier.curves | found.curves
        return found

    def _fill(self, row: Any, prefix: str) -> None:
        for key, value in row.items():
            name = f"{prefix}{key}"
            if type(value) is not float:
                if value is None:
                    continue
                if _is_mapping(value) and name.count(".") < DEEPEST:
                    self._fill(value, f"{name}.")
                    continue
                try:
                    value = _as_float(value)
                except _UnusableError as reason:
                    self.doubt(name, str(reason))
                    continue
            if (column := self._columns.get(name)) is None:
                column = self._columns[name] = array("d"), array("d")
            column[0].append(self.count)
            column[1].append(value)


def _stride(places: Sequence[float]) -> float:
    """The rows from one value to the next, if that is always the same."""
    gaps = {later - earlier for earlier, later in pairwise(places)} or {1}
    return gaps.pop() if len(gaps) == 1 else math.inf


def add_value(values: Attempt, name: str, value: Any) -> None:
    try:
        values.metrics[name] = _number(value)
    except _UnusableError as reason:
        values.unusable[name] = str(reason)


def add_curve(values: Attempt, name: str, curve: Curve) -> None:
    values.curves[name] = curve.stored()
    add_value(values, name, curve.values[-1])


def _add_list(values: Attempt, name: str, items: Any) -> None:
    """It may be epochs or folds, so it has no value until `at` says which."""
    items = items.tolist() if getattr(items, "ndim", 0) == 1 else items
    if not isinstance(items, (list, tuple)) or not items or isinstance(items[0], (str, list)):
        return
    rows = Rows(f"{LISTS}{len(items)}")
    for item in items:
        if _is_mapping(item):
            rows.add(item, name and f"{name}.")
        else:
            rows.add({name: item})
    if items[-1] is None:
        rows.doubt(name, "is a list that ends on None")
    curves = rows.values().curves
    values.curves |= curves
    values.unusable |= dict.fromkeys(curves.keys() - {name}, _is_a_list("list"))
    if curves and name == BARE and name not in curves:
        del values.unusable[name]


def _is_a_list(kind: str) -> str:
    return (
        f"is a {kind}, which is never averaged on a guess. "
        "Set metric.at to last, best or mean, or set per_example: true"
    )


def _unpacked(returned: Any) -> Any:
    if hasattr(returned, "_asdict"):
        return returned._asdict()
    if hasattr(returned, "__dataclass_fields__"):
        return {name: getattr(returned, name) for name in returned.__dataclass_fields__}
    return returned


def _is_bare_scores(mapping: Any, metric: str) -> bool:
    """Whether it maps ids to scores, not names to metrics."""
    has_columns = any(_is_mapping(value) or _is_table(value) for value in mapping.values())
    are_ids = len(mapping) > MOST_METRICS or all(str(key)[-1:].isdigit() for key in mapping)
    return are_ids and metric not in mapping and not has_columns


def _is_mapping(value: Any) -> bool:
    # A first check against an abstract class is slow, and in a fork every check is a first.
    kind = type(value)
    return kind is dict or (kind not in (float, int, bool) and isinstance(value, Mapping))


def _is_table(value: Any) -> bool:
    """A list of records, a DataFrame or a Series."""
    return type(value) is list or hasattr(value, "iloc")


def _is_series(value: Any) -> bool:
    return hasattr(value, "iloc") and value.ndim == 1


def _collect(values: Attempt, mapping: Any, prefix: str, examples_of: str | None) -> None:
    for key, value in mapping.items():
        name = f"{prefix}{key}"
        nested = _is_mapping(value)
        leads_to_examples = (examples_of or "").startswith(f"{name}.")
        try:
            if examples_of and (_is_table(value) or (nested and not leads_to_examples)):
                values.examples[name], fields = _examples(value)
                values.fields |= {name: fields} if fields else {}
            elif nested and name.count(".") < DEEPEST:
                _collect(values, value, f"{name}.", examples_of)
            else:
                values.metrics[name] = _number(value)
        except _UnusableError as reason:
            values.unusable[name] = str(reason)
            if not examples_of:
                _add_list(values, name, value)


def _number(value: Any) -> float:
    if type(value) is not float:
        value = _as_float(value)
    if not math.isfinite(value):
        raise _UnusableError(IS_NAN if math.isnan(value) else IS_INFINITE)
    return value  # type: ignore[no-any-return]


def _as_float(value: Any) -> float:
    if value is None:
        raise _UnusableError(IS_NONE)
    if isinstance(value, (list, tuple)):
        raise _UnusableError(_is_a_list(type(value).__name__))
    try:
        single = value.item() if hasattr(value, "item") else value  # tensors and NumPy's scalars
        if isinstance(single, (str, bytes)):
            raise _UnusableError(f"{IS_TEXT} {single[:40]!r}, not a number")
        return float(single)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        shape = f" of shape {tuple(value.shape)}" if hasattr(value, "shape") else ""
        raise _UnusableError(f"is a {type(value).__name__}{shape}, not one number") from None


def _examples(value: Any) -> tuple[Columns, dict[str, list[Any]]]:
    columns = _columns(value)
    ids, groups = [*map(_text, columns.pop("id"))], columns.pop("group", [])
    if not ids:
        raise _UnusableError("has no examples")
    if len(set(ids)) < len(ids):
        twice = next(example for example, count in Counter(ids).items() if count > 1)
        raise _UnusableError(f'has the example "{twice}" twice')
    lone = [example for example, group in zip(ids, groups, strict=False) if is_gap(group)]
    if 0 < len(lone) < len(ids):
        raise _UnusableError(f'has groups, but none for the example "{lone[0]}"')
    errors = [_error(error) for error in columns.get(ERROR) or [None] * len(ids)]
    scores: list[float | None] = []
    for example, score, error in zip(ids, columns.pop("score", []), errors, strict=False):
        try:
            scores.append(None if error or score is None else _number(score))
        except _UnusableError as reason:
            raise _UnusableError(f'for the example "{example}" {reason}') from None
    fields = {name: [*map(_field, column)] for name, column in columns.items()}
    fields |= {ERROR: errors} if any(errors) else {}
    return (ids, scores, [*map(_text, groups)] if groups and not lone else None), fields


def _columns(table: Any) -> dict[str, list[Any]]:
    if _is_mapping(table):
        return {"id": list(table), "score": list(table.values())}
    if _is_series(table):
        table = table.to_frame("score")
    if hasattr(table, "iloc"):
        index = table.index
        named = {n: list(index.get_level_values(n)) for n in index.names if n is not None}
        return {"id": list(index)} | {str(n): c for n, c in (named | table.to_dict("list")).items()}
    if not all(_is_mapping(row) and "id" in row for row in table):
        raise _UnusableError('must be a list of {"id": ..., "score": ...}, or map ids to scores')
    names = {"id": None} | {name: None for row in table for name in row}
    return {str(name): [row.get(name) for row in table] for name in names}


def is_gap(value: Any) -> bool:
    """pandas writes NaN for None."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def _error(value: Any) -> str | None:
    """A number under that name is a measurement."""
    if isinstance(value, BaseException):
        value = f"{type(value).__name__}: {value}"
    return _field(value) if isinstance(value, str) and value else None


def _field(value: Any) -> Any:
    """A number, text or None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, (dict, list, tuple)):
        with suppress(TypeError, ValueError):
            value = json.dumps(value, ensure_ascii=False, default=str)
    return _WITHOUT_KEYS(str(value))[:_LONGEST_FIELD]


def _text(key: Any) -> str:
    return str(key.item() if hasattr(key, "item") else key)
