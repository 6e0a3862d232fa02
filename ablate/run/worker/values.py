"""Sorting what a trial returned into numbers, per-example scores, and what is neither."""

import math
from collections.abc import Mapping
from typing import Any

from ablate.store.trials.attempt import BARE, IS_INFINITE, IS_NAN, Attempt, Columns

DEEPEST = 3
MOST_METRICS = 20  # more plain numbers than this, under per_example, are examples' scores


class _UnusableError(Exception):
    """The message completes a sentence that starts with the metric's name."""


def values_of(returned: Any, examples_of: str | None) -> Attempt:
    """Every number is kept, so that the spec's metric can change without a rerun."""
    if type(returned) in (float, int) and -1e300 < returned < 1e300:
        return Attempt(metrics={BARE: float(returned)})
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    elif hasattr(returned, "__dataclass_fields__"):
        returned = {name: getattr(returned, name) for name in returned.__dataclass_fields__}
    values = Attempt()
    is_named = _is_mapping(returned) and not (
        examples_of and _is_bare_scores(returned, examples_of)
    )
    _collect(values, returned if is_named else {BARE: returned}, "", examples_of)
    return values


def _is_bare_scores(mapping: Any, metric: str) -> bool:
    """Whether it maps ids to scores, not names to metrics."""
    has_columns = any(_is_mapping(value) or type(value) is list for value in mapping.values())
    are_ids = len(mapping) > MOST_METRICS or all(str(key)[-1:].isdigit() for key in mapping)
    return are_ids and metric not in mapping and not has_columns


def _is_mapping(value: Any) -> bool:
    # A first check against an abstract class is slow, and in a fork every check is a first.
    kind = type(value)
    return kind is dict or (kind not in (float, int, bool) and isinstance(value, Mapping))


def _collect(values: Attempt, mapping: Any, prefix: str, examples_of: str | None) -> None:
    for key, value in mapping.items():
        name = f"{prefix}{key}"
        nested = _is_mapping(value)
        leads_to_examples = (examples_of or "").startswith(f"{name}.")
        try:
            if examples_of and not leads_to_examples and (nested or type(value) is list):
                columns = _examples(value)
                values.means[name] = math.fsum(columns[1]) / len(columns[1])
                if name in (examples_of, BARE):
                    values.examples = {name: columns}
            elif nested and name.count(".") < DEEPEST:
                _collect(values, value, f"{name}.", examples_of)
            else:
                values.metrics[name] = _number(value)
        except _UnusableError as reason:
            values.unusable[name] = str(reason)


def _number(value: Any) -> float:
    if type(value) is not float:
        value = _as_float(value)
    if not math.isfinite(value):
        raise _UnusableError(IS_NAN if math.isnan(value) else IS_INFINITE)
    return value  # type: ignore[no-any-return]


def _as_float(value: Any) -> float:
    if value is None:
        raise _UnusableError("is None. Is a return statement missing?")
    if isinstance(value, (list, tuple)):
        raise _UnusableError(
            f"is a {type(value).__name__}, which is never averaged on a guess. "
            "Return one number, or set per_example: true"
        )
    try:
        single = value.item() if hasattr(value, "item") else value  # tensors and NumPy's scalars
        if isinstance(single, (str, bytes)):
            raise _UnusableError(f"is the text {single[:40]!r}, not a number")
        return float(single)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        shape = f" of shape {tuple(value.shape)}" if hasattr(value, "shape") else ""
        raise _UnusableError(f"is a {type(value).__name__}{shape}, not one number") from None


def _examples(value: Any) -> Columns:
    groups = None
    if _is_mapping(value):
        pairs = list(value.items())
    elif all(_is_mapping(row) and "id" in row and "score" in row for row in value):
        pairs = [(row["id"], row["score"]) for row in value]
        if any(row.get("group") is not None for row in value):
            if lone := [row["id"] for row in value if row.get("group") is None]:
                raise _UnusableError(f'has groups, but none for the example "{lone[0]}"')
            groups = [_text(row["group"]) for row in value]
    else:
        raise _UnusableError('must be a list of {"id": ..., "score": ...}, or map ids to scores')
    if not pairs:
        raise _UnusableError("has no examples")
    scores: dict[str, float] = {}
    for key, score in pairs:
        example = _text(key)
        if example in scores:
            raise _UnusableError(f'has the example "{example}" twice')
        try:
            scores[example] = _number(score)
        except _UnusableError as reason:
            raise _UnusableError(f'for the example "{example}" {reason}') from None
    return list(scores), list(scores.values()), groups


def _text(key: Any) -> str:
    return str(key.item() if hasattr(key, "item") else key)
