"""The examples that a component fixes and breaks."""

import numpy as np

from ablate.analysis.per_example import ExampleScores
from ablate.analysis.report import ExampleChanges
from ablate.analysis.stats.types import Floats

_MOST_LISTED = 20


def changes(examples: ExampleScores, gain: dict[int, float]) -> ExampleChanges | None:
    """The examples that get better and worse, on average over seeds."""
    differences = np.nan_to_num(examples.differences(gain).values)
    if not differences.size:
        return None
    gains = differences.mean(axis=0)
    rounding = 1e-12 * np.abs(differences).max()
    fixed, broken = int((gains > rounding).sum()), int((gains < -rounding).sum())

    def leading(sizes: Floats, count: int) -> list[str]:
        order = np.argsort(-sizes, kind="stable")[: min(count, _MOST_LISTED)]
        return [examples.ids[index] for index in order]

    return ExampleChanges(fixed, broken, leading(gains, fixed), leading(-gains, broken))
