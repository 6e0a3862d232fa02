"""Reads other tools' files into the Results that ablate's own runs give."""

import math
from collections.abc import Sequence
from pathlib import Path

from ablate.errors import AblateError, listed
from ablate.store.foreign import cells, words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.files import read_table
from ablate.store.foreign.metrics import MAX_SECONDARY, choose_metric, measured_columns
from ablate.store.foreign.reshape import one_row_a_run
from ablate.store.foreign.roles import Roles, choose_roles
from ablate.store.foreign.runs import build_runs
from ablate.store.foreign.table import Table, concatenate
from ablate.store.foreign.trackers import with_seeds_from_names, without_unplaced_failures
from ablate.store.foreign.variants import Variants, choose_variants
from ablate.store.results import Hypothesis, Notice, Results, Run, StoredComponent

SHOWN_SECONDARY = 3


def read_foreign(paths: Sequence[Path], choices: Choices) -> Results:
    """Raises AblateError for a bad file, or with every choice that the files leave open."""
    if choices.margin is not None and not 0 <= choices.margin < math.inf:
        raise AblateError(
            f"--margin is {choices.margin}. Give the size of a difference: 0 or more."
        )
    table = with_seeds_from_names(_read_all(paths, choices), choices)
    questions: list[str] = []
    roles = choose_roles(table, choices, questions)
    table = without_unplaced_failures(table, roles)
    measured = measured_columns(table, roles)
    metric = choose_metric(table, roles, measured, choices, questions)
    variants = choose_variants(table, roles, choices.full, questions) if roles.variant else None
    if questions or not metric or not variants:
        raise AblateError(
            f"{table.source}:" + (" " if len(questions) == 1 else "\n  ") + "\n  ".join(questions)
        )
    column, measure = metric
    others = [name for name in measured if words.bare(name) != measure.name][:MAX_SECONDARY]
    runs = build_runs(table, cells.locate(table, roles, variants.of_runs), column, others)
    runs, paired = _arranged(table, roles, variants, runs, [column, *measured])
    settings = {row.off for row in variants.rows if row.off is not None}
    factorial = len(variants.components) > 1 and len(settings) == 2 ** len(variants.components)
    return Results(
        name=paths[0].stem,
        metric=measure,
        components=[StoredComponent(name) for name in variants.components],
        variants=variants.rows,
        runs=runs,
        seeds=sorted({run.seed for run in runs}, key=lambda seed: (isinstance(seed, str), seed)),
        pairs=[Hypothesis((r.subject[0], r.subject[1])) for r in variants.rows if r.kind == "pair"],
        datasets=list(dict.fromkeys(run.dataset for run in runs if run.dataset)),
        design=["factorial"] if factorial else [],
        paired=paired,
        origin="imported",
        secondary=[words.bare(name) for name in others[:SHOWN_SECONDARY]],
        notices=table.notices,
    )


def _read_all(paths: Sequence[Path], choices: Choices) -> Table:
    if not paths:
        raise AblateError("There is no file to read. Give at least one.")
    seen: set[Path] = set()
    tables = []
    for path in paths:
        tables.append(one_row_a_run(read_table(path, choices), choices))
        if path.resolve() in seen:
            raise AblateError(f"{path}: the file is given twice. Give each once.")
        seen.add(path.resolve())
    stems = [path.stem for path in paths]
    return concatenate(tables, stems if len(set(stems)) == len(stems) else [*map(str, paths)])


def _arranged(
    table: Table, roles: Roles, variants: Variants, runs: list[Run], outcomes: list[str]
) -> tuple[list[Run], bool]:
    """One run in every cell, and whether the seeds pair them."""
    paired = roles.seed is not None
    if paired:
        runs = cells.without_retried(table, roles, runs, outcomes)
    else:
        cells.check_replicates(table, roles, runs, outcomes)
    if paired and (apart := cells.unpairable(runs, variants.rows[0].name)):
        message = f"No runs are paired, as these share no seed with the reference: {listed(apart)}."
        table.notices.append(Notice("seeds_not_shared", message))
        runs, paired = cells.renumbered(runs), False
    return runs + cells.gaps(table.source, runs, paired), paired
