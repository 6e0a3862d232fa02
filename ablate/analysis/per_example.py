"""Scores of single examples, paired by example and by seed."""

from functools import cached_property

import numpy as np

from ablate.analysis.stats.differences import Differences
from ablate.analysis.stats.types import Floats, Indices
from ablate.errors import AblateError, listed
from ablate.store.results import ExampleSet, Results, Run


class ExampleScores:
    """A run has a set's leading examples: all of them, unless it stopped early."""

    def __init__(self, sets: list[ExampleSet], rows: list[dict[int | str, Run]]) -> None:
        done = [run for runs in rows for run in runs.values() if run.example_set is not None]
        for run in done:
            if run.example_set != done[0].example_set:
                raise AblateError(_mismatch(done[0], run, sets))
        self.set = sets[done[0].example_set or 0] if done else ExampleSet([])
        self.ids = self.set.ids
        self.groups = None  # coded from 0 up, as they first appear
        if self.set.groups:
            codes: dict[str, int] = {}
            self.groups = np.array([codes.setdefault(g, len(codes)) for g in self.set.groups])
        self._runs = [{s: run for s, run in runs.items() if run.scores} for runs in rows]
        self._scores = [
            {seed: np.array(run.scores, dtype=float) for seed, run in runs.items()}
            for runs in self._runs
        ]

    @property
    def group_count(self) -> int | None:
        return None if self.groups is None else int(self.groups.max()) + 1

    @cached_property
    def ends(self) -> Indices:
        """How many examples there are up to the end of each group."""
        if self.groups is None:
            return np.arange(1, len(self.ids) + 1)
        return np.bincount(self.groups).cumsum()

    def stops_early(self, results: Results) -> bool:
        """Whether there is a look before the last."""
        least = results.least_examples
        return bool(least and len(self.ends) > 1 and self.ends[-2] >= least)

    def count(self, row: int) -> int:
        """The examples that all of the row's runs have tried."""
        return min(map(len, self._scores[row].values()), default=0)

    def failures(self, row: int) -> int:
        return sum(int(np.isnan(scores).sum()) for scores in self._scores[row].values())

    def differences(self, contrast: dict[int, float]) -> Differences:
        """Over the seeds and examples that all the rows have tried."""
        seeds = [s for s in self._scores[next(iter(contrast))] if self._is_shared(s, contrast)]
        count = min((len(self._scores[row][s]) for row in contrast for s in seeds), default=0)
        scores = np.array([[self._scores[row][s][:count] for s in seeds] for row in contrast])
        return Differences(
            scores.reshape(len(contrast), len(seeds), count),
            np.array([*contrast.values()]),
            None if self.groups is None else self.groups[:count],
        )

    def _is_shared(self, seed: int | str, contrast: dict[int, float]) -> bool:
        return all(seed in self._scores[row] for row in contrast)

    def comparable(self, row: int, full: int, seed: int | str, name: str | None) -> float | None:
        """A run's mean as it would be on full's examples: full's, plus the paired difference.

        None where they have the same examples. `name` is one of the other metrics, or None.
        """
        runs = [self._runs[at].get(seed) for at in (row, full)]
        columns = [run and (run.other_scores.get(name) if name else run.scores) for run in runs]
        if not columns[0] or not columns[1]:
            return None
        own, reference = (np.array(column, dtype=float) for column in columns)
        shared = min(len(own), len(reference))
        gaps: Floats = own[:shared] - reference[:shared]
        is_alike = len(own) == len(reference) and (np.isnan(own) == np.isnan(reference)).all()
        if is_alike or np.isnan(gaps).all():
            return None
        mean = np.nanmean(reference) + np.nanmean(gaps)
        return float(np.clip(mean, np.nanmin(own), np.nanmax(own)))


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
        f"The trials scored different examples: {'; '.join(causes)}. Return the same ids from "
        'every trial, with {"id": ..., "error": "why"} for an example that failed.'
    )
