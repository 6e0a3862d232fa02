"""Puts each run in its cell of variant × data set × seed, and names repeats and gaps."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ablate.errors import AblateError, counted, listed
from ablate.store.foreign import words
from ablate.store.foreign.numbers import seed_id
from ablate.store.foreign.roles import Roles
from ablate.store.foreign.runs import Cell
from ablate.store.foreign.table import FILE, Table
from ablate.store.foreign.variants import labels
from ablate.store.results import Notice, Run

MAX_MISSING = 200_000


def locate(table: Table, roles: Roles, variants: Sequence[str]) -> list[Cell]:
    """Each row's cell. Without seed ids, a variant's runs are numbered from 0."""
    datasets: Sequence[str | None] = (
        labels(table, roles.dataset, roles) if roles.dataset else [None] * len(table)
    )
    groups = list(zip(variants, datasets, strict=True))
    if not roles.seed:
        return [(*group, index) for group, index in zip(groups, _numbering(groups), strict=True)]
    cells = table.columns[roles.seed]
    if "" in cells:
        raise AblateError(
            f"{table.where_is(roles.seed, '')}: {roles.seed} is empty. Give every run its seed, "
            "or remove the column for an unpaired analysis."
        )
    ids = {cell: seed_id(cell) for cell in table.distinct(roles.seed)}
    return [(*group, ids[cell]) for group, cell in zip(groups, cells, strict=True)]


def _numbering(groups: Sequence[tuple[str, str | None]]) -> list[int]:
    seen: Counter[tuple[str, str | None]] = Counter()
    numbers = []
    for group in groups:
        numbers.append(seen[group])
        seen[group] += 1
    return numbers


def without_retried(table: Table, roles: Roles, runs: list[Run], outcomes: list[str]) -> list[Run]:
    """One run a cell. A retry replaces a failure; two results for one cell are an error."""
    if len({(run.variant, run.dataset, run.seed) for run in runs}) == len(runs):
        return runs
    rows: defaultdict[Cell, list[int]] = defaultdict(list)
    for row, run in enumerate(runs):
        rows[run.variant, run.dataset, run.seed].append(row)
    finished = {cell: [r for r in own if runs[r].status == "ok"] for cell, own in rows.items()}
    if repeated := {cell: own for cell, own in finished.items() if len(own) > 1}:
        raise _repeated(table, roles, repeated, outcomes)
    kept = {(finished[cell] or own)[-1] for cell, own in rows.items()}
    places = listed((table.where(row) for row in range(len(runs)) if row not in kept), 5)
    message = f"Left out runs without a result whose variant and seed were run again: {places}."
    table.notices.append(Notice("retried_runs", message))
    return [runs[row] for row in sorted(kept)]


def _repeated(
    table: Table, roles: Roles, repeated: dict[Cell, list[int]], outcomes: list[str]
) -> AblateError:
    lines = [f"{table.source}: more than one result for {counted(len(repeated), 'cell')}:"]
    for (variant, dataset, seed), rows in list(repeated.items())[:5]:
        on = f" on {dataset}" if dataset else ""
        lines.append(f"  {variant}{on}, seed {seed}: {listed(map(table.where, rows), 4)}")
    if len(repeated) > 5:
        lines.append(f"  and {len(repeated) - 5:,} more")
    sample = list(repeated.values())[:200]
    apart = [
        name
        for name in _descriptive(table, roles, outcomes)
        if any(len({table.columns[name][row] for row in rows}) > 1 for rows in sample)
    ]
    if apart:
        both = ",".join([*roles.variant, apart[0]])
        lines.append(
            f"They differ in: {listed(apart)}. Pass such a column as --dataset or --seed, add it "
            f"to --variant (--variant {both}), or keep one row of each."
        )
    else:
        lines.append("No column tells them apart. Keep one row of each, or give each its own seed.")
    return AblateError("\n".join(lines))


def _descriptive(table: Table, roles: Roles, outcomes: list[str]) -> list[str]:
    """Unused columns that say how a run was made, with mere bookkeeping last."""
    used = {*roles.columns, *outcomes, *table.named(words.STATE)}
    unused = [name for name in table.columns if name not in used and not words.is_time(name)]
    return sorted(unused, key=lambda name: words.is_bookkeeping(name) or name == FILE)


def check_replicates(table: Table, roles: Roles, runs: list[Run], outcomes: list[str]) -> None:
    """Without seed ids, a variant's rows are taken for its repeats. Says where that's in doubt."""
    groups = [(run.variant, run.dataset) for run in runs]
    count = len(set(groups))
    if count == len(runs):
        return
    mixed = []
    for name in _descriptive(table, roles, outcomes):
        values = len(table.distinct(name))
        cells = len(set(zip(groups, table.columns[name], strict=True))) if values > 1 else count
        shared = cells > count and 2 * values <= cells  # values recur from variant to variant
        if shared and words.is_among(name, words.STEP) and cells == count * values:
            raise AblateError(
                f"{table.source}: every variant has a row for each {name}, and those are not "
                f"independent runs. Keep each run's last row; or if they are, pass --seed {name}."
            )
        if words.key(name) in words.COUNTER:
            if shared and cells == len(runs):
                message = f"If runs with the same {name} share a seed, --seed {name} pairs them."
                table.notices.append(Notice("possible_seed", message))
            elif values > 1 and cells < len(runs) and "" not in table.columns[name]:
                mixed.append(f"{name} repeats")
        elif cells > count and (shared or words.is_setting(name)) and not _always_varies(name):
            mixed.append(f"{name} varies")
    if mixed:
        message = (
            f"A variant's rows are taken for independent repeats, although {listed(mixed)} among "
            "them. --variant, --dataset or --seed can tell them apart."
        )
        table.notices.append(Notice("mixed_runs", message))


def _always_varies(name: str) -> bool:
    return name == FILE or words.is_bookkeeping(name) or words.is_among(name, words.STEP)


def unpairable(runs: list[Run], full: str) -> list[str]:
    """The variants that have no seed in common with the reference."""
    reference = {(run.dataset, run.seed) for run in runs if run.variant == full}
    paired = {run.variant for run in runs if (run.dataset, run.seed) in reference}
    return list(dict.fromkeys(run.variant for run in runs if run.variant not in paired))


def renumbered(runs: list[Run]) -> list[Run]:
    numbers = _numbering([(run.variant, run.dataset) for run in runs])
    return [replace(run, seed=number) for run, number in zip(runs, numbers, strict=True)]


def gaps(source: str, runs: list[Run], paired: bool) -> list[Run]:
    """A missing Run for each seed of a data set that a variant lacks; unpaired, for a data set."""
    present = {(run.variant, run.dataset, run.seed) for run in runs}
    variants = dict.fromkeys(run.variant for run in runs)
    slots = dict.fromkeys((run.dataset, run.seed if paired else 0) for run in runs)
    if len(variants) * len(slots) - len(present) > MAX_MISSING:
        raise AblateError(
            f"{source}: more than {MAX_MISSING:,} combinations of variant, data set and seed have "
            "no run. Check --variant, --seed and --dataset."
        )
    return [
        Run(variant, seed, "missing", dataset=dataset, error=f"no such run in {source}")
        for variant in variants
        for dataset, seed in slots
        if (variant, dataset, seed) not in present
    ]
