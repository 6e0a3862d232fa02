"""On/off columns, each of which is a component."""

import re
from collections.abc import Sequence

from ablate.errors import AblateError, listed
from ablate.importers import words
from ablate.importers.table import Table

_TICKS, _CROSSES = set("✓✔☑✅√"), {"x", "×"}
_ON = _TICKS | words.among("1 1.0 +1 + true t yes y on with enabled wahr")
_OFF = words.among("0 0.0 -1 -1.0 - – — false f no n off without disabled falsch ✗ ✘ ☐ ❌")
# Not `skip_` or `remove_`, with which components' own names begin: `skip_connections`.
_NEGATION = re.compile(
    r"(?<![^\W_])(?i:no|not|without|w/o|wo|disabled?|ablated?)(?:[ _.-]+(?=.)"
    r"|(?<=[a-z])(?=[A-Z]))|[ _.-](?i:disabled?|ablated?)$"
)


def _states(cells: list[str]) -> dict[str, bool]:
    """What each cell means, or nothing if one of them is neither on nor off."""
    spelled = {cell.casefold() for cell in cells}
    on = _ON if spelled & _TICKS else _ON | _CROSSES
    if not spelled <= _ON | _OFF | _CROSSES or {"0", "-1"} <= spelled:
        return {}
    blank = {"": False} if spelled <= _TICKS | _CROSSES else {}
    return blank | {cell: cell.casefold() in on for cell in cells}


def is_switch(table: Table, column: str) -> bool:
    """Whether it is on in some rows and off in others."""
    states = _states(table.columns[column])
    return bool(states) and {True, False} <= {states.get(row[column]) for row in table.rows}


def are_switches(table: Table, columns: Sequence[str]) -> bool:
    """One that never changes may be among them."""
    readable = all(_states(table.columns[name]) for name in columns)
    return readable and any(is_switch(table, name) for name in columns)


def components_off(table: Table, columns: Sequence[str]) -> tuple[list[str], list[tuple[str, ...]]]:
    """The components, and those that are off in each row."""
    components = [_NEGATION.sub("", words.bare(name), count=1) for name in columns]
    if len(set(components)) < len(components):
        components = [_NEGATION.sub("", name, count=1) for name in columns]
    if twice := [n for n, c in zip(columns, components, strict=True) if components.count(c) > 1]:
        raise AblateError(
            f"{table.source}: {listed(twice)} switch the same component. "
            "Pass --variant with one column for each component."
        )
    if inverted := [name for name in columns if _NEGATION.search(name)]:
        message = f"A component is taken to be off where these are true: {', '.join(inverted)}."
        table.warn("inverted_columns", message)
    states = {name: _states(table.columns[name]) for name in columns}
    off = []
    for row in table.rows:
        if blank := next((name for name in columns if row[name] not in states[name]), None):
            raise AblateError(f"{row.place}: {blank} is empty. Say whether it was on or off.")
        pairs = zip(components, columns, strict=True)
        off.append(tuple(c for c, name in pairs if states[name][row[name]] == (name in inverted)))
    return components, off
