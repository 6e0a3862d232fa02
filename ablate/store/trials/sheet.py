"""A trial's answers, laid out over the examples that it covers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ablate.plan.examples import Portion
from ablate.store.trials.answers import Journal

Floats = NDArray[np.float64]


class Sheet:
    """A slot is one sample of one example. It holds the newest score, or else the newest fault."""

    def __init__(self, portion: Portion, journals: Sequence[Journal]) -> None:
        """The journals are oldest first."""
        self.portion, self.count = portion, portion.count
        self._samples = portion.file.settings.samples
        self._journals = journals
        self._starts = [0, *accumulate(len(journal.keys) for journal in journals)]
        self._faults = {
            start + place: fault
            for start, journal in zip(self._starts, journals, strict=False)
            for place, fault in journal.faults.items()
        }
        keys = np.concatenate([np.empty(0, np.uint64), *(np.array(j.keys) for j in journals)])
        is_score = np.ones(len(keys) + 1, dtype=bool)
        is_score[[*self._faults, -1]] = False
        order = np.lexsort((is_score[:-1], keys))
        rows = np.array(portion.file.ordered.keys[: self.count], dtype=np.uint64)
        slots = (rows[:, None] + np.arange(self._samples, dtype=np.uint64)).ravel()
        first, end = (np.searchsorted(keys[order], slots, side) for side in ("left", "right"))
        order = np.append(order, -1)
        self._places = np.where(end > first, order[end - 1], -1)  # -1 picks what pads each column
        self._is_scored = is_score[self._places]
        self.repeated = int(is_score[order[end[end > first + 1] - 2]].sum())
        self.untried = int((self._places < 0).sum())
        self.calls = len(slots) - self.untried
        self.has_scores = bool(self._is_scored.any())

    @cached_property
    def tried(self) -> int:
        """The leading examples that have all been called, in whole groups."""
        ends = self.portion.file.ordered.ends
        gap = int(np.argmax(self._places < 0)) // self._samples if self.untried else self.count
        return ends[whole - 1] if (whole := bisect_right(ends, gap)) else 0

    @cached_property
    def faults(self) -> Counter[str]:
        """How many of the tried examples failed in each way."""
        slots = np.flatnonzero(~self._is_scored[: self.tried * self._samples]).tolist()
        return Counter({s // self._samples: self._faults[self._places[s]] for s in slots}.values())

    def ranges(self, *, again: bool = False) -> tuple[list[list[int]], list[list[int]]]:
        """The slots to call, and those that have failed before."""
        return _ranges(~self._is_scored | again), _ranges(~self._is_scored & (self._places >= 0))

    def calls_within(self, count: int) -> int:
        """How many of the leading examples' slots lack a score."""
        return int((~self._is_scored[: count * self._samples]).sum())

    @property
    def names(self) -> list[str]:
        return list({name: None for journal in self._journals for name in journal.columns})

    def scores(self, name: str) -> Floats:
        """For each tried example, the mean of its samples; NaN if one of them failed."""
        values = np.where(self._is_scored, self._column(name)[self._places], np.nan)
        means: Floats = values.reshape(-1, self._samples)[: self.tried].mean(axis=1)
        return means

    @cached_property
    def predictions(self) -> list[tuple[Any, Any]]:
        """Each tried example's label and prediction, if the metric is computed from those."""
        pairs = zip(self._starts, self._journals, strict=False)
        known = {start + at: two for start, own in pairs for at, two in own.predictions.items()}
        places = self._places[: self.tried * self._samples].tolist() if known else []
        return [known.get(place, (None, None)) for place in places]

    def per_call(self, name: str | None) -> Floats:
        """What each call that reported the metric gave for it."""
        values = self._column(name)[self._places] if name else np.empty(0)
        return values[~np.isnan(values)]

    @cached_property
    def pace(self) -> float:
        """A call's mean seconds. The slowest is left out, since it may have loaded a model."""
        seconds = np.sort(self._seconds())
        return float(seconds[: max(len(seconds) - 1, 1)].mean()) if len(seconds) else 0.0

    @property
    def usual_seconds(self) -> float:
        """The median, which doesn't depend on how many rounds had a slow first call."""
        return float(np.median(self._seconds()))

    def price(self, name: str | None) -> float | None:
        """What an answer has cost on average, with its retries. None until one has said."""
        if not len(known := self.per_call(name)):
            return None
        return spent_on(self._journals, name, float(known.mean())) / self._starts[-1]

    def outputs(self, index: int) -> dict[str, Any]:
        """What the function returned for an example's first sample."""
        place = int(self._places[index * self._samples])
        number = bisect_right(self._starts, place) - 1
        return self._journals[number].texts(place - self._starts[number])

    def _seconds(self) -> Floats:
        """Of each call that was made."""
        return self._column(None)[self._places[self._places >= 0]]

    def _column(self, name: str | None) -> Floats:
        """With None, the seconds."""
        column = np.full(self._starts[-1] + 1, np.nan)
        for start, end, journal in zip(
            self._starts, self._starts[1:], self._journals, strict=False
        ):
            own = (journal.columns.get(name, ()) if name else journal.seconds)[: end - start]
            column[start : start + len(own)] = own
        return column


def spent_on(journals: Sequence[Journal], name: str | None, usual: float) -> float:
    """A call that raised or gave no price may have been paid for, so it counts as a usual one."""
    prices = np.concatenate([[], *(own.columns.get(name or "", ()) for own in journals)])
    prices = prices[~np.isnan(prices)]
    return float(prices.sum()) + usual * (sum(own.tries for own in journals) - len(prices))


def _ranges(flags: NDArray[np.bool_]) -> list[list[int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    ranges: list[list[int]] = edges.reshape(-1, 2).tolist()
    return ranges
