"""What exports from W&B and MLflow add: a state for each run, and seeds inside run names."""

import re

from ablate.store.foreign import words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.roles import Roles
from ablate.store.foreign.switches import switch_states
from ablate.store.foreign.table import Table

_FINISHED = {
    "finished",
    "completed",
    "complete",
    "ok",
    "success",
    "succeeded",
    "done",
    "terminated",
}
_UNFINISHED = {"failed", "fail", "crashed", "killed", "running", "scheduled", "pending", "error"}
_UNFINISHED |= {"preempted", "timeout", "cancelled", "canceled", "pruned", "missing"}
_SEEDED_NAME = re.compile(r"(.*[^\s_,/-])[\s_,/-]{1,3}(?:seed[ _=-]?|s)(\d{1,20})", re.I)


def unfinished(table: Table) -> dict[int, str]:
    """The state of each row whose run didn't finish. Its metrics are from part of the way."""
    for column in table.named(words.STATE):
        states = {cell: words.folded(cell) for cell in table.distinct(column)}
        if set(states.values()) & (_FINISHED | _UNFINISHED):
            bad = {cell: state for cell, state in states.items() if state not in _FINISHED}
            return {row: bad[cell] for row, cell in enumerate(table.columns[column]) if cell in bad}
    return {}


def without_unplaced_failures(table: Table, roles: Roles) -> Table:
    """A run that crashes early may not have logged its variant or its seed."""
    # A blank beside ticks is "off", not a gap.
    needed = [n for n in roles.columns if "" not in (switch_states(table, n) or {})]
    rows = [row for row in unfinished(table) if not all(table.columns[n][row] for n in needed)]
    return table.without_rows(rows, "skipped_rows", "unfinished runs with no variant or seed")


def with_seeds_from_names(table: Table, choices: Choices) -> Table:
    """Splits names such as `full_seed0` and `no-aug-s1` into a variant and a seed."""
    columns = dict(table.columns)
    seed = next(filter(words.is_seed, columns), None)
    for column in table.columns:
        if not (
            words.is_among(column, words.RUN_NAME | words.VARIANT) or column in choices.variant
        ):
            continue
        names = table.distinct(column)
        parts = {n: match for n in names if len(n) < 200 and (match := _SEEDED_NAME.fullmatch(n))}
        if len(parts) < len(names) or choices.full in parts:
            continue
        if not 1 < len({match[1] for match in parts.values()}) < len(names):
            continue
        cells = table.columns[column]
        seeds = [parts[cell][2] if cell else "" for cell in cells]
        if seed and any(a != b for a, b in zip(seeds, columns[seed], strict=True) if a and b):
            continue
        columns[column] = [parts[cell][1] if cell else "" for cell in cells]
        seed = seed or "seed"
        columns.setdefault(seed, seeds)
    return Table(table.source, columns, table.places, table.notices)
