"""The examples that a change fixes and breaks, and what results.json keeps for reading them."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from ablate.credentials import Redactor, hidden_in
from ablate.errors import encodable
from ablate.plan.design import Contrast
from ablate.store.contrasts import contrasts_of
from ablate.store.results import ExampleSet, Results, Run, Scores
from ablate.store.trials.pooled import is_auc, own_scores

if TYPE_CHECKING:
    from ablate.store.trials.sheet import Floats

MOST_KEPT = 50  # each way, for each comparison
MOST_VALUES = 100  # of a column that can slice
LEAST_MOVE = 0.1  # in AUC nearly every example moves a little, so smaller moves don't count
_LONGEST_TEXT, _LONGEST_VALUE, _MOST_FIELDS = 2_000, 100, 20

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Comparison:
    """Two variants, example by example, on the seeds that both have."""

    results: Results
    examples: ExampleSet
    runs: list[tuple[Run, Run]]  # with the change, and without it

    @cached_property
    def scores(self) -> list[tuple[Scores, Scores]]:
        return [(self._own(new), self._own(old)) for new, old in self.runs]

    def _own(self, run: Run) -> Scores:
        name = self.results.metric.name
        if name in run.predictions:
            return own_scores(name, self.examples.labels or [], run.predictions[name])
        return run.scores or []

    @cached_property
    def gains(self) -> "Floats":
        """Seeds × examples. One that failed anywhere is all NaN, so neither fixed nor broken."""
        import numpy as np

        count = min(len(own) for two in self.scores for own in two)
        scores = np.array([[own[:count] for own in two] for two in self.scores], dtype=float)
        gains: Floats = self.results.metric.sign * (scores[:, 0] - scores[:, 1])
        gains[:, np.isnan(gains).any(axis=0)] = np.nan
        return gains

    @property
    def compared(self) -> int:
        return int((abs(self.gains[0]) >= 0).sum())

    @property
    def is_ranking(self) -> bool:
        name = self.results.metric.name
        return name in self.runs[0][0].predictions and is_auc(name)

    @cached_property
    def least(self) -> float:
        """A change must be larger than this to count."""
        if self.is_ranking:
            return LEAST_MOVE
        sizes = abs(self.gains)
        return 1e-12 * float(sizes.max(initial=0, where=sizes > 0))

    def flips(self, way: int) -> list[int]:
        """The fixed examples for 1 and the broken ones for -1, the largest change first."""
        sizes = way * self.gains.sum(axis=0)
        (places,) = (sizes > self.least * len(self.runs)).nonzero()
        flips: list[int] = places[(-sizes[places]).argsort(kind="stable")].tolist()
        return flips

    def clearest(self, index: int, way: int) -> int:
        """The place in `runs` of the seed on which the example changes most."""
        return int((way * self.gains[:, index]).argmax())


def comparison_of(
    results: Results, contrast: Contrast[str], dataset: str | None
) -> Comparison | None:
    """The change is a single's component, or any other variant's difference from full."""
    names = contrast.variants if contrast.family == "single" else contrast.variants[::-1]
    scored = [run for run in results.runs if run.dataset == dataset and run.scores]
    new, old = ({run.seed: run for run in scored if run.variant == name} for name in names)
    runs = [(run, old[seed]) for seed, run in new.items() if seed in old]
    sets = {run.example_set for two in runs for run in two}
    if len(sets) != 1:
        return None
    return Comparison(results, results.example_sets[sets.pop() or 0], runs)


def readable_contrasts(results: Results) -> list[Contrast[str]]:
    return [c for c in contrasts_of(results) if c.family in ("single", "alternative")]


def with_texts(
    results: Results,
    input_of: Callable[[str | None, int], Fields],
    outputs_of: Callable[[Run, int], Fields],
    redact: Redactor,
) -> Results:
    """With `inputs` and `outputs` for the largest flips. An index is into the example set."""
    inputs: dict[int | None, dict[str, dict[str, Any]]] = defaultdict(dict)
    outputs: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
    datasets = dict.fromkeys(run.dataset for run in results.runs if run.scores)
    for contrast in readable_contrasts(results) if datasets else []:
        for found in filter(None, (comparison_of(results, contrast, d) for d in datasets)):
            for way, index in ((w, i) for w in (1, -1) for i in found.flips(w)[:MOST_KEPT]):
                name, runs = found.examples.ids[index], found.runs[found.clearest(index, way)]
                own = inputs[runs[0].example_set]
                own[name] = own.get(name) or _kept(input_of(runs[0].dataset, index), redact)
                for run in (run for run in runs if name not in outputs[id(run)]):
                    outputs[id(run)][name] = _kept(outputs_of(run, index), redact)
    return replace(
        results,
        runs=[replace(run, outputs=_filled(outputs[id(run)])) for run in results.runs],
        example_sets=[
            replace(own, inputs=_filled(inputs[at])) for at, own in enumerate(results.example_sets)
        ],
    )


def columns_of(rows: Iterable[Fields], redact: Redactor) -> dict[str, list[str]]:
    """The columns that can slice the rows, which are in the set's order. A gap is ""."""
    columns: dict[str, list[str]] = {}
    seen: dict[str, dict[str, str] | None] = {}  # each value as it is shown; None once ruled out
    count = 0
    for count, row in enumerate(rows, 1):
        for name, value in row.items():
            if value is None or (known := seen.setdefault(name, {})) is None:
                continue
            text = value if isinstance(value, str) else _as_json(value)
            if text not in known:
                if len(known) == MOST_VALUES or len(text) > _LONGEST_VALUE:
                    seen[name] = None
                    continue
                known[text] = _hidden(text, name, redact)
            column = columns.setdefault(name, [])
            column += [""] * (count - 1 - len(column)) + [known[text]]
    return {
        _hidden(name, "", redact): column + [""] * (count - len(column))
        for name, column in columns.items()
        if seen[name]
    }


def _filled(by_id: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {name: fields for name, fields in by_id.items() if fields}


def _kept(fields: Fields, redact: Redactor) -> dict[str, Any]:
    """As text, without credentials, and then cut, so that no part of one is left."""
    kept = {}
    for name, value in islice((f for f in fields.items() if f[1] is not None), _MOST_FIELDS):
        text = value if isinstance(value, str) else _as_json(redact.tree(value, str(name)))
        text = _hidden(text, name, redact)
        cut = f"{text[:_LONGEST_TEXT]}... (cut)" if len(text) > _LONGEST_TEXT else text
        kept[_hidden(str(name), "", redact)[:_LONGEST_VALUE]] = cut
    return kept


def _as_json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        return str(value)


def _hidden(text: str, name: object, redact: Redactor) -> str:
    return encodable(str(hidden_in(redact(text), str(name))))
