"""The build-up table: the baseline, then the components added one by one in their order."""

from collections.abc import Iterator

from ablate.errors import AblateError, listed
from ablate.plan.design import Contrast, Family, Variant
from ablate.plan.structure import Off, Structure
from ablate.spec.model import Spec

_NOTE = (
    "Each row adds a component, and Δ is against the row above. The Δs depend on the order: "
    "a component may be worth more or less when it is added elsewhere."
)
FAMILIES = {"cumulative": Family("steps", "Build-up", _NOTE, steers_seeds=True)}


def variants(spec: Spec, structure: Structure) -> Iterator[Variant]:
    yield Variant("baseline", "baseline", "cumulative", structure.everything)
    for step in contrasts(structure):
        (name,), off = step.subject, step.variants[1]
        if needs := listed(structure.ordered(structure.prerequisites[name] & off)):
            raise AblateError(
                f"{spec.path or 'spec'}: design cumulative adds the components in their order, "
                f"but {name} comes before {needs}, which it requires. Move it further down."
            )
        yield Variant(f"plus_{name}", "cumulative", "cumulative", off, (name,))


def contrasts(structure: Structure) -> Iterator[Contrast[Off]]:
    for place, name in enumerate(structure.names):
        before = frozenset(structure.names[place:])
        yield Contrast("cumulative", (name,), (before, before - {name}))
