"""The format-neutral pieces that every dialect draws."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import Literal

Tone = Literal["plain", "strong", "good", "bad", "muted", "warning"]
Role = Literal["text", "number", "tick", "mark", "extra", "bar"]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Users' text on one line, with control characters spelled out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    tone: Tone = "plain"
    short: str | None = None  # the same meaning, for where there is little room
    detail: str | None = None  # a second line

    @property
    def without_advice(self) -> str:
        """For papers and plots, which have no use for advice on seeds."""
        return self.short if self.short and self.tone == "muted" else self.text


class Column:
    """`extra` columns move to a table of their own where there is no room; a `bar` just goes.

    A `mark` sits close against the column before it.
    """

    def __init__(self, header: str, cells: Iterable[Cell | str], role: Role = "number") -> None:
        self.header = header
        self.cells = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.role = role


@dataclass
class Tabular:
    """A table whose first column names the rows. Empty columns are left out."""

    title: str
    columns: list[Column]
    notes: Sequence[str] = ()
    group_of_row: Sequence[object] = ()  # a rule or a gap comes wherever this changes
    anchor: str | None = None  # for links to it

    def __post_init__(self) -> None:
        self.columns = [c for c in self.columns if any(cell.text for cell in c.cells)]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def groups(self) -> list[list[tuple[Cell, ...]]]:
        runs = groupby(zip_longest(self.rows, self.group_of_row), key=lambda pair: pair[1])
        return [[row for row, _ in run] for _, run in runs]

    def without_bar(self) -> "Tabular":
        return replace(self, columns=[column for column in self.columns if column.role != "bar"])

    def bands(self, width: Callable[[Column], int], room: int) -> "list[Tabular]":
        """Split into tables that fit, by moving extra columns on. Each repeats the first column."""
        bands = [[column for column in self.columns if column.role != "extra"]]
        for extra in (column for column in self.columns if column.role == "extra"):
            if len(bands[-1]) > 1 and sum(map(width, [*bands[-1], extra])) > room:
                bands.append(self.columns[:1])
            bands[-1].append(extra)
        return [replace(self, columns=sorted(band, key=self.columns.index)) for band in bands]


@dataclass(frozen=True)
class Item:
    text: str
    tone: Tone = "plain"
    mark: str = "-"
    command: str | None = None


@dataclass(frozen=True)
class Items:
    """Sentences under an optional heading."""

    title: str
    items: list[Item]

    def __bool__(self) -> bool:
        return bool(self.items)


@dataclass(frozen=True)
class Verbatim:
    title: str
    text: str


Block = Tabular | Items | Verbatim
