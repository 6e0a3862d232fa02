"""Which columns hold the variant, the seed, the data set and the metrics. Flags come first."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import is_numeric
from ablate.importers.questions import Questions
from ablate.importers.switches import is_switch
from ablate.importers.table import FILE, POSITION, Table, only_summaries
from ablate.importers.variants import is_variant_name
from ablate.store.results import Measure

UNPAIRED = "none"  # as the value of --seed
_MAX_SECONDARY = 30
_TIMESTAMP = re.compile(r"[12]\d{9}(?:\d{3}){0,3}(?:\.\d*)?|20\d{12}")


@dataclass(frozen=True)
class Roles:
    variant: list[str]
    seed: list[str]
    dataset: list[str]
    metric: str
    measure: Measure
    secondary: list[str]


def choose_roles(table: Table, questions: Questions) -> Roles:
    choices = questions.given
    raw = (words.is_metric(n) and not words.mentions(n, {"mean", "avg"}) for n in table.columns)
    has_spread = any(words.mentions(name, words.SPREAD) for name in table.columns)
    if has_spread and not (choices.metric or choices.seed or table.named(words.SEED) or any(raw)):
        raise only_summaries(table.source)
    variant = _required(table, choices.variant, "variant")
    dataset = _required(table, choices.dataset, "dataset")
    seed = [] if UNPAIRED in choices.seed else _required(table, choices.seed, "seed")
    taken = {*variant, *seed, *dataset, POSITION, table.find(choices.metric or "")}
    varied = [n for n, cells in table.columns.items() if n not in taken and len(cells) > 1]
    if not choices.seed:
        seeds = [n for n in table.named(words.SEED) if n not in taken and table.columns[n]]
        folds = [name for name in table.named(words.FOLD) if name in varied]
        seeds = [name for name in seeds if name in varied] or folds or seeds[:1]
        if table.groups(seeds) > min((table.groups([name]) for name in seeds), default=1):
            questions.choose("Which column holds the seed?", "seed", seeds)
        seed = seeds[:1]
    for name in () if choices.dataset else table.named(words.DATASET):
        if name in varied and table.groups([*dataset, name]) > table.groups(dataset):
            dataset.append(name)
    free = [name for name in table.columns if name not in {*taken, *seed, *dataset}]
    variant = variant or _variant(table, free, seed, dataset, questions)
    measured = _measured(table, [*variant, *dataset], seed)
    metric = _metric(table, [*variant, *seed, *dataset], measured, questions)
    name = words.bare(table.find(choices.metric or metric) or str(choices.metric))
    if not (goal := choices.goal or words.goal_of(name)):
        is_cost = words.mentions(name, words.among("loss error err time latency cost"))
        goal = "minimize" if is_cost else "maximize"
        questions.ask(f'Is a higher "{name}" better (maximize) or not (minimize)?', "goal", [goal])
    others = [other for other in measured if other != metric and words.bare(other) != name]
    measure = Measure(name, goal, choices.margin)
    return Roles(variant, seed, dataset, metric, measure, others[:_MAX_SECONDARY])


def _required(table: Table, given: Sequence[str], flag: str) -> list[str]:
    names = (part for name in given for part in ([name] if table.find(name) else name.split(",")))
    return list(dict.fromkeys(table.require(name.strip(), flag) for name in names))


def _variant(
    table: Table, free: list[str], seed: list[str], dataset: list[str], questions: Questions
) -> list[str]:
    """The columns that look like variants, if they all group the rows alike. Otherwise it asks."""
    if len(certain := [name for name in free if words.key(name) in words.VARIANT]) == 1:
        return certain
    ordinary = [n for n in free if not words.is_clerical(n)]
    switches = [n for n in ordinary if is_switch(table, n) and not words.goal_of(n)]
    varied = [n for n in free if len(table.columns[n]) > 1 and n not in switches]
    texts = [n for n in varied if not is_numeric(table.columns[n])]
    options = [
        [name]
        for name in varied
        if words.key(name) in words.VARIANT | words.LABEL
        or (name in texts and questions.given.full in table.columns[name])
        or (name in texts and name in ordinary and any(map(is_variant_name, table.columns[name])))
    ] + [switches] * bool(switches)
    options = options or [[n] for n in texts if words.is_among(n, words.RUN_NAME)]
    options = options or [[FILE]] * (texts == [FILE])
    if table.groups(seed) > 1:  # a name for every run groups nothing, and too few leave repeats
        options = [o for o in options if table.groups(o) < len(table.rows)] or options
        cells = [table.groups([*option, *seed, *dataset]) for option in options]
        options = [o for o, count in zip(options, cells, strict=True) if count == max(cells)]
    jointly = table.groups([name for option in options for name in option])
    if options and all(table.groups(option) == jointly for option in options):
        return switches if switches in options else options[0]
    recurring = [n for n in varied if 2 * len(table.columns[n]) <= len(table.rows)]
    unknown = [n for n in dict.fromkeys(texts + recurring) if n in ordinary]
    unknown.sort(key=lambda name: len(table.columns[name]) == len(table.rows))
    if not (options := options or [[name] for name in unknown if not words.is_metric(name)]):
        raise AblateError(
            f"{table.source}: no column tells variants apart, among: {listed(table.columns, 12)}. "
            "Name one with --variant; or if each is a variant, name the reference with --full."
        )
    candidates = listed(",".join(option) for option in options)
    question = f"Which column names the variant? --variant takes one or more of: {candidates}."
    questions.ask(question, "variant", options[0])
    return options[0]


def _measured(table: Table, group: list[str], seed: list[str]) -> list[str]:
    """Numeric columns that are outcomes, not settings or ids. Familiar names come first."""
    familiar, unknown, groups = [], [], table.groups(group)
    for name, cells in table.columns.items():
        if name in (*group, *seed, POSITION) or not is_numeric(cells):
            continue
        if is_switch(table, name) and not words.goal_of(name):
            continue
        if words.is_metric(name):
            familiar.append(name)
        elif not (
            words.CONFIGURED.match(name)
            or words.mentions(name, words.SETTING | words.BOOKKEEPING | words.SPREAD)
            or words.is_among(name, words.ROLES | words.COUNTER | words.SUMMARY)
            or words.RUNTIME.fullmatch(words.key(name))
            or all(map(_TIMESTAMP.fullmatch, cells))
            or table.groups([*group, name]) == groups < len(table.rows)  # one for each variant
        ):
            unknown.append(name)
    return familiar + unknown


def _metric(table: Table, taken: list[str], measured: list[str], questions: Questions) -> str:
    if given := questions.given.metric:
        if not table.find(given) and len(measured) == 1 and words.key(measured[0]) in words.VALUE:
            return measured[0]  # the file doesn't name its one metric, so the flag does
        if (column := table.require(given, "metric")) in taken:
            raise AblateError(f'{table.source}: "{column}" can\'t be the metric and name the runs.')
        return column
    familiar = list(filter(words.is_metric, measured))
    if len(familiar or measured) == 1:
        return measured[0]
    numeric = [n for n, c in table.columns.items() if n not in (*taken, POSITION) and is_numeric(c)]
    if not numeric:
        raise AblateError(
            f"{table.source}: no column holds a metric's numbers. The columns are: "
            f"{listed(table.columns, 12)}. Give a table with a value for each run."
        )
    held_out = sorted(measured, key=lambda n: (n not in familiar, words.mentions(n, {"train"})))
    return questions.choose("Which column is the metric?", "metric", held_out or numeric)
