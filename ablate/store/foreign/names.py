"""What variants' names say: which is the reference, and what each removes."""

import math
import re
from collections.abc import Sequence

from ablate.store.foreign.numbers import number
from ablate.store.foreign.words import folded
from ablate.store.results import StoredVariant

_FULL = re.compile(
    r"(?:full|ours|proposed|complete)(?: (?:model|method|system|pipeline|ours|full))?"
    r"|all components|no ablation|unablated|.+ \((?:ours|full)\)"
)
_USUAL = frozenset({"baseline", "base", "default", "control", "reference", "original"})
_REMOVAL = re.compile(
    r"(?:(?:full|ours)[ _]*)?\(?(?:(?:without|w/o|wo|no|minus|remove|ablate)[ _-]+|w/o|[-−–]\s*)"
    r"(?P<what>[^\W_].*)",
    re.I,
)
_ONLY = re.compile(r"only[ _-]+(.+)|(.+?)[ _-]only", re.I)
_AND = re.compile(r"\s*[+,&]\s*|[ _]and[ _]|[ _](?=(?:no|without|w/o)[ _])|\s(?=[-−–])", re.I)


def _folded(name: str) -> str:
    return folded(name.replace("_", " ").replace("-", " "))


def _is_full(name: str) -> bool:
    return name[:1] not in "-−–" and bool(_FULL.fullmatch(_folded(name)))


def references(names: Sequence[str]) -> list[str]:
    """The names that could be the full method. `baseline` counts only where none says so."""
    return [name for name in names if _is_full(name)] or [
        name for name in names if name.casefold() in _USUAL
    ]


def is_variant_name(name: str) -> bool:
    return bool(references([name]) or _removed(name))


def _removed(name: str) -> str | None:
    match = _REMOVAL.fullmatch(name)
    if not match or _is_full(name) or number(match["what"]) is not None:
        return None
    what = match["what"]
    return what[:-1] if what.count(")") > what.count("(") and what.endswith(")") else what


def _added(name: str) -> str | None:
    match = _ONLY.fullmatch(name)
    return match[1] or match[2] if match else None


def kind_of_removal(off: Sequence[str]) -> str:
    return "single" if len(off) == 1 else "pair" if len(off) == 2 else "factorial"


def describe_names(names: Sequence[str], full: str) -> tuple[list[str], list[StoredVariant]]:
    """The components that the names mention, and a row for each name, the reference first."""
    others = [name for name in names if name != full]
    reference = StoredVariant(full, "full", ())
    # "without x" is said of the full method, so it describes no difference from another one.
    if _removed(full) or _added(full) or (not _is_full(full) and any(map(_is_full, others))):
        return [], [reference, *(StoredVariant(name, "other", None) for name in others)]
    spelling: dict[str, str] = {}
    removals = _removals(others, spelling)
    baseline = next((name for name in others if name.casefold() == "baseline"), None)
    additions = _additions([n for n in others if n not in removals], spelling, baseline is not None)
    components = list(spelling.values())
    order = {component: index for index, component in enumerate(components)}
    rows, described = [reference], set()
    for name in others:
        if name in removals:
            off = tuple(sorted(removals[name], key=order.__getitem__))
            row = StoredVariant(name, kind_of_removal(off), off, off)
        elif name in additions:
            off = tuple(part for part in components if part != additions[name])
            row = StoredVariant(name, "add_one", off, (additions[name],))
        elif name == baseline and additions:
            row = StoredVariant(name, "baseline", tuple(components))
        else:
            row = _replacement(name, spelling)
        if row.off is not None and (row.kind, row.off) in described:
            row = StoredVariant(name, "other", None)
        described.add((row.kind, row.off))
        rows.append(row)
    return components, rows


def _removals(names: Sequence[str], spelling: dict[str, str]) -> dict[str, set[str]]:
    """What each name removes. New components go into `spelling`, those removed alone first."""
    removed = {name: what for name in names if (what := _removed(name))}
    alone = {_folded(what) for what in removed.values()}
    parts = {name: _split(what, alone) for name, what in removed.items()}
    for several in sorted(parts.values(), key=len):
        for part in several:
            spelling.setdefault(_folded(part), part)
    return {name: {spelling[_folded(part)] for part in several} for name, several in parts.items()}


def _split(what: str, alone: set[str]) -> list[str]:
    """`a+b` is two components. So are `a and b` and `a, no b`, if each is also removed alone."""
    parts = [_removed(part) or part for part in _AND.split(what)]
    if all(_folded(part) in alone for part in parts):
        return parts
    parts = [part.strip() for part in what.split("+")]
    return parts if all(parts) else [what]


def _additions(names: Sequence[str], spelling: dict[str, str], baseline: bool) -> dict[str, str]:
    """`only_x`, where the rest is known: beside a baseline, or among the components removed."""
    added = {name: what for name in names if (what := _added(name)) and "+" not in what}
    if not baseline:
        added = {name: what for name, what in added.items() if _folded(what) in spelling}
    if len({*spelling, *map(_folded, added.values())}) < 2:
        return {}
    return {name: spelling.setdefault(_folded(what), what) for name, what in added.items()}


def _replacement(name: str, spelling: dict[str, str]) -> StoredVariant:
    """`dropout=0.5` and `reranking=random`, of a known component."""
    left, _, right = name.partition("=")
    component = spelling.get(_folded(left))
    if not component or not right:
        return StoredVariant(name, "other", None)
    amount = number(right)
    if amount is not None and math.isfinite(amount):
        return StoredVariant(name, "level", None, (component,), amount)
    return StoredVariant(name, "substitute", None, (component,))
