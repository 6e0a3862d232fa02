"""Expand a spec's components and designs into named variants."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, get_args

from ablate.errors import AblateError
from ablate.plan.designs import factorial_cells, screening_cells
from ablate.plan.structure import Off, Structure
from ablate.spec.components import Alternative, Component
from ablate.spec.model import Spec
from ablate.spec.patch import Patch, canonical

MOST_VARIANTS = 50_000

# In the order in which compute is spent.
Tier = Literal["singles", "add-one", "substitutes", "levels", "pairs", "screening", "factorial"]
TIERS: tuple[Tier, ...] = get_args(Tier)
Kind = Literal[
    "full",
    "single",
    "pair",
    "baseline",
    "add_one",
    "substitute",
    "level",
    "support",  # the other side of a contrast that prerequisites rule out in its plain form
    "factorial",
    "screening",
    "other",  # from another tool's file, where the name doesn't say what was removed
]


@dataclass(frozen=True)
class Variant:
    name: str
    kind: Kind
    tier: Tier
    off: Off = frozenset()
    subject: tuple[str, ...] = ()
    alternative: Alternative | None = None


def pairs_of(spec: Spec, structure: Structure) -> list[tuple[str, ...]]:
    """The pairs to run, the named ones first."""
    pairs = [structure.ordered(pair.components) for pair in spec.pairs]
    if "all_pairs" in spec.design:
        pairs += (pair for pair in combinations(structure.names, 2) if structure.can_pair(*pair))
    return list(dict.fromkeys(pairs))


def without_name(off: Off, structure: Structure) -> str:
    return "without_" + "+".join(structure.roots(off)) if off else "full"


def variants_of(spec: Spec, components: list[Component], structure: Structure) -> list[Variant]:
    _refuse_oversize(spec)
    variants = list(_singles(structure))
    if "add_one" in spec.design:
        variants += _add_one(structure)
    for kind in ("substitute", "level"):
        variants += _alternatives(components, structure, kind)
    variants += _pairs(pairs_of(spec, structure), structure)
    if "screening" in spec.design:
        cells = screening_cells(structure.names)
        for number, cell in enumerate(cells):
            name = f"screening_{number:0{len(str(len(cells)))}}"
            variants.append(Variant(name, "screening", "screening", structure.removing(cell)))
    if "factorial" in spec.design:
        for off in sorted(map(structure.removing, factorial_cells(structure.names)), key=len):
            variants.append(Variant(without_name(off, structure), "factorial", "factorial", off))
    return _distinct(variants)


def _refuse_oversize(spec: Spec) -> None:
    k = len(spec.components)
    for design, count in (("factorial", 2**k), ("all_pairs", k * (k - 1) // 2)):
        if design in spec.design and count > MOST_VARIANTS:
            size = f"{count:,}" if k < 64 or design == "all_pairs" else f"2^{k}"
            raise AblateError(
                f"{spec.path or 'spec'}: design {design} on {k} components has {size} variants, "
                f"over the limit of {MOST_VARIANTS:,}. Use screening, or name the pairs to run."
            )


def _singles(structure: Structure) -> Iterator[Variant]:
    yield Variant("full", "full", "singles")
    for name in structure.names:
        kept, removed = structure.removal(name)
        yield Variant(f"without_{name}", "single", "singles", removed, (name,))
        yield Variant(without_name(kept, structure), "support", "singles", kept, (name,))


def _add_one(structure: Structure) -> Iterator[Variant]:
    yield Variant("baseline", "baseline", "add-one", structure.everything)
    for name in structure.names:
        added, before = structure.addition(name)
        yield Variant(f"only_{name}", "add_one", "add-one", added, (name,))
        needs = "+".join(structure.ordered(structure.prerequisites[name]))
        yield Variant(f"only_{needs}", "support", "add-one", before, (name,))


def _alternatives(
    components: list[Component], structure: Structure, kind: str
) -> Iterator[Variant]:
    tier: Tier = "levels" if kind == "level" else "substitutes"
    for component in components:
        for other in component.alternatives:
            if other.kind == kind:
                # A level that amounts to removal takes the component's dependents with it.
                removes = _same(other.patch, component.off)
                off = structure.dependents[component.name] if removes else frozenset()
                name = f"{component.name}={other.label}"
                yield Variant(name, other.kind, tier, off, (component.name,), other)


def _same(first: Patch, second: Patch) -> bool:
    """Zero is none of a thing however it is spelled, but 1 and 1.0 can mean different things."""
    same_types = (
        not first[key] or canonical(first[key]) == canonical(second[key]) for key in first
    )
    return first == second and all(same_types)


def _pairs(pairs: list[tuple[str, ...]], structure: Structure) -> Iterator[Variant]:
    for pair in pairs:
        *others, neither = structure.pair_cells(*pair)
        yield Variant(f"without_{pair[0]}+{pair[1]}", "pair", "pairs", neither, pair)
        if others[0]:
            for off in others:
                yield Variant(without_name(off, structure), "support", "pairs", off, pair)


def _distinct(variants: list[Variant]) -> list[Variant]:
    """Drop the cells that a variant with a name of its own already covers."""
    filler = ("support", "screening", "factorial")
    covered = {v.off for v in variants if v.kind not in filler and not v.alternative}
    kept: dict[str, Variant] = {}
    for variant in variants:
        if variant.kind in filler:
            if variant.off in covered:
                continue
            covered.add(variant.off)
        if kept.setdefault(variant.name, variant) is not variant:
            raise AblateError(
                f'Two variants would be named "{variant.name}". '
                "Rename the components that have + or = in their names."
            )
    return list(kept.values())
