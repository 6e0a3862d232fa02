"""Turn the results files that a user names into one Results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ablate.errors import AblateError, suggest
from ablate.spec.goals import known_goal
from ablate.store.choices import Choices
from ablate.store.merge import merged
from ablate.store.narrowing import errors_for
from ablate.store.results import Measure, Notice, Results, Run
from ablate.store.results_file import read_results


def load_results(paths: Sequence[Path], choices: Choices) -> Results | None:
    """None if the files are another tool's."""
    found = {path: read_results(path) for path in paths}
    ours = {path: results for path, results in found.items() if results}
    if not ours:
        return None
    first = next(iter(ours))
    if other := next((path for path in found if path not in ours), None):
        raise AblateError(f"{other}: is not ablate's, so it can't be merged with {first}.")
    return rechosen(merged(ours) if len(ours) > 1 else ours[first], choices)


def rechosen(results: Results, choices: Choices) -> Results:
    """ablate's own results, read for another of their metrics or against another margin."""
    for flag in ("variant", "seed", "dataset", "full", "mark", "units"):
        if getattr(choices, flag):
            raise AblateError(f"--{flag} is for other tools' files. Leave it out.")
    old = metric = results.metric
    runs = results.runs
    if choices.metric and choices.metric != old.name:
        names = {name: None for run in runs for name in run.metrics}
        if choices.metric not in names:
            remedy = suggest(choices.metric, names)
            raise AblateError(f'The results have no metric "{choices.metric}". {remedy}')
        if not (goal := choices.goal or known_goal(choices.metric)):
            raise AblateError(f'"{choices.metric}" needs --goal maximize or --goal minimize.')
        per_example = any(choices.metric in run.other_scores for run in runs)
        metric = Measure(choices.metric, goal, per_example=per_example, at=old.at)
        runs = [with_main(run, metric, old) for run in runs]
        results = replace(results, secondary=None)
    metric = replace(
        metric, goal=choices.goal or metric.goal, margin=choices.margin or metric.margin
    )
    if metric == old:
        return results
    if results.least_seeds:
        raise AblateError(
            "These seeds were chosen in rounds for the recorded metric and margin, so verdicts on "
            "any other would lose their error rate. Change the spec, and run it again."
        )

    if results.least_examples:
        if old.per_example and not metric.per_example:
            raise AblateError(f"{metric.name} isn't scored by example, so it can't be compared.")
        words = (
            f"Variants could stop once {old.name} was decided, and are judged here as if their "
            "sizes were fixed, so false claims are a little likelier. To avoid that, change the "
            "spec and run it again, which reuses every stored example."
        )
        notices = [*results.notices, Notice("stopped_for_other_criteria", words)]
        results = replace(results, least_examples=None, notices=notices)

    def alike(others: list[Results]) -> list[Results]:
        fitting = [o for o in others if any(metric.name in run.metrics for run in o.runs)]
        same = Choices(metric=metric.name, goal=metric.goal, margin=metric.margin)
        return [rechosen(other, same) for other in fitting if not other.least_seeds]

    confirmation = alike([results.confirmation] if results.confirmation else [])
    return replace(
        results,
        metric=metric,
        runs=runs,
        untuned=next(iter(alike([results.untuned] if results.untuned else [])), None),
        confirmation=next(iter(confirmation), None),
        other_scales=alike(results.other_scales),
        earlier=alike(results.earlier),
    )


def with_main(run: Run, metric: Measure, old: Measure) -> Run:
    if not metric.per_example or metric.name not in run.metrics:
        return read_for(run, metric.name)
    others = {old.name: run.scores or []} | run.other_scores
    if not run.scores or not (scores := others.pop(metric.name, None)):
        error = f"has no {metric.name} for each example"
        return replace(read_for(run, metric.name), status="failed", error=error)
    return replace(run, scores=scores, other_scores=others, example_errors=errors_for(run, scores))


def read_for(run: Run, metric: str) -> Run:
    if run.has_result and metric in run.not_finite:
        run = replace(run, status="diverged", error=f"{metric} is not finite")
    elif run.has_result and metric not in run.metrics:
        run = replace(run, status="failed", error=f"returned no {metric}")
    return replace(run, example_set=None, scores=None, curve=None)
