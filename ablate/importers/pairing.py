"""One run for each variant, data set and seed: repeats, gaps, and whether seeds pair them."""

from collections import Counter, defaultdict
from dataclasses import replace
from difflib import get_close_matches

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.questions import Questions
from ablate.importers.roles import UNPAIRED, Roles
from ablate.importers.table import FILE, POSITION, Row, Table
from ablate.store.results import Run

_MAX_MISSING = 200_000
_STEPS = "rows for each {} are not independent runs. Keep each run's last row"


def arrange(
    table: Table, roles: Roles, runs: list[Run], full: str, questions: Questions
) -> tuple[list[Run], bool]:
    """The runs with a missing one in each gap, and whether they are paired."""
    if paired := bool(roles.seed):
        runs = _without_retried(table, roles, runs, questions)
        paired = _shares_seeds(table, runs, full, questions)
    if not paired:
        count = Counter[tuple[str, str | None]]()
        for index, run in enumerate(runs):
            runs[index] = replace(run, seed=count[run.variant, run.dataset])
            count[run.variant, run.dataset] += 1
    _check_pooling(table, roles)
    present = {(run.variant, run.dataset, run.seed) for run in runs}
    variants = dict.fromkeys(run.variant for run in runs)
    slots = dict.fromkeys((run.dataset, run.seed if paired else 0) for run in runs)
    if len(variants) * len(slots) - len(present) > _MAX_MISSING:
        raise AblateError(f"{table.source}: most runs are missing. Check --variant and --seed.")
    return runs + [
        Run(variant, seed, "missing", dataset=dataset, error=f"no such run in {table.source}")
        for variant in variants
        for dataset, seed in slots
        if (variant, dataset, seed) not in present
    ], paired


def _descriptive(table: Table, roles: Roles) -> list[str]:
    """Unused columns that may say how a run was made."""
    used = {*roles.variant, *roles.seed, *roles.dataset, roles.metric, *roles.secondary, POSITION}
    return [
        name
        for name in table.columns
        if name not in used and len(table.columns[name]) > 1 and not words.is_clerical(name)
    ]


def _without_retried(
    table: Table, roles: Roles, runs: list[Run], questions: Questions
) -> list[Run]:
    """A retry replaces a failure. Two results for one seed need a column to tell them apart."""
    tries = defaultdict(list)
    for row, run in zip(table.rows, runs, strict=True):
        tries[run.variant, run.dataset, run.seed].append((row, run))
    kept, dropped = [], []
    for (variant, _, seed), own in tries.items():
        if len(finished := [(row, run) for row, run in own if run.status == "ok"]) > 1:
            rows = [row for row, _ in finished]
            places = listed((row.place for row in rows), 3)
            _ask_apart(
                table, roles, rows, f"{variant}, seed {seed} has results in {places}", questions
            )
        kept.append((finished or own)[-1][1])
        dropped += [row.place for row, run in own if run is not kept[-1]]
    if dropped:
        table.warn("retried_runs", f"Left out failures that were run again: {listed(dropped, 5)}.")
    return kept


def _ask_apart(
    table: Table, roles: Roles, rows: list[Row], fact: str, questions: Questions
) -> None:
    apart = [name for name in _descriptive(table, roles) if len({row[name] for row in rows}) > 1]
    shared = [name for name in apart if 2 * len(table.columns[name]) <= len(table.rows)]
    if not shared or words.is_among(shared[0], words.STEP):
        differ = f"They differ in: {listed(apart)}" if apart else "No column tells them apart"
        remedy = _STEPS.format(shared[0]).capitalize() if shared else "Keep one row of each"
        raise AblateError(f"{table.source}: {fact}. {differ}. {remedy}.")
    is_repeat = words.is_among(shared[0], words.SEED | words.FOLD | words.COUNTER)
    flag, given = ("seed", roles.seed) if is_repeat else ("dataset", roles.dataset)
    text = f"{fact}. They differ in: {listed(shared)}. --dataset, --variant or --seed can add one."
    questions.ask(text, flag, [*given, shared[0]])
    questions.stop_if_any(table.source)


def _shares_seeds(table: Table, runs: list[Run], full: str, questions: Questions) -> bool:
    """False if no variant shares a seed with the reference. If only some don't, it asks."""
    seeds = defaultdict(set)
    for run in runs:
        seeds[run.variant].add((run.dataset, run.seed))
    apart = [name for name, own in seeds.items() if own.isdisjoint(seeds[full])]
    if len(apart) == len(seeds) - 1:
        table.warn("seeds_not_shared", f"No variant shares a seed with {full}: {listed(apart)}.")
        return False
    if apart:
        text = f"These share no seed with {full}: {listed(apart)}. Correct a mistyped name or seed"
        questions.ask(f"{text}, or else compare all runs unpaired.", "seed", [UNPAIRED])
    everywhere = set().union(*seeds.values())
    for name in [name for name, own in seeds.items() if 2 * len(own) <= len(everywhere)][:20]:
        lacking = [other for other, own in seeds.items() if own.isdisjoint(seeds[name])]
        for near in get_close_matches(name, lacking, 1, 0.75):
            table.warn("similar_names", f'"{name}" has only seeds that "{near}" lacks. A typo?')
    return True


def _check_pooling(table: Table, roles: Roles) -> None:
    """A variant's rows are taken for its repeats. Says where another column puts that in doubt."""
    group = [*roles.variant, *roles.dataset]
    groups = table.groups(group)
    for name in _descriptive(table, roles):
        if roles.seed and not words.is_among(name, words.DATASET | {FILE}):
            continue
        cells = table.groups([*group, name])
        if cells == groups or 2 * len(table.columns[name]) > cells + groups:
            continue
        if name == FILE and cells == len(table.rows):
            continue  # a file for each seed
        if words.is_among(name, words.STEP):
            start = table.columns[name][0]
            if len({row.of(group) for row in table.rows if row[name] == start}) == groups:
                remedy = f"{_STEPS.format(name)}; or if they are, pass --seed {name}"
                raise AblateError(f"{table.source}: {remedy}.")
        elif words.is_among(name, words.COUNTER) and cells == len(table.rows):
            table.warn("possible_seed", f"If one {name} has one seed, --seed {name} pairs runs.")
        elif not words.is_among(name, words.SEED):
            doubt = f"A variant's rows are taken for repeats, although {name} varies among them"
            table.warn("mixed_runs", f"{doubt}. --variant, --dataset or --seed can add it.")
