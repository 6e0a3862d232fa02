"""Two-level designs, as the components that are off in each cell."""

import math
from collections.abc import Sequence


def factorial_cells(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Every subset. Bit i of a cell's index says whether component i is off."""
    cells: list[tuple[str, ...]] = [()]
    for name in names:
        cells += [(*cell, name) for cell in cells]
    return cells


def screening_cells(names: Sequence[str]) -> list[tuple[str, ...]]:
    """A Hadamard matrix and its mirror image: main effects are clear of two-way interactions."""
    order = len(names)
    while not (rows := _hadamard(order)):
        order += 1
    return [
        tuple(name for name, entry in zip(names, row, strict=False) if entry == sign)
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
