"""A study's raw values with all that is needed to read them: the content of results.json.

These classes are the stored format. A new field needs a default, so that older files still open.
"""

import hashlib
from dataclasses import dataclass, field
from typing import Any, Literal

from ablate.plan.design import Contrast
from ablate.plan.structure import Structure
from ablate.spec.goals import Goal
from ablate.spec.model import Test
from ablate.spec.patch import canonical
from ablate.spec.presentation import Aggregate, Reported, Table
from ablate.spec.tuning import Setting
from ablate.store.record import Sketch

Status = Literal["ok", "diverged", "failed", "missing", "left_out"]
Scores = list[float | None]  # None where the example failed


@dataclass(frozen=True)
class Measure:
    name: str
    goal: Goal
    margin: float | None = None
    per_example: bool = False
    diverged: float | None = None  # what a diverged run scores
    at: str | None = None  # the point of each curve that counts, in words, unless it is the last

    @property
    def sign(self) -> int:
        """A difference times this is positive where it is good."""
        return 1 if self.goal == "maximize" else -1


@dataclass(frozen=True)
class StoredComponent:
    name: str
    requires: tuple[str, ...] = ()  # directly or not
    amounts: tuple[float | None, float | None] = (None, None)  # with and without, if numbers


@dataclass(frozen=True)
class Hypothesis:
    """A pair to examine, in the order of the components."""

    components: tuple[str, str]
    expect: str | None = None
    because: str | None = None


@dataclass(frozen=True)
class StoredVariant:
    name: str
    kind: str
    off: tuple[str, ...] | None  # components switched off; None if that doesn't describe it
    subject: tuple[str, ...] = ()  # the components that it is about
    amount: float | None = None  # a level's value
    changes: str = ""  # from full, for people

    @property
    def is_reference(self) -> bool:
        return self.kind == "full"

    @property
    def is_headline(self) -> bool:
        """Full, a single or another method: those that are ranked across data sets."""
        return self.kind in ("full", "single", "other")


@dataclass(frozen=True, slots=True)
class Run:
    """One variant on one seed. `left_out` is on purpose: a budget, `--only` or `--shard`."""

    variant: str
    seed: int | str  # numbered from 0 where there are no seed ids
    status: Status = "ok"
    metrics: dict[str, float] = field(default_factory=dict)
    dataset: str | None = None
    seconds: float | None = None
    error: str | None = None
    trial: str | None = None  # variants with equal configs share it
    code: str | None = None
    example_set: int | None = None  # an index into Results.example_sets
    scores: Scores | None = None  # of that set's leading examples, in its order
    other_scores: dict[str, Scores] = field(default_factory=dict)  # the other metrics', likewise
    predictions: dict[str, list[Any]] = field(default_factory=dict)  # behind pooled metrics' scores
    example_errors: dict[str, int] = field(default_factory=dict)  # how many failed with each
    unanswered: int = 0  # further examples that it should have had
    outputs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id, for a few examples
    cost: float | None = None  # its total of `cost.metric`
    not_finite: tuple[str, ...] = ()  # the metrics that were NaN or infinite
    replaced: tuple[str, ...] = ()  # how its other attempts with the same code ended
    curve: Sketch | None = None  # of the metric

    @property
    def has_result(self) -> bool:
        return self.status in ("ok", "diverged")

    def is_scored(self, metric: Measure) -> bool:
        """A diverged run is, only if the metric says what it scores."""
        return self.has_result if metric.diverged is not None else self.status == "ok"

    @property
    def has_ended(self) -> bool:
        return self.has_result or bool(self.error)

    @property
    def lacks_examples(self) -> bool:
        return bool(self.unanswered or self.example_errors)

    @property
    def replaced_losses(self) -> int:
        return sum(ending.startswith(("failed", "diverged")) for ending in self.replaced)


@dataclass(frozen=True)
class TuningRun:
    setting: Setting
    seed: int
    score: float | None  # None if it diverged or failed
    error: str | None = None
    code: str | None = None
    cost: float | None = None


@dataclass(frozen=True)
class StoredSearch:
    variant: str
    dataset: str | None
    runs: list[TuningRun]  # those that have ended
    chosen: Setting | None  # None until all have


