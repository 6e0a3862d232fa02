"""Judge a simpler method against a reference, and what `prune` ends with."""

from dataclasses import dataclass
from typing import Literal

from ablate.analysis.digits import Digits
from ablate.analysis.evidence import difference, evidence_of
from ablate.analysis.report import Interval
from ablate.analysis.verdicts import turned
from ablate.plan.structure import Off
from ablate.spec.patch import Config
from ablate.store.results import Results

Standing = Literal["better", "as_good", "inconclusive", "worse"]
_WORST_FIRST: tuple[Standing, ...] = ("worse", "inconclusive", "as_good", "better")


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
class Step:
    dropped: tuple[str, ...]
    against_previous: Comparison


@dataclass(frozen=True)
class Pruning:
    kept: list[str]
    dropped: list[str]
    steps: list[Step]
    verification: Comparison | None  # against full; where it is "worse", nothing is dropped
    verification_seeds: list[int]
    scale: str | None
    margin: float | None
    config: Config
    failed: int
    digits: Digits


def compare(results: Results, contests: list[tuple[Off, Off]]) -> list[Comparison]:
    """Each simpler method against its reference: as good where the interval clears -margin."""
    by_dataset = []
    for evidence in evidence_of(results):
        sides = [evidence.rows_of(contest) for contest in contests]
        judgements = evidence.judge([difference(*rows) for rows in sides])
        margin, found = evidence.margin or 0.0, []
        for rows, judgement in zip(sides, judgements, strict=True):
            gain = turned(judgement, evidence.sign)
            is_exact = evidence.is_exact or gain.outcome == "zero"
            bounds = (gain.mean, gain.mean) if is_exact and gain.mean is not None else gain.interval
            standing: Standing = "inconclusive"
            if bounds and all(evidence.counts[row] == len(evidence.runs[row]) for row in rows):
                if bounds[0] >= -margin:
                    standing = "better" if bounds[0] > 0 else "as_good"
                elif bounds[1] < -margin:
                    standing = "worse"
            found.append(Comparison(standing, gain.mean, gain.interval))
        by_dataset.append(found)
    return [
        min(each, key=lambda one: (_WORST_FIRST.index(one.standing), one.gain or 0))
        for each in zip(*by_dataset, strict=True)
    ]
