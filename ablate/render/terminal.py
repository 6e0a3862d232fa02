"""Blocks on a terminal or a pipe. Labels wrap or stack; a number is never shortened."""

import codecs
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import Literal, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from ablate.render.blocks import Block, Cell, Column, Items, Table, Tone, Verbatim, printable

Line = list[tuple[str, Tone]]

_STYLES = {"plain": "none", "strong": "bold", "good": "green", "bad": "red", "muted": "dim"}
_STYLES |= {"warning": "yellow"}
_ASCII = {"Δ": "delta", "±": "+/-", "·": "*", "×": "x", "→": "->", "≈": "~", "†": "^", "–": "-"}
_ASCII |= {"─": "-", "│": "|", "┼": "+", "●": "o", "✓": "+", "○": "o"}
_PIECE = re.compile(r".+?(?:_|(?<=[^\W\de])\+| +|$)")
_WIDEST_PROSE = 100
_NARROWEST_LABEL = 16


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    characters = error.object[error.start : error.end]
    return "".join(_ASCII.get(c) or ascii(c)[1:-1] for c in characters), error.end


SPELL_OUT = "ablate-spell-out"  # an error handler for streams that can't encode a character
codecs.register_error(SPELL_OUT, _spell_out)


def console_on(stream: TextIO) -> Console:
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return Console(file=stream, color_system=colours, markup=False, highlight=False, emoji=False)


def show(blocks: Iterable[Block], stream: TextIO) -> None:
    console = console_on(stream)
    typesetter = Typesetter(console.width if stream.isatty() else sys.maxsize, console.encoding)
    styles = {tone: Style.parse(style) for tone, style in _STYLES.items()}
    segments = [
        segment
        for line in typesetter.lines(blocks)
        for segment in (*(Segment(text, styles[tone]) for text, tone in line), Segment.line())
    ]
    console.print(Segments(segments), crop=False)


def as_text(blocks: Iterable[Block], width: int = sys.maxsize) -> str:
    lines = Typesetter(width, "utf-8").lines(blocks)
    return "".join("".join(text for text, _ in line) + "\n" for line in lines)