@dataclass(frozen=True)
class Tuning:
    over: dict[str, list[Any]]  # each key's values, as JSON
    by: Measure
    runs: int  # for each variant
    searches: list[StoredSearch]

    def named(self, setting: Setting) -> dict[str, Any]:
        return {key: own[at] for (key, own), at in zip(self.over.items(), setting, strict=True)}


@dataclass(frozen=True)
class ExampleSet:
    ids: list[str]
    groups: list[str] | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)  # those with few distinct values
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id, for a few examples
    labels: list[str | None] | None = None  # if a metric is pooled: see trials/pooled.py


@dataclass(frozen=True)
class Notice:
    """A typed warning."""

    kind: str
    message: str


@dataclass(frozen=True)
class Provenance:
    created: str | None = None
    ablate: str | None = None
    python: str | None = None
    platform: str | None = None
    git_commit: str | None = None
    git_dirty: bool | None = None
    code: str | None = None  # a hash of `files` and `packages`
    files: dict[str, str] = field(default_factory=dict)  # path from the spec's folder: hash
    packages: dict[str, str] = field(default_factory=dict)
    examples: dict[str, str] = field(default_factory=dict)  # by file, a hash of its rows
    stages: dict[str, str] = field(default_factory=dict)  # unseeded runs, as "name id": folder hash


def code_version(files: dict[str, str], packages: dict[str, str]) -> str:
    return hashlib.sha256(canonical([files, packages]).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class Criteria:
    """What would lead to dropping a component, as it stood when the first trial ran."""

    recorded: str
    metric: str
    goal: Goal
    margin: float | None
    hypotheses: dict[str, str]  # "a+b": the expected verdict
    after_results: bool  # some trials were stored already, by a study of another name
    at: str | None = None


@dataclass(frozen=True)
class Results:
    name: str
    metric: Measure
    components: list[StoredComponent]
    variants: list[StoredVariant]  # exactly one is of kind "full": the reference
    runs: list[Run]
    seeds: list[int | str]  # in the order that they run
    contrasts: list[Contrast[str]] | None = None  # read them with `contrasts_of`
    pairs: list[Hypothesis] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)
    scale: str | None = None
    design: list[str] = field(default_factory=list)
    test: Test = "moderated"
    paired: bool = True  # false where another tool's file has no seed ids
    least_seeds: int | None = None  # adaptive seeds: the first round's size
    least_examples: int | None = None  # the first round's size, if variants stop once decided
    coarse_rounds: bool = True  # the rounds were those of 0.1.0, whose files don't say
    deterministic: bool = False
    secondary: list[str] | None = None  # None shows the first few
    example_sets: list[ExampleSet] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    origin: Literal["study", "imported"] = "study"  # ablate's own trials, or another tool's file
    spec: dict[str, Any] = field(default_factory=dict)  # as JSON
    spec_path: str | None = None
    provenance: Provenance = field(default_factory=Provenance)
    criteria: Criteria | None = None
    tuning: Tuning | None = None
    table: Table | None = None
    reported: Reported = field(default_factory=dict)
    aggregate: Aggregate | None = None
    # Never pooled with the runs above:
    untuned: "Results | None" = None  # the same study without `tune`, as far as it is stored
    confirmation: "Results | None" = None  # a few components at the largest scale, on fresh seeds
    other_scales: "list[Results]" = field(default_factory=list)
    earlier: "list[Results]" = field(default_factory=list)  # ablations of earlier code versions
    latest_for: list[str] | None = None  # of an earlier one: the components not ablated since
    lapsed: list[str] = field(default_factory=list)  # ablated at the largest scale, but now stale

    @property
    def reference(self) -> str:
        return next(variant.name for variant in self.variants if variant.is_reference)

    @property
    def searches(self) -> list[StoredSearch]:
        return self.tuning.searches if self.tuning else []

    @property
    def failed_in_tuning(self) -> int:
        return sum(bool(run.error) for search in self.searches for run in search.runs)

    def at_largest_scale(self) -> "list[Results]":
        """The confirmation and the study at that scale, if this one is at a smaller scale."""
        largest = [*self.spec.get("scales", ())][-1:]
        whole = (other for other in self.other_scales if other.scale in largest)
        return [*filter(None, [self.confirmation]), *whole]

    def structure(self) -> Structure:
        prerequisites = {component.name: component.requires for component in self.components}
        return Structure(prerequisites, (pair.components for pair in self.pairs))
