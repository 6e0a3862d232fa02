"""From a path to a table, whatever the format."""

import re
from pathlib import Path

from ablate.duck import parquet_rows
from ablate.errors import AblateError
from ablate.importers.delimited import read_delimited
from ablate.importers.documents import read_json
from ablate.importers.table import Table
from ablate.store.choices import Choices

MAX_BYTES = 200_000_000
_OPENS_AS_JSON = re.compile(r'\s*(?:\{|\[\s*[\[\]{"\d])')


def read_table(path: Path, choices: Choices) -> Table:
    source = str(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise AblateError(f"{path}: is larger than 200 MB. Keep one row for each run.")
        content = path.read_bytes()
    except OSError as error:
        raise AblateError(f"{path}: {error.strerror}. Give the path of a file.") from None
    if content.startswith(b"PAR1"):
        return read_json(source, "\n".join(parquet_rows(source, content)), choices, "Parquet")
    text = content.decode("utf-8-sig", errors="surrogateescape")
    if binary := re.search("[\0\udc80-\udcff]", text):
        line = text.count("\n", 0, binary.start()) + 1
        raise AblateError(
            f"{path}:{line}: this is not UTF-8 text or Parquet. "
            'Save the table as CSV in UTF-8 (in Excel, "CSV UTF-8").'
        )
    text = re.sub(r"\r\n?", "\n", text)
    if not text.strip():
        raise AblateError(f"{path}: the file is empty. Give a file with a row for each run.")
    if path.suffix.lower() in (".json", ".jsonl", ".ndjson") or _OPENS_AS_JSON.match(text):
        return read_json(source, text, choices, "JSON")
    return read_delimited(source, text)
