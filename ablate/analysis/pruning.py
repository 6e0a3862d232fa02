"""Judge a simpler method against a reference, and what `prune` ends with."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from ablate.analysis.digits import Digits
from ablate.analysis.judge import judge, side_of
from ablate.analysis.measurements import Measurements, difference, measurements_of
from ablate.analysis.stats.types import Interval
from ablate.spec.patch import Config
from ablate.store.results import Results

Standing = Literal["worse", "inconclusive", "as_good", "better"]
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


@dataclass(frozen=True)
class Removal:
    dropped: tuple[str, ...]
    against_previous: Comparison


@dataclass(frozen=True)
class Pruning:
    kept: list[str]
    dropped: list[str]
    steps: list[Removal]
    verification: Comparison | None  # against full; where it is "worse", nothing is dropped
    verification_seeds: list[int]
    scale: str | None
    margin: float | None
    config: Config
    failed: int
    digits: Digits


def _compare_on(data: Measurements, contests: list[tuple[str, str]]) -> Iterator[Comparison]:
    """Each variant against its reference: as good if a loss beyond the margin is ruled out."""
    sides = [(data.row[variant], data.row[reference]) for variant, reference in contests]
    for rows, found in zip(sides, judge(data, [difference(*two) for two in sides]), strict=True):
        gain = found.times(data.sign)
        is_complete = all(data.counts[row] == len(data.runs[row]) for row in rows)
        bounds = gain.bounds if is_complete else None
        standing = _STANDINGS[side_of(bounds, -(data.margin or 0))]
        yield Comparison(
            "better" if bounds and bounds[0] > 0 else standing, gain.mean, gain.interval
        )


def compare(results: Results, contests: list[tuple[str, str]]) -> list[Comparison]:
    """Each contest on the data set where it goes worst.

    A variant must pass on every data set, so they need not share the chance of a false pass.
    """
    by_dataset = (_compare_on(d, contests) for d in measurements_of(results, shares_alpha=False))
    return [
        min(each, key=lambda one: (get_args(Standing).index(one.standing), one.gain or 0))
        for each in zip(*by_dataset, strict=True)
    ]
