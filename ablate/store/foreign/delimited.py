"""CSV and TSV, as programs write them and as spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest

from ablate.errors import AblateError, listed
from ablate.store.foreign import words
from ablate.store.foreign.numbers import looks_numeric, with_plain_numbers
from ablate.store.foreign.table import Table, check_size, only_summaries
from ablate.store.results import Notice

_SAMPLE_ROWS = 60
_UNIT = re.compile(r"[-%↑↓]?|[a-z]{1,3}|[(\[].{1,12}[)\]]")
Cells = tuple[str, ...]
Line = tuple[int, Cells]


def read_delimited(source: str, text: str) -> Table:
    lines = list(_lines(source, text, _separator(text)))
    start = _header_index(lines[:_SAMPLE_ROWS]) if lines else 0
    if len(lines) < start + 2:
        raise AblateError(f"{source}: there is no table. Give a header and a row for each run.")
    (header_line, header), body = lines[start], lines[start + 1 :]
    _check_header(source, header_line, header, body[0][1])
    check_size(source, len(body), len(header))
    rows, notes = _rows(source, header, body)
    if not rows:
        raise AblateError(f"{source}:{header_line}: no runs follow the header. Add a row for each.")
    columns: dict[str, Sequence[str]] = {}
    transposed = zip_longest(header, *(cells for _, cells in rows), fillvalue="")
    for position, (heading, *cells) in enumerate(transposed, 1):
        name = " ".join(heading.split())
        if not name or name.startswith("Unnamed: "):  # as pandas saves an index
            name = "index" if all(map(str.isdecimal, cells)) else f"column {position}"
        if heading or any(cells):
            columns[f"{name} (column {position})" if name in columns else name] = cells
    notices = [Notice("skipped_rows", f"Left out notes: {listed(notes, 5)}.")] if notes else []
    return Table(source, with_plain_numbers(columns), [(source, at) for at, _ in rows], notices)


def _separator(text: str) -> str:
    """The one that frees the most numbers. `csv.Sniffer` trips on titles and decimal commas."""

    def merit(separator: str) -> tuple[int, int]:
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=separator)
        cells = [cell for row in islice(rows, _SAMPLE_ROWS) if len(row) > 1 for cell in row]
        numbers = sum(looks_numeric(cell.strip(' "')) for cell in cells)
        return numbers, 0 if numbers else len(cells)

    return max("\t;,|", key=merit)


def _lines(source: str, text: str, separator: str) -> Iterator[Line]:
    """The rows that hold something, with the lines that they start on."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line, odd_quotes = 1, text.count('"') % 2
    try:
        for row in reader:
            cells = tuple(map(str.strip, row))
            if reader.line_num > line and odd_quotes and _swallows_rows(row, separator):
                raise csv.Error("a quote is never closed")
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise AblateError(f"{source}:{line}: {error}. Check the quotes in this row.") from None


def _swallows_rows(row: list[str], separator: str) -> bool:
    return any(separator in cell.partition("\n")[2] for cell in row)


def _filled(cells: Cells) -> int:
    return len(cells) - cells.count("")


def _has_fraction(cells: Cells) -> bool:
    return any(looks_numeric(cell) and not cell.isdigit() for cell in cells)


def _header_index(sample: list[Line]) -> int:
    """Skips titles: of the rows above the values, the widest with the most familiar headings."""
    widths = Counter(_filled(cells) for _, cells in sample if any(map(looks_numeric, cells)))
    usual = max(widths, key=lambda width: (widths[width], width), default=2)
    merits: list[tuple[bool, int]] = []
    for _, cells in sample:
        wide = _filled(cells) + (not cells[0]) >= usual and _filled(cells) >= min(usual, 2)
        if wide and merits and _has_fraction(cells):
            break
        familiar = sum(words.is_heading(cell) for cell in cells if len(cell) < 80)
        merits.append((wide or familiar > 1, familiar if wide or familiar > 1 else _filled(cells)))
    return merits.index(max(merits))


def _check_header(source: str, line: int, header: Cells, below: Cells) -> None:
    if _has_fraction(header) and not any(map(words.is_heading, header)):
        raise AblateError(
            f"{source}:{line}: the table starts with values. "
            "Add a header that names the columns, such as: variant,seed,accuracy"
        )
    for cells in (header, below):
        if {"mean", "std"} <= {words.key(cell) for cell in cells if cell} <= words.SUMMARY:
            raise only_summaries(f"{source}:{line}")


def _rows(source: str, header: Cells, body: list[Line]) -> tuple[list[Line], list[str]]:
    """The runs, and the places of notes. Headers repeat where files were joined end to end."""
    width = len(header)
    rows, notes = [], []
    for line, cells in body:
        if len(cells) > width and any(cells[width:]):
            raise AblateError(
                f"{source}:{line}: the row has {len(cells)} cells, but the header has {width}. "
                "Put quotes round a cell that holds the separator, such as a decimal comma."
            )
        prose = width > 1 and not any(cells[1:]) and _is_note(cells[0])
        if prose or (line == body[0][0] and _is_units(cells)):
            notes.append(f"{source}:{line}")
        elif cells != header:
            rows.append((line, cells))
    return rows, notes


def _is_units(cells: Cells) -> bool:
    """A second header row, such as `,,%,(s)`."""
    return not cells[0][:1].isalnum() and all(_UNIT.fullmatch(cell) for cell in cells)


def _is_note(cell: str) -> bool:
    """Prose, as opposed to the name of a variant whose values are missing."""
    return cell.startswith(("#", "*", "(", "```")) or ":" in cell or len(cell.split()) > 4
