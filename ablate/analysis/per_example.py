"""Scores of single examples, paired by example and by seed."""

import numpy as np

from ablate.analysis.report import ExampleChanges
from ablate.analysis.stats.examples import estimate
from ablate.analysis.stats.types import Estimate, Floats
from ablate.errors import AblateError, listed
from ablate.store.results import ExampleSet, Run

_MOST_LISTED = 20


class ExampleScores:
    def __init__(self, sets: list[ExampleSet], rows: list[dict[int | str, Run]]) -> None:
        done = [run for runs in rows for run in runs.values() if run.example_set is not None]
        for run in done:
            if run.example_set != done[0].example_set:
                raise AblateError(_mismatch(done[0], run, sets))
        examples = sets[done[0].example_set or 0] if done else ExampleSet([])
        self.ids = examples.ids
        self.groups = (
            np.unique(examples.groups, return_inverse=True)[1] if examples.groups else None
        )
        self._rows = [
            {seed: np.array(run.scores) for seed, run in runs.items() if run.scores is not None}
            for runs in rows
        ]

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    def _differences(self, contrast: dict[int, float]) -> Floats:
        """Seeds × examples, over the seeds that all the rows have."""
        terms = [(self._rows[row], weight) for row, weight in contrast.items()]
        seeds = [seed for seed in terms[0][0] if all(seed in scores for scores, _ in terms)]
        return np.array([sum(weight * scores[s] for scores, weight in terms) for s in seeds])

    def estimate(self, contrast: dict[int, float]) -> Estimate:
        differences = self._differences(contrast)
        return estimate(differences, self.groups) if differences.size else Estimate(0, 0, None, 0)

    def changes(self, gain: dict[int, float]) -> ExampleChanges | None:
        """The examples that get better and worse, on average over seeds."""
        differences = self._differences(gain)
        if not differences.size:
            return None
        gains = differences.mean(axis=0)
        rounding = 1e-12 * np.abs(differences).max()
        fixed, broken = int((gains > rounding).sum()), int((gains < -rounding).sum())

        def leading(sizes: Floats, count: int) -> list[str]:
            order = np.argsort(-sizes, kind="stable")[: min(count, _MOST_LISTED)]
            return [self.ids[index] for index in order]

        return ExampleChanges(fixed, broken, leading(gains, fixed), leading(-gains, broken))


def _mismatch(first: Run, second: Run, sets: list[ExampleSet]) -> str:
    a, b = (sets[run.example_set or 0] for run in (first, second))
    one, other = (f"{run.variant} (seed {run.seed})" for run in (first, second))
    causes = [
        f"only {owner} has {listed(sorted(ids))}"
        for owner, ids in ((one, set(a.ids) - set(b.ids)), (other, set(b.ids) - set(a.ids)))
        if ids
    ]
    if not causes:
        groups = [dict(zip(s.ids, s.groups or [], strict=False)) for s in (a, b)]
        moved = [name for name in a.ids if groups[0].get(name) != groups[1].get(name)]
        causes = [f"{one} and {other} put {listed(moved)} in different groups"]
    return (
        f"The trials scored different examples: {'; '.join(causes)}. "
        "Return the same ids from every trial, with a score of 0 for an example that failed."
    )