class Typesetter:
    def __init__(self, width: int, encoding: str) -> None:
        self.width = width
        self.encoding = encoding

    def lines(self, blocks: Iterable[Block]) -> Iterator[Line]:
        shown = (block for block in blocks if not isinstance(block, Items) or block.items)
        for index, block in enumerate(shown):
            if index:
                yield []
            yield from self._prose(block.title, "strong")
            if isinstance(block, Table):
                yield from self._table(block)
            elif isinstance(block, Verbatim):
                for line in block.text.splitlines():
                    yield [(self._safe(line), "plain")]
            else:
                for item in block.items:
                    text = f"{item.text} {item.command}" if item.command else item.text
                    yield from self._prose(text, item.tone, f"{item.mark} " if item.mark else "")

    def _safe(self, text: str) -> str:
        return printable(text).encode(self.encoding, SPELL_OUT).decode(self.encoding)

    def _prose(self, text: str, tone: Tone, mark: str = "") -> Iterator[Line]:
        width = self.width if self.width == sys.maxsize else min(self.width, _WIDEST_PROSE)
        wrapper = textwrap.TextWrapper(
            width, self._safe(mark), " " * len(mark), break_long_words=False, break_on_hyphens=False
        )
        return ([(line, tone)] for line in wrapper.wrap(self._safe(text)))

    def _table(self, table: Table) -> Iterator[Line]:
        table = self._encodable(table)
        for index, band in enumerate(self._bands(table)):
            if index:
                yield []
            yield from self._band(band)
        yield from self._prose(" ".join(table.notes), "muted")

    def _encodable(self, table: Table) -> Table:
        def safe(cell: Cell) -> Cell:
            short, detail = (text and self._safe(text) for text in (cell.short, cell.detail))
            return Cell(self._safe(cell.text), cell.tone, short, detail)

        columns = [replace(column, header=self._safe(column.header)) for column in table.columns]
        return replace(table, columns=columns).mapped(safe)

    def _bands(self, table: Table) -> list[Table]:
        """The richest form that fits: first the bar goes, then long wording, then extra columns."""
        forms = [(table, 2), (table.without("bar"), 2), (_shortened(table, but=("good", "bad")), 1)]
        for form, gap in forms:
            if _total(form, _widths(form), gap) <= self.width:
                return [form]
        table = _shortened(table)
        return table.bands([width + 2 for width in _widths(table)], self.width + 2)

    def _band(self, table: Table) -> Iterator[Line]:
        widths = _widths(table)
        gap = 2 if _total(table, widths, 2) <= self.width else 1
        excess = _total(table, widths, gap) - self.width
        if excess > 0:
            # Wrap the widest column of text, if that is enough.
            texts = [i for i, column in enumerate(table.columns) if column.role == "text"]
            widest = max(texts, key=widths.__getitem__)
            widths[widest] -= excess
            pieces = (piece for row in table.rows for piece in _PIECE.findall(row[widest].text))
            if widths[widest] < max(_NARROWEST_LABEL, *(cell_len(p.rstrip()) for p in pieces)):
                yield from self._stacked(table)
                return
        header = [Cell(column.header, "strong") for column in table.columns]
        rule = self._safe("─" * _total(table, widths, gap))
        yield from _row(header, table.columns, widths, gap)
        for index, group in enumerate(table.groups):
            yield [] if index else [(rule, "muted")]
            for row in group:
                yield from _row(row, table.columns, widths, gap)

    def _stacked(self, table: Table) -> Iterator[Line]:
        """Each label on a line of its own, over as many lines of figures as they need."""
        widths, lines, used = _widths(table), [[0]], self.width
        for place in range(1, len(widths)):
            gap = table.columns[place].role != "mark"
            if gap and used + 2 + widths[place] > self.width:
                lines.append([])
                used = 0
            lines[-1].append(place)
            used += gap + widths[place]
        if table.columns[-1].role == "text" and len(lines) > 2 and len(lines[-1]) == 1:
            lines[0] += lines.pop()  # the verdict goes beside the label
        header = [Cell(column.header, "strong") for column in table.columns]
        for row in (header, *table.rows):
            label: Line = [(row[0].text, "strong")]
            label += ((f"  {row[p].text}", row[p].tone) for p in lines[0][1:] if row[p].text)
            yield label
            if row[0].detail:
                yield [(f" {row[0].detail}", "muted")]
            for places in lines[1:]:
                cells, columns = [row[p] for p in places], [table.columns[p] for p in places]
                for line in _row(cells, columns, [widths[p] for p in places], 1):
                    if line:
                        yield [(" ", "plain"), *line]
            if row is header:
                yield [(self._safe("─" * self.width), "muted")]


def _shortened(table: Table, but: tuple[Tone, ...] = ()) -> Table:
    def short(cell: Cell) -> Cell:
        return replace(cell, text=cell.short) if cell.short and cell.tone not in but else cell

    return table.mapped(short).without("bar")


def _widths(table: Table) -> list[int]:
    rows = table.rows
    return [
        max(
            cell_len(column.header),
            *(max(cell_len(row[i].text), cell_len(row[i].detail or "")) for row in rows),
        )
        for i, column in enumerate(table.columns)
    ]


def _total(table: Table, widths: list[int], gap: int) -> int:
    return sum(widths) + gap * sum(column.role != "mark" for column in table.columns[1:])


def _wrapped(text: str, width: int) -> list[str]:
    """Break only after a space, `_` or `+`, so that no word or number is split."""
    if cell_len(text) <= width:
        return [text]
    lines = [""]
    for piece in _PIECE.findall(text):
        if lines[-1] and cell_len((lines[-1] + piece).rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _row(cells: list[Cell], columns: list[Column], widths: list[int], gap: int) -> Iterator[Line]:
    stacks = [
        [
            part
            for text in (cell.text, cell.detail)
            if text is not None
            for part in _wrapped(text, w)
        ]
        for cell, w in zip(cells, widths, strict=True)
    ]
    for texts in zip_longest(*stacks, fillvalue=""):
        line: Line = []
        owed = 0  # spaces are written only before more text, so that no line ends in them
        for text, cell, column, width in zip(texts, cells, columns, widths, strict=True):
            owed -= gap if column.role == "mark" else 0
            spare = width - cell_len(text)
            before = 0 if column.role in ("text", "bar") else spare
            if visible := text.rstrip():
                line += [(" " * (owed + before), "plain"), (visible, cell.tone)]
                owed = spare - before + len(text) - len(visible) + gap
            else:
                owed += width + gap
        yield line
