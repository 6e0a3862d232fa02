"""What any study may have: singles, other methods, add-one, substitutes, levels and pairs."""

from collections.abc import Iterator

from ablate.plan.design import Contrast, Family, Variant, refuse_oversize
from ablate.plan.structure import FULL, Off, Structure
from ablate.spec.components import Alternative, components_of, variant_patches
from ablate.spec.model import Spec
from ablate.spec.patch import Patch, canonical

NAMES = ("leave_one_out", "add_one", "all_pairs")
FAMILIES = {
    "single": Family(steers_seeds=True),
    "add_one": Family(),
    "alternative": Family(steers_seeds=True),
    "pair": Family(steers_seeds=True),
    "together": Family(steers_seeds=True),  # `gather` adds it once the singles are in
}


def variants(spec: Spec, structure: Structure) -> Iterator[Variant]:
    """A `support` is the other side of a contrast that prerequisites rule out in its plain form."""
    if "all_pairs" in spec.design:
        refuse_oversize(spec, "all_pairs", len(structure.pairs))

    def support(name: str, tier: str, off: Off, *subject: str) -> Variant:
        return Variant(name, "support", tier, off, subject, is_filler=True)

    yield Variant("full", "full", "singles")
    for name in structure.names:
        kept, removed = removal(structure, name)
        yield Variant(f"without_{name}", "single", "singles", removed, (name,))
        yield support(structure.name_of(kept), "singles", kept, name)
    for (_, name), patch in variant_patches(spec):
        yield Variant(name, "other", "variants", alternative=Alternative("other", name, patch, ()))
    if "add_one" in spec.design:
        yield Variant("baseline", "baseline", "add-one", structure.everything)
        for name in structure.names:
            before, added = _addition(structure, name)
            needs = "+".join(structure.ordered(structure.prerequisites[name]))
            yield Variant(f"only_{name}", "add_one", "add-one", added, (name,))
            yield support(f"only_{needs}", "add-one", before, name)
    yield from sorted(_alternatives(spec, structure), key=lambda v: v.tier == "levels")
    for a, b in structure.pairs:
        *others, neither = _pair(structure, a, b)
        yield Variant(f"without_{a}+{b}", "pair", "pairs", neither, (a, b))
        yield from (support(structure.name_of(off), "pairs", off, a, b) for off in others)


def contrasts(structure: Structure) -> Iterator[Contrast[Off]]:
    """Add-one is asked of any study, since another design may have run its variants."""
    for name in structure.names:
        yield Contrast("single", (name,), removal(structure, name))
    for name in structure.names:
        yield Contrast("add_one", (name,), _addition(structure, name))
    for pair in structure.pairs:
        yield Contrast("pair", pair, _pair(structure, *pair), (1, -1, -1, 1))


def removal(structure: Structure, name: str) -> tuple[Off, Off]:
    """With and without a component, its dependents being off on both sides."""
    return structure.dependents[name], structure.removing([name])


def _addition(structure: Structure, name: str) -> tuple[Off, Off]:
    """Without and with a component, nothing but its prerequisites being on."""
    before = structure.everything - structure.prerequisites[name]
    return before, before - {name}


def _pair(structure: Structure, a: str, b: str) -> tuple[Off, Off, Off, Off]:
    """With both, without a, without b, and with neither."""
    both = structure.dependents[a] | structure.dependents[b]
    return both, both | {a}, both | {b}, both | {a, b}


def _alternatives(spec: Spec, structure: Structure) -> Iterator[Variant]:
    for component in components_of(spec):
        for other in component.alternatives:
            # A level that amounts to removal takes the component's dependents with it.
            removes = _same(other.patch, component.off)
            off = structure.dependents[component.name] if removes else FULL
            name = f"{component.name}={other.label}"
            yield Variant(name, other.kind, f"{other.kind}s", off, (component.name,), other)


def _same(first: Patch, second: Patch) -> bool:
    """Zero is none of a thing however it is spelled, but 1 and 1.0 can mean different things."""
    same_types = (
        not first[key] or canonical(first[key]) == canonical(second[key]) for key in first
    )
    return first == second and all(same_types)
