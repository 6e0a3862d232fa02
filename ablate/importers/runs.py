"""A Run for each row: its seed, its state and its values."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import durations, in_one_unit, read_numbers
from ablate.importers.questions import Questions
from ablate.importers.roles import Roles
from ablate.importers.table import Row, Table
from ablate.store.choices import Choices
from ablate.store.results import Run, Status

_LONGEST_RUN = 1e7  # seconds. A larger number in a column such as `time` is a timestamp.
_FINISHED = words.among("finished completed complete ok success succeeded done terminated")
_UNFINISHED = words.among(
    "failed fail crashed killed running scheduled pending error preempted timeout cancelled "
    "canceled pruned missing"
)


def unfinished_states(table: Table) -> dict[int, str]:
    """By the id of each row whose run didn't finish. Its metrics are from part of the way."""
    for column in table.named(words.STATE):
        states = {cell: words.folded(cell) for cell in table.columns[column]}
        if set(states.values()) & (_FINISHED | _UNFINISHED):
            bad = {cell: state for cell, state in states.items() if state not in _FINISHED}
            return {id(row): bad[row[column]] for row in table.rows if row[column] in bad}
    return {}


def labels(table: Table, columns: list[str]) -> list[str]:
    """Each row's name: its cell, or `a=1, b=2` for several columns. `Full` and `full` are one."""
    if len(columns) != 1:
        return [", ".join(f"{words.bare(n)}={row[n]}" for n in columns) for row in table.rows]
    (column,) = columns
    _require_filled(table, column, "Fill it in on every row (merged cells are saved empty)")
    first: dict[str, str] = {}
    usual = {name: first.setdefault(words.folded(name), name) for name in table.columns[column]}
    if merged := [f'"{name}" as "{other}"' for name, other in usual.items() if name != other]:
        table.warn("spellings_merged", f"Read {listed(merged, 5)}.")
    return [usual[row[column]] for row in table.rows]


def build_runs(
    table: Table, roles: Roles, variants: list[str], choices: Choices, questions: Questions
) -> list[Run]:
    """Without seed ids, a variant's runs are numbered from 0."""
    name, datasets = roles.measure.name, labels(table, roles.dataset)
    values = _values(table, roles.metric, datasets, choices, questions)
    if any("%" in cell for cell in values):
        table.warn("percentages", f"In {name}, 85% is read as 0.85, also for --margin.")
    others = {n: _if_certain(table, n, datasets, choices) for n in roles.secondary}
    if unread := listed(column for column, read in others.items() if not read):
        table.warn("skipped_columns", f"Left out {unread}. To see why, pass it as --metric.")
    clock, seconds = "", dict[str, float]()
    for column, cells in table.columns.items():
        if not seconds and words.RUNTIME.fullmatch(words.key(column)) and column != roles.metric:
            read = durations(cells) or _if_certain(
                table, column, datasets, replace(choices, units="same")
            )
            clock, seconds = column, {c: s for c, s in read.items() if 0 <= s < _LONGEST_RUN}
    for column in roles.seed:
        _require_filled(table, column, "Give every run its seed, or pass --seed none")
    runs, states, count = [], unfinished_states(table), Counter[tuple[str, str]]()
    for row, variant, dataset in zip(table.rows, variants, datasets, strict=True):
        seed = _seed(row, roles.seed) if roles.seed else count[variant, dataset]
        count[variant, dataset] += 1
        value, state = values.get(row[roles.metric]), states.get(id(row))
        time = seconds.get(row[clock])
        if value is not None and math.isfinite(value) and not state:
            rest = {words.bare(n): of[row[n]] for n, of in others.items() if row[n] in of}
            runs.append(Run(variant, seed, "ok", {name: value} | rest, dataset or None, time))
            continue
        is_absent = state == "missing" or (value is None and not state)
        cause = (
            f"the run's state is {state}" if state else f"{name} is {row[roles.metric] or 'empty'}"
        )
        status: Status = "missing" if is_absent else "failed"
        runs.append(Run(variant, seed, status, {}, dataset or None, time, f"{row.place}: {cause}"))
    return runs


def _values(
    table: Table, column: str, datasets: list[str], choices: Choices, questions: Questions
) -> dict[str, float]:
    cells = defaultdict(set)
    for row, dataset in zip(table.rows, datasets, strict=True):
        cells[dataset].add(row[column])
    values = read_numbers(table, column, choices, questions)
    return in_one_unit(column, values, cells.values(), choices, questions)


def _if_certain(
    table: Table, column: str, datasets: list[str], choices: Choices
) -> dict[str, float]:
    """The finite values of a column that is not worth a question, or nothing if one is in doubt."""
    doubts, unscaled = (
        Questions(),
        replace(choices, units="same" if choices.units == "same" else None),
    )
    try:
        values = _values(table, column, datasets, unscaled, doubts)
    except AblateError:
        return {}
    return {} if doubts.texts else {cell: v for cell, v in values.items() if math.isfinite(v)}


def _require_filled(table: Table, column: str, remedy: str) -> None:
    if place := next((row.place for row in table.rows if not row[column]), None):
        raise AblateError(f"{place}: {column} is empty. {remedy}, or remove the row.")


def _seed(row: Row, columns: list[str]) -> int | str:
    """`7`, `007`, `7.0` and `seed 7` are one seed."""
    whole = [
        re.fullmatch(r"(?:seed[ _=-]?)?(-?\d{1,40})(?:[.,]0)?", c, re.I) for c in row.of(columns)
    ]
    ids = [int(m[1]) if m else cell for m, cell in zip(whole, row.of(columns), strict=True)]
    return ids[0] if len(ids) == 1 else "/".join(map(str, ids))
