"""Columns of text, with the place that each row came from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ablate.errors import AblateError, listed, suggest
from ablate.store.foreign.words import key
from ablate.store.results import Notice

MAX_CELLS = 20_000_000
FILE = "file"  # the column that tells several files apart
POSITION = "#"  # the column that holds a value's index in a JSON list

# A file with a line number, or with a path into a JSON document.
Place = tuple[str, int | str]


def show(place: Place) -> str:
    source, spot = place
    if isinstance(spot, int):
        return f"{source}:{spot}"
    return f"{source} at {spot}" if spot else source


def check_size(source: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise AblateError(
            f"{source}: the table has more than {MAX_CELLS:,} cells. "
            "Keep only the columns that you need, and one row for each run."
        )


def only_summaries(place: str) -> AblateError:
    return AblateError(
        f"{place}: this holds summaries (means, spreads or tests), not runs. "
        "Give the file that they were computed from, with a value for each variant and seed."
    )


@dataclass
class Table:
    source: str
    columns: dict[str, Sequence[str]]
    places: Sequence[Place]
    notices: list[Notice] = field(default_factory=list)
    _distinct: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.places)

    def where(self, row: int) -> str:
        return show(self.places[row])

    def where_is(self, column: str, cell: str) -> str:
        return self.where(self.columns[column].index(cell))

    def distinct(self, column: str) -> list[str]:
        """A column's values in order of appearance, without the empty one."""
        if column not in self._distinct:
            self._distinct[column] = list(filter(None, dict.fromkeys(self.columns[column])))
        return self._distinct[column]

    def keys(self, columns: Sequence[str | None]) -> list[tuple[str, ...]]:
        """Each row's cells in these columns. An absent column is empty."""
        cells = [[""] * len(self) if name is None else self.columns[name] for name in columns]
        return list(zip(*cells, strict=True)) if cells else [()] * len(self)

    def named(self, words: frozenset[str]) -> list[str]:
        return [name for name in self.columns if key(name) in words]

    def find(self, name: str) -> str | None:
        """The column that the user means, in whatever letter case."""
        if name in self.columns:
            return name
        matches = [column for column in self.columns if key(column) == key(name)]
        return matches[0] if len(matches) == 1 else None

    def require(self, name: str, flag: str) -> str:
        if column := self.find(name):
            return column
        raise AblateError(
            f'{self.source}: {flag} "{name}" is no column. {suggest(name, self.columns)}'
        )

    def without_rows(self, rows: Iterable[int], kind: str, why: str) -> "Table":
        """Leaves rows out, and says so."""
        dropped = set(rows)
        if not dropped:
            return self
        kept = [row for row in range(len(self)) if row not in dropped]
        places = listed(dict.fromkeys(self.where(row) for row in sorted(dropped)), 5)
        if not kept:
            raise AblateError(f"{places}: there are only {why}. Give a file with finished runs.")
        return Table(
            self.source,
            {name: [cells[row] for row in kept] for name, cells in self.columns.items()},
            [self.places[row] for row in kept],
            [*self.notices, Notice(kind, f"Left out {why}: {places}.")],
        )


def concatenate(tables: Sequence[Table], stems: Sequence[str]) -> Table:
    """One table below the other. Columns match by name, and `file` holds each file's stem."""
    if len(tables) == 1:
        return tables[0]
    source = listed((table.source for table in tables), 3)
    spellings: dict[str, str] = {}
    renamed = []
    for table, stem in zip(tables, stems, strict=True):
        own: dict[str, Sequence[str]] = {}
        for name, cells in table.columns.items():
            common = spellings.setdefault(key(name), name)
            own[name if common in own else common] = cells
        own.setdefault(FILE, [stem] * len(table))
        renamed.append(own)
    columns: dict[str, list[str]] = {name: [] for own in renamed for name in own}
    check_size(source, sum(map(len, tables)), len(columns))
    for table, own in zip(tables, renamed, strict=True):
        for name, joined in columns.items():
            joined.extend(own.get(name, [""] * len(table)))
    places = [place for table in tables for place in table.places]
    notices = dict.fromkeys(notice for table in tables for notice in table.notices)
    return Table(source, dict(columns), places, list(notices))
