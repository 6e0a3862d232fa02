"""A Run for each row: its seed, its state and its values."""

import math
import re
from dataclasses import replace

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import durations, read_numbers
from ablate.importers.questions import Questions
from ablate.importers.roles import Roles
from ablate.importers.table import Table
from ablate.store.choices import Choices
from ablate.store.results import Run, Status

_LONGEST_RUN = 1e7  # seconds. A larger number in a column such as `time` is a timestamp.
_WHOLE_SEED = re.compile(r"(?:seed[ _=-]?)?(-?\d{1,40})(?:[.,]0)?", re.I)
_NOT_FINITE = re.compile(r"nan|inf|∞|diverge", re.I)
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


def build_runs(table: Table, roles: Roles, variants: list[str], questions: Questions) -> list[Run]:
    name, datasets, given = roles.measure.name, labels(table, roles.dataset), questions.given
    values = read_numbers(table, roles.metric, datasets, questions)
    if any("%" in cell for cell in values):
        table.warn("percentages", f"In {name}, 85% is read as 0.85, also for --margin.")
    unscaled = replace(given, units=None) if given.units == "mixed" else given
    others = {n: _if_certain(table, n, datasets, unscaled) for n in roles.secondary}
    if unread := listed(column for column, read in others.items() if not read):
        table.warn("skipped_columns", f"Left out {unread}. To see why, pass it as --metric.")
    clock, seconds, as_written = "", dict[str, float](), replace(given, units="same")
    for column, cells in table.columns.items():
        if not seconds and words.RUNTIME.fullmatch(words.key(column)) and column != roles.metric:
            read = durations(cells) or _if_certain(table, column, datasets, as_written)
            clock, seconds = column, {c: s for c, s in read.items() if 0 <= s < _LONGEST_RUN}
    for column in roles.seed:
        _require_filled(table, column, "Give every run its seed, or pass --seed none")
    runs, states = [], unfinished_states(table)
    for row, variant, dataset in zip(table.rows, variants, datasets, strict=True):
        value, state = values.get(row[roles.metric]), states.get(id(row))
        metrics, error = {}, None
        is_absent = state == "missing" or (value is None and not state)
        status: Status = "missing" if is_absent else "failed"
        if state:
            error = f"{row.place}: the run's state is {state}"
        elif value is None or not math.isfinite(value):
            status = "diverged" if _NOT_FINITE.search(row[roles.metric]) else status
            error = f"{row.place}: {name} is {row[roles.metric] or 'empty'}"
        else:
            rest = {words.bare(n): of[row[n]] for n, of in others.items() if row[n] in of}
            status, metrics = "ok", {name: value} | rest
        seed, time = _seed(row.of(roles.seed)), seconds.get(row[clock])
        runs.append(Run(variant, seed, status, metrics, dataset or None, time, error))
    return runs


def _if_certain(table: Table, column: str, datasets: list[str], given: Choices) -> dict[str, float]:
    """The finite values of a column that is not worth a question, or nothing if one is in doubt."""
    doubts = Questions(given)
    try:
        values = read_numbers(table, column, datasets, doubts)
    except AblateError:
        return {}
    return {} if doubts.texts else {cell: v for cell, v in values.items() if math.isfinite(v)}


def _require_filled(table: Table, column: str, remedy: str) -> None:
    if place := next((row.place for row in table.rows if not row[column]), None):
        raise AblateError(f"{place}: {column} is empty. {remedy}, or remove the row.")


def _seed(cells: tuple[str, ...]) -> int | str:
    """`7`, `007`, `7.0` and `seed 7` are one seed."""
    ids = [int(whole[1]) if (whole := _WHOLE_SEED.fullmatch(cell)) else cell for cell in cells]
    return ids[0] if len(ids) == 1 else "/".join(map(str, ids))
