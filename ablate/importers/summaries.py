"""Means, spreads and margins that stand where seeds, variants or data sets should."""

import re
from collections import defaultdict
from decimal import Decimal
from statistics import fmean

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.numbers import is_number, read_numbers
from ablate.importers.questions import Questions
from ablate.importers.roles import Roles
from ablate.importers.table import Table
from ablate.importers.variants import is_variant_name
from ablate.store.choices import Choices

_SEED_ID = re.compile(r"(?:(?:seed|s|fold|run|trial|rep)[ _=-]?)?-?\d+(?:[.,]0)?", re.I)
_HASH = re.compile(r"[\da-f]{6,}", re.I)
_MARGIN = words.among("all overall mean avg average total")


def without_summaries(table: Table, roles: Roles, given: Choices) -> Table:
    """Leaves out what is plainly a summary, and stops at any other label among numbered seeds."""
    seeds = roles.seed or table.named(words.SEED | words.FOLD | {"run", "index", "column_1"})
    counters = sorted({*seeds} - {*roles.variant, *roles.dataset, roles.metric})
    for column in counters:
        table = _without(table, column, [*filter(words.is_statistic, _odd_labels(table, column))])
    axes = (*roles.seed, *roles.variant, *roles.dataset)
    margins = {column: _margins(table, roles, column, given) for column in axes}
    for column, labels in margins.items():
        table = _without(table, column, labels)
    for column in counters:
        if odd := _odd_labels(table, column):
            place = next(row.place for row in table.rows if row[column] == odd[0])
            raise AblateError(
                f'{place}: {column} is "{odd[0][:60]}", while other runs have a number there. '
                "Remove the row if it is a summary, or give it a number if it is a run."
            )
    return table


def _without(table: Table, column: str, labels: list[str]) -> Table:
    return table.without(lambda row: row[column] in labels, f"summaries ({listed(labels, 5)})")


def _odd_labels(table: Table, column: str) -> list[str]:
    labels = table.columns[column]
    odd = [label for label in labels if not _SEED_ID.fullmatch(label)]
    return [label for label in odd if not _HASH.fullmatch(label)] if odd != labels else []


def _margins(table: Table, roles: Roles, column: str, given: Choices) -> list[str]:
    """Labels that are named as margins and hold the others' mean, and the spreads beside them."""
    labels = [n for n in table.columns[column] if not (is_variant_name(n) or n == given.full)]
    axes = [name for name in (*roles.seed, *roles.variant, *roles.dataset) if name != column]
    crossing = {*table.columns, *(row[name] for row in table.rows for name in axes)}
    spreads = [label for label in labels if words.mentions(label, words.SPREAD)]
    suspects = [
        label
        for label in labels
        if words.mentions(label, _MARGIN) or (label == labels[-1] and label in crossing)
        if not (is_number(label) or _SEED_ID.fullmatch(label))
    ]
    if not suspects:
        return []
    values = read_numbers(table, roles.metric, [""] * len(table.rows), Questions(given))
    slots = defaultdict[tuple[str, ...], dict[str, float]](dict)
    for row in table.rows:
        if is_number(row[roles.metric]) and row[column] not in spreads:
            slots[row.of(axes)][row[column]] = values[row[roles.metric]]
    margins = [
        label
        for label in suspects
        if _is_mean(label, [own for at, own in slots.items() if label in own and label not in at])
    ]
    return margins + spreads if margins else []


def _is_mean(label: str, slots: list[dict[str, float]]) -> bool:
    """To the last digit written, which must be fine enough to tell the mean from the others."""
    digits = (Decimal(str(value)).as_tuple().exponent for own in slots for value in own.values())
    unit, is_telling = 10.0 ** min((e for e in digits if isinstance(e, int)), default=0), False
    for own in slots:
        rest = [value for other, value in own.items() if other != label]
        tolerance = max(unit, 1e-6 * abs(own[label]))
        if not rest or abs(own[label] - fmean(rest)) > tolerance:
            return False
        is_telling |= max(rest) - min(rest) > (10 if len(slots) > 1 else 1000) * tolerance
    return is_telling
