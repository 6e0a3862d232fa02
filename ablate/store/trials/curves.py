"""A metric's values over a trial, and the compact form in which they are stored."""

import binascii
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from ablate.store.trials.attempt import StoredCurve

BY_STEP = "steps"  # the table whose places are steps, as TensorBoard's are
GOES_BACK = "has steps that go back, as in a resumed run, so only its last value can be used"
STEP_NAMES = ("step", "global_step", "iteration", "iter", "epoch")  # the finest first


class Curve(NamedTuple):
    table: str  # only curves of one table can be matched
    places: Sequence[float]  # each value's row in the table, in order
    values: Sequence[float]
    fault: str = ""  # why some values are missing, as the rest of a sentence after the name

    def at(self, place: float) -> Sequence[float]:
        return self.values[bisect_left(self.places, place) : bisect_right(self.places, place)]

    def stored(self) -> StoredCurve:
        is_dense = self.table != BY_STEP and self.places[-1] == len(self.places) - 1
        return (
            self.table,
            "" if is_dense else _packed(self.places),
            _packed(self.values),
            self.fault,
        )

    @classmethod
    def from_stored(cls, stored: StoredCurve) -> "Curve":
        table, places, packed, fault = stored
        values = _unpacked(packed)
        return cls(table, _unpacked(places) if places else range(len(values)), values, fault)


def _packed(numbers: Sequence[float]) -> str:
    """Exact, and far quicker to load than a list in JSON."""
    return binascii.b2a_base64(array("d", numbers), newline=False).decode()


def _unpacked(text: str) -> Sequence[float]:
    return array("d", binascii.a2b_base64(text))
