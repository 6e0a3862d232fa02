"""The data sets taken together, as the results of a study that has one.

A variant's value on a seed is its average over the data sets on that seed. Noise that data sets
share through a seed then stays in the spread between seeds, however it is correlated.
"""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean, median_low, pstdev
from typing import NamedTuple

from ablate.errors import counted, listed
from ablate.store.results import ExampleSet, Notice, Results, Run

_WORST_FIRST = ["failed", "diverged", "missing", "left_out", "ok"]
_OTHER_LEVEL, _OTHER_SPREAD = 10, 3  # times those of the typical data set


class Scale(NamedTuple):
    """Puts one data set's values on the common scale."""

    offset: float = 0.0
    unit: float = 1.0

    def of(self, value: float) -> float:
        return self.offset + value / self.unit


def _first_round(results: Results, variant: str | None = None) -> dict[str | None, list[float]]:
    """Values by data set. What rests on them doesn't change as adaptive rounds go on."""
    seeds, values = set(results.seeds[: results.least_seeds]), defaultdict(list)
    for run in results.runs:
        if variant in (None, run.variant) and run.status == "ok" and run.seed in seeds:
            values[run.dataset].append(run.metrics[results.metric.name])
    return values


def scales_of(results: Results) -> dict[str | None, Scale]:
    """Under `relative`, full is 1. A data set is left out where full is too near 0 to divide by."""
    if results.aggregate != "relative":
        return dict.fromkeys(results.datasets, Scale())
    values = _first_round(results, full := results.reference)
    means = {name: mean for name, own in values.items() if abs(mean := fmean(own)) > pstdev(own)}
    scales = {name: Scale(1 - mean / abs(mean), abs(mean)) for name, mean in means.items()}
    if len(scales) < len(results.datasets):
        return scales
    # Full's average may be over other runs than those. One factor for all changes no test.
    groups = _by_variant_and_seed(_on_common_examples(results))[0].items()
    whole = (own for (name, _), own in groups if name == full and len(own) == len(scales))
    averages = (_average(results, 0, own, scales) for own in whole)
    level = fmean([r.metrics[results.metric.name] for r in averages if r.status == "ok"] or [1])
    level = level if level > 0 else 1
    return {name: Scale(s.offset / level, s.unit * level) for name, s in scales.items()}


def dominant(results: Results) -> str | None:
    """The data set whose level and spread would both swamp the others' in a plain mean."""
    full = _first_round(results, results.reference) if results.aggregate == "mean" else {}
    levels = {name: fmean(map(abs, own)) for name, own in full.items() if any(own)}
    high = _OTHER_LEVEL * median_low([*levels.values()] or [0])
    if not (large := [name for name, level in levels.items() if level > high]):
        return None
    spreads = {name: max(own) - min(own) for name, own in _first_round(results).items()}
    wide = _OTHER_SPREAD * median_low(spreads[name] for name in levels)
    return max(
        (name for name in large if spreads[name] > wide), key=levels.__getitem__, default=None
    )


def pooled(results: Results) -> Results | None:
    if not results.aggregate or len(results.datasets) < 2 or dominant(results):
        return None
    if results.least_examples:
        return None
    if len(scales := scales_of(results)) < len(results.datasets):
        return None
    results = _on_common_examples(results)
    groups, seeds = _by_variant_and_seed(results)
    whole = {key: own for key, own in groups.items() if len(own) == len(scales)}
    runs = [_average(results, seed, own, scales) for (_, seed), own in whole.items()]
    if not any(run.variant == results.reference for run in runs):
        return None
    # Adaptive rounds give the data sets that are slow to settle more seeds, on purpose.
    rest = [r for key, own in groups.items() if key not in whole for r in own if r.has_result]
    notices = []
    if rest and not results.least_seeds:
        words = f"{counted(len(rest), 'run')} of {listed({run.variant: None for run in rest})}"
        words = f"The average leaves out {words}, whose seeds not every data set has."
        notices.append(Notice("not_averaged", words))
    # A margin in the metric's units has no meaning for shares of full.
    margin = None if results.aggregate == "relative" else results.metric.margin
    return replace(
        results,
        metric=replace(results.metric, margin=margin, diverged=None),
        runs=runs,
        seeds=seeds,
        datasets=[],
        example_sets=_joint_examples(
            results, next((own for own in whole.values() if _has_scores(own)), [])
        ),
        notices=notices,
        reported={},
        secondary=[],
        criteria=None,
        tuning=None,
        untuned=None,
        confirmation=None,
        other_scales=[],
        earlier=[],
        lapsed=[],
    )


