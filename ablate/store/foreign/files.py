"""From a path to a table, whatever the format."""

import re
from pathlib import Path

from ablate.errors import AblateError
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.delimited import read_delimited
from ablate.store.foreign.documents import read_json
from ablate.store.foreign.table import Table

MAX_BYTES = 200_000_000
_BINARY = {".xlsx", ".xls", ".ods", ".parquet", ".feather", ".pkl", ".npy", ".npz", ".gz", ".zip"}
_OPENS_AS_JSON = re.compile(r'\s*(?:\{|\[\s*[\[\]{"\d])')


def read_table(path: Path, choices: Choices) -> Table:
    text, suffix = _text(path), path.suffix.lower()
    if not text or text.isspace():
        raise AblateError(f"{path}: the file is empty. Give a file with a row for each run.")
    if suffix in {".json", ".jsonl", ".ndjson"} or _OPENS_AS_JSON.match(text):
        return read_json(str(path), text, choices)
    return read_delimited(str(path), text)


def _text(path: Path) -> str:
    if path.suffix.lower() in _BINARY:
        raise AblateError(f"{path}: {path.suffix} files are not read. Save the table as CSV.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise AblateError(
                f"{path}: the file is larger than {MAX_BYTES // 10**6} MB. "
                "Keep only the columns that you need, and one row for each run."
            )
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AblateError(
            f"{path}: {error.strerror}. Give the path of a file of results."
        ) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise _not_utf8(f"{path}:{line}") from None
    if "\0" in text:
        raise _not_utf8(str(path))
    return text


def _not_utf8(place: str) -> AblateError:
    return AblateError(
        f'{place}: this is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
    )
