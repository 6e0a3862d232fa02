"""Contrasts as a sparse matrix: all pairs of 200 components would not fit in a dense one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Weights:
    """Every contrast's terms, end to end. `scipy.sparse` would double the time to import."""

    variants: NDArray[np.intp]
    values: NDArray[np.float64]
    starts: NDArray[np.intp]

    @classmethod
    def of(cls, contrasts: Sequence[Mapping[int, float]]) -> "Weights":
        """From each contrast's weights by variant, of which it has at least one."""
        return cls(
            np.fromiter(chain.from_iterable(contrasts), np.intp),
            np.fromiter(chain.from_iterable(c.values() for c in contrasts), np.float64),
            np.fromiter(accumulate(map(len, contrasts), initial=0), np.intp)[:-1],
        )

    def total(self, terms: NDArray[Any]) -> NDArray[np.float64]:
        """Add up each contrast's terms, which run along the first axis."""
        return np.add.reduceat(terms, self.starts, dtype=np.float64)
