"""Verdicts on the examples that share a column's value, corrected for the number of such slices."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from ablate.analysis.families import Families
from ablate.analysis.measurements import Measurements
from ablate.analysis.report import ComponentResult, Report, Slice
from ablate.analysis.stats.types import ALPHA
from ablate.analysis.verdicts import component_results
from ablate.errors import AblateError, counted, suggest
from ablate.store.contrasts import contrasts_of
from ablate.store.flips import MOST_VALUES
from ablate.store.narrowing import narrowed
from ablate.store.results import Results, Run

GROUP = "group"
FEWEST = 20  # examples; on fewer, a t test of scores that are 0 or 1 is not to be trusted
FEWEST_OF_A_CLASS = 10  # likewise, for a metric that rests on its rarest class


def with_slices(report: Report, results: Results, column: str) -> Report:
    values = _values(results, column)
    places: dict[str, list[list[int]]] = defaultdict(lambda: [[] for _ in values])
    for at, own in enumerate(values):
        for index, value in enumerate(own):
            places[value][at].append(index)
    parts = {name: narrowed(results, places[name]) for name in sorted(places, key=_natural)}
    groups = [{*own.groups} for part in parts.values() for own in part.example_sets if own.groups]
    is_by_group = bool(groups) and all(len(own) == 1 for own in groups)
    if is_by_group:
        parts = {name: _ungrouped(part) for name, part in parts.items()}
    sizes = {name: _testable(part) for name, part in parts.items()}
    tested = sum(map(len, sizes.values()))
    looks = _looks(results)
    alpha = ALPHA / max(1, tested) / looks
    slices = [
        Slice(name, sum(map(len, places[name])), _components(part, sizes[name], alpha))
        for name, part in parts.items()
    ]
    notes = [
        f"Verdicts are corrected for {counted(tested, 'slice')}; intervals are not.",
        "A verdict in one slice and none in another doesn't show that the two differ.",
    ] * bool(tested)
    if any(c.verdict == "unmeasured" for own in slices for c in own.components):
        enough = f"{FEWEST} examples" + f", {FEWEST_OF_A_CLASS} of each class" * _is_pooled(results)
        enough += " and two groups" * (bool(groups) and not is_by_group)
        notes.append(f"A verdict needs {enough}.")
    if is_by_group:
        notes.append("Each slice is one group, so its examples count as independent.")
    if looks > 1:
        notes.append(
            "Variants could stop on their overall verdict, which biases a slice's gain a little, "
            "so these verdicts ask for more evidence. Without examples.min, they would not."
        )
    return replace(report, slices=slices, sliced_by=column, slices_note=" ".join(notes))


def _values(results: Results, column: str) -> list[list[str]]:
    """For each set of examples. A set that lacks the column has none."""
    if not results.metric.per_example or not results.example_sets:
        raise AblateError(f"--by needs examples, and {results.metric.name} has no scores for any.")
    if not results.components:
        raise AblateError("--by judges components, and these variants' names describe none.")
    known = [
        ({GROUP: own.groups} if own.groups else {}) | own.columns for own in results.example_sets
    ]
    if not any(column in own for own in known):
        remedy = suggest(column, {name: None for own in known for name in own})
        raise AblateError(
            f'--by: the examples have no column "{column}" that is the same for every variant and '
            f"has at most {MOST_VALUES} short values. {remedy}"
        )
    values = [own.get(column, []) for own in known]
    if len(count := {value for own in values for value in own}) > MOST_VALUES:
        raise AblateError(
            f"--by {column} makes {len(count):,} slices, and {MOST_VALUES} is the most."
        )
    return values


def _natural(value: str) -> tuple[bool, int, str]:
    return not value, len(value) * value.isdecimal(), value


def _ungrouped(results: Results) -> Results:
    return replace(results, example_sets=[replace(s, groups=None) for s in results.example_sets])


def _is_pooled(results: Results) -> bool:
    return any(results.metric.name in run.predictions for run in results.runs)


def _testable(part: Results) -> set[str | None]:
    """The data sets on which the slice is large enough. That never depends on the scores."""

    def is_enough(run: Run) -> bool:
        examples = part.example_sets[run.example_set or 0]
        classes = Counter((examples.labels or [])[: len(run.scores or [])] * _is_pooled(part))
        return len(examples.ids) >= FEWEST and all(n >= FEWEST_OF_A_CLASS for n in classes.values())

    scored = [run for run in part.runs if run.scores]
    return {run.dataset for run in scored} - {run.dataset for run in scored if not is_enough(run)}


def _looks(results: Results) -> int:
    """A test at a size that the data chose counts once for each doubling that was possible."""
    least, most = results.least_examples, max(len(own.ids) for own in results.example_sets)
    return 1 + math.ceil(math.log2(most / least)) if least and least < most else 1


def _components(part: Results, testable: set[str | None], alpha: float) -> list[ComponentResult]:
    found = []
    for dataset in dict.fromkeys(run.dataset for run in part.runs if run.has_ended):
        runs = [run for run in part.runs if run.dataset == dataset]
        families = Families(Measurements(part, dataset, runs, alpha), contrasts_of(part))
        for own in component_results(families, []):
            changed = own.examples and replace(own.examples, fixes=[], breaks=[])
            own = replace(own, examples=changed, costs={})
            if dataset not in testable or not changed or changed.compared < FEWEST:
                untested: dict[str, Any] = dict.fromkeys(
                    ["interval", "bounds", "p", "more_examples"]
                )
                own = replace(own, verdict="unmeasured", **untested)
            found.append(own)
    return found
