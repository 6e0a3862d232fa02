"""A paper's tables as LaTeX that needs only booktabs, at a size that fits the page."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, islice, zip_longest
from typing import NamedTuple

from ablate.analysis.report import Report
from ablate.errors import listed
from ablate.render.blocks import printable
from ablate.render.latex_text import beyond_pdflatex, ems, escaped, figure, for_any_engine
from ablate.render.paper import Entry, PaperTable, Strip, paper_tables

# In points. These are ACL's, the narrowest of the usual two-column styles.
_COLUMN, _PAGE = 219.0, 455.0
_WIDEST_NAMES = 0.45  # of the page; longer names wrap
_MOST_LINES = 40  # in one float, on a page 550 high
_LINES_AROUND = 3  # a tabular's header and rules
_BOLD = 1.16
WARNING = "% Warning: "
_MARKS = {"*": r"$^{*}$", "≈": r"$^{\approx}$", "†": r"$^{\dagger}$"}


class Size(NamedTuple):
    command: str
    points: float
    gap: float  # on each side of a column

    @property
    def setting(self) -> str:
        """With the bold whose digits are no wider than the others."""
        gap = rf"\setlength{{\tabcolsep}}{{{self.gap}pt}}"
        return rf"{self.command}{gap}\renewcommand{{\bfdefault}}{{b}}"


_SIZES = [Size(r"\small", 9, 5), Size(r"\footnotesize", 8, 3), Size(r"\scriptsize", 7, 2)]
_SMALL_PRINT = _SIZES[-1].points


class Fit(NamedTuple):
    size: Size
    parts: list[list[Strip]]  # one below the other
    names: float | None  # the width at which they wrap, if they do
    width: float


def latex(report: Report, *, ticks: bool = False, bare: bool = False) -> str:
    """`bare` gives just the tabular, and any build-up's, for a float of the user's own."""
    page = report.table.width if report.table else None
    lines: list[str] = []
    for table in islice(
        paper_tables(report, ticks=ticks), 1 + bool(report.steps) if bare else None
    ):
        fit = _fitted(table, page)
        if bare:
            lines += ["", f"% {printable(table.caption)}", f"% {printable(table.legend)}"]
            lines.append(f"{{{fit.size.setting}%")
            lines += (line for part in fit.parts for line in _tabular(table, part, fit))
            lines[-1] += "}"
        else:
            lines += _floats(table, fit, spans=not page and fit.width > _COLUMN)
    warnings = [notice.message for notice in report.warnings]
    typeset = "".join(line for line in lines if not line.startswith("%"))
    if foreign := beyond_pdflatex(typeset):
        warnings.append(
            f"pdflatex can't set {listed(foreign)}, and prints their codes. Rename them under "
            "table.labels, or use XeLaTeX or LuaLaTeX with a font that has them."
        )
        spelled = {ord(character): for_any_engine(character) for character in foreign}
        lines = [line if line.startswith("%") else line.translate(spelled) for line in lines]
        lines.insert(0, r"\tracinglostchars=3 % a glyph that the font lacks is an error")
    top = [r"% Needs \usepackage{booktabs}.", f"% {printable(report.method)}"]
    return "\n".join([*top, *(WARNING + printable(words) for words in warnings), *lines]) + "\n"


def _fitted(table: PaperTable, page: float | None) -> Fit:
    """One column if that is legible, or else the page. What still doesn't fit goes below."""
    room = page or _PAGE

    def width(strips: list[Strip], size: Size) -> float:
        names = min(_width(table.names[0], size), _WIDEST_NAMES * room)
        total = names + 2 * size.gap
        for heading, own in groupby(table.names[1:] + strips, lambda strip: strip.heading):
            below = sum(_width(strip, size) + 2 * size.gap for strip in own)
            total += max(below, ems(heading) * size.points + 2 * size.gap)
        return total

    whole = [strip for block in table.blocks for strip in block]
    options = [] if page else [(size, _COLUMN) for size in _SIZES[:2]]
    options += ((size, room) for size in _SIZES)
    parts = [whole]
    if not (size := next((size for size, most in options if width(whole, size) <= most), None)):
        size, parts = _SIZES[1], [[]]
        for block in table.blocks:
            parts += [[]] * bool(parts[-1] and width(parts[-1] + block, size) > room)
            parts[-1] = parts[-1] + block
    wraps = _width(table.names[0], size) > _WIDEST_NAMES * room
    widest = max(width(part, size) for part in parts)
    return Fit(size, parts, _WIDEST_NAMES * room if wraps else None, widest)


def _width(strip: Strip, size: Size) -> float:
    if strip.align == "c":
        return max(2, *map(ems, strip.header.split())) * _SMALL_PRINT

    longest = _longest(strip)

    def width(entry: Entry) -> float:
        fraction, spread = _padding(entry, longest)
        text = ems(entry.text.replace("-", "+") + fraction if strip.align == "r" else entry.text)
        rest = ems(f" ±{entry.std}" * bool(entry.std) + spread)
        rest += 1.1 * any(e.mark for e in strip.entries)
        line = text * size.points * (_BOLD if entry.is_best else 1) + rest * _SMALL_PRINT
        return max(line, ems(entry.detail) * _SMALL_PRINT * 1.1)

    return max(ems(strip.header) * size.points, *map(width, strip.entries))


