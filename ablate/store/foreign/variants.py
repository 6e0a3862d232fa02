"""The study's variants and components, and the variant of each row."""

from collections.abc import Sequence
from dataclasses import dataclass

from ablate.errors import AblateError, listed, suggest
from ablate.store.foreign.names import describe_names, references
from ablate.store.foreign.roles import Roles
from ablate.store.foreign.switches import are_switches, describe_switches, negated
from ablate.store.foreign.table import Table
from ablate.store.foreign.words import folded
from ablate.store.results import Notice, StoredVariant

MAX_VARIANTS = 5_000


@dataclass(frozen=True)
class Variants:
    components: list[str]
    rows: list[StoredVariant]  # the reference first
    of_runs: Sequence[str]


def choose_variants(
    table: Table, roles: Roles, full: str | None, questions: list[str]
) -> Variants | None:
    """None if the reference is an open question, which is then in `questions`."""
    columns = roles.variant
    if len(set(table.keys(columns))) > MAX_VARIANTS:
        raise AblateError(
            f"{table.source}: {listed(columns)} makes more than {MAX_VARIANTS:,} variants. "
            "Pass --variant with a column that is the same for all of a variant's seeds."
        )
    by_value = len(columns) == 1 and full in table.distinct(columns[0])
    if are_switches(table, columns) and not by_value:
        components, rows, of_runs = describe_switches(table, columns)
        if inverted := [name for name in columns if negated(name)]:
            message = f"A component is taken to be off where these are true: {listed(inverted)}."
            table.notices.append(Notice("inverted_columns", message))
        if rows[0].kind == "full" and (full or "full").casefold() == "full":
            return Variants(components, rows, of_runs)
        names = [row.name for row in rows]
        if not full:
            questions.append(
                f"No run has all of {listed(components)} on. Pass --variant with the components "
                f"alone, or --full with the reference: {listed(names, 12)}."
            )
            return None
    else:
        of_runs = _names(table, roles)
        names = list(dict.fromkeys(of_runs))
    if len(names) < 2:
        raise AblateError(
            f'{table.source}: every run is of "{names[0]}", so there is nothing to compare. '
            "Add the other variants' files, or pass --variant with another column."
        )
    reference = _reference(names, full, questions)
    return Variants(*describe_names(names, reference), of_runs) if reference else None


def _reference(names: list[str], full: str | None, questions: list[str]) -> str | None:
    if full is None:
        candidates = references(names)
        if len(candidates) != 1:
            options = listed(
                (f'"{name}"' if "," in name else name for name in candidates or names), 10
            )
            questions.append(
                f"Which variant is the full method? Pass --full with one of: {options}."
            )
    else:
        candidates = [full] if full in names else [n for n in names if folded(n) == folded(full)]
        if len(candidates) != 1:
            questions.append(f'--full "{full}" is no variant. {suggest(full, names)}')
    return candidates[0] if len(candidates) == 1 else None


def _names(table: Table, roles: Roles) -> Sequence[str]:
    if len(roles.variant) == 1:
        return labels(table, roles.variant[0], roles)
    return [
        ", ".join(f"{name}={cell}" for name, cell in zip(roles.variant, cells, strict=True))
        for cells in table.keys(roles.variant)
    ]


def labels(table: Table, column: str, roles: Roles) -> Sequence[str]:
    """A column of names. `Full` and `full` are one, unless both have a run on the same seed."""
    cells = table.columns[column]
    if "" in cells:
        raise AblateError(
            f"{table.where_is(column, '')}: {column} is empty. Fill it in on every row "
            "(merged cells are saved empty), or remove the row if it is not a run."
        )
    first: dict[str, str] = {}
    usual = {name: first.setdefault(folded(name), name) for name in table.distinct(column)}
    if len(first) == len(usual):
        return cells
    merged = [usual[cell] for cell in cells]
    rest = table.keys([name for name in roles.columns if name != column])
    if roles.seed and len({*zip(merged, rest, strict=True)}) < len(
        {*zip(cells, rest, strict=True)}
    ):
        return cells
    pairs = (f'"{name}" as "{spelling}"' for name, spelling in usual.items() if name != spelling)
    table.notices.append(Notice("spellings_merged", f"Read {listed(pairs, 5)}."))
    return merged
