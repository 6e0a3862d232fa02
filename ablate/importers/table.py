"""Rows of text, each with the place that it came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from ablate.errors import AblateError, listed, suggest
from ablate.importers.words import is_among, key
from ablate.store.results import Notice

FILE = "file"  # the column that tells several files apart
SEMICOLONS = "semicolons"  # in a table's form: a sign that 1.234 may be a thousand and more
POSITION = "#"  # the column that holds a value's index in a JSON list


class Row(dict[str, str]):
    def __init__(self, place: str, cells: Mapping[str, str]) -> None:
        super().__init__(cells)
        self.place = place

    def __missing__(self, column: str) -> str:
        return ""

    def of(self, columns: Iterable[str]) -> tuple[str, ...]:
        return tuple(self[name] for name in columns)


@dataclass
class Table:
    source: str
    rows: list[Row]
    form: list[str]  # how it was read, such as "CSV" and "a column for each seed"
    notices: list[Notice] = field(default_factory=list)

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each column's distinct values in order of appearance, without the empty one."""
        found: dict[str, dict[str, None]] = {}
        for row in self.rows:
            for name, cell in row.items():
                found.setdefault(name, {})[cell] = None
        return {name: list(filter(None, cells)) for name, cells in found.items()}

    def groups(self, columns: Sequence[str]) -> int:
        return len({row.of(columns) for row in self.rows})

    def named(self, words: set[str]) -> list[str]:
        return [name for name in self.columns if is_among(name, words)]

    def find(self, name: str) -> str | None:
        """The column that the user means, in whatever letter case."""
        alike = [column for column in self.columns if key(column) == key(name)]
        return name if name in self.columns else alike[0] if len(alike) == 1 else None

    def require(self, name: str, flag: str) -> str:
        if column := self.find(name):
            return column
        remedy = suggest(name, self.columns)
        raise AblateError(f'{self.source}: --{flag} "{name}" is no column. {remedy}')

    def warn(self, kind: str, message: str) -> None:
        self.notices.append(Notice(kind, message))

    def without(self, unwanted: Callable[[Row], object], what: str) -> "Table":
        """Leaves rows out, and says so."""
        if not (places := dict.fromkeys(row.place for row in self.rows if unwanted(row))):
            return self
        if not (kept := [row for row in self.rows if not unwanted(row)]):
            raise AblateError(f"{self.source}: there are only {what}. Give a row for each run.")
        self.warn("skipped_rows", f"Left out {what}: {listed(places, 5)}.")
        return replace(self, rows=kept)


def only_summaries(place: str) -> AblateError:
    return AblateError(
        f"{place}: this holds summaries (means, spreads or tests), not runs. "
        "Give the file that they were computed from, with a value for each variant and seed."
    )
