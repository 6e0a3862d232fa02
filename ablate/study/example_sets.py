"""A study's sets of examples, each stored once, and its runs' scores in their order."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import zip_longest
from typing import TYPE_CHECKING

from ablate.credentials import Redactor
from ablate.plan.examples import ExampleFile
from ablate.plan.plan import Plan
from ablate.spec.model import Spec
from ablate.store.fields import Columns, with_fields
from ablate.store.record import Examples
from ablate.store.results import ExampleSet, Results, Run
from ablate.store.trials import Lookup
from ablate.store.trials.pooled import class_of
from ablate.store.trials.tables import in_order, tally

if TYPE_CHECKING:
    from ablate.store.trials.sheet import Sheet


class ExampleSets:
    """Scores come from a table that a trial returned, or from its sheet of answers.

    Sheets need numpy, so `example_runs` is imported only where there are some.
    """

    def __init__(self, spec: Spec, redact: Redactor) -> None:
        self.sets: list[ExampleSet] = []
        self._spec, self._redact = spec, redact
        self._fields: dict[str | None, Columns] = {}  # by trial
        self._files: dict[ExampleFile, int] = {}  # each one's set

    def with_table(self, run: Run, examples: Examples) -> Run:
        order = sorted(range(len(examples.ids)), key=examples.ids.__getitem__)
        groups = examples.groups and in_order(examples.groups, order)
        labels = examples.labels and in_order(examples.labels, order)
        hidden = self._redact.tree
        found = ExampleSet(in_order(examples.ids, order), groups, labels=hidden(labels))
        if found not in self.sets:
            self.sets.append(found)
        self._fields[run.trial] = {n: in_order(own, order) for n, own in examples.fields.items()}
        errors = tally((self._redact(error), count) for error, count in examples.errors.items())
        return replace(
            run,
            example_set=self.sets.index(found),
            scores=in_order(examples.scores, order),
            other_scores={n: in_order(own, order) for n, own in examples.others.items()},
            predictions={
                n: hidden(in_order(own, order)) for n, own in examples.predictions.items()
            },
            example_errors=dict(errors),
        )

    def with_sheet(self, run: Run, sheet: "Sheet") -> Run:
        from ablate.study.example_runs import with_answers

        file = sheet.portion.file
        if file not in self._files:
            self._files[file] = len(self.sets)
            self.sets.append(ExampleSet(file.ordered.ids, file.ordered.groups))
        if sheet.predictions:  # an example that failed here may have a label in another run
            own = self.sets[self._files[file]]
            pairs = zip_longest(own.labels or [], (label for label, _ in sheet.predictions))
            labels = [old or (None if new is None else class_of(new)) for old, new in pairs]
            self.sets[self._files[file]] = replace(own, labels=labels)
        run = replace(run, example_set=self._files[file])
        return with_answers(run, sheet, self._spec, self._redact)

    def readable(self, results: Results, plan: Plan, lookups: Mapping[str, Lookup]) -> Results:
        """With the columns to slice by, and the texts of the examples that changed most."""
        if not self._spec.examples:
            return with_fields(results, lambda run: self._fields[run.trial], self._redact)
        from ablate.study.example_runs import for_reading

        return for_reading(results, plan, lookups, self._redact)
