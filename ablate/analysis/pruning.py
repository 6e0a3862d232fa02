"""Judge a simpler method against a reference, and what `prune` ends with."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from ablate.analysis.digits import Digits
from ablate.analysis.judge import judge, side_of
from ablate.analysis.measurements import Measurements, difference, measurements_of
from ablate.analysis.stats.types import Interval
from ablate.spec.patch import Config
from ablate.store.narrowing import narrowed
from ablate.store.results import Results

Standing = Literal["worse", "unstable", "inconclusive", "tied", "as_good", "better"]
_STANDINGS: dict[int, Standing] = {-1: "worse", 0: "inconclusive", 1: "as_good"}


@dataclass(frozen=True)
class Comparison:
    """Positive is good. With several data sets, the figures are those of the worst."""

    standing: Standing
    gain: float | None = None
    interval: Interval | None = None

    @property
    def loses_nothing(self) -> bool:
        return self.standing in ("better", "as_good")

    @property
    def is_refuted(self) -> bool:
        return self.standing in ("worse", "unstable")


@dataclass(frozen=True)
class Removal:
    dropped: tuple[str, ...]
    against_previous: Comparison


@dataclass(frozen=True)
class Pruning:
    kept: list[str]
    dropped: list[str]
    steps: list[Removal]
    verification: Comparison | None  # against full; where it is refuted, nothing is dropped
    verification_seeds: list[int]
    scale: str | None
    margin: float | None
    config: Config
    failed: int
    kept_as: dict[str, Standing]  # how the last try at removing each of the kept went
    unseeded: list[str]  # stages that the fresh seeds didn't run again
    is_tuned: bool
    held_out: int  # examples that only the verification saw
    is_cut_short: bool  # by the budget
    digits: Digits


def _compare_on(data: Measurements, contests: list[tuple[str, str]]) -> Iterator[Comparison]:
    """Each variant against its reference: as good if a loss beyond the margin is ruled out."""
    sides = [(data.row[variant], data.row[reference]) for variant, reference in contests]
    for rows, found in zip(sides, judge(data, [difference(*two) for two in sides]), strict=True):
        gain = found.times(data.sign)
        own, theirs = data.losses([*rows])
        is_complete = all(
            r.has_ended and not r.unanswered for row in rows for r in data.runs[row].values()
        )
        bounds = gain.bounds if is_complete else None
        standing = _STANDINGS[side_of(bounds, -(data.margin or 0))]
        if own > theirs:
            standing = "unstable"  # it diverged or failed more often
        elif bounds and gain.outcome == "zero":
            standing = "tied"
        elif bounds and bounds[0] > 0:
            standing = "better"
        yield Comparison(standing, gain.mean, gain.interval)


def compare(results: Results, contests: list[tuple[str, str]]) -> list[Comparison]:
    """Each contest on the data set where it goes worst.

    A variant must pass on every data set, so they need not share the chance of a false pass.
    """
    by_dataset = (_compare_on(d, contests) for d in measurements_of(results, shares_alpha=False))
    return [
        min(each, key=lambda one: (get_args(Standing).index(one.standing), one.gain or 0))
        for each in zip(*by_dataset, strict=True)
    ]


def on_half_the_examples(results: Results, *, held_out: bool) -> Results:
    """One of two fixed halves, each of whole groups: one to choose on, and one to verify on."""
    kept = []
    for examples in results.example_sets:
        units = examples.groups or examples.ids
        shuffled = sorted(set(units), key=lambda unit: (zlib.crc32(ascii(unit).encode()), unit))
        half = set(shuffled[held_out::2])
        kept.append([index for index, unit in enumerate(units) if unit in half])
    return narrowed(results, kept)