def _floats(table: PaperTable, fit: Fit, *, spans: bool) -> Iterator[str]:
    """One, unless the rows need several pages."""
    pages: list[list[tuple[list[Strip], list[int]]]] = [[]]
    used = 0
    for part in fit.parts:
        for at, name in enumerate(table.names[0].entries):
            wrapped = ems(name.text) * fit.size.points / (fit.names or math.inf)
            lines = max(1, math.ceil(wrapped)) + any(
                s.entries[at].detail for s in table.names + part
            )
            if used + lines + _LINES_AROUND * (not at) > _MOST_LINES and pages[-1]:
                pages, used = [*pages, []], 0
            if not at or not pages[-1]:
                pages[-1].append((part, []))
                used += _LINES_AROUND
            pages[-1][-1][1].append(at)
            used += lines
    environment = "table*" if spans else "table"
    for number, page in enumerate(pages, 1):
        yield ""
        yield rf"\begin{{{environment}}}[tp]"
        yield r"  \centering"
        yield rf"  \caption{{{escaped(table.caption)}{' (Continued.)' * (number > 1)}}}"
        yield rf"  \label{{{table.label}{f'-part-{number}' * (number > 1)}}}"
        yield f"  {fit.size.setting}"
        for part, rows in page:
            groups = table.groups[rows[0] : rows[-1] + 1]
            own = replace(table, names=_cut(table.names, rows), groups=groups)
            yield r"  \smallskip"
            yield from (f"  {line}" for line in _tabular(own, _cut(part, rows), fit))
            yield r"  \par"
        if table.legend:
            yield rf"  \smallskip{{\scriptsize {escaped(table.legend)}\par}}"
        yield rf"\end{{{environment}}}"


def _cut(strips: list[Strip], rows: list[int]) -> list[Strip]:
    return [replace(strip, entries=[strip.entries[at] for at in rows]) for strip in strips]


def _tabular(table: PaperTable, part: list[Strip], fit: Fit) -> Iterator[str]:
    strips = table.names + part
    first = f"p{{{fit.names:.0f}pt}}" if fit.names else "l"
    if len(table.names) > 1:
        yield r"\providecommand{\checkmark}{\ensuremath{\surd}}%"
    yield rf"\begin{{tabular}}{{{first}{''.join(strip.align for strip in strips[1:])}}}"
    yield r"  \toprule"
    if any(strip.heading for strip in strips):
        yield from _headings(strips)
    yield _line(map(_header, strips))
    longest = [*map(_longest, strips)]
    rows = zip(*(strip.entries for strip in strips), strict=True)
    for _, group in groupby(zip_longest(rows, table.groups), lambda pair: pair[1]):
        yield r"  \midrule"
        for row, _ in group:
            cells = [*map(_cell, row, strips, longest)]
            cells[0] = rf"\raggedright {cells[0]}" if fit.names else cells[0]
            yield _line(cells)
            if any(entry.detail for entry in row):
                details = [escaped(row[0].detail), *(figure(entry.detail) for entry in row[1:])]
                yield _line(rf"{{\scriptsize {text}}}" * bool(text) for text in details)
    yield r"  \bottomrule"
    yield r"\end{tabular}"


def _line(cells: Iterator[str] | list[str]) -> str:
    return "  " + " & ".join(cells) + r" \\"


def _headings(strips: list[Strip]) -> Iterator[str]:
    cells, rules, start = [], "", 1
    for heading, own in groupby(strips, lambda strip: strip.heading):
        count = len([*own])
        cells += (
            [rf"\multicolumn{{{count}}}{{c}}{{{escaped(heading)}}}"] if heading else [""] * count
        )
        rules += rf"\cmidrule(lr){{{start}-{start + count - 1}}}" * bool(heading)
        start += count
    yield _line(cells)
    yield f"  {rules}"


def _header(strip: Strip) -> str:
    if strip.align == "c":
        words = r"\\".join(map(escaped, strip.header.split()))
        return rf"{{\scriptsize\shortstack{{{words}}}}}"
    text = escaped(strip.header)
    return rf"\multicolumn{{1}}{{c}}{{{text}}}" if strip.align == "r" else text


def _tail(entry: Entry) -> tuple[str, str] | None:
    """What follows the units of a plain number: its decimals, and its ± std."""
    if not (found := re.fullmatch(r"[-+]?\d+(\.\d+)?", entry.text)) or "e" in entry.std:
        return None
    return found[1] or "", f"±{entry.std}" * bool(entry.std)


def _longest(strip: Strip) -> tuple[str, str]:
    tails = [*filter(None, map(_tail, strip.entries if strip.align == "r" else []))] or [("", "")]
    return max((own[0] for own in tails), key=len), max((own[1] for own in tails), key=len)


def _padding(entry: Entry, longest: tuple[str, str]) -> tuple[str, str]:
    """What its tail lacks of the longest, so that the points stand in line."""
    if not (tail := _tail(entry)):
        return "", ""
    fraction, spread = (
        "".join((Counter(re.sub(r"\d", "0", most)) - Counter(re.sub(r"\d", "0", own))).elements())
        for most, own in zip(longest, tail, strict=True)
    )
    return fraction, spread


def _cell(entry: Entry, strip: Strip, longest: tuple[str, str]) -> str:
    text = (figure if strip.align == "r" else escaped)(entry.text)
    text = rf"\textbf{{\boldmath {text}}}" if entry.is_best and "$" in text else text
    text = rf"\textbf{{{text}}}" if entry.is_best and "$" not in text else text
    fraction, spread = _padding(entry, longest)
    if entry.std:
        text += rf"\,{{\scriptsize$\pm${figure(entry.std)}}}"
    elif spread:
        text += r"\,"
    mark = _MARKS.get(entry.mark, "")
    if strip.align == "r" and text and any(e.mark for e in strip.entries):
        mark = rf"\makebox[.7em][l]{{{mark}}}" if mark else r"\hspace{.7em}"
    text += mark + rf"\phantom{{{fraction}}}" * bool(fraction)
    return text + rf"\phantom{{\scriptsize {escaped(spread)}}}" * bool(spread)
