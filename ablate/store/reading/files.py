"""Values from the files that a command wrote: JSON, JSON Lines, CSV and TensorBoard's events."""

import csv
import io
import json
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

from ablate.errors import listed
from ablate.store.reading.objects import respelled
from ablate.store.reading.text import NoMetricsError, plain
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.values import Rows, values_of


def written_values(files: dict[str, Path], examples_of: str | None, *, are_events: bool) -> Attempt:
    """`files` gives where each is now, by the path at which it was written."""
    if are_events:
        from ablate.store.reading.events import values_by_run

        parts = values_by_run(files)
    else:
        parts = {key: _values_in(key, path, examples_of) for key, path in sorted(files.items())}
    return _joined(parts) if len(parts) > 1 else next(iter(parts.values()))


def _joined(parts: dict[str, Attempt]) -> Attempt:
    """A name that several have must be given with its source, as train/loss."""
    folders = zip(*(key.split("/") for key in parts), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    labels = {key: "/".join(key.split("/")[shared:]) or "." for key in parts}
    sources: dict[str, list[str]] = defaultdict(list)
    for key, part in parts.items():
        for name in part.metrics | part.examples | part.unusable:
            sources[name].append(f"{labels[key]}/{name}")
    joined = Attempt()
    for key, part in parts.items():
        for field in ("metrics", "examples", "fields", "means", "unusable", "curves"):
            for name, value in getattr(part, field).items():
                own = f"{labels[key]}/{name}" if len(sources[name]) > 1 else name
                getattr(joined, field)[own] = value
    for name, names in sources.items():
        if len(names) > 1:
            remedy = f"Narrow output, or name one of {listed(names, 4)}"
            joined.unusable[name] = f"is in several files. {remedy}"
    return joined


def _values_in(key: str, path: Path, examples_of: str | None) -> Attempt:
    name, text = Path(key).name, plain(path.read_bytes())
    suffix = Path(name).suffix.lower()
    if suffix in (".csv", ".tsv"):
        return _table(text, name, Rows(key))
    if suffix not in (".jsonl", ".ndjson"):
        try:
            return values_of(json.loads(respelled(text)), examples_of)
        except (ValueError, RecursionError) as error:
            if not str(error).startswith("Extra data"):
                raise NoMetricsError(f"{name} is not JSON: {error}") from None
    rows, row = Rows(key), {}
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                rows.add(row := json.loads(respelled(line)))
            except (ValueError, RecursionError, AttributeError):
                fault = f"line {number} of {name} is not a JSON object: {line[:60]}"
                raise NoMetricsError(fault) from None
    return rows.ending_on(row, examples_of)


def _table(text: str, name: str, rows: Rows) -> Attempt:
    """An empty cell is a value that was not measured in that row."""
    delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    header: list[str] = []
    try:
        for cells in reader:
            if not any(map(str.strip, cells)):
                if cells == [""] * len(header) != []:
                    rows.add({})  # as pandas writes a row of NaNs
                continue
            if not header or _is_header_again(cells, header):
                header = [cell.strip() for cell in cells]
                if twice := [column for column in header if column and header.count(column) > 1]:
                    raise csv.Error(f'the column "{twice[0]}" is there twice')
                continue
            if len(cells) != len(header):
                raise csv.Error(f"it has {len(cells)} cells, and the header has {len(header)}")
            pairs = zip(header, cells, strict=True)
            rows.add({column: _cell(cell) for column, cell in pairs if column and cell})
    except csv.Error as error:
        raise NoMetricsError(f"line {reader.line_num} of {name} can't be read: {error}") from None
    return rows.values()


def _is_header_again(cells: list[str], header: list[str]) -> bool:
    """In a log that was appended to, perhaps with other columns."""
    is_named = not {*header}.isdisjoint(filter(None, cells))
    return is_named and all(isinstance(_cell(cell), str) for cell in cells)


def _cell(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text
