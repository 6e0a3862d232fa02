"""A Hadamard matrix and its mirror image: main effects from few runs."""

import math
from collections.abc import Iterator, Sequence

from ablate.plan.design import Contrast, Family, Variant
from ablate.plan.designs.factorial import effect_weights
from ablate.plan.structure import Off, Structure
from ablate.spec.model import Spec

FAMILIES = {
    "screening": Family(
        "effects",
        "Screening effects",
        "On minus off in a fold-over design. Main effects are clear of two-way interactions and "
        "aliased with three-way ones; two-way interactions are aliased with each other, so they "
        "are not estimated.",
    )
}


def variants(spec: Spec, structure: Structure) -> Iterator[Variant]:
    settings = fold_over(structure.names)
    for number, off in enumerate(map(structure.removing, settings)):
        name = f"screening_{number:0{len(str(len(settings)))}}"
        yield Variant(name, "screening", "screening", off, is_filler=True)


def contrasts(structure: Structure) -> Iterator[Contrast[Off]]:
    settings = fold_over(structure.names)
    run = tuple(map(structure.removing, settings))
    for name in structure.names:
        yield Contrast("screening", (name,), run, effect_weights(settings, (name,)))


def fold_over(names: Sequence[str]) -> list[Off]:
    order = len(names)
    while not (rows := _hadamard(order)):
        order += 1
    return [
        frozenset(name for name, entry in zip(names, row, strict=False) if entry == sign)
        for sign in (-1, 1)
        for row in rows
    ]


def _hadamard(order: int) -> list[list[int]]:
    """Paley's or Sylvester's matrix with a first row of ones, or none if neither has this order."""
    if order == 1:
        return [[1]]
    prime = order - 1
    if order % 4 == 0 and all(prime % d for d in range(2, math.isqrt(prime) + 1)):
        squares = {i * i % prime for i in range(1, prime)}
        shifts = [
            [1] + [1 if (j - i) % prime in squares else -1 for j in range(prime)]
            for i in range(prime)
        ]
        return [[1] * order, *shifts]
    half = _hadamard(order // 2) if order % 2 == 0 else []
    return [row + [sign * entry for entry in row] for sign in (1, -1) for row in half]
