"""Numbers as programs and spreadsheets write them."""

import math
import re
from collections.abc import Sequence

from ablate.errors import AblateError
from ablate.store.foreign.table import Table

ABSENT = frozenset({"", "-", "--", "–", "—", "?", "na", "n/a", "#n/a", "none", "null", "<na>"})
_BROKEN = frozenset(
    {"failed", "crashed", "error", "oom", "diverged", "#div/0!", "#num!", "#value!"}
)
_GAPS = " '\u2019\xa0\u202f"  # between groups of digits
_NUMBER = r"[-+−]?(?:[1-9]\d{0,2}(?:[%s]\d{3})+|\d*)(?:[%s]\d*)?(?:[eE][-+]?\d+)?\s?%%?"
_POINT = re.compile(_NUMBER % ("," + _GAPS, "."))
_COMMA = re.compile(_NUMBER % ("." + _GAPS, ","))
_GROUPING = str.maketrans("−", "-", _GAPS)
_NOT_PLAIN = re.compile(rf"[,{_GAPS}−]\d")
_DURATION = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|s|min|m|h|d)\s*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


def _marks(cell: str) -> str:
    """The decimal marks under which the cell is a number: ".", ",", both or neither."""
    if len(cell) > 60 or not cell.rstrip("%\xa0\u202f ")[-1:].isdigit():
        return ""
    return ("." if _POINT.fullmatch(cell) else "") + ("," if _COMMA.fullmatch(cell) else "")


def looks_numeric(cell: str) -> bool:
    return bool(_marks(cell))


def with_plain_numbers(columns: dict[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """One file's columns with decimal points and no digit grouping.

    `1,234` follows the other numbers of its column, or else of its file. Failing both it stays
    as it is, for `parse_column` to refuse if the column is used.
    """
    if not any(_NOT_PLAIN.search("\n".join(cells)) for cells in columns.values()):
        return columns
    marks = {name: {cell: _marks(cell) for cell in set(cells)} for name, cells in columns.items()}
    numeric = {name: of for name, of in marks.items() if 2 * sum(map(bool, of.values())) >= len(of)}
    settled = {name: set(of.values()) & {".", ","} for name, of in numeric.items()}
    in_file = set().union(*settled.values())
    plain = dict(columns)
    for name, of in numeric.items():
        evidence = settled[name] or in_file
        usual = next(iter(evidence)) if len(evidence) == 1 else ""
        spelled = {cell: _plain(cell, own, usual) for cell, own in of.items()}
        plain[name] = [spelled[cell] for cell in columns[name]]
    return plain


def _plain(cell: str, marks: str, usual: str) -> str:
    if not marks:
        return cell
    mark = usual if marks == ".," else marks
    cell = cell.translate(_GROUPING)
    if mark == ",":
        return cell.replace(".", "").replace(",", ".")
    return cell.replace(",", "") if mark == "." else cell


def number(cell: str) -> float | None:
    """A plain number, with `85%` as 0.85. NaN for a word that reports a failure."""
    try:
        if "_" in cell:  # Python alone reads 1_2 as twelve
            return None
        return float(cell[:-1].rstrip() + "e-2" if cell.endswith("%") else cell)
    except ValueError:
        return math.nan if cell.casefold() in _BROKEN else None


def is_numeric(table: Table, column: str) -> bool:
    """Whether most of it is numbers: one mistyped cell doesn't hide a metric."""
    silent = ABSENT | _BROKEN
    cells = [cell for cell in table.distinct(column)[:200] if cell.casefold() not in silent]
    numbers = sum(number(cell) is not None or looks_numeric(cell) or "±" in cell for cell in cells)
    return bool(cells) and 2 * numbers >= len(cells)


def parse_column(table: Table, column: str) -> list[float | None]:
    """The metric's values, with None for an empty cell. Any other text is an error."""
    cells = table.columns[column]
    values = list(map(number, cells))
    for row, value in enumerate(values):
        if value is None and cells[row].casefold() not in ABSENT:
            raise AblateError(
                f'{table.where(row)}: {column} is "{cells[row][:60]}", {_why(cells[row])}'
            )
    if percent := next((cell for cell in cells if cell.endswith("%")), None):
        for row, value in enumerate(values):
            if value is not None and 1 < abs(value) < math.inf and not cells[row].endswith("%"):
                raise AblateError(
                    f'{table.where(row)}: {column} is "{cells[row]}" here, but "{percent}" in '
                    f"{table.where_is(column, percent)}. Put the percent sign on all or on none."
                )
    return values


def _why(cell: str) -> str:
    if _marks(cell) == ".,":
        return (
            f"which could be {cell.replace(',', '.')} or {cell.replace(',', '')}. "
            "Save the file with decimal points and without thousands separators."
        )
    if "±" in cell or "+/-" in cell:
        return "a summary of several runs. Give each run's own value, in a row of its own."
    return "which is not a number. Correct it, or empty the cell if the run has no result."


def seconds(cell: str) -> float | None:
    """A runtime: a number of seconds, or as trackers show it (`1.5min`, `2h 3m`)."""
    value = number(cell)
    if value is None and 0 < len(cell) < 40 and not _DURATION.sub("", cell):
        value = sum(float(size) * _SECONDS[unit] for size, unit in _DURATION.findall(cell))
    return value if value is not None and 0 <= value < math.inf else None


def seed_id(cell: str) -> int | str:
    """`7`, `007`, `7.0` and `seed 7` are one seed."""
    whole = re.fullmatch(r"(?:seed[ _=-]?)?([-+]?\d{1,40})(?:\.0*)?", cell, re.I)
    return int(whole[1]) if whole else cell
