"""Variants from on/off columns, each of which is a component."""

import re
from collections.abc import Sequence

from ablate.errors import AblateError
from ablate.store.foreign import words
from ablate.store.foreign.names import kind_of_removal
from ablate.store.foreign.table import Table
from ablate.store.results import StoredVariant

_TICKS = frozenset("✓✔☑✅√")
_ON = {"1", "1.0", "+1", "+", "true", "t", "yes", "y", "on", "with", "enabled", "wahr", *_TICKS}
_OFF = {"0", "0.0", "-1", "-1.0", "-", "–", "—", "false", "f", "no", "n", "off", "without"}
_OFF |= {"disabled", "falsch", *"✗✘☐❌"}
_NEGATED = re.compile(r"(?:no|without|disable|skip|remove|ablate)[ _-](.+)", re.I)


def _states(cells: Sequence[str]) -> dict[str, bool]:
    """The meaning of those cells that have one."""
    spelled = {cell.casefold() for cell in cells}
    crosses = spelled & {"x", "×"}
    on, off = (_ON, _OFF | crosses) if spelled & _TICKS else (_ON | crosses, _OFF)
    states = {cell: cell.casefold() in on for cell in cells if cell.casefold() in on | off}
    if spelled and spelled <= _TICKS | crosses:
        states.setdefault("", False)
    return states


def switch_states(table: Table, column: str) -> dict[str, bool] | None:
    """What each cell means, if the column is a switch that is both on and off."""
    cells = table.distinct(column)
    if len(cells) > 12 or {"0", "-1"} <= set(cells):
        return None
    states = _states(cells)
    if not all(cell in states for cell in cells):
        return None
    if "" in states and "" not in table.columns[column]:
        del states[""]
    return states if len(set(states.values())) == 2 else None


def are_switches(table: Table, columns: Sequence[str]) -> bool:
    """Whether the chosen columns are switches. One that never changes may be among them."""
    varied = [name for name in columns if switch_states(table, name)]
    steady = [table.distinct(name) for name in columns if name not in varied]
    return bool(varied) and all(len(cells) == 1 and _states(cells) for cells in steady)


def negated(column: str) -> str | None:
    """The component that a column such as `no_dropout` switches off."""
    match = _NEGATED.fullmatch(words.bare(column))
    return match[1] if match else None


def describe_switches(
    table: Table, columns: Sequence[str]
) -> tuple[list[str], list[StoredVariant], Sequence[str]]:
    """The components, a row for each setting of them, and the variant of each line."""
    components = [negated(name) or words.bare(name) for name in columns]
    if len(set(components)) < len(components):
        components = list(columns)
    meanings = []
    for column in columns:
        states = _states(table.distinct(column))
        if "" not in states and "" in table.columns[column]:
            raise AblateError(
                f"{table.where_is(column, '')}: {column} is empty. Say whether it was on or off."
            )
        meanings.append({cell: on != bool(negated(column)) for cell, on in states.items()})
    settings = table.keys(columns)
    rows = {}
    for setting in dict.fromkeys(settings):
        states_of = zip(components, meanings, setting, strict=True)
        rows[setting] = _row(components, tuple(c for c, on, cell in states_of if not on[cell]))
    order = ["full", "single", "pair", "baseline", "add_one", "factorial"]
    ranked = sorted(
        set(rows.values()),
        key=lambda row: (
            order.index(row.kind),
            len(row.subject),
            [*map(components.index, row.subject)],
        ),
    )
    return components, ranked, [rows[setting].name for setting in settings]


def _row(components: list[str], off: tuple[str, ...]) -> StoredVariant:
    on = [component for component in components if component not in off]
    if not off:
        return StoredVariant("full", "full", ())
    if len(off) > 2 and not on:
        return StoredVariant("baseline", "baseline", off)
    if len(off) > 2 and len(on) == 1:
        return StoredVariant(f"only_{on[0]}", "add_one", off, (on[0],))
    return StoredVariant("without_" + "+".join(off), kind_of_removal(off), off, off)
