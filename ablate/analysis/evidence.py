"""One data set's raw values, and the one estimator behind every question: a contrast."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ablate.analysis.per_example import ExampleScores
from ablate.analysis.stats.fixed import decide, judge
from ablate.analysis.stats.sequential import judge_in_rounds
from ablate.analysis.stats.types import ALPHA, Family, Floats, Judgement, Outcome
from ablate.analysis.stats.unpaired import welch
from ablate.analysis.stats.weights import Weights
from ablate.plan.structure import Off, Structure
from ablate.store.results import Results, Run

Contrast = dict[int, float]  # a weight for each row of Evidence.scores

NO_DATA = Judgement("unmeasured", n=0)


def weighted(terms: Iterable[tuple[int, float]]) -> Contrast:
    weights: Contrast = {}
    for row, weight in terms:
        weights[row] = weights.get(row, 0.0) + weight
    return {row: weight for row, weight in weights.items() if abs(weight) > 1e-15}


def difference(row: int, reference: int) -> Contrast:
    return {row: 1.0, reference: -1.0} if row != reference else {}


def less(first: Contrast, second: Contrast) -> Contrast:
    return weighted([*first.items(), *((row, -weight) for row, weight in second.items())])


def evidence_of(results: Results) -> "list[Evidence]":
    by_dataset: dict[str | None, list[Run]] = {name: [] for name in results.datasets}
    for run in results.runs:
        by_dataset.setdefault(run.dataset, []).append(run)
    alpha = ALPHA / max(1, len(by_dataset))
    return [Evidence(results, dataset, runs, alpha) for dataset, runs in by_dataset.items()]


class Evidence:
    """Scores as rows × seeds. Variants that share their trials share a row."""

    def __init__(
        self, results: Results, dataset: str | None, runs: list[Run], alpha: float
    ) -> None:
        self.results = results
        self.dataset = dataset
        self.alpha = alpha
        self.margin = results.metric.margin
        self.sign = results.metric.sign
        self.structure = Structure({part.name: part.requires for part in results.components})
        self.names: list[str] = []  # of each row's first variant
        self.runs: list[dict[int | str, Run]] = []  # each row's, by seed
        self.row: dict[str, int] = {}
        self._place(runs)
        self.variants = [variant for variant in results.variants if variant.name in self.row]
        self._by_off = {
            frozenset(variant.off): self.row[variant.name]
            for variant in reversed(self.variants)
            if variant.off is not None
        }
        self.full = self.row[next(v.name for v in results.variants if v.kind == "full")]
        used = {run.seed for run in runs}
        self.paired = results.paired
        self.seeds = [seed for seed in results.seeds if seed in used]
        self.scores = self._scores()

    def _place(self, runs: list[Run]) -> None:
        by_variant: dict[str, dict[int | str, Run]] = defaultdict(dict)
        for run in runs:
            by_variant[run.variant][run.seed] = run
        by_trial: dict[str, int] = {}
        for variant in self.results.variants:
            own = by_variant[variant.name]
            if not own and variant.kind != "full":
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
        name = self.results.metric.name
        width = len(self.seeds) if self.paired else max(map(len, self.runs))
        column = {seed: index for index, seed in enumerate(self.seeds)}
        scores = np.full((len(self.runs), width), np.nan)
        for row, runs in enumerate(self.runs):
            done = [run for run in runs.values() if run.status == "ok"]
            columns = [column[run.seed] for run in done] if self.paired else range(len(done))
            scores[row, columns] = [run.metrics[name] for run in done]
        return scores

    @cached_property
    def counts(self) -> list[int]:
        return list(np.isfinite(self.scores).sum(axis=1).tolist())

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
    def examples(self) -> ExampleScores | None:
        if not self.results.metric.per_example:
            return None
        return ExampleScores(self.results.example_sets, self.runs)

    @property
    def is_exact(self) -> bool:
        return self.results.deterministic and not self.results.metric.per_example

    @property
    def has_yardstick(self) -> bool:
        """Whether a difference of zero means anything: it is exact, or noise was seen."""
        return bool(self.is_exact or self.examples or any(self.stds))

    def rows_of(self, cells: Iterable[Off]) -> list[int]:
        """The rows with these components off, or none unless the study has them all."""
        try:
            return [self._by_off[off] for off in cells]
        except KeyError:
            return []

    def by_seed(self, contrast: Contrast) -> list[float]:
        """The contrast on each seed that all its rows have."""
        if not self.paired:
            return []
        values = np.array([*contrast.values()]) @ self.scores[list(contrast)]
        return list(values[np.isfinite(values)].tolist())

    def within_spread(self, contrast: Contrast, mean: float | None) -> bool | None:
        """The 2·std rule of thumb."""
        stds = [std for row in contrast if (std := self.stds[row]) is not None]
        if mean is None or len(stds) < len(contrast) or not any(stds):
            return None
        return bool(abs(mean) < 2 * math.hypot(*stds) / math.sqrt(len(stds)))

    def judge(self, contrasts: Sequence[Contrast], *, in_rounds: bool = False) -> list[Judgement]:
        """Judge contrasts as one family. `in_rounds` is for those that steer adaptive seeds."""
        least = self.results.least_seeds if in_rounds else None
        # With adaptive seeds the family's size is fixed, however few trials have ended.
        takes_part = self._planned if least else self.counts
        places = [
            place
            for place, contrast in enumerate(contrasts)
            if contrast and all(takes_part[row] for row in contrast)
        ]
        judgements = [NO_DATA] * len(contrasts)
        if places:
            found = self._judge([contrasts[place] for place in places], least)
            for place, judgement in zip(places, found, strict=True):
                # Between another tool's single runs, a tie is no sign of an inert switch.
                is_tie = (
                    self.results.origin == "imported"
                    and judgement.n == 1
                    and judgement.outcome == "zero"
                )
                judgements[place] = (
                    replace(judgement, outcome="unmeasured") if is_tie else judgement
                )
        return judgements

    def _judge(self, contrasts: list[Contrast], least: int | None) -> list[Judgement]:
        if self.examples or not self.paired:
            return self._judge_estimates(contrasts)
        family, test = self._family(contrasts), self.results.test
        if least:
            finished = np.array([min(self._finished[row] for row in c) for c in contrasts])
            most = len(self.results.seeds)
            return judge_in_rounds(
                family,
                finished,
                least=least,
                most=most,
                test=test,
                margin=self.margin,
                alpha=self.alpha,
            )
        judgements = judge(family, test=test, margin=self.margin, alpha=self.alpha)
        return [self._as_exact(j) for j in judgements] if self.is_exact else judgements

    def _family(self, contrasts: list[Contrast]) -> Family:
        rows = sorted({row for contrast in contrasts for row in contrast})
        column = {row: index for index, row in enumerate(rows)}
        weights = Weights.of([{column[row]: w for row, w in c.items()} for c in contrasts])
        return Family.of(self.scores[rows], weights)

    def _judge_estimates(self, contrasts: list[Contrast]) -> list[Judgement]:
        if self.examples:
            estimates = [self.examples.estimate(contrast) for contrast in contrasts]
        else:
            groups = [row[np.isfinite(row)] for row in self.scores]
            estimates = [welch([groups[row] for row in c], [*c.values()]) for c in contrasts]
        decided = iter(decide([e for e in estimates if e], margin=self.margin, alpha=self.alpha))
        judgements = [next(decided) if estimate else NO_DATA for estimate in estimates]
        if self.examples:  # more seeds wouldn't settle noise from examples
            judgements = [replace(judgement, seeds_to_settle=None) for judgement in judgements]
        if self.results.test == "two_std":
            return [
                self._by_rule_of_thumb(*both) for both in zip(contrasts, judgements, strict=True)
            ]
        return judgements

    def _by_rule_of_thumb(self, contrast: Contrast, judgement: Judgement) -> Judgement:
        within = self.within_spread(contrast, judgement.mean)
        if judgement.outcome in ("zero", "negligible") or judgement.mean is None:
            return judgement
        if within is None:
            return replace(judgement, outcome="unmeasured")
        return replace(judgement, outcome="inconclusive" if within else _direction(judgement.mean))

    def _as_exact(self, judgement: Judgement) -> Judgement:
        if judgement.mean is None or judgement.outcome == "zero":
            return judgement
        is_small = abs(judgement.mean) < (self.margin or 0) * (1 - 1e-9)
        return replace(judgement, outcome="negligible" if is_small else _direction(judgement.mean))

    @cached_property
    def _planned(self) -> list[int]:
        return [sum(run.status != "left_out" for run in runs.values()) for runs in self.runs]

    @cached_property
    def _finished(self) -> list[int]:
        """How many leading seeds each row has attempted."""
        counts = []
        for runs in self.runs:
            ended = (s in runs and runs[s].status in ("ok", "failed") for s in self.seeds)
            counts.append(next((i for i, done in enumerate(ended) if not done), len(self.seeds)))
        return counts


def _direction(mean: float) -> Outcome:
    return "positive" if mean > 0 else "negative"
