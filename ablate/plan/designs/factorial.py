"""Every combination of the components."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations

from ablate.plan.design import Contrast, Family, Variant, refuse_oversize
from ablate.plan.structure import FULL, Off, Structure
from ablate.spec.model import Spec

_AVERAGED = "averaged over every setting of the others."
FAMILIES = {
    "main": Family("effects", "Main effects", f"On minus off, {_AVERAGED}", sums_of_squares=True),
    "interaction": Family(
        "effects",
        "Interactions",
        f"Half of (both removed, less the singles), {_AVERAGED}",
        sums_of_squares=True,
    ),
    "shapley": Family("effects", "Shapley values", "They add up to full minus baseline."),
}


def variants(spec: Spec, structure: Structure) -> Iterator[Variant]:
    refuse_oversize(spec, "factorial", 2 ** len(structure.names))
    for off in sorted(map(structure.removing, _subsets(structure.names)), key=len):
        yield Variant(structure.name_of(off), "factorial", "factorial", off, is_filler=True)


def contrasts(structure: Structure) -> Iterator[Contrast[Off]]:
    settings, k = _subsets(structure.names), len(structure.names)
    run = tuple(map(structure.removing, settings))
    for family, size in (("main", 1), ("interaction", 2)):
        for subject in combinations(structure.names, size):
            yield Contrast(family, subject, run, effect_weights(settings, subject))
    # A component's contribution, averaged over every order of switching them on.
    shares = [1 / (k * math.comb(k - 1, others_off)) for others_off in range(k)]
    for name in structure.names:
        weights = (-shares[len(off) - 1] if name in off else shares[len(off)] for off in settings)
        yield Contrast("shapley", (name,), run, tuple(weights))


def effect_weights(settings: list[Off], subject: tuple[str, ...]) -> tuple[float, ...]:
    """The classical effect: the mean of the plus settings less the mean of the minus ones."""
    return tuple((-1) ** len(off.intersection(subject)) * 2 / len(settings) for off in settings)


def _subsets(names: Iterable[str]) -> list[Off]:
    subsets = [FULL]
    for name in names:
        subsets += [subset | {name} for subset in subsets]
    return subsets
