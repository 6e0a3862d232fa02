"""JSON and JSON Lines: records, or values under levels of keys."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import is_number
from ablate.importers.table import POSITION, Row, Table, only_summaries
from ablate.importers.variants import is_variant_name
from ablate.store.choices import Choices

_WRAPPERS = words.among(
    "results runs data records rows trials experiments variants ablations metrics per_seed "
    "values scores seeds datasets"
)
_ASIDES = words.among("config meta metadata params args hparams settings summary schema notes tags")
_CONTEXT = words.VARIANT | words.DATASET | words.METRIC_NAME | words.STATE | words.FOLD | {"seed"}
_CONTENT = re.compile(r"\S")


class _Spot(NamedTuple):
    """A place in a document, with all that its ancestors say about the runs there."""

    place: str
    skipped: list[str]  # one list for the whole file
    levels: tuple[str, ...] = ()
    cells: dict[str, str] = {}
    seeds: list[str] | None = None

    def into(self, step: object) -> "_Spot":
        return self._replace(place=f"{self.place}{'' if ' at /' in self.place else ' at '}/{step}")

    def having(self, cells: dict[str, Any]) -> "_Spot":
        texts = {n: "" if v is None else str(v).strip() for n, v in cells.items() if _is_cell(v)}
        return self._replace(cells=self.cells | texts)


def read_json(source: str, text: str, choices: Choices, form: str) -> Table:
    skipped: list[str] = []
    try:
        documents = list(_documents(source, text))
        if len(documents) == 1 and form == "JSON":
            runs = list(_runs(documents[0][1], _Spot(source, skipped)))
        else:
            runs = [run for place, node in documents for run in _item(node, _Spot(place, skipped))]
    except RecursionError:
        raise AblateError(f"{source}: is nested too deeply. Give a list of records.") from None
    if not any(cell for run in runs for name, cell in run.cells.items() if name != POSITION):
        raise AblateError(f"{source}: there are no runs in it. Give a record for each run.")
    if odd := next((run for run in runs if len(run.levels) != len(runs[0].levels)), None):
        raise AblateError(
            f"{odd.place}: this is nested differently from {runs[0].place}. "
            "Give every variant the same shape, and remove what is not a result."
        )
    names = _level_names(source, runs, choices)
    rows = [Row(run.place, dict(zip(names, run.levels, strict=True)) | run.cells) for run in runs]
    table = Table(source, rows, [form, *[f"keys as {'/'.join(names)}"] * bool(names)])
    if skipped:
        table.warn("skipped_keys", f"Left out numbers beside the runs: {listed(skipped, 5)}.")
    return table


def _documents(source: str, text: str) -> Iterator[tuple[str, Any]]:
    """Each top-level value. DuckDB's reader would merge the keys, and lose lines and repeats."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            twice = Counter(name for name, _ in pairs).most_common(1)[0][0]
            raise AblateError(f'{source}:{line}: an object has the key "{twice}" twice. Keep one.')
        return mapping

    decoder = json.JSONDecoder(parse_int=str, object_pairs_hook=unique)
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line, start = line + text.count("\n", start, content.start()), content.start()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON ({error.msg}: column {error.colno})"
            raise AblateError(f"{source}:{error.lineno}: {cause}. Correct or remove it.") from None
        yield f"{source}:{line}", document


def _is_cell(node: Any) -> bool:
    return not isinstance(node, dict | list)


def _runs(node: Any, at: _Spot) -> Iterator[_Spot]:
    if _is_cell(node):
        yield at.having({"value": node})
    elif isinstance(node, list):
        if at.seeds and len(at.seeds) != len(node) and all(map(_is_cell, node)):
            raise AblateError(
                f"{at.place}: the lists differ in length ({len(node)} values for "
                f"{len(at.seeds)} seeds). Put null where a run has no value."
            )
        for index, item in enumerate(node or [None]):
            seed = {"seed": at.seeds[index]} if at.seeds and len(at.seeds) == len(node) else {}
            yield from _item(item, at.into(index).having(seed or {POSITION: index}))
    elif records := _data_frame(node):
        yield from _runs(records, at)
    elif _is_run(node):
        yield from _item(node, at)
    else:
        yield from _levels(node, at)


def _item(node: Any, at: _Spot) -> Iterator[_Spot]:
    """A value or a record is one run. A record without a seed may hold lists of runs."""
    if isinstance(node, list):
        raise AblateError(f"{at.place}: expected a record or one run's value, not another list.")
    fields = {"value": node} if _is_cell(node) else dict(_flat(node))
    lists = {
        name: items
        for name, items in fields.items()
        if isinstance(items, list) and (words.is_metric(name) or words.key(name) in _WRAPPERS)
    }
    if _has_seed(fields) or not lists:
        yield at.having(fields)
    else:
        context = {n: v for n, v in fields.items() if not words.mentions(n, words.SUMMARY)}
        yield from _levels(lists, at.having(context))


