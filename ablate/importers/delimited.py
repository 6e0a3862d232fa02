"""CSV and TSV, as programs write them and as spreadsheets save them."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from ablate.duck import query
from ablate.errors import AblateError
from ablate.importers import words
from ablate.importers.numbers import is_number
from ablate.importers.table import SEMICOLONS, Row, Table, only_summaries

# Nothing is left to DuckDB's sniffer, which silently skips all the rows above a wider one.
_ROWS = """FROM read_csv($file, auto_detect = false, header = false, delim = $separator,
    quote = '"', escape = '"', columns = $columns, null_padding = true, parallel = false)"""
_MAX_CELLS = 20_000_000
_SEPARATORS = {"\t": "tabs", ";": SEMICOLONS, ",": "commas", "|": "bars"}
_QUOTED = re.compile(r'(?:^|(?<=[\t;,|])) *+("(?:[^"]|"")*+")', re.M)
_UNIT = re.compile(r"[-:%↑↓]*|[a-z]{1,3}|[(\[].{1,12}[)\]]")
_NOTE = re.compile(r"[#*(`].*|.*:.*|(?:\S+\s+){4}.*", re.S)
Line = tuple[int, list[str]]


def read_delimited(source: str, text: str) -> Table:
    unquoted = _QUOTED.sub("", text).split("\n")
    separator = max(_SEPARATORS, key=lambda mark: sum(mark in line for line in unquoted))
    width = max(line.count(separator) for line in unquoted) + 1
    if width * len(unquoted) > _MAX_CELLS:
        raise AblateError(f"{source}: has over {_MAX_CELLS:,} cells. Keep one row for each run.")
    lines = list(_lines(source, text, separator, width)) if width > 1 else []
    start = _header_index([cells for _, cells in lines[:60]]) if lines else 0
    if len(lines) < start + 2:
        raise AblateError(f"{source}: there is no table. Give a header and a row for each run.")
    (header_line, header), body = lines[start], lines[start + 1 :]
    if any(is_number(cell) and not cell.isdigit() for cell in header) and not _familiar(header):
        raise AblateError(f"{source}:{header_line}: the table starts with values. Add a header.")
    if {"mean", "std"} <= {words.key(cell) for cell in body[0][1]}:
        raise only_summaries(source)
    is_heading = words.key(body[0][1][0]) in words.VARIANT | words.SEED | words.FOLD | words.DATASET
    repeats = any(left == right != "" for left, right in pairwise(header))
    has_index_names = any(not cells[-1] and not is_number(cells) for _, cells in body[1:3])
    if body[0][1] != header and is_heading + repeats + has_index_names > 1:
        raise AblateError(
            f"{source}:{body[0][0]}: the header has more than one row. Give each column one name, "
            "such as accuracy_seed0, or save the table with a row for each run."
        )
    names: list[str] = []
    for position, heading in enumerate(header, 1):
        name = " ".join(heading.split())
        if not name or name.startswith("Unnamed: "):  # as pandas saves an index
            name = "index" if body[0][1][position - 1].isdigit() else f"column {position}"
        names.append(f"{name} (column {position})" if name in names else name)
    rows, notes = list[Row](), set()
    for line, cells in body:
        if _width(cells) > _width(header):
            raise AblateError(
                f"{source}:{line}: the row has {_width(cells)} cells, but the header has "
                f"{_width(header)}. Put quotes round a cell that holds the separator."
            )
        is_units = not (rows or cells[0][:1].isalnum()) and all(map(_UNIT.fullmatch, cells))
        if is_units or (_width(cells) == 1 and _NOTE.fullmatch(cells[0])):
            notes.add(f"{source}:{line}")
        if cells != header:  # headers repeat where files were joined end to end
            unpacked = (pair for both in zip(names, cells, strict=True) for pair in _unpack(*both))
            rows.append(Row(f"{source}:{line}", dict(unpacked)))
    table = Table(
        source,
        rows,
        ["CSV", _SEPARATORS[separator], *[f"header on line {header_line}"] * bool(start)],
    )
    return table.without(lambda row: row.place in notes, "notes")


def _lines(source: str, text: str, separator: str, width: int) -> Iterator[Line]:
    """The rows that hold something, with the lines that they start on."""
    empty_row = rf'^(?:[{separator} ]|"")++$'
    text = re.sub(f"{empty_row}|{_QUOTED.pattern}", r"\1", text, flags=re.M)
    columns = {f"c{index}": "VARCHAR" for index in range(width)}
    raw, at = text.split("\n"), 0
    remedy = "Look for a stray quote"
    for row in query(source, text.encode(), _ROWS, remedy, separator=separator, columns=columns):
        while not raw[at]:
            at += 1
        if any(cells := [(cell or "").strip() for cell in row]):
            yield at + 1, cells
        at += 1 + sum(cell.count("\n") for cell in row if cell)
    # After a quote that is never closed, DuckDB drops the rest without an error.
    if lost := next((line for line, rest in enumerate(raw[at:], at + 1) if rest), None):
        raise AblateError(f"{source}:{lost}: a quote is never closed. Check this row's quotes.")


def _width(cells: list[str]) -> int:
    return max(position for position, cell in enumerate(cells, 1) if cell)


def _familiar(cells: list[str]) -> int:
    return sum(words.key(cell) in words.ROLES or words.is_metric(cell) for cell in cells)


def _header_index(sample: list[list[str]]) -> int:
    """Of the rows down to the first of values: the most familiar, or else the first full one."""
    filled = [sum(map(bool, cells)) for cells in sample]
    counts = Counter(filled)
    usual = max(counts, key=lambda count: (count > 1, counts[count], count))
    merits = []
    for cells, count in zip(sample, filled, strict=True):
        is_full = count > 1 and count + (not cells[0]) >= usual
        merits.append((max(_familiar(cells), 1), is_full))
        if is_full and cells[0] and any(map(is_number, cells)) and len(merits) > 1:
            break
    return merits.index(max(merits))


def _unpack(name: str, cell: str) -> list[tuple[str, str]]:
    """A cell that holds a dict, as in an export through W&B's API, is a column for each key."""
    if cell.startswith("{"):
        with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
            return list(_entries(name, ast.parse(cell, mode="eval").body))
    return [(name, cell)]


def _entries(name: str, node: ast.expr) -> Iterator[tuple[str, str]]:
    if isinstance(node, ast.Dict):
        for inner, value in zip(node.keys, node.values, strict=True):
            yield from _entries(f"{name}.{getattr(inner, 'value', '')}", value)
    else:  # not literal_eval, which refuses `nan` and JSON's `true`
        yield name, str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
