"""Sort the further fields that trials returned with their scores into inputs and outputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

from ablate.credentials import Redactor
from ablate.store.flips import columns_of, with_texts
from ablate.store.results import Results, Run

Columns = dict[str, list[Any]]


def with_fields(results: Results, fields_of: Callable[[Run], Columns], redact: Redactor) -> Results:
    """`fields_of` gives a run's columns, in the order of its set of examples.

    A column that is the same in every run describes the example. Any other is an output, and never
    slices: picking examples by how they turned out would make effects out of noise.
    """
    fields = {id(run): fields_of(run) for run in results.runs if run.scores}
    if not any(fields.values()):
        return results

    @cache
    def shared(example_set: int | None) -> Columns:
        own = [run for run in results.runs if run.scores and run.example_set == example_set]
        return _shared([(fields[id(run)], run.scores or []) for run in own]) if own else {}

    sets = {run.dataset: run.example_set for run in results.runs if run.scores}

    def input_of(dataset: str | None, index: int) -> dict[str, Any]:
        return {name: column[index] for name, column in shared(sets[dataset]).items()}

    def outputs_of(run: Run, index: int) -> dict[str, Any]:
        hidden = {*shared(run.example_set), results.metric.name}
        return {name: own[index] for name, own in fields[id(run)].items() if name not in hidden}

    readable = with_texts(results, input_of, outputs_of, redact)
    example_sets = []
    for at, own in enumerate(readable.example_sets):
        names, rows = list(shared(at)), zip(*shared(at).values(), strict=True)
        columns = columns_of((dict(zip(names, row, strict=True)) for row in rows), redact)
        example_sets.append(replace(own, columns=columns))
    return replace(readable, example_sets=example_sets)


def _shared(runs: list[tuple[Columns, list[float | None]]]) -> Columns:
    """An example that failed may lack fields that it has in other runs."""
    shared = dict(runs[0][0])
    excused = [score is None for score in runs[0][1]]
    for columns, scores in runs[1:]:
        for name, known in list(shared.items()):
            own = columns.get(name)
            if own == known:
                continue
            cells = list(zip(known, own or [], excused, scores, strict=False))
            if own and all(
                a == b or (a is None and has_failed) or (b is None and score is None)
                for a, b, has_failed, score in cells
            ):
                shared[name] = [b if a is None else a for a, b, _, _ in cells]
            else:
                del shared[name]
        excused = [was and score is None for was, score in zip(excused, scores, strict=True)]
    return shared
