"""Finds the runs in a JSON document: records, or values under levels of keys."""

from collections.abc import Iterator
from typing import Any

from ablate.errors import AblateError
from ablate.store.foreign import words
from ablate.store.foreign.names import is_variant_name
from ablate.store.foreign.nodes import (
    MAX_DEPTH,
    Leaf,
    as_text,
    is_id,
    is_names,
    is_scalar,
    is_values,
    too_deep,
)
from ablate.store.foreign.table import POSITION, show

_WRAPPERS = {"results", "runs", "data", "records", "rows", "trials", "experiments", "variants"}
_WRAPPERS |= {"ablations", "metrics", "per_seed", "values", "scores", "seeds", "datasets"}
_ASIDES = {"config", "meta", "metadata", "params", "args", "hparams", "settings", "summary"}
_ASIDES |= {"schema", "notes", "tags"}
_CONTEXT = words.VARIANT | words.DATASET | words.METRIC_NAME | words.STATE


def leaves(node: Any, at: Leaf) -> Iterator[Leaf]:
    if isinstance(node, dict):
        yield from _mapping_leaves(node, at)
    elif not isinstance(node, list):
        yield at.having({"value": as_text(node)})
    elif is_values(node):
        yield from _side_by_side({"value": node or [None]}, at)
    else:
        for index, item in enumerate(node):
            here = at.into(str(index))
            if not isinstance(item, dict):
                raise AblateError(
                    f"{show(here.place)}: expected a record or one run's value. "
                    "Give a list of records, or a list with one number for each seed."
                )
            yield from record_leaves(item, here)


def record_leaves(record: dict[str, Any], at: Leaf) -> Iterator[Leaf]:
    """One run; or several, where a record without a seed has lists of results."""
    fields: dict[str, str] = {}
    lists: dict[str, list[Any]] = {}
    _flatten(record, "", fields, lists, at, at.depth)
    at = at.having(fields)
    if not lists or any(map(words.is_seed, at.fields)):
        yield at
        return
    at = _with_seeds(lists, at)
    results = {
        name: items
        for name, items in lists.items()
        if items is not at.seeds and (words.is_metric(name) or _is_wrapper(name))
    }
    if nested := [name for name, items in results.items() if not is_values(items)]:
        yield from leaves(results[nested[0]], at.into(nested[0]))
    else:
        named = {"value" if words.is_seed(name) else name: items for name, items in results.items()}
        yield from _side_by_side(named, at) if any(named.values()) else [at]


def _flatten(
    record: dict[str, Any],
    prefix: str,
    fields: dict[str, str],
    lists: dict[str, list[Any]],
    at: Leaf,
    depth: int,
) -> None:
    if depth > MAX_DEPTH:
        raise too_deep(at.place)
    for name, value in record.items():
        name = prefix + name.strip()
        if isinstance(value, str):
            fields[name] = value.strip()
        elif isinstance(value, dict):
            _flatten(value, f"{name}.", fields, lists, at, depth + 1)
        elif isinstance(value, list):
            lists[name] = value
        else:
            fields[name] = as_text(value)


def _mapping_leaves(node: dict[str, Any], at: Leaf) -> Iterator[Leaf]:
    plain = {name: as_text(value) for name, value in node.items() if is_scalar(value)}
    if any(words.is_seed(name) for name in plain) and any(map(words.is_metric, plain)):
        yield from record_leaves(node, at)
        return
    if columns := _as_columns(node):
        yield from _side_by_side(columns, at)
        return
    at = _with_seeds(node, at)
    context = {name: text for name, text in plain.items() if words.key(name) in _CONTEXT}
    at = at.having(context)
    entries = _entries({name: value for name, value in node.items() if name not in context}, at)
    wrappers = [name for name in entries if _is_wrapper(name) and not is_scalar(entries[name])]
    peers = [name for name in entries if name not in wrappers and not is_scalar(entries[name])]
    if len(wrappers) == 1 and not any(is_variant_name(n) or words.is_metric(n) for n in peers):
        own = {name: text for name, text in plain.items() if words.key(name) in {"seed", "fold"}}
        yield from leaves(entries[wrappers[0]], at.having(own).into(wrappers[0]))
        return
    for name, value in entries.items():
        yield from leaves(value, at.into(name, level=True))


def _entries(node: dict[str, Any], at: Leaf) -> dict[str, Any]:
    """The keys that lead to results: not settings, summaries or remarks."""
    entries = {
        name: value
        for name, value in node.items()
        if words.key(name) not in _ASIDES and not is_names(value)
        if at.seeds is None or value is not at.seeds
    }
    summaries = {name for name in entries if words.key(name) in words.SUMMARY}
    # Among variants, "mean" and "max" are variants too.
    shapes = {
        type(value)
        for name, value in entries.items()
        if not (name in summaries or _is_wrapper(name))
        if not (words.numbered(name) or words.is_metric(name) or words.is_spread(name))
    }
    entries = {n: v for n, v in entries.items() if n not in summaries or type(v) in shapes}
    if all(map(is_scalar, entries.values())):
        return entries
    # Beside lists, a lone value is a remark, unless it stands for a variant.
    return {n: v for n, v in entries.items() if not isinstance(v, str | bool) or is_variant_name(n)}


def _is_wrapper(name: str) -> bool:
    return words.key(name) in _WRAPPERS


def _as_columns(node: dict[str, Any]) -> dict[str, list[Any]] | None:
    """A data frame saved by column, or as `columns` and `data`."""
    names, rows = node.get("columns"), node.get("data")
    if isinstance(names, list) and isinstance(rows, list):
        if all(isinstance(row, list) and len(row) == len(names) for row in rows):
            return {as_text(name): [row[i] for row in rows] for i, name in enumerate(names)}
        return None
    if any(map(is_scalar, node.values())):
        return None
    columns = {n: list(v.values()) if isinstance(v, dict) else v for n, v in node.items()}
    if not all(map(is_values, columns.values())) or len(set(map(len, columns.values()))) != 1:
        return None
    has_names = any(is_names(cells) and words.is_heading(n) for n, cells in columns.items())
    has_seeds = any(words.key(name) == "seed" for name in columns)
    return columns if has_names or has_seeds else None


def _with_seeds(node: dict[str, Any], at: Leaf) -> Leaf:
    """Takes up a list of seed ids, which then numbers the lists beside and below it."""
    for name, items in node.items():
        listed = isinstance(items, list) and items and words.is_seed(name)
        if listed and all(is_id(item) for item in items):
            return at._replace(seeds=items)
    return at


def _side_by_side(lists: dict[str, list[Any]], at: Leaf) -> Iterator[Leaf]:
    lengths = {name: len(items) for name, items in lists.items()}
    if at.seeds:
        lengths["seeds"] = len(at.seeds)
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f"{name} has {length}" for name, length in lengths.items())
        raise AblateError(
            f"{show(at.place)}: the lists differ in length ({sizes}). "
            "Put null where a run has no value."
        )
    names = [*lists, "seed" if at.seeds else POSITION]
    ids = at.seeds or map(str, range(max(lengths.values())))
    for index, cells in enumerate(zip(*lists.values(), ids, strict=True)):
        yield at.into(str(index)).having(dict(zip(names, map(as_text, cells), strict=True)))
