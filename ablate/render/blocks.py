"""The format-neutral pieces that every dialect draws."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

Tone = Literal["plain", "strong", "good", "bad", "muted", "warning"]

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


@dataclass(frozen=True)
class Column:
    """`extra` columns move to a table of their own where there is no room; a `bar` just goes.

    A `mark` sits close against the column before it.
    """

    header: str
    role: Literal["text", "number", "tick", "mark", "extra", "bar"] = "number"


Columns = list[tuple[Column, Sequence[Cell | str]]]


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    title: str
    columns: list[Column]
    groups: list[list[list[Cell]]]  # rows, in groups that a rule or a gap sets apart
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls, title: str, columns: Columns, notes: Sequence[str] = (), groups: Sequence[int] = ()
    ) -> "Table":
        """Leaves out empty columns. `groups` numbers each row's group."""
        rows = [
            [Cell(cell) if isinstance(cell, str) else cell for cell in row]
            for row in zip(*(cells for _, cells in columns), strict=True)
        ]
        runs = groupby(range(len(rows)), key=groups.__getitem__ if groups else lambda _: 0)
        grouped = [[rows[place] for place in places] for _, places in runs]
        return cls(title, [c for c, _ in columns], grouped, [*notes]).without_empty_columns()

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for group in self.groups for row in group]

    def keeping(self, places: list[int]) -> "Table":
        groups = [[[row[place] for place in places] for row in group] for group in self.groups]
        return replace(self, columns=[self.columns[place] for place in places], groups=groups)

    def mapped(self, change: Callable[[Cell], Cell]) -> "Table":
        return replace(self, groups=[[[*map(change, row)] for row in g] for g in self.groups])

    def without(self, *roles: str) -> "Table":
        return self.keeping(
            [i for i, column in enumerate(self.columns) if column.role not in roles]
        )

    def without_empty_columns(self) -> "Table":
        rows = self.rows
        return self.keeping([i for i in range(len(self.columns)) if any(r[i].text for r in rows)])

    def bands(self, widths: list[int], room: int) -> "list[Table]":
        """Split into tables that fit, by moving extra columns on. Each repeats the first column."""
        bands = [[i for i, column in enumerate(self.columns) if column.role != "extra"]]
        for place, column in enumerate(self.columns):
            if column.role == "extra":
                if len(bands[-1]) > 1 and sum(widths[i] for i in (*bands[-1], place)) > room:
                    bands.append([0])
                bands[-1].append(place)
        return [self.keeping(sorted(places)) for places in bands]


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


@dataclass(frozen=True)
class Verbatim:
    title: str
    text: str


Block = Table | Items | Verbatim
