"""The steps from other tools' files to Results."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ablate.errors import AblateError, counted, listed, suggest
from ablate.importers import words
from ablate.importers.files import read_table
from ablate.importers.pairing import arrange
from ablate.importers.questions import Questions, as_flags
from ablate.importers.reshape import one_row_a_run, with_seeds_from_names
from ablate.importers.roles import UNPAIRED, choose_roles
from ablate.importers.runs import build_runs, labels, unfinished_states
from ablate.importers.summaries import without_summaries
from ablate.importers.switches import are_switches, components_off
from ablate.importers.table import FILE, Row, Table
from ablate.importers.variants import from_names, references, with_off
from ablate.store.choices import Choices
from ablate.store.results import Hypothesis, Results, StoredComponent, StoredVariant

_MAX_VARIANTS = 5_000
_SHOWN_SECONDARY = 3
_KINDS = ["full", "single", "pair", "baseline", "add_one", "factorial"]


def import_results(paths: Sequence[Path], choices: Choices) -> tuple[Results, str]:
    """The results, and a line on how they were read. OpenChoices has what only the user knows."""
    table, questions = with_seeds_from_names(_read_all(paths, choices), choices), Questions(choices)
    try:
        roles = choose_roles(table, questions)
        states, needed = unfinished_states(table), (roles.variant, roles.seed or roles.variant)
        table = table.without(
            lambda row: id(row) in states and not all(any(row.of(role)) for role in needed),
            "unfinished runs with no variant or seed",
        )
        table = without_summaries(table, roles, choices)
        components, variants, names = variants_in(table, roles.variant, questions)
        runs = build_runs(table, roles, names, questions)
        runs, paired = arrange(table, roles, runs, variants[0].name, questions)
    except AblateError:
        if {"--variant", "--seed", "--metric"} & set(questions.flags):
            questions.stop_if_any(table.source)  # the error may follow from a wrong column
        raise
    questions.stop_if_any(table.source)
    settings = {variant.off for variant in variants if variant.off is not None}
    is_factorial = len(components) > 1 and len(settings) == 2 ** len(components)
    others = dict.fromkeys(n for run in runs for n in run.metrics if n != roles.measure.name)
    results = Results(
        name=paths[0].stem,
        metric=roles.measure,
        components=[StoredComponent(component) for component in components],
        variants=variants,
        runs=runs,
        seeds=sorted({run.seed for run in runs}, key=lambda seed: (isinstance(seed, str), seed)),
        pairs=[Hypothesis((v.subject[0], v.subject[1])) for v in variants if v.kind == "pair"],
        datasets=list(dict.fromkeys(run.dataset for run in runs if run.dataset)),
        design=["factorial"] if is_factorial else [],
        paired=paired,
        origin="imported",
        secondary=list(others)[:_SHOWN_SECONDARY],
        notices=list(dict.fromkeys(table.notices)),
    )
    flags = as_flags("variant", roles.variant) + as_flags("dataset", roles.dataset)
    flags += as_flags("seed", roles.seed if paired else [UNPAIRED])
    flags += ["--metric", roles.measure.name, "--goal", roles.measure.goal]
    flags += ["--full", results.reference]
    how = f"{table.source} ({', '.join(dict.fromkeys(table.form))})"
    return results, f"Read {counted(len(table.rows), 'run')} from {how} as {shlex.join(flags)}"


def _read_all(paths: Sequence[Path], choices: Choices) -> Table:
    """One table below the other. Columns match by name, and `file` holds each file's stem."""
    if len({path.resolve() for path in paths}) < len(paths):
        raise AblateError(f"{listed(paths, 3)}: a file is given twice. Give each once.")
    tables = [one_row_a_run(read_table(path, choices), choices) for path in paths]
    if len(tables) == 1:
        return tables[0]
    whole, spellings = Table(listed(paths, 3), [], []), dict[str, str]()
    stems_differ = len({path.stem for path in paths}) == len(paths)
    for path, table in zip(paths, tables, strict=True):
        common = {name: spellings.setdefault(words.key(name), name) for name in table.columns}
        common = {name: name if to in table.columns else to for name, to in common.items()}
        file = {FILE: path.stem if stems_differ else str(path.with_suffix(""))}
        whole.rows += [Row(r.place, file | {common[n]: r[n] for n in r}) for r in table.rows]
        whole.form += table.form
        whole.notices += table.notices
    return whole


def variants_in(
    table: Table, columns: list[str], questions: Questions
) -> tuple[list[str], list[StoredVariant], list[str]]:
    """The components, the variants with the reference first, and each row's variant."""
    if table.groups(columns) > _MAX_VARIANTS:
        raise AblateError(
            f"{table.source}: {listed(columns)} makes more than {_MAX_VARIANTS:,} variants. "
            "Pass --variant with a column that is the same for all of a variant's seeds."
        )
    full, question = questions.given.full, "Which variant is the full method?"
    if are_switches(table, columns) and full not in table.columns[columns[0]]:
        components, off = components_off(table, columns)
        settings = {own: with_off(components, own) for own in set(off)}
        names = [settings[own].name for own in off]
        hubs = [own for own in settings if all(len({*own} ^ {*to}) < 2 for to in settings)]
        if () in settings and not full and len(hubs) == 1 and hubs[0]:
            hub = settings[hubs[0]].name
            doubt = (
                f"Every variant is one switch away from {hub}. If a true {listed(hubs[0])} means "
                "that something is off, rename the column as in no_dropout."
            )
            questions.choose(f"{doubt} {question}", "full", [hub, "full"])
        if () in settings and (full or "full").casefold() == "full":
            variants = sorted(settings.values(), key=lambda v: [*map(components.index, v.subject)])
            variants.sort(key=lambda v: (_KINDS.index(v.kind), len(v.subject)))
            return components, variants, names
        question, likely = f"No run has all of {listed(components)} on. {question}", []
    else:
        names = labels(table, columns)
        likely = references(list(dict.fromkeys(names)))
    if len(distinct := list(dict.fromkeys(names))) < 2:
        raise AblateError(
            f'{table.source}: every run is of "{names[0]}", so there is nothing to compare. '
            "Add the other variants' files, or pass --variant with another column."
        )
    if full and not (likely := [n for n in distinct if words.folded(n) == words.folded(full)]):
        raise AblateError(
            f'{table.source}: --full "{full}" is no variant. {suggest(full, distinct)}'
        )
    if full not in distinct and len(likely) != 1:
        likely = [questions.choose(question, "full", likely or distinct)]
    return *from_names(distinct, full if full in distinct else likely[0]), names
