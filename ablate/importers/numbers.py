"""Numbers as programs and spreadsheets write them. A column is read from its own cells alone."""

import math
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from ablate.errors import AblateError
from ablate.importers import words
from ablate.importers.questions import Questions
from ablate.importers.table import SEMICOLONS, Table
from ablate.spec.units import parse_duration

_ABSENT = {"", *words.among("- -- – — ? na n/a #n/a none null <na>")}
_BROKEN = words.among("nan inf infinity failed crashed error oom diverged #div/0! #num! #value!")
_NUMBER = r"[-+]?(?=\D?\d)(?:[1-9]\d{0,2}(?:[%s '\u2019]\d{3})+|\d*)(?:[%s]\d*)?(?:e[-+]?\d{1,3})?"
_SPELLINGS = {"point": re.compile(_NUMBER % (",", ".")), "comma": re.compile(_NUMBER % (".", ","))}
_NEVER_PERCENT = words.among("loss rmse mse mae perplexity ppl nll")


@lru_cache(maxsize=4096)
def _readings(cell: str) -> dict[str, float]:
    """The cell's value under each decimal mark that makes it a number."""
    text = unicodedata.normalize("NFKC", cell).lower().replace("−", "-")
    digits, found = text.removesuffix("%").strip(), {}
    for mark, spelling in _SPELLINGS.items():
        if len(digits) < 100 and spelling.fullmatch(digits):
            plain = re.sub("[ '\u2019,]" if mark == "point" else "[ '\u2019.]", "", digits)
            found[mark] = float(Decimal(plain.replace(",", ".")) / (100 if "%" in text else 1))
    return found


def is_number(node: object) -> bool:
    """For a list, whether any of it is."""
    return any(map(is_number, node)) if isinstance(node, list) else bool(_readings(str(node)))


def is_numeric(cells: list[str]) -> bool:
    """Whether most are numbers: one mistyped cell doesn't hide a metric."""
    said = [cell for cell in cells[:200] if cell.casefold() not in _ABSENT | _BROKEN]
    return bool(said) and 2 * sum(is_number(cell) or "±" in cell for cell in said) >= len(said)


def read_numbers(
    table: Table, column: str, datasets: list[str], questions: Questions
) -> dict[str, float]:
    """The value of each cell that has one, with NaN for a failure. Other text is an error."""
    values = _as_written(table, column, questions)
    large = {c: v for c, v in values.items() if 1 < abs(v) <= 100 and "%" not in c}
    if questions.given.units == "mixed":
        return values | {cell: float(Decimal(str(value)) / 100) for cell, value in large.items()}
    if questions.given.units or words.mentions(column, _NEVER_PERCENT):
        return values
    by_dataset = defaultdict(set)
    for row, dataset in zip(table.rows, datasets, strict=True):
        by_dataset[dataset].add(row[column])
    for cells in by_dataset.values():  # beside fractions, ten times as much may be a percentage
        small = [c for c in cells if "%" in c or 0 < abs(values.get(c, 0)) < 1]
        low = max(small, key=lambda cell: abs(values.get(cell, 0)), default="")
        high = min(cells & large.keys(), key=lambda cell: abs(large[cell]), default="")
        if low and high and ("%" in low or abs(large[high]) >= 10 * abs(values[low])):
            doubt = f'{column} has both "{low}" and "{high}". Are values above 1 percentages '
            questions.choose(doubt + "beside fractions (mixed)?", "units", ["mixed", "same"])
            break
    return values


def _as_written(table: Table, column: str, questions: Questions) -> dict[str, float]:
    readings = {cell: _readings(cell) for cell in table.columns[column]}
    sure = [(cell, mark) for cell, own in readings.items() if len(own) == 1 for mark in own]
    marks = {sign: {mark for cell, mark in sure if sign in cell} for sign in ".,"}
    if not marks["."] and "comma" not in marks[","] and SEMICOLONS not in table.form:
        marks["."] = {"point"}
    values, answer = {}, questions.given.mark
    for cell, own in readings.items():
        if len(set(own.values())) > 1:  # such as 1,234: its sign means what it does elsewhere
            decimal, thousands = sorted(own.values(), key=abs)
            if len(usual := marks["," if "," in cell else "."]) == 1:
                values[cell] = own[min(usual)]
                continue
            if not answer:
                doubt = f'Is "{cell}" in {column} {decimal:g} or {thousands:g}?'
                questions.choose(doubt, "mark", ["decimal", "thousands"])
                answer = "decimal"
            values[cell] = decimal if answer == "decimal" else thousands
        elif own or cell.casefold().lstrip("+-") in _BROKEN:
            values[cell] = next(iter(own.values()), math.nan)
        elif cell.casefold() not in _ABSENT:
            place = next(row.place for row in table.rows if row[column] == cell)
            why = "a summary of several runs" if "±" in cell else "which is not a number"
            remedy = "Give one run's value, or empty the cell if it has none"
            raise AblateError(f'{place}: {column} is "{cell[:60]}", {why}. {remedy}.')
    return values


def durations(cells: list[str]) -> dict[str, float]:
    """The seconds in runtimes as trackers show them: `1.5min`, `2h 3m`."""
    seconds = {}
    for cell in cells:
        with suppress(ValueError):
            if cell[-1].isalpha():  # 10:02:00 may be a time of day
                seconds[cell] = parse_duration(cell)
    return seconds
