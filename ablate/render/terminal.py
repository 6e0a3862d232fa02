"""Blocks on a terminal or a pipe. Labels wrap or stack; a number is never shortened."""

import codecs
import os
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Literal, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from ablate.render.blocks import Block, Cell, Column, Tabular, Tone, Verbatim, printable

StyledLine = list[tuple[str, Tone]]

_STYLES = {"strong": "bold", "good": "green", "bad": "red", "muted": "dim", "warning": "yellow"}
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


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """The reader has seen enough, which must not change the exit code."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def console_on(stream: TextIO) -> Console:
    colours: Literal["auto"] | None = None if os.environ.get("NO_COLOR") else "auto"
    return _Console(file=stream, color_system=colours, markup=False, highlight=False, emoji=False)


def show(blocks: Iterable[Block], stream: TextIO) -> None:
    console = console_on(stream)
    typesetter = Typesetter(console.width if stream.isatty() else sys.maxsize, console.encoding)
    segments = []
    for line in typesetter.lines(blocks):
        segments += [Segment(text, Style.parse(_STYLES.get(tone, "none"))) for text, tone in line]
        segments.append(Segment.line())
    console.print(Segments(segments), crop=False)


def as_text(blocks: Iterable[Block], width: int = sys.maxsize) -> str:
    lines = Typesetter(width, "utf-8").lines(blocks)
    return "".join("".join(text for text, _ in line) + "\n" for line in lines)


class Typesetter:
    def __init__(self, width: int, encoding: str) -> None:
        self.width = width
        self.encoding = encoding

    def lines(self, blocks: Iterable[Block]) -> Iterator[StyledLine]:
        for index, block in enumerate(filter(None, blocks)):
            if index:
                yield []
            yield from self._prose(block.title, "strong")
            if isinstance(block, Tabular):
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

    def _prose(self, text: str, tone: Tone, mark: str = "") -> Iterator[StyledLine]:
        width = self.width if self.width == sys.maxsize else min(self.width, _WIDEST_PROSE)
        wrapper = textwrap.TextWrapper(
            width, self._safe(mark), " " * len(mark), break_long_words=False, break_on_hyphens=False
        )
        return ([(line, tone)] for line in wrapper.wrap(self._safe(text)))

    def _table(self, table: Tabular) -> Iterator[StyledLine]:
        table = replace(table, columns=[*map(self._encodable, table.columns)])
        for index, band in enumerate(self._bands(table)):
            if index:
                yield []
            yield from self._band(band)
        yield from self._prose(" ".join(table.notes), "muted")

    def _encodable(self, column: Column) -> Column:
        def safe(cell: Cell) -> Cell:
            short, detail = (text and self._safe(text) for text in (cell.short, cell.detail))
            return Cell(self._safe(cell.text), cell.tone, short, detail)

        return Column(self._safe(column.header), map(safe, column.cells), column.role)

    def _bands(self, table: Tabular) -> list[Tabular]:
        """The richest form that fits: first the bar goes, then long wording, then extra columns."""
        forms = [(table, 2), (table.without_bar(), 2), (_shortened(table, but=("good", "bad")), 1)]
        for form, gap in forms:
            if _total(form, gap) <= self.width:
                return [form]
        return _shortened(table).bands(lambda column: _width(column) + 2, self.width + 2)

    def _band(self, table: Tabular) -> Iterator[StyledLine]:
        widths = {column: _width(column) for column in table.columns}
        gap = 2 if _total(table, 2) <= self.width else 1
        total = _total(table, gap)
        if total > self.width:
            # Wrap the widest column of text, if that is enough.
            widest = max((column for column in widths if column.role == "text"), key=_width)
            widths[widest] -= total - self.width
            pieces = (piece for cell in widest.cells for piece in _PIECE.findall(cell.text))
            if widths[widest] < max(_NARROWEST_LABEL, *(cell_len(p.rstrip()) for p in pieces)):
                yield from self._stacked(table)
                return
        yield from _row(_header(table), widths, gap)
        for index, group in enumerate(table.groups):
            yield [] if index else [(self._safe("─" * min(total, self.width)), "muted")]
            for row in group:
                yield from _row(row, widths, gap)

    def _stacked(self, table: Tabular) -> Iterator[StyledLine]:
        """Each label on a line of its own, over as many lines of figures as they need."""
        lines: list[dict[Column, int]] = [{}]  # each one's columns, with their widths
        used = self.width
        for column in table.columns[1:]:
            gap, width = column.role != "mark", _width(column)
            if gap and used + 2 + width > self.width:
                lines.append({})
                used = 0
            lines[-1][column] = width
            used += gap + width
        if table.columns[-1].role == "text" and len(lines) > 2 and len(lines[-1]) == 1:
            lines[0] |= lines.pop()  # the verdict goes beside the label
        for index, row in enumerate([_header(table), *table.rows]):
            cells = dict(zip(table.columns, row, strict=True))
            beside = (cells[column] for column in lines[0] if cells[column].text)
            yield [(row[0].text, "strong"), *((f"  {cell.text}", cell.tone) for cell in beside)]
            if row[0].detail:
                yield [(f" {row[0].detail}", "muted")]
            for widths in lines[1:]:
                for line in filter(None, _row([cells[column] for column in widths], widths, 1)):
                    yield [(" ", "plain"), *line]
            if not index:
                yield [(self._safe("─" * self.width), "muted")]


def _header(table: Tabular) -> tuple[Cell, ...]:
    return tuple(Cell(column.header, "strong") for column in table.columns)


def _shortened(table: Tabular, but: tuple[Tone, ...] = ()) -> Tabular:
    def short(cell: Cell) -> Cell:
        return replace(cell, text=cell.short) if cell.short and cell.tone not in but else cell

    columns = [Column(c.header, map(short, c.cells), c.role) for c in table.without_bar().columns]
    return replace(table, columns=columns)


def _width(column: Column) -> int:
    texts = (text or "" for cell in column.cells for text in (cell.text, cell.detail))
    return max(map(cell_len, [column.header, *texts]))


def _total(table: Tabular, gap: int) -> int:
    return sum(_width(column) + gap * (column.role != "mark") for column in table.columns) - gap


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


def _row(cells: Sequence[Cell], widths: dict[Column, int], gap: int) -> Iterator[StyledLine]:
    stacks = [
        _wrapped(cell.text, width) + (_wrapped(cell.detail, width) if cell.detail else [])
        for cell, width in zip(cells, widths.values(), strict=True)
    ]
    for texts in zip_longest(*stacks, fillvalue=""):
        line: StyledLine = []
        owed = 0  # spaces are written only before more text, so that no line ends in them
        for text, cell, (column, width) in zip(texts, cells, widths.items(), strict=True):
            owed -= gap if column.role == "mark" else 0
            spare = width - cell_len(text)
            before = 0 if column.role in ("text", "bar") else spare
            if visible := text.rstrip():
                line += [(" " * (owed + before), "plain"), (visible, cell.tone)]
                owed = spare - before + len(text) - len(visible) + gap
            else:
                owed += width + gap
        yield line
