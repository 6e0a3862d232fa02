"""Results as they would be on some of their examples."""

from collections.abc import Sequence
from dataclasses import replace

from ablate.store.results import ExampleSet, Results, Run, Scores
from ablate.store.trials.pooled import pooled_scores
from ablate.store.trials.tables import NO_SCORE, in_order, mean_of


def narrowed(results: Results, kept: Sequence[list[int]]) -> Results:
    """`kept` has each set's indices, ascending unless every run has them all.

    The size is then fixed, so the examples are no longer judged in rounds.
    """
    sets = [
        ExampleSet(
            ids=in_order(own.ids, order),
            groups=own.groups and in_order(own.groups, order),
            labels=own.labels and in_order(own.labels, order),
        )
        for own, order in zip(results.example_sets, kept, strict=True)
    ]
    runs = [
        run
        if (at := run.example_set) is None
        else _run(run, results.metric.name, sets[at], kept[at])
        for run in results.runs
    ]
    return replace(results, runs=runs, example_sets=sets, least_examples=None)


def _run(run: Run, metric: str, examples: ExampleSet, kept: list[int]) -> Run:
    order = [index for index in kept if index < len(run.scores or [])]
    predictions = {name: in_order(own, order) for name, own in run.predictions.items()}
    columns: dict[str, Scores] = {}
    for name, own in (run.other_scores | {metric: run.scores or []}).items():
        columns[name] = in_order(own, order)
        if name in predictions:
            labels = (examples.labels or [])[: len(order)]
            try:
                columns[name] = pooled_scores(name, labels, predictions[name])
            except ValueError:  # these examples lack a class
                columns[name] = []
    means = {name: mean for name, own in columns.items() if (mean := mean_of(own)) is not None}
    if metric not in means:
        bare = Run(run.variant, run.seed, "left_out", dataset=run.dataset, trial=run.trial)
        return replace(bare, status="failed", error=NO_SCORE) if order else bare
    scores = columns.pop(metric)
    return replace(
        run,
        metrics={name: v for name, v in run.metrics.items() if name not in columns} | means,
        scores=scores,
        other_scores={name: own for name, own in columns.items() if own},
        predictions=predictions,
        example_errors=errors_for(run, scores),
        outputs={},
    )


def errors_for(run: Run, scores: Scores) -> dict[str, int]:
    """The run's errors, if they account for just the gaps in these scores."""
    count = scores.count(None)
    if count == sum(run.example_errors.values()):
        return run.example_errors
    return {NO_SCORE: count} if count else {}
