"""Runs DuckDB's readers on a private copy of a file, which is all that they may open."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ablate.errors import AblateError


def parquet_rows(source: str, content: bytes) -> list[str]:
    """Each as JSON."""
    sql = "SELECT to_json(_row) FROM read_parquet($file, hive_partitioning = false) _row"
    return [line for (line,) in query(source, content, sql, "Export it again")]


def query(
    source: str, content: bytes, sql: str, remedy: str, **values: object
) -> list[tuple[Any, ...]]:
    """`$file` in the query is the copy, so a user's path is never taken for a glob or a URL."""
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    with TemporaryDirectory() as folder, duckdb.connect(config={**offline}) as database:
        copy = Path(folder, "table")
        copy.write_bytes(content)
        database.execute("SET allowed_paths = ?", [[str(copy)]])
        database.execute("SET enable_external_access = false")
        with suppress(duckdb.InvalidInputException):  # Jupyter without ipywidgets: there is no bar
            database.execute("SET enable_progress_bar = false")
        try:
            return database.execute(sql, {"file": str(copy), **values}).fetchall()
        except duckdb.Error as error:
            cause = str(error).splitlines()[0].replace(str(copy), source).rstrip(".")
            raise AblateError(f"{source}: can't be read ({cause}). {remedy}.") from None
