"""From a trial's curves to one value of each, as the metric's `at` chooses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from ablate.errors import counted, suggest
from ablate.spec.model import Metric
from ablate.spec.points import MeanOfLast
from ablate.store.record import Sketch
from ablate.store.trials.attempt import BARE, Attempt
from ablate.store.trials.curves import BY_STEP, GOES_BACK, STEP_NAMES, Curve
from ablate.store.trials.values import IS_TEXT, LISTS, add_value

SKETCH_POINTS = 100


class _DoubtError(Exception):
    """The message completes a sentence that starts with the metric's name."""


def at_chosen_point(attempt: Attempt, metric: Metric) -> tuple[Attempt, Sketch | None]:
    """The attempt with those values, and the metric's own curve in brief."""
    name = BARE if BARE in attempt.curves or BARE in attempt.metrics else metric.name
    if attempt.error or (name not in attempt.curves and metric.at in (None, "last")):
        return attempt, None
    chosen = replace(attempt, metrics={**attempt.metrics}, unusable={**attempt.unusable})
    try:
        if name not in attempt.curves:
            if name in attempt.metrics:
                raise _DoubtError("is one number, but metric.at needs a curve")
            return attempt, None
        choice = _Choice(attempt, metric, name)
        for other, value in choice.values() if metric.at and name not in attempt.not_finite else ():
            chosen.metrics.pop(other, None)
            chosen.unusable.pop(other, None)
            if value is not None:
                add_value(chosen, other, value)
    except _DoubtError as doubt:
        chosen.metrics.pop(name, None)
        chosen.unusable[name] = str(doubt)
        return chosen, None
    if name in chosen.metrics:
        in_order = [*attempt.metrics, *chosen.metrics]
        chosen.metrics = {n: chosen.metrics[n] for n in in_order if n in chosen.metrics}
        chosen.cautions = [*attempt.cautions, *choice.cautions()]
    return chosen, choice.sketch()


