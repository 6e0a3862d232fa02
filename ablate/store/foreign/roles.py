"""Which columns hold the variant, the seed and the data set."""

from dataclasses import dataclass

from ablate.errors import listed
from ablate.store.foreign import words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.names import is_variant_name
from ablate.store.foreign.numbers import is_numeric
from ablate.store.foreign.switches import switch_states
from ablate.store.foreign.table import FILE, Table


@dataclass(frozen=True)
class Roles:
    variant: tuple[str, ...]  # empty while it is an open question
    seed: str | None
    dataset: str | None

    @property
    def columns(self) -> list[str]:
        return [name for name in (*self.variant, self.seed, self.dataset) if name]


def choose_roles(table: Table, choices: Choices, questions: list[str]) -> Roles:
    """Takes the flags, then the obvious. Whatever is left is added to `questions`."""
    variant = tuple(
        dict.fromkeys(
            table.require(name.strip(), "--variant")
            for given in choices.variant
            for name in ([given] if table.find(given) else given.split(","))
        )
    )
    seed = table.require(choices.seed, "--seed") if choices.seed else None
    dataset = table.require(choices.dataset, "--dataset") if choices.dataset else None
    taken = {*variant, seed, dataset, table.find(choices.metric) if choices.metric else None}
    free = [name for name in table.columns if name not in taken and table.distinct(name)]
    varied = [name for name in free if len(table.distinct(name)) > 1]
    if not seed:
        seeds = [n for n in varied if words.is_seed(n)] or [
            n for n in varied if words.is_among(n, words.FOLD)
        ]
        seeds = seeds or [name for name in free if words.is_seed(name)][:1]
        seed = _only(table, seeds, "Which column holds the seed? Pass --seed", questions)
    if not dataset:
        datasets = [name for name in varied if words.is_among(name, words.DATASET)]
        dataset = _only(
            table, datasets, "Which column holds the data set? Pass --dataset", questions
        )
    if not variant:
        rest = [name for name in free if name not in (seed, dataset)]
        variant = _variant(table, rest, Roles((), seed, dataset), choices, questions)
    return Roles(variant, seed, dataset)


def _only(table: Table, candidates: list[str], question: str, questions: list[str]) -> str | None:
    if any(table.columns[name] != table.columns[candidates[0]] for name in candidates[1:]):
        questions.append(f"{question} with one of: {listed(candidates, 12)}.")
    return candidates[0] if candidates else None


def _variant(
    table: Table, free: list[str], known: Roles, choices: Choices, questions: list[str]
) -> tuple[str, ...]:
    certain = [n for n in table.named(words.VARIANT) if n in free or not table.distinct(n)]
    if len(certain) == 1:
        return (certain[0],)
    switches = tuple(name for name in free if switch_states(table, name) and not _is_outcome(name))
    free = [name for name in free if name not in switches and len(table.distinct(name)) > 1]
    free = [name for name in free if words.key(name) not in words.STATE]
    texts = [n for n in free if not is_numeric(table, n) and not words.is_bookkeeping(n)]
    run_names = [n for n in free if words.is_among(n, words.RUN_NAME) and not is_numeric(table, n)]
    labels = [
        name
        for name in free
        if words.key(name) in words.VARIANT | words.LABEL
        or (name in run_names and len(table.distinct(name)) * 2 <= len(table))
        or (name in texts + run_names and _holds_variants(table, name, choices))
    ]
    groupings = [(name,) for name in labels] + ([switches] if switches else [])
    if not groupings:
        own = [name for name in texts if name != FILE] or texts
        groupings = [(name,) for name in run_names or own]
    if chosen := _settle(table, groupings, known):
        return chosen
    names = list(dict.fromkeys([*labels, *run_names, *texts]))
    names = names or [n for n in free if not words.is_metric(n) and not words.is_time(n)]
    options = [f"one of: {listed(names, 12)}"] if names else []
    if switches:
        options.append(f"the on/off columns: {','.join(switches)}")
    questions.append(
        f"Which column names the variant? Pass --variant with {'; or '.join(options)}."
        if options
        else "No column tells variants apart. Add one called variant, with each run's variant."
    )
    return ()


def _is_outcome(name: str) -> bool:
    if words.is_configured(name):
        return False
    tokens = set(words.key(name).split("_"))
    outcomes = {"correct", "success", "failed", "passed", "best", "done", "ok"}
    return words.is_bookkeeping(name) or bool(words.goal_of(name) or tokens & outcomes)


def _holds_variants(table: Table, column: str, choices: Choices) -> bool:
    names = table.distinct(column)
    return choices.full in names or any(map(is_variant_name, names[:200]))


def _settle(table: Table, groupings: list[tuple[str, ...]], known: Roles) -> tuple[str, ...] | None:
    """The one way of grouping the runs that makes sense, if there is just one."""
    if len(groupings) < 2:
        return groupings[0] if groupings else None
    sizes = {columns: len(set(table.keys(columns))) for columns in groupings}
    sound = groupings
    if known.seed and len(table.distinct(known.seed)) > 1:
        # A name for every run groups nothing; of the rest, the finest leave the fewest repeats.
        sound = [columns for columns in groupings if sizes[columns] < len(table)] or groupings
        cells = {c: len(set(table.keys([*c, known.seed, known.dataset]))) for c in sound}
        sound = [columns for columns in sound if cells[columns] == max(cells.values())]
    joint = len(set(table.keys([name for columns in sound for name in columns])))
    if any(sizes[columns] != joint for columns in sound):
        return None
    # They all group alike. Switches say the most.
    return sound[-1] if switch_states(table, sound[-1][0]) else sound[0]
