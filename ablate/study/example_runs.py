"""Trials' sheets of answers, as the runs and sets of examples of Results."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ablate.credentials import Redactor
from ablate.plan.examples import ExampleFile
from ablate.plan.plan import Plan
from ablate.spec.model import Spec
from ablate.store.flips import columns_of, with_texts
from ablate.store.results import Results, Run, Scores
from ablate.store.trials import Lookup
from ablate.store.trials.sheet import Floats, Sheet
from ablate.store.trials.sheets import columns_in
from ablate.store.trials.tables import tally

_MOST_ERRORS = 20  # kinds, in one run
_LONGEST_ERROR = 300


def _listed(values: Floats) -> Scores:
    """Scores such as 0 and 1 repeat, and so can share their objects."""
    distinct, places = np.unique(values, return_inverse=True)
    objects = np.where(np.isnan(distinct), None, distinct)  # type: ignore[call-overload]
    scores: Scores = objects[places].tolist()
    return scores


def with_answers(run: Run, sheet: Sheet, spec: Spec, redact: Redactor) -> Run:
    columns = {n: _listed(own) for n, own in columns_in(sheet, spec).items() if n in run.metrics}
    predicted = [prediction for _, prediction in sheet.predictions]
    return replace(
        run,
        scores=columns.pop(spec.metric.name),
        other_scores=columns,
        predictions={spec.metric.name: redact.tree(predicted)} if predicted else {},
        example_errors=_errors(sheet, redact),
        unanswered=sheet.count - sheet.tried,
        cost=float(sheet.per_call(spec.cost.metric).sum()) if spec.cost.metric else None,
    )


def _errors(sheet: Sheet, redact: Redactor) -> dict[str, int]:
    errors = tally((redact(error)[:_LONGEST_ERROR], n) for error, n in sheet.faults.items())
    commonest = dict(errors.most_common(_MOST_ERRORS))
    rest = errors.total() - sum(commonest.values())
    return commonest | ({"other errors": rest} if rest else {})


def for_reading(
    results: Results, plan: Plan, lookups: Mapping[str, Lookup], redact: Redactor
) -> Results:
    files: dict[int, ExampleFile] = {
        run.example_set: plan.portions[run.dataset].file
        for run in results.runs
        if run.example_set is not None
    }
    sets = [
        replace(own, columns=_columns(files[at], redact)) if at in files else own
        for at, own in enumerate(results.example_sets)
    ]

    def input_of(dataset: str | None, index: int) -> dict[str, object]:
        row: dict[str, object] = json.loads(plan.portions[dataset].file.ordered.rows[index])
        return row

    def outputs_of(run: Run, index: int) -> dict[str, object]:
        sheet = lookups[run.trial or ""].sheet
        return sheet.outputs(index) if sheet else {}

    return with_texts(replace(results, example_sets=sets), input_of, outputs_of, redact)


def _columns(file: ExampleFile, redact: Redactor) -> dict[str, list[str]]:
    return columns_of(map(json.loads, file.ordered.rows), redact)