class _Choice:
    def __init__(self, attempt: Attempt, metric: Metric, name: str) -> None:
        self._attempt, self._metric, self._name = attempt, metric, name
        needed = (n for n in attempt.curves if metric.at or n == name or _step_rank(n) is not None)
        self._curves = {n: Curve.from_stored(attempt.curves[n]) for n in needed}
        self._own = self._curves[name]
        self._judge = name if metric.best_by in (None, metric.name) else str(metric.best_by)

    def values(self) -> Iterator[tuple[str, float | None]]:
        """Each curve's, or None where it has none there."""
        at, own = self._metric.at, self._own
        if self._judge not in self._curves:
            known = suggest(self._judge, [name or self._metric.name for name in self._curves])
            raise _DoubtError(f'is taken at the best "{self._judge}", which is no curve. {known}')
        for name in (self._name, self._judge):
            if not math.isfinite(last := self._curves[name].values[-1]):
                yield self._name, last  # it diverged, however good it had been
                return
            if at != "last" and (fault := self._curves[name].fault or self._mixture(name)):
                raise _DoubtError(fault if name == self._name else f"needs {name}, which {fault}")
        if isinstance(at, MeanOfLast) and len(own.values) < at.mean_of_last:
            has = counted(len(own.values), "value")
            raise _DoubtError(f"has {has}, too few for the mean of the last {at.mean_of_last}")
        if self._metric.best_by:
            yield from self._at_best()
            return
        start = 0 if at == "mean" else -at.mean_of_last if isinstance(at, MeanOfLast) else -1
        for name, curve in self._curves.items():
            if not curve.fault:
                yield name, _mean(curve.values[start:])
            elif at != "last":
                yield name, None

    def _mixture(self, name: str) -> str:
        """Why its rows are not those of one curve, if so."""
        curve = self._curves[name]
        counter = next((c for _, c in self._counters(curve.table) if c.at(curve.places[0])), curve)
        if counter is curve:
            return ""
        steps = counter.values
        if len(steps) != len(curve.places) or counter.places[-1] != curve.places[-1]:
            by_row = dict(zip(counter.places, steps, strict=True))
            steps = [by_row[row] for row in curve.places if row in by_row]
        labels = [n for n, why in self._attempt.unusable.items() if why.startswith(IS_TEXT)]
        if labels and len({*steps}) <= len(steps) / 2:
            return (
                f"has several rows at each step, perhaps one for each {labels[0]}. Name them apart"
            )
        # A counter of batches may start again in each epoch.
        is_nested = len(self._counters(curve.table)) > 1
        return GOES_BACK * (not is_nested and [*steps] != sorted(steps))

    def _at_best(self) -> Iterator[tuple[str, float | None]]:
        judge = self._curves[self._judge]
        best = max if self._metric.best_goal == "maximize" else min
        top = best(filter(math.isfinite, judge.values))
        place = judge.places[judge.values.index(top)]  # the earliest of equals
        for name, curve in self._curves.items():
            found = {top} if curve is judge else set(self._beside(curve, judge, place))
            if name == self._name and len(found) != 1:
                step = self._step(judge, place)
                where = f"at {step[0]} {step[2]:g}" if step else f"in row {place + 1:g}"
                where = f"at step {place:.0f}" if judge.table == BY_STEP else where
                raise _DoubtError(
                    f"has {'several values' if found else 'no value'} where {self._judge} is "
                    f"best, {where}. Give both at each step, or use at: last"
                )
            if not found and len(curve.values) == 1:  # a figure for the whole trial
                found = {curve.values[0]}
            yield name, found.pop() if len(found) == 1 else None

    def _beside(self, curve: Curve, judge: Curve, place: float) -> Sequence[float]:
        """A curve's values in that row, or else in the other rows of the same step."""
        if curve.table != judge.table:
            return []
        if (same_row := curve.at(place)) or not (step := self._step(judge, place)):
            return same_row
        _, counter, now = step
        rows = (
            row for row, then in zip(counter.places, counter.values, strict=True) if then == now
        )
        return [value for row in rows for value in curve.at(row)]

    def _counters(self, table: str) -> list[tuple[str, Curve]]:
        """The columns that count steps, the finest first."""
        ranks = ((_step_rank(n), n) for n, c in self._curves.items() if c.table == table != BY_STEP)
        return [(n, self._curves[n]) for _, n in sorted(r for r in ranks if r[0] is not None)]

    def _step(self, curve: Curve, place: float) -> tuple[str, Curve, float] | None:
        counters = self._counters(curve.table)
        return next(((name, c, c.at(place)[0]) for name, c in counters if c.at(place)), None)

    def cautions(self) -> Iterator[tuple[str, str]]:
        for name in dict.fromkeys([self._name, self._judge]):
            curve, shown = self._curves[name], name or self._metric.name
            if mixture := self._mixture(name):
                yield "mixed_curve", f"gave its last {shown}, which {mixture}"
            elif curve.fault:
                yield "broken_curve", f"has earlier values of {shown} that can't be read"
            elif not math.isfinite(sum(curve.values)):
                yield "recovered", f"had a NaN or infinite {shown} on the way, and recovered"
            if name in self._attempt.unusable and not curve.table.startswith(LISTS):
                yield "short_curve", f"gave no {shown} in its last rows"

    def sketch(self) -> Sketch | None:
        """The means of stretches of equal length. One that holds a NaN has none."""
        own, count = self._own, len(self._own.values)
        if count < 2 or own.fault:
            return None
        pieces = min(count, SKETCH_POINTS)
        ends = [count * piece // pieces for piece in range(pieces + 1)]
        spans = list(pairwise(ends))
        middles = [(start + end - 1) // 2 for start, end in spans]
        means = own.values if pieces == count else [_mean(own.values[a:b]) for a, b in spans]
        values = [mean if math.isfinite(mean) else None for mean in means]
        if own.table == BY_STEP:
            return Sketch("step", [own.places[index] for index in middles], values)
        for name, counter in self._counters(own.table):
            steps = [step for index in middles for step in counter.at(own.places[index])]
            if len(steps) == pieces and steps == sorted(steps) and math.isfinite(sum(steps)):
                return Sketch(name, steps, values)
        return Sketch("measurement", [index + 1.0 for index in middles], values)


def _step_rank(name: str) -> int | None:
    word = name.replace("/", ".").rpartition(".")[2].lower()
    return STEP_NAMES.index(word) if word in STEP_NAMES else None


def _mean(values: Sequence[float]) -> float:
    total = sum(values)
    return (math.fsum(values) if math.isfinite(total) else total) / len(values)
