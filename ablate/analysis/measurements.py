"""One data set's raw values, as rows × seeds. Variants that share their trials share a row."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from statistics import fmean

import numpy as np
from scipy import special

from ablate.analysis.per_example import ExampleScores
from ablate.analysis.stats.types import ALPHA, Floats
from ablate.store.results import Results, Run

Terms = dict[int, float]  # a contrast's weight on each row


def weighted(terms: Iterable[tuple[int, float]]) -> Terms:
    weights: Terms = {}
    for row, weight in terms:
        weights[row] = weights.get(row, 0.0) + weight
    return {row: weight for row, weight in weights.items() if abs(weight) > 1e-15}


def difference(row: int, reference: int) -> Terms:
    return {row: 1.0, reference: -1.0} if row != reference else {}


def measurements_of(results: Results, *, shares_alpha: bool = True) -> "list[Measurements]":
    by_dataset: dict[str | None, list[Run]] = {name: [] for name in results.datasets}
    for run in results.runs:
        by_dataset.setdefault(run.dataset, []).append(run)
    alpha = ALPHA / max(1, len(by_dataset)) if shares_alpha else ALPHA
    return [Measurements(results, dataset, runs, alpha) for dataset, runs in by_dataset.items()]


class Measurements:
    def __init__(
        self, results: Results, dataset: str | None, runs: list[Run], alpha: float
    ) -> None:
        self.results = results
        self.dataset = dataset
        self.alpha = alpha
        self.margin = results.metric.margin
        self.sign = results.metric.sign
        self.is_exact = results.deterministic and not results.metric.per_example
        self.names: list[str] = []  # of each row's first variant
        self.runs: list[dict[int | str, Run]] = []  # each row's, by seed
        self.row: dict[str, int] = {}
        self._place(runs)
        self.variants = {v.name: v for v in results.variants if v.name in self.row}
        self.full = self.row[results.reference]
        used = {run.seed for run in runs}
        self.seeds = [seed for seed in results.seeds if seed in used]
        self.scores = self._scores()
        self.counts: list[int] = np.isfinite(self.scores).sum(axis=1).tolist()

    def _place(self, runs: list[Run]) -> None:
        by_variant: dict[str, dict[int | str, Run]] = defaultdict(dict)
        for run in runs:
            by_variant[run.variant][run.seed] = run
        by_trial: dict[str, int] = {}
        for variant in self.results.variants:
            own = by_variant[variant.name]
            if not own and not variant.is_reference:
                continue
            first = own.get(self.results.seeds[0]) if self.results.seeds else None
            row = len(self.runs)
            if first and first.trial:
                row = by_trial.setdefault(first.trial, row)
            if row == len(self.runs):
                self.names.append(variant.name)
                self.runs.append(own)
            else:
                self.runs[row] = own | self.runs[row]
            self.row[variant.name] = row

    def _scores(self) -> Floats:
        metric, paired = self.results.metric, self.results.paired
        width = len(self.seeds) if paired else max(map(len, self.runs))
        column = {seed: index for index, seed in enumerate(self.seeds)}
        scores = np.full((len(self.runs), width), np.nan)
        for row, runs in enumerate(self.runs):
            done = [run for run in runs.values() if self._is_scored(run)]
            columns = [column[run.seed] for run in done] if paired else range(len(done))
            scores[row, columns] = [self._value(row, run, metric.name) for run in done]
        return scores

    def _value(self, row: int, run: Run, name: str) -> float | None:
        """A mean over other examples than full's is put on the same footing."""
        is_main = name == self.results.metric.name
        if self.examples and (is_main or name in run.other_scores):
            other = None if is_main else name
            if (mean := self.examples.comparable(row, self.full, run.seed, other)) is not None:
                return mean
        return run.metrics.get(name, self.results.metric.diverged if is_main else run.seconds)

    def _is_scored(self, run: Run) -> bool:
        return run.is_scored(self.results.metric)

    @cached_property
    def _lost(self) -> list[set[int | str]]:
        """Each row's seeds that failed, or diverged and have no score."""
        return [
            {seed for seed, run in runs.items() if run.error and not self._is_scored(run)}
            for runs in self.runs
        ]

    @cached_property
    def replaced_losses(self) -> list[int]:
        """Each row's attempts that failed or diverged before another took their place."""
        return [sum(run.replaced_losses for run in runs.values()) for runs in self.runs]

    def losses(self, rows: list[int]) -> list[float]:
        """The share of its runs that each row lost, on the seeds that all of them have tried.

        Attempts that were replaced count only beyond what a flaky machine would deal to any row.
        """
        if not any(self._lost[row] or self.replaced_losses[row] for row in rows):
            return [0.0] * len(rows)
        tried = [{s for s, r in self.runs[row].items() if r.has_ended} for row in rows]
        if self.results.paired:
            tried = [set.intersection(*tried)] * len(rows)
        again = [
            sum(self.runs[r][s].replaced_losses for s in own)
            for r, own in zip(rows, tried, strict=True)
        ]
        again = [
            n * bool(n and special.bdtr(min(again), n + min(again), 0.5) < ALPHA) for n in again
        ]
        lost = (len(self._lost[row] & own) for row, own in zip(rows, tried, strict=True))
        return [
            (n + more) / (len(own) or 1) for n, more, own in zip(lost, again, tried, strict=True)
        ]

    @cached_property
    def means(self) -> list[float | None]:
        sums = np.nansum(self.scores, axis=1).tolist()
        return [total / n if n else None for total, n in zip(sums, self.counts, strict=True)]

    @cached_property
    def stds(self) -> list[float | None]:
        centres = np.array([mean or 0.0 for mean in self.means])
        deviations = np.nan_to_num(self.scores - centres[:, None])
        lengths = np.hypot.reduce(deviations, axis=1, initial=0.0)  # squares could overflow
        stds = lengths / np.sqrt(np.maximum(np.array(self.counts) - 1, 1))
        stds[stds <= 1e-13 * np.abs(centres)] = 0.0  # rounding error
        return [std if n > 1 else None for std, n in zip(stds.tolist(), self.counts, strict=True)]

    @cached_property
    def secondary(self) -> list[dict[str, float]]:
        """Each row's mean of every other metric, with its duration under "seconds"."""
        means = []
        for row, (runs, not_finite) in enumerate(zip(self.runs, self.not_finite, strict=True)):
            values = defaultdict(list)
            for run in filter(self._is_scored, runs.values()):
                for name in dict.fromkeys(["seconds", *run.metrics]):
                    is_other = name != self.results.metric.name
                    if is_other and (value := self._value(row, run, name)) is not None:
                        values[name].append(value)
            means.append({name: fmean(v) for name, v in values.items() if name not in not_finite})
        return means

    @cached_property
    def not_finite(self) -> list[Counter[str]]:
        """In how many of each row's scored runs a secondary metric was NaN or infinite."""
        return [
            Counter(
                n
                for run in filter(self._is_scored, runs.values())
                for n in run.not_finite
                if n != self.results.metric.name
            )
            for runs in self.runs
        ]

    @cached_property
    def examples(self) -> ExampleScores | None:
        if not self.results.metric.per_example:
            return None
        return ExampleScores(self.results.example_sets, self.runs)

    @property
    def is_noise_known(self) -> bool:
        """Whether noise was seen or is declared absent. If not, a tie shows nothing."""
        return bool(self.is_exact or self.examples or any(self.stds))

    def has_other_seeds(self, row: int) -> bool:
        """Whether its mean and full's are over different seeds."""
        own, full = np.isfinite(self.scores[[row, self.full]])
        return bool(self.results.paired and own.any() and full.any() and (own != full).any())

    def by_seed(self, terms: Terms) -> list[float]:
        """The contrast on each seed that all its rows have."""
        if not self.results.paired:
            return []
        values = np.array([*terms.values()]) @ self.scores[list(terms)]
        return list(values[np.isfinite(values)].tolist())

    def within_spread(self, terms: Terms, mean: float | None) -> bool | None:
        """The 2·std rule of thumb."""
        stds = [std for row in terms if (std := self.stds[row]) is not None]
        if mean is None or len(stds) < len(terms) or not any(stds):
            return None
        return bool(abs(mean) < 2 * math.hypot(*stds) / math.sqrt(len(stds)))
