"""Brings wide tables, and tables with a row for each metric, to one row for each run."""

from collections.abc import Sequence

from ablate.errors import AblateError, listed
from ablate.store.foreign import words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.names import is_variant_name
from ablate.store.foreign.numbers import is_numeric
from ablate.store.foreign.switches import switch_states
from ablate.store.foreign.table import POSITION, Table, check_size
from ablate.store.results import Notice


def one_row_a_run(table: Table, choices: Choices) -> Table:
    table = _without_summary_rows(table)
    table = _melt_seeds(table, choices) or _melt_variants(table, choices) or table
    table = _pivot_metrics(table) or table
    columns = {name: cells for name, cells in table.columns.items() if name != POSITION}
    values = [name for name in columns if words.key(name) in words.VALUE]
    if choices.metric and not table.find(choices.metric) and len(values) == 1:
        roles = {values[0], *choices.variant, choices.seed, choices.dataset}
        if not any(_is_outcome(table, name) for name in columns if name not in roles):
            # The file doesn't name its one metric, so --metric does.
            columns[choices.metric] = columns.pop(values[0])
    return Table(table.source, columns, table.places, table.notices)


def _is_outcome(table: Table, name: str) -> bool:
    if words.is_setting(name) or words.is_bookkeeping(name) or _summarizes(name):
        return False
    label = words.key(name) in words.VARIANT | words.LABEL | words.SEED
    return not label and is_numeric(table, name) and not switch_states(table, name)


def _without_summary_rows(table: Table) -> Table:
    """Rows such as "mean" and "std", where a seed should be."""
    counters = table.named(words.SEED | words.FOLD | words.COUNTER)
    first = next(iter(table.columns))
    rows = []
    for column in dict.fromkeys([*counters, first]):
        # "mean" and "max" are also names of pooling variants.
        labels = words.SUMMARY if column in counters or is_numeric(table, column) else {"total"}
        found = {cell for cell in table.distinct(column) if cell.casefold().strip(":") in labels}
        if found:
            rows += [row for row, cell in enumerate(table.columns[column]) if cell in found]
    for seed in table.named(words.SEED):
        if "" in table.columns[seed]:
            labelled = enumerate(table.keys([first, seed]))
            rows += [row for row, (a, b) in labelled if not b and a.casefold() in words.SUMMARY]
    return table.without_rows(rows, "skipped_rows", "rows that summarize others")


def _melt_seeds(table: Table, choices: Choices) -> Table | None:
    """Columns such as `seed_0`, `seed_1`, or `acc_seed0`, `f1_seed0`."""
    if any(map(words.is_seed, table.columns)):
        return None
    parts = {name: found for name in table.columns if (found := words.numbered(name))}
    parts = {name: found for name, found in parts.items() if name not in choices.variant}
    units, ids = {unit for unit, _, _ in parts.values()}, {id_ for _, id_, _ in parts.values()}
    if (
        len(units) != 1
        or len(ids) < 2
        or choices.metric in parts
        or len(set(parts.values())) < len(parts)
    ):
        return None
    groups: dict[str, dict[str, str]] = {}
    for name, (_, id_, metric) in parts.items():
        groups.setdefault(id_, {})[metric or "value"] = name
    return _melt(table, units.pop(), groups)


def _melt_variants(table: Table, choices: Choices) -> Table | None:
    """A column of values for each variant, and a row for each seed."""
    if choices.variant or (choices.metric and table.find(choices.metric)):
        return None
    flagged = {table.find(name) for name in (choices.seed, choices.dataset) if name}
    roles = words.SEED | words.FOLD | words.DATASET | words.METRIC_NAME | words.SUMMARY
    rest = [
        name
        for name in table.columns
        if name not in flagged and name != POSITION and words.key(name) not in roles
        if is_variant_name(name) or not (words.is_bookkeeping(name) or words.is_time(name))
    ]
    values = [name for name in rest if is_numeric(table, name) or not table.distinct(name)]
    if len(values) < 2 or table.named(words.VARIANT):
        return None
    if any(switch_states(table, name) for name in values):
        return None
    named = any(map(is_variant_name, values)) or (
        choices.full and table.find(choices.full) in values
    )
    bare = values == rest and not any(words.is_heading(n) or words.is_setting(n) for n in values)
    if not (named or bare):
        return None
    if summaries := table.named(words.SUMMARY):
        message = f"Left out columns that seem to summarize the others: {listed(summaries)}."
        table.notices.append(Notice("skipped_columns", message))
    return _melt(table, "variant", {name: {"value": name} for name in values})


def _melt(table: Table, label: str, groups: dict[str, dict[str, str]]) -> Table:
    """Stacks groups of columns. Each group maps a new column to the old one that fills it."""
    melted = {name for group in groups.values() for name in group.values()}
    kept = [name for name in table.columns if name not in melted and not _summarizes(name)]
    metrics = dict.fromkeys(metric for group in groups.values() for metric in group)
    check_size(table.source, len(table) * len(groups), len(kept) + len(metrics))
    columns: dict[str, Sequence[str]] = {n: list(table.columns[n]) * len(groups) for n in kept}
    columns[label] = [name for name in groups for _ in range(len(table))]
    empty = [""] * len(table)
    for metric in metrics:
        parts = (table.columns[g[metric]] if metric in g else empty for g in groups.values())
        columns[metric] = [cell for part in parts for cell in part]
    return Table(table.source, columns, list(table.places) * len(groups), table.notices)


def _summarizes(name: str) -> bool:
    return bool(set(words.key(name).split("_")) & words.SUMMARY) or words.is_time(name)


def _pivot_metrics(table: Table) -> Table | None:
    """A `metric` column of names beside a `value` column."""
    names, values = table.named(words.METRIC_NAME), table.named(words.VALUE)
    if len(names) != 1 or len(values) != 1 or is_numeric(table, names[0]):
        return None
    metrics = table.columns[names[0]]
    kept = [
        n for n in table.columns if n not in (names[0], values[0]) and "time" not in words.key(n)
    ]
    runs: dict[tuple[tuple[str, ...], int], dict[str, str]] = {}
    repeats: dict[tuple[tuple[str, ...], str], int] = {}
    places = []
    for row, identity in enumerate(table.keys(kept)):
        if not metrics[row]:
            raise AblateError(f"{table.where(row)}: {names[0]} is empty. Name the value's metric.")
        # A repeat becomes a row of its own, to be judged like any other.
        repeat = repeats[identity, metrics[row]] = repeats.get((identity, metrics[row]), -1) + 1
        if (identity, repeat) not in runs:
            places.append(table.places[row])
        runs.setdefault((identity, repeat), {})[metrics[row]] = table.columns[values[0]][row]
    check_size(table.source, len(runs), len(kept) + len(table.distinct(names[0])))
    columns: dict[str, Sequence[str]] = {
        name: [identity[i] for identity, _ in runs] for i, name in enumerate(kept)
    }
    for metric in table.distinct(names[0]):
        columns.setdefault(metric, [run.get(metric, "") for run in runs.values()])
    return Table(table.source, columns, places, table.notices)
