"""A Run for each row of the table."""

import math
from collections.abc import Sequence

from ablate.store.foreign import words
from ablate.store.foreign.numbers import number, parse_column, seconds
from ablate.store.foreign.table import Table
from ablate.store.foreign.trackers import unfinished
from ablate.store.results import Notice, Run

# A variant, a data set and a seed.
Cell = tuple[str, str | None, int | str]


def build_runs(table: Table, cells: Sequence[Cell], metric: str, others: list[str]) -> list[Run]:
    values, name = parse_column(table, metric), words.bare(metric)
    if any(cell.endswith("%") for cell in table.columns[metric]):
        message = f"Percentages in {name} are read as fractions: 85% is 0.85, also for --margin."
        table.notices.append(Notice("percentages", message))
    metrics = [{name: value} if value is not None else {} for value in values]
    for column in others:
        other = words.bare(column)
        for found, value in zip(metrics, map(number, table.columns[column]), strict=True):
            if value is not None and math.isfinite(value):
                found[other] = value
    clock = next((n for n in table.columns if words.is_time(n) and n != metric), None)
    times = list(map(seconds, table.columns[clock])) if clock else [None] * len(table)
    states = unfinished(table)
    runs = []
    for row, (variant, dataset, seed) in enumerate(cells):
        value, state = values[row], states.get(row)
        if value is not None and math.isfinite(value) and not state:
            runs.append(Run(variant, seed, "ok", metrics[row], dataset, times[row]))
            continue
        absent = state == "missing" or (value is None and not state)
        cause = (
            f"the run's state is {state}"
            if state
            else f"{name} is {table.columns[metric][row] or 'empty'}"
        )
        error = f"{table.where(row)}: {cause}"
        runs.append(
            Run(variant, seed, "missing" if absent else "failed", {}, dataset, times[row], error)
        )
    return runs
