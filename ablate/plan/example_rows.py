"""The rows of a file of examples, each with its place for messages."""

import csv
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ablate.duck import parquet_rows
from ablate.errors import AblateError

Row = tuple[str, Any]
_AS_UTF_8 = 'this is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'


def rows_in(path: Path, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        content = path.read_bytes()
    except OSError as error:
        remedy = "Paths are relative to the spec's folder."
        raise AblateError(f"examples: {name}: {error.strerror}. {remedy}") from None
    rows: Iterator[Row]
    if content.startswith(b"PAR1"):
        lines = enumerate(parquet_rows(name, content), 1)
        rows = ((f"{name}, row {number}", json.loads(line)) for number, line in lines)
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise AblateError(
                f"{name}:{content.count(10, 0, error.start) + 1}: {_AS_UTF_8}"
            ) from None
        is_json = path.suffix.lower().startswith((".json", ".ndjson")) or re.match(
            r"\s*[\[{]", text
        )
        rows = _json_rows(text, name) if is_json else _table_rows(text, name)
    del content
    for place, row in rows:
        if not isinstance(row, dict):
            raise AblateError(f'{place}: an example must be an object, as {{"id": 1, ...}}.')
        yield place, row


def _json_rows(text: str, name: str) -> Iterator[Row]:
    """One list of objects, or one object after another."""
    decode, skip = json.JSONDecoder().raw_decode, re.compile(r"\s*").match
    at, counted, line = 0, 0, 1
    if is_list := text.lstrip().startswith("["):
        at, skip = text.index("[") + 1, re.compile(r"[\s,]*").match
    end = len(text.rstrip().removesuffix("]" * is_list))
    if is_list and text[end : end + 1] != "]":
        raise AblateError(f"{name}:{text.count(chr(10), 0, end) + 1}: the list has no end.")
    while (gap := skip(text, at)) and (at := gap.end()) < end:
        line, counted = line + text.count("\n", counted, at), at
        try:
            row, at = decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise AblateError(f"{name}:{line}: this example is not valid JSON: {cause}.") from None
        yield f"{name}:{line}", row


def _table_rows(text: str, name: str) -> Iterator[Row]:
    """Every cell stays text, since an answer such as 007 or 1.10 is no number."""
    first = text.lstrip().partition("\n")[0]
    separator = max(",\t;", key=first.count)
    csv.field_size_limit(2**31 - 1)
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=f"{separator} " in first,
        strict=True,
    )
    header: list[str] = []
    place = f"{name}:1"
    try:
        for cells in reader:
            if not "".join(cells).strip():
                pass
            elif not header:
                header = [cell.strip() for cell in cells]
                if twice := [column for column in header if column and header.count(column) > 1]:
                    raise AblateError(f'{place}: two columns are called "{twice[0]}". Rename one.')
            elif len(cells) == len(header):
                yield place, {key: cell for key, cell in zip(header, cells, strict=True) if key}
            else:
                cause = f"the row has {len(cells)} cells, and the header {len(header)}"
                raise AblateError(f"{place}: {cause}. Put text that holds {separator!r} in quotes.")
            place = f"{name}:{reader.line_num + 1}"
    except csv.Error as error:
        raise AblateError(f"{place}: this row's quotes don't match ({error}).") from None
