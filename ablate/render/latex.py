"""The ablation table as LaTeX that needs only booktabs."""

import re
import unicodedata
from collections.abc import Iterator

from ablate.analysis.report import Report
from ablate.render.blocks import Cell, Column, Tabular, printable
from ablate.render.sections import related_reports, tuning_tables
from ablate.render.variant_tables import main_tables, step_tables, title_of

_COMMANDS = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*`-"}
_COMMANDS |= {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "~": r"$\sim$",
    "±": r"$\pm$",
    "·": r"$\cdot$",
    "×": r"$\times$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "†": r"\dag{}",
    "–": "--",
    "✓": r"\checkmark{}",
}
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
# Letters and accents that pdflatex sets in any font encoding.
_LETTERS = "ßæÆøØœŒłŁ°"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_CHARACTERS_PER_LINE = {"": 65, r"\small": 72, r"\footnotesize": 79}  # in an article's text width
_WIDEST_BAND = 90
_ALIGNMENTS = {"text": "l", "tick": "c", "mark": "@{}l"}


def _character(character: str) -> str:
    if character in _COMMANDS:
        return _COMMANDS[character]
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].replace("LAMDA", "LAMBDA")
        return f"$\\{name.title() if character.isupper() else name.lower()}$"
    accent = unicodedata.normalize("NFD", character)[1:]
    is_accented = character < "\u0180" and accent and accent in _ACCENTS
    if character.isascii() or character in _LETTERS or is_accented:
        return character
    return f"\\ifdefined\\Umathcode {character}\\else{{[}}U+{ord(character):04X}{{]}}\\fi{{}}"


def _escaped(text: str) -> str:
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return re.sub(r"(?<=\w)\{-\}(?=\w)", "-", escaped)


def _figure(text: str) -> str:
    return re.sub(r"(?<!\w)(\{-\}|\+)(?=\d)", lambda m: f"${m[1].strip('{}')}$", _escaped(text))


def latex(report: Report, *, ticks: bool = False) -> str:
    reports = [(title_of(report), report), *related_reports(report)]
    tables = [(main_tables(one, title, ticks=ticks)[0], one) for title, one in reports]
    tables[1:1] = ((table, report) for table in step_tables(report))
    tables += ((table, report) for table in tuning_tables(report))
    floats = ("\n".join(_float(table.without_bar(), one, ticks)) for table, one in tables)
    return "% Needs \\usepackage{booktabs}.\n" + "\n\n".join(floats) + "\n"


def _float(table: Tabular, report: Report, ticks: bool) -> Iterator[str]:
    bands = table.bands(_width, _WIDEST_BAND) if len(report.datasets) > 1 else [table]
    widest = max(sum(map(_width, band.columns)) for band in bands)
    size = next((s for s, room in _CHARACTERS_PER_LINE.items() if widest <= room), r"\scriptsize")
    caption = [f"{table.title}.", report.method, *table.notes]
    caption += (notice.message for notice in report.warnings)
    yield r"\begin{table}[htbp]"
    yield rf"  \centering{size}\setlength{{\tabcolsep}}{{4pt}}"
    if ticks:
        yield r"  \providecommand{\checkmark}{\ensuremath{\surd}}"
    yield rf"  \caption{{{_escaped(' '.join(caption))}}}"
    for band in bands:
        yield r"  \smallskip"
        yield from (f"  {line}" for line in _tabular(band))
    yield r"\end{table}"


def _width(column: Column) -> int:
    """In characters, with one for the gap."""
    header = column.header[:6] if column.role == "tick" else column.header
    texts = (text or "" for cell in column.cells for text in (cell.without_advice, cell.detail))
    return 1 + max(map(len, [header, *texts]))


def _tabular(table: Tabular) -> Iterator[str]:
    alignment = "".join(_ALIGNMENTS.get(column.role, "r") for column in table.columns)
    yield rf"\begin{{tabular}}{{{alignment}}}"
    yield r"  \toprule"
    yield "  " + " & ".join(map(_header, table.columns)) + r" \\"
    for group in table.groups:
        yield r"  \midrule"
        for row in group:
            yield "  " + " & ".join(map(_cell, row, table.columns)) + r" \\"
            if any(cell.detail for cell in row):
                details = (rf"{{\scriptsize {_figure(c.detail)}}}" if c.detail else "" for c in row)
                yield "  " + " & ".join(details) + r" \\[2pt]"
    yield r"  \bottomrule"
    yield r"\end{tabular}\par"


def _header(column: Column) -> str:
    if column.role != "tick":
        return _escaped(column.header)
    words = r"\\".join(map(_escaped, column.header.split("_")))
    return rf"{{\scriptsize\shortstack{{{words}}}}}"


def _cell(cell: Cell, column: Column) -> str:
    text = (_escaped if column.role == "text" else _figure)(cell.without_advice)
    return rf"\textbf{{{text}}}" if text and cell.tone == "strong" else text
