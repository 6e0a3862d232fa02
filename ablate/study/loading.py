"""Results from whatever a user names: ablate's files, a spec, or another tool's files."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.spec.load import load_presentation, load_spec
from ablate.spec.presentation import Aggregate, Presentation
from ablate.store.choices import Choices
from ablate.store.results import Results
from ablate.store.sources import load_results, rechosen
from ablate.store.trials import TrialStore
from ablate.study.edits import own_spec_file
from ablate.study.stored import whole_results


def results_in(
    files: list[Path], choices: Choices, scale: str | None, say: Callable[[str], object]
) -> Results:
    """`say` is told how another tool's files were read."""
    if len(files) == 1 and files[0].suffix.lower() in (".yaml", ".yml"):
        plan = Plan(load_spec(files[0]), scale)
        return rechosen(whole_results(TrialStore(plan.spec), plan), choices)
    if scale:
        raise AblateError("--scale goes with a spec. A results file shows all its scales.")
    if results := load_results(files, choices):
        return results
    from ablate.importers.evals.study import import_logs
    from ablate.importers.reader import import_results

    results, how = import_logs(files, choices) or import_results(files, choices)
    say(how)
    return results


def presented(
    results: Results,
    file: Path,
    spec: Path | None,
    aggregate: Aggregate | None,
    say: Callable[[str], object],
) -> Results:
    """With `table`, `reported` and `aggregate` as they are now in `spec`, or in the study's own."""
    fields = {}
    if spec:
        given = load_presentation(spec)
        fields = {key: getattr(given, key) for key in given.model_fields_set}
    elif own := own_spec_file(results, file):
        try:
            now = load_spec(own, needs_entry=False)
        except AblateError as error:  # results are still to be read while their spec is broken
            say(f"{error}\nSo the table is as it was when the study ran.")
        else:
            keys = Presentation.model_fields if now.name == results.name else ()
            fields = {key: getattr(now, key) for key in keys}
    fields |= {"aggregate": aggregate} if aggregate else {}
    if len(results.datasets) < 2 and fields.pop("aggregate", None) and (spec or aggregate):
        raise AblateError("aggregate needs two or more data sets. --dataset names their column.")
    table = fields.get("table", results.table)
    if table and (words := table.contradiction(results.metric.name, results.metric.goal)):
        raise AblateError(words)

    def shown(part: Results) -> Results:
        return replace(
            part,
            **fields,
            confirmation=part.confirmation and shown(part.confirmation),
            other_scales=[*map(shown, part.other_scales)],
            earlier=[*map(shown, part.earlier)],
        )

    return shown(results)
