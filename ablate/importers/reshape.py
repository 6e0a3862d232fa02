"""Brings a table of any layout to one row for each run."""

import re
from collections import Counter
from dataclasses import replace

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import is_numeric
from ablate.importers.switches import is_switch
from ablate.importers.table import FILE, POSITION, Row, Table, only_summaries
from ablate.importers.variants import is_variant_name
from ablate.store.choices import Choices


def one_row_a_run(table: Table, choices: Choices) -> Table:
    if any(name.endswith("__MIN") and name[:-5] in table.columns for name in table.columns):
        raise AblateError(
            f"{table.source}: this is the export of a W&B chart, whose rows are steps and whose "
            "lines may be means. Export the project's table of runs instead."
        )
    if not table.rows:
        raise AblateError(f"{table.source}: there is no table. Give a row for each run.")
    seeds = table.named(words.SEED | words.FOLD)
    if not any(map(words.numbered, table.columns)):
        is_described = {"mean", "std", "50%"} <= table.columns.keys()
        if (is_described and not seeds) or any(
            words.are_statistics(table.columns[name]) for name in seeds or table.columns
        ):
            raise only_summaries(table.source)
    table = _without_summary_rows(table)
    table = _seeds_as_columns(table, choices) or _variants_as_columns(table, choices) or table
    return _metrics_as_rows(table) or table


def _without_summary_rows(table: Table) -> Table:
    """A word such as "mean" where a seed should be. As a variant's name it may be a pooling."""
    first, counters = next(iter(table.columns)), table.named(words.SEED | words.FOLD | {"run"})

    def summarizes(row: Row) -> bool:
        label = words.key(row[first])
        is_unseeded = is_numeric(table.columns[first]) or not all(row.of(counters))
        in_counter = any(words.key(cell) in words.SUMMARY for cell in row.of(counters))
        return in_counter or label == "total" or (label in words.SUMMARY and is_unseeded)

    cells = (cell for name in (first, *counters) for cell in table.columns[name])
    if not any(words.key(cell) in words.SUMMARY for cell in cells):
        return table
    return table.without(summarizes, "rows that summarize others")


def _seeds_as_columns(table: Table, choices: Choices) -> Table | None:
    """Columns such as `seed_0`, `seed_1`, or `acc_s0`, `f1_s0`."""
    flagged = _flagged(table, choices)
    parts = {n: found for n in table.columns if n not in flagged and (found := words.numbered(n))}
    units, groups = {unit for unit, _, _ in parts.values()}, dict[str, dict[str, str]]()
    for name, (_, number, metric) in parts.items():
        groups.setdefault(number, {})[metric or "value"] = name
    if table.named(words.SEED) or len(units) != 1 or sum(map(len, groups.values())) < len(parts):
        return None
    if len(groups) < 2 or all(is_switch(table, name) for name in parts):
        return None
    return _stacked(table, units.pop(), groups)


def _variants_as_columns(table: Table, choices: Choices) -> Table | None:
    """Only where a column is named as variants are, or by --full."""
    flagged, roles = _flagged(table, choices), words.ROLES - words.LABEL | words.STEP
    names = [
        name
        for name, cells in table.columns.items()
        if name not in flagged and name != POSITION and (is_numeric(cells) or not cells)
        if words.key(name) not in roles | words.SUMMARY | words.COUNTER | words.BOOKKEEPING
        if not (words.RUNTIME.fullmatch(words.key(name)) or name.startswith("column "))
    ]
    is_settled = any(table.find(name) for name in (*choices.variant, choices.metric or ""))
    if is_settled or table.named(words.VARIANT) or any(is_switch(table, name) for name in names):
        return None
    if len(names) < 2 or not any(is_variant_name(n) or n == choices.full for n in names):
        return None
    return _stacked(table, "variant", {name: {"value": name} for name in names})


def _flagged(table: Table, choices: Choices) -> set[str | None]:
    flags = (*choices.variant, *choices.seed, *choices.dataset, choices.metric or "")
    return set(map(table.find, flags))


def _stacked(table: Table, label: str, groups: dict[str, dict[str, str]]) -> Table:
    """A row for each group of columns. A group maps each new column to the one that fills it."""
    rest = [n for n in table.columns if not any(n in group.values() for group in groups.values())]
    kept = [n for n in rest if not (words.mentions(n, words.SUMMARY) or "time" in words.key(n))]
    if dropped := listed(name for name in rest if name not in kept):
        table.warn("skipped_columns", f"Left out columns that are of no one run: {dropped}.")
    rows = [
        Row(row.place, {n: row[n] for n in kept} | {label: id_} | {n: row[group[n]] for n in group})
        for id_, group in groups.items()
        for row in table.rows
    ]
    return replace(table, rows=rows, form=[*table.form, f"a column for each {label}"])


def _metrics_as_rows(table: Table) -> Table | None:
    """A `metric` column of names beside a `value` column."""
    names, values = table.named(words.METRIC_NAME), table.named(words.VALUE)
    if len(names) != 1 or len(values) != 1 or is_numeric(table.columns[names[0]]):
        return None
    kept = [name for name in table.columns if name not in (*names, *values)]
    identity = [name for name in kept if "time" not in words.key(name)]
    runs: dict[object, Row] = {}
    seen: Counter[object] = Counter()  # a repeat becomes a run of its own, judged like any other
    for row in table.rows:
        if not (metric := row[names[0]]):
            raise AblateError(f"{row.place}: {names[0]} is empty. Name the value's metric.")
        seen[row.of(identity), metric] += 1
        run = (row.of(identity), seen[row.of(identity), metric])
        runs.setdefault(run, Row(row.place, {n: row[n] for n in kept}))[metric] = row[values[0]]
    return replace(table, rows=list(runs.values()))


def with_seeds_from_names(table: Table, choices: Choices) -> Table:
    """Splits names such as `full_seed0` into a variant and a seed."""
    seed = next(iter(table.named(words.SEED)), "seed")
    named = table.named(words.VARIANT | words.LABEL | words.RUN_NAME | {FILE})
    for column in dict.fromkeys(filter(None, [*map(table.find, choices.variant), *named])):
        pattern = re.compile(r"(.*[^\s_,/-])[\s_,/-]{1,3}seed[ _=-]?(\d{1,20})", re.I)
        parts = [pattern.fullmatch(row[column][:300]) for row in table.rows]
        split = [(row, part) for row, part in zip(table.rows, parts, strict=True) if part]
        agree = all(row[seed] in ("", part[2]) for row, part in split)
        if agree and all(parts) and choices.full not in table.columns[column]:
            rows = [Row(row.place, row | {column: part[1], seed: part[2]}) for row, part in split]
            table = replace(table, rows=rows, form=[*table.form, f"seeds taken from {column}"])
    return table