def _has_seed(node: dict[str, Any]) -> bool:
    return any(words.is_among(name, words.SEED) and _is_cell(v) for name, v in node.items())


def _is_run(node: dict[str, Any]) -> bool:
    """Whether it has a seed and a metric's value, or at any depth a seed and a variant."""
    own = [name for name, value in node.items() if _is_cell(value)]
    if _has_seed(node) and any(map(words.is_metric, own)):
        return True
    return all(
        any(words.key(n) in role and _is_cell(v) for n, v in _flat(node))
        for role in (words.SEED, words.VARIANT)
    )


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name.strip()}.")
        else:
            yield prefix + name.strip(), value


def _data_frame(node: dict[str, Any]) -> list[dict[str, Any]]:
    """The records of a table that was saved by column, if this is one."""
    if isinstance(node.get("columns"), list) and isinstance(rows := node.get("data"), list):
        fitting = [r for r in rows if isinstance(r, list) and len(r) == len(node["columns"])]
        records = [dict(zip(map(str, node["columns"]), row, strict=True)) for row in fitting]
        if isinstance(index := node.get("index"), list) and len(index) == len(records):
            records = [{"index": label} | own for label, own in zip(index, records, strict=True)]
        return records if fitting == rows else []
    columns = [list(v.values()) if isinstance(v, dict) else v for v in node.values()]
    if any(_is_cell(cells) or len(cells) != len(columns[0]) for cells in columns):
        return []
    records = [dict(zip(node, cells, strict=True)) for cells in zip(*columns, strict=True)]
    is_table = any(words.key(name) in (words.VARIANT | words.LABEL | {"seed"}) for name in node)
    return records if is_table and all(_is_cell(c) for cells in columns for c in cells) else []


def _levels(node: dict[str, Any], at: _Spot) -> Iterator[_Spot]:
    """Each key leads to runs, but for settings, remarks, summaries and a list of seeds."""
    entries, has_parts = {}, not all(map(_is_cell, node.values()))
    for name, value in node.items():
        is_list = isinstance(value, list) and all(map(_is_cell, value))
        if is_list and words.key(name) in words.SEED and all(str(v).isdigit() for v in value):
            at = at._replace(seeds=value)
        elif _is_cell(value) and words.key(name) in _CONTEXT:
            at = at.having({name: value})
        elif is_variant_name(name) or not (
            words.key(name) in _ASIDES
            or (is_list and words.key(name) in _WRAPPERS - words.VALUE and not is_number(value))
            or (has_parts and _is_cell(value) and not is_number(value))
            or (has_parts and _is_cell(value) and words.mentions(name, words.SUMMARY))
        ):
            entries[name] = value
    parts = [name for name, value in entries.items() if not _is_cell(value)]
    if len(parts) == 1 and words.key(parts[0]) in _WRAPPERS:
        yield from _runs(entries[parts[0]], at.into(parts[0]))
        return
    for name, value in entries.items():
        if parts and name not in parts and not is_variant_name(name):
            at.skipped.append(at.into(name).place)
        else:
            yield from _runs(value, at.into(name)._replace(levels=(*at.levels, name.strip())))


def _level_names(source: str, runs: list[_Spot], choices: Choices) -> list[str]:
    """A column's name for each level of keys: what its keys are, or else `level1`."""
    levels = [set(keys) for keys in zip(*(run.levels for run in runs), strict=True)]
    names = [f"level{depth}" for depth in range(1, len(levels) + 1)]
    flagged = (*choices.variant, *choices.seed, *choices.dataset)
    taken, unknown = {words.key(name) for name in runs[0].cells}, []
    for depth, keys in enumerate(levels):
        if names[depth] in flagged:
            continue
        if words.are_statistics(keys):
            raise only_summaries(source)
        units = {part[0] if part else None for part in map(words.numbered, keys - words.SUMMARY)}
        if choices.full in keys or any(map(is_variant_name, keys)):
            role = "variant"
        elif len(units) == 1 and None not in units:
            role = str(units.pop())
        else:
            role = "metric" if choices.metric in keys or any(map(words.is_metric, keys)) else ""
        if role and role not in taken and role not in names:
            names[depth] = role
        elif len(keys) > 1:
            unknown.append(depth)
    if len(unknown) == 1 and not taken & (words.VARIANT | words.LABEL | words.RUN_NAME):
        has_variant = "variant" in names or set(choices.variant) & {*names, *taken}
        names[unknown[0]] = "dataset" if has_variant else "variant"
    return names
