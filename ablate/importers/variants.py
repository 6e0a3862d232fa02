"""What variants' names say: which is the reference, and what each removes."""

import re
from collections.abc import Sequence

from ablate.importers.words import folded
from ablate.store.results import StoredVariant

_FULL = re.compile(
    r"(?:full|ours|proposed|complete)(?:[ _-](?:model|method|system|pipeline|ours|full))?"
    r"|all[ _-]components|no[ _-]ablation|unablated|.+ \((?:ours|full)\)"
)
_USUAL = {"baseline", "base", "default", "control", "reference", "original"}
_REMOVAL = re.compile(
    r"(?:(?:full|ours)[ _]*)?(\()?(?:(?:without|w/o|wo|no|minus|remove|ablate)[ _-]+|w/o|[-−–]\s*)"
    r"(?![\d.]+$)(?P<what>[^\W_].*)(?(1)\))",
    re.I,
)
_ONLY = re.compile(r"only[ _-]+([^+]+)|([^+]+?)[ _-]only", re.I)
_AND = re.compile(r"\s*[+,&]\s*|[ _]and[ _]|[ _](?=(?:no|without|w/o)[ _])|\s(?=[-−–])", re.I)


def _is_full(name: str) -> bool:
    return bool(_FULL.fullmatch(folded(name)))


def _removed(name: str) -> str | None:
    match = _REMOVAL.fullmatch(name)
    return match["what"] if match and not _is_full(name) else None


def references(names: Sequence[str]) -> list[str]:
    """The names that could be the full method. `baseline` counts only where none says so."""
    return list(filter(_is_full, names)) or [name for name in names if folded(name) in _USUAL]


def is_variant_name(name: str) -> bool:
    return bool(references([name]) or _removed(name))


def with_off(components: Sequence[str], off: tuple[str, ...], name: str = "") -> StoredVariant:
    """The variant that lacks these components. Unless it has a name, it gets ablate's."""
    on = tuple(component for component in components if component not in off)
    if not name and len(off) > 2 and len(on) < 2:
        kind, name = ("add_one", f"only_{on[0]}") if on else ("baseline", "baseline")
        return StoredVariant(name, kind, off, on)
    kind = ("full", "single", "pair", "factorial")[min(len(off), 3)]
    return StoredVariant(name or ("without_" + "+".join(off) if off else "full"), kind, off, off)


def from_names(names: Sequence[str], full: str) -> tuple[list[str], list[StoredVariant]]:
    """The components that the names mention, and a variant for each name, the reference first."""
    variants = {full: with_off([], (), full)}
    variants |= {name: StoredVariant(name, "other", None) for name in names if name != full}
    others = list(variants)[1:]
    # "without x" is said of the full method, so it describes no difference from another one.
    if not _is_full(full) and (
        _removed(full) or _ONLY.fullmatch(full) or any(map(_is_full, names))
    ):
        return [], list(variants.values())
    removed = {name: what for name in others if (what := _removed(name))}
    alone = set(map(_spelling, removed.values()))
    parts = {name: _split(what, alone) for name, what in removed.items()}
    known: dict[str, str] = {}
    for part in (part for several in sorted(parts.values(), key=len) for part in several):
        known.setdefault(_spelling(part), part)
    baseline = next((name for name in others if folded(name) == "baseline"), None)
    added = {n: m[1] or m[2] for n in others if n not in parts and (m := _ONLY.fullmatch(n))}
    added = {name: what for name, what in added.items() if baseline or _spelling(what) in known}
    if len({*known, *map(_spelling, added.values())}) < 2:
        added = {}
    added = {name: known.setdefault(_spelling(what), what) for name, what in added.items()}
    components, described = list(known.values()), set()
    for name in others:
        left, _, right = name.partition("=")
        if name in parts:
            off = {known[_spelling(part)] for part in parts[name]}
            variant = with_off(components, tuple(c for c in components if c in off), name)
        elif name in added:
            rest = tuple(c for c in components if c != added[name])
            variant = StoredVariant(name, "add_one", rest, (added[name],))
        elif name == baseline and added:
            variant = StoredVariant(name, "baseline", tuple(components))
        elif right and _spelling(left) in known:
            is_level = re.fullmatch(r" *-?\d*\.?\d+(?:[eE]-?\d\d?)?", right)
            kind, amount = ("level", float(right)) if is_level else ("substitute", None)
            variant = StoredVariant(name, kind, None, (known[_spelling(left)],), amount)
        else:
            continue
        if variant.off is None or (variant.kind, variant.off) not in described:
            variants[name] = variant
        described.add((variant.kind, variant.off))
    return components, list(variants.values())


def _spelling(component: str) -> str:
    return folded(re.sub("[_-]", " ", component))


def _split(what: str, alone: set[str]) -> list[str]:
    """`a+b` is two components. So are `a and b` and `a, no b`, if each is also removed alone."""
    parts = [_removed(part) or part for part in _AND.split(what)]
    if not all(_spelling(part) in alone for part in parts):
        parts = [part.strip() for part in what.split("+")]
    return parts if all(parts) else [what]
