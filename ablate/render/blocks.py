"""The format-neutral pieces that every dialect draws."""

import re
from dataclasses import dataclass, field, replace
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


@dataclass(frozen=True)
class Column:
    """`extra` columns move to a table of their own where there is no room; a `bar` just goes.

    A `mark` sits close against the column before it.
    """

    header: str
    role: Literal["text", "number", "tick", "mark", "extra", "bar"] = "number"


@dataclass(frozen=True)
class Table:
    """The first column names the rows."""

    title: str
    columns: list[Column]
    groups: list[list[list[Cell]]]  # rows, in groups that a rule or a gap sets apart
    notes: list[str] = field(default_factory=list)

    @property
    def rows(self) -> list[list[Cell]]:
        return [row for group in self.groups for row in group]

    def keeping(self, places: list[int]) -> "Table":
        groups = [[[row[place] for place in places] for row in group] for group in self.groups]
        return replace(self, columns=[self.columns[place] for place in places], groups=groups)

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
