"""Which column is the metric, which way it points, and which others are worth keeping."""

from ablate.errors import AblateError, listed
from ablate.store.foreign import words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.numbers import is_numeric
from ablate.store.foreign.roles import Roles
from ablate.store.foreign.switches import switch_states
from ablate.store.foreign.table import Table, only_summaries
from ablate.store.results import Measure, Notice

MAX_SECONDARY = 30


def measured_columns(table: Table, roles: Roles) -> list[str]:
    """Numeric columns that are outcomes, not settings or ids. Familiar names come first."""
    numeric = [
        name
        for name in table.columns
        if name not in roles.columns and is_numeric(table, name)
        if not (words.is_time(name) or words.is_bookkeeping(name) or words.is_spread(name))
        if not words.is_setting(name) and words.key(name) not in words.LABEL | words.SUMMARY
    ]
    familiar = [name for name in numeric if words.is_metric(name) and not _is_switch(table, name)]
    unknown = [n for n in numeric if not words.is_metric(n) and not switch_states(table, n)]
    if unknown and roles.variant and (familiar or len(unknown) > 1):
        # What never changes between a variant's runs is one of its settings.
        cell = [*roles.variant, roles.dataset]
        groups = len(set(table.keys(cell)))
        if groups < len(table):
            unknown = [name for name in unknown if len(set(table.keys([*cell, name]))) > groups]
    return familiar + unknown


def _is_switch(table: Table, name: str) -> bool:
    return bool(switch_states(table, name)) and not words.goal_of(name)


def choose_metric(
    table: Table, roles: Roles, measured: list[str], choices: Choices, questions: list[str]
) -> tuple[str, Measure] | None:
    """The metric's column and what it measures; or None, with the reason in `questions`."""
    if choices.metric:
        column: str | None = table.require(choices.metric, "--metric")
        if column in roles.columns:
            raise AblateError(
                f'{table.source}: "{column}" can\'t be the metric and also tell the runs apart. '
                f"Pass --metric with one of: {listed(measured, 12)}."
            )
    else:
        column = _obvious(table, roles, measured, questions)
    if column is None:
        if not choices.goal and not all(map(words.goal_of, measured)):
            questions[-1] += " Add --goal maximize or --goal minimize unless its name settles that."
        return None
    goal = choices.goal or words.goal_of(column)
    if goal is None:
        unnamed = words.key(column) in words.VALUE and not choices.metric
        questions.append(
            f'Is a higher "{column}" better? Pass --goal maximize or --goal minimize'
            + (", or name the metric, as in --metric accuracy." if unnamed else ".")
        )
        return None
    return column, Measure(words.bare(column), goal, choices.margin)


def _obvious(table: Table, roles: Roles, measured: list[str], questions: list[str]) -> str | None:
    if not roles.seed and any(map(words.is_spread, table.columns)):
        raw = [n for n in measured if not {"mean", "avg"} & set(words.key(n).split("_"))]
        if not any(map(words.is_metric, raw)):
            raise only_summaries(table.source)
    familiar = [name for name in measured if words.is_metric(name)]
    if len(measured) == 1:
        return measured[0]
    if len(familiar) == 1:
        message = f"The metric is taken to be {familiar[0]}. --metric can choose: "
        table.notices.append(Notice("metric_chosen", message + listed(measured[1:]) + "."))
        return familiar[0]
    numeric = measured or [
        n for n in table.columns if n not in roles.columns and is_numeric(table, n)
    ]
    if not numeric:
        raise AblateError(
            f"{table.source}: no column holds a metric's numbers. The columns are: "
            f"{listed(table.columns, 12)}. Give a table with a value for each run."
        )
    questions.append(
        f"Which column is the metric? Pass --metric with one of: {listed(numeric, 20)}."
    )
    return None