def _on_common_examples(results: Results) -> Results:
    """In a study that was cut short, some runs have more examples than others."""
    counts: dict[str | None, int] = {}
    for run in (run for run in results.runs if run.scores):
        most = counts.get(run.dataset) or len(run.scores or ())
        counts[run.dataset] = min(most, len(run.scores or ()))

    def cut(run: Run) -> Run:
        if not run.scores or len(kept := run.scores[: counts[run.dataset]]) == len(run.scores):
            return run
        if not (scored := [score for score in kept if score is not None]):
            return replace(run, status="failed", error="its first examples failed", scores=None)
        return replace(run, scores=kept, metrics={results.metric.name: fmean(scored)})

    return replace(results, runs=[*map(cut, results.runs)]) if counts else results


def _by_variant_and_seed(
    results: Results,
) -> tuple[dict[tuple[str, int | str], list[Run]], list[int | str]]:
    """Runs are matched by seed among data sets that share seed ids, and otherwise in order."""
    place = {name: index for index, name in enumerate(results.datasets)}
    seeds: dict[str | None, set[int | str]] = defaultdict(set)
    for run in results.runs:
        seeds[run.dataset].add(run.seed)
    linked: list[set[int | str]] = []
    for own in seeds.values():
        apart = [other for other in linked if other.isdisjoint(own)]
        linked = [*apart, own.union(*(other for other in linked if other not in apart))]
    circle = {seed: index for index, own in enumerate(linked) for seed in own}
    by_seed = results.paired and len(linked) < 2
    numbers: dict[object, dict[int | str, int]] = defaultdict(dict)
    groups: dict[tuple[str, int | str], list[Run]] = defaultdict(list)
    for run in sorted(results.runs, key=lambda run: place[run.dataset or ""]):
        order = numbers[circle[run.seed] if results.paired else (run.dataset, run.variant)]
        seed = run.seed if by_seed else order.setdefault(run.seed, len(order))
        groups[run.variant, seed].append(run)
    return groups, results.seeds if by_seed else [*range(max(map(len, numbers.values())))]


def _average(
    results: Results, seed: int | str, runs: list[Run], scales: dict[str | None, Scale]
) -> Run:
    metric, trials = results.metric, [run.trial for run in runs if run.trial]
    trial = " ".join(trials) if len(trials) == len(runs) else None
    replaced = tuple(ending for run in runs for ending in run.replaced)
    if lost := [run for run in runs if not run.is_scored(metric)]:
        worst = min(lost, key=lambda run: _WORST_FIRST.index(run.status))
        return Run(worst.variant, seed, worst.status, error=worst.error, trial=trial)
    values = (scales[r.dataset].of(r.metrics.get(metric.name, metric.diverged or 0)) for r in runs)
    scores = None
    if _has_scores(runs):  # weighted so that each data set counts the same, whatever its size
        size = fmean(len(run.scores or ()) for run in runs)
        scores = [
            None if score is None else scales[run.dataset].of(score) * size / len(run.scores or ())
            for run in runs
            for score in run.scores or ()
        ]
    return Run(
        runs[0].variant,
        seed,
        metrics={metric.name: fmean(values)},
        seconds=sum(run.seconds or 0 for run in runs) or None,
        trial=trial,
        example_set=0 if scores else None,
        scores=scores,
        replaced=replaced,
    )


def _has_scores(runs: list[Run]) -> bool:
    return all(run.scores for run in runs)


def _joint_examples(results: Results, runs: list[Run]) -> list[ExampleSet]:
    """Examples with one id or group in several data sets, such as translations, move together."""
    ids, groups = list[str](), list[str]()
    for run in runs:
        own, count = results.example_sets[run.example_set or 0], len(run.scores or ())
        ids += (f"{run.dataset}/{id_}" for id_ in own.ids[:count])
        groups += (own.groups or own.ids)[:count]
    return [ExampleSet(ids, groups if len(set(groups)) < len(groups) else None)] if ids else []
