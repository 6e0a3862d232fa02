"""The Report: every figure, verdict and sentence, decided once for all renderers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from ablate.analysis.digits import Digits
from ablate.analysis.names import confusable
from ablate.analysis.stats.types import Interval
from ablate.errors import counted
from ablate.spec.model import Test
from ablate.spec.presentation import Aggregate, Table
from ablate.spec.units import show_duration
from ablate.store.results import Hypothesis, Measure, Notice, Provenance, StoredVariant

Undecided = Literal["inconclusive", "unmeasured"]
SharedVerdict = Literal["negligible", "identical", Undecided]
ComponentVerdict = Literal["helps", "hurts", SharedVerdict]
RowVerdict = Literal["better", "worse", SharedVerdict]
PairVerdict = Literal["redundant", "complementary", "independent", Undecided]

UNDECIDED = ("inconclusive", "unmeasured")
INTERACTING = ("redundant", "complementary")
_TIME_WORTH_SAYING = 10.0  # seconds


@dataclass
class TrialCounts:
    """Variants that share trials count them once."""

    ok: int = 0
    failed: int = 0
    missing: int = 0  # with those that a budget, --only or --shard left out


@dataclass(frozen=True, kw_only=True)
class VariantResult(StoredVariant):
    """`delta` is variant minus full, over the seeds that both have."""

    dataset: str | None
    same_as: str | None  # the variant whose trials it shares
    n: int
    failed: int
    diverged: int
    replaced: int  # attempts that failed or diverged before another took their place
    tried: int  # the trials that ended, in whatever way
    mean: float | None
    std: float | None
    seconds: float | None
    secondary: dict[str, float]
    not_finite: dict[str, int]  # secondary metrics that have no mean: in how many runs
    delta: float | None = None
    interval: Interval | None = None
    p: float | None = None
    within_spread: bool | None = None
    verdict: RowVerdict | None = None  # against full
    seeds_to_settle: int | None = None
    seed_deltas: list[float] = field(default_factory=list)
    tuned: dict[str, Any] | None = None  # the settings that tuning chose
    examples: int | None = None  # that it has tried
    failed_examples: int = 0
    own_mean: float | None = None  # if its examples aren't full's, in which case `mean` is adjusted
    secondary_std: dict[str, float] = field(default_factory=dict)
    better_on: int | None = None  # in `overall`: the data sets on which its Δ is good
    worse_on: int | None = None
    losses_in_all: str | None = None  # in `overall`: among the runs of every data set
    missing: int = 0  # runs that another tool's file lacks, which count as tried
    has_other_seeds: bool = False  # than full
    paired_mean: float | None = None  # if so, full's mean plus its Δ on the seeds that they share

    @property
    def losses(self) -> str:
        return self.losses_in_all or losses_of([self])

    def mean_of(self, secondary: str) -> float | None:
        return self.seconds if secondary == "seconds" else self.secondary.get(secondary)


def losses_of(rows: list[VariantResult]) -> str:
    def total(count: str) -> int:
        return sum(getattr(row, count) for row in rows)

    ways = filter(total, ("diverged", "failed", "missing"))
    parts = [f"{how} {total(how)} of {total('tried')}" for how in ways]
    parts += [f"{counted(n, 'bad attempt')} replaced" for n in [total("replaced")] if n]
    parts += [f"{counted(n, 'example')} failed" for n in [total("failed_examples")] if n]
    return ", ".join(parts)


@dataclass
class Flip:
    """One example with a change and without it, on the seed where they differ most."""

    id: str
    seed: int | str | None  # None if there is only one
    variants: tuple[str, str]
    scores: tuple[float, float]
    input: dict[str, Any]
    outputs: tuple[dict[str, Any], dict[str, Any]]


@dataclass
class ExampleChanges:
    """The largest change comes first."""

    fixed: int
    broken: int
    most_fixed: list[str]
    most_broken: list[str]
    compared: int
    by_noise: float | None  # about how many of each noise alone would give, if that is known
    note: str  # the same in words
    fixes: list[Flip]
    breaks: list[Flip]


@dataclass
class ComponentResult:
    """`gain` is what having the component is worth: positive is good, whatever the goal."""

    name: str
    dataset: str | None
    verdict: ComponentVerdict
    n: int
    decided_at: int | None  # with adaptive seeds, if the verdict came before the last of them
    gain: float | None
    interval: Interval | None
    bounds: Interval | None  # corrected for the number of components
    p: float | None
    seeds_to_settle: int | None
    seconds_to_settle: float | None  # what those further runs would take
    also_off: tuple[str, ...]  # its dependents, off on both sides
    amounts: tuple[float | None, float | None]
    costs: dict[str, float]  # with minus without, for seconds and each secondary metric
    examples: ExampleChanges | None
    gain_alone: float | None  # when added to the baseline
    interacts_with: list[str]
    more_examples: int | None = None  # about how many further ones would settle it

    @property
    def price_to_settle(self) -> str:
        if self.more_examples:
            return f"{self.more_examples:,} more examples"
        seconds = self.seconds_to_settle or 0
        time = f", {show_duration(seconds)}" if seconds >= _TIME_WORTH_SAYING else ""
        return f"{self.seeds_to_settle:,} seeds{time}" if self.seeds_to_settle else ""


@dataclass
class Slice:
    """The examples that have one value of a column."""

    name: str
    examples: int
    components: list[ComponentResult]


@dataclass
class Together:
    """All the negligible components removed at once, on the data set where that goes worst."""

    components: tuple[str, ...]
    dataset: str | None
    verdict: RowVerdict
    delta: float | None = None
    interval: Interval | None = None


@dataclass
class PairCell:
    keeps: tuple[str, ...]
    mean: float | None
    best: bool


@dataclass(frozen=True, kw_only=True)
class PairResult(Hypothesis):
    """`interaction` is `delta` less `sum_of_singles`, in the metric's own direction."""

    dataset: str | None
    verdict: PairVerdict
    n: int
    delta: float | None
    sum_of_singles: float | None
    interaction: float | None
    interval: Interval | None
    bounds: Interval | None  # corrected for the number of pairs
    p: float | None
    seeds_to_settle: int | None
    cells: list[PairCell]  # both, only the second, only the first, neither
    also_off: tuple[str, ...]  # their dependents, off in all four cells
    hypothesis: Literal["held", "refuted", "open"] | None


Subject = ComponentResult | PairResult


@dataclass
class Effect:
    """A contrast of a larger design, in the metric's own direction."""

    kind: str  # its family
    components: tuple[str, ...]
    dataset: str | None
    verdict: ComponentVerdict | PairVerdict
    effect: float | None
    interval: Interval | None
    p: float | None
    sum_of_squares: float | None


@dataclass
class Step:
    """`delta` is the variant `name` minus the one `above` it, which lacks `component`."""

    kind: str  # its family
    name: str
    above: str
    component: str
    dataset: str | None
    verdict: ComponentVerdict
    delta: float | None
    interval: Interval | None
    p: float | None
    seeds_to_settle: int | None


@dataclass
class Reading:
    kind: str
    components: tuple[str, ...]
    suggestive: bool  # the means point to it, but the data don't establish it
    text: str
    dataset: str | None = None


@dataclass
class SuggestedPair:
    components: tuple[str, str]
    expect: Literal["redundant", "complementary"]
    dataset: str | None


@dataclass
class Reversal:
    """`ahead` leads `behind` on the first data set, and trails it on the second."""

    ahead: str
    behind: str
    datasets: tuple[str, str]


@dataclass
class Ordering:
    verdict: Literal["holds", "reshuffled", "reversed", "unmeasured"]
    orders: dict[str, list[str]]  # by data set, the best variant first
    reversals: list[Reversal]
    text: str


@dataclass
class Question:
    question: str
    answered: bool
    answer: str
    command: str | None = None  # what would answer it


@dataclass
class MeanCurve:
    """A mean and its std are None where a seed's value was not finite."""

    variant: str
    dataset: str | None
    n: int
    axis: str  # what `steps` counts
    steps: list[float]
    means: list[float | None]
    stds: list[float | None]


@dataclass
class TunedVariant:
    name: str
    dataset: str | None
    settings: dict[str, Any] | None  # None until it has had all its runs
    at_edge: list[str]  # the keys whose value is at an end of their range
    tried: list[tuple[dict[str, Any], float | None]]  # no score if it diverged or failed
    untuned_delta: float | None = None
    untuned_verdict: str | None = None
    changes_verdict: bool = False


@dataclass
class TuningResult:
    by: Measure
    runs: int  # for each variant
    over: dict[str, list[Any]]
    variants: list[TunedVariant]


@dataclass
class Quoted:
    """Figures from elsewhere, by metric. They are shown, and never tested."""

    name: str
    dataset: str | None
    figures: dict[str, float]


@dataclass
class Failure:
    variant: str
    dataset: str | None
    seed: int | str
    error: str


@dataclass
class Report:
    name: str
    metric: Measure
    test: Test
    method: str  # a sentence on n, the test and the noise that intervals cover
    exact: bool  # a deterministic study
    scale: str | None
    datasets: list[str | None]
    components_declared: list[str]
    secondary: list[str]  # the secondary metrics to show
    adaptive: bool
    digits: list[Digits]  # one for each data set
    provenance: Provenance
    trials: TrialCounts
    failures: list[Failure]
    diverged: list[Failure]  # results, so they are not among the trials that failed
    variants: list[VariantResult] = field(default_factory=list)
    components: list[ComponentResult] = field(default_factory=list)
    pairs: list[PairResult] = field(default_factory=list)
    effects: list[Effect] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    sliced_by: str | None = None
    slices: list[Slice] = field(default_factory=list)
    slices_note: str = ""
    together: Together | None = None
    cost: float | None = None  # the total of `cost.metric` over the runs in the report
    tuning: TuningResult | None = None
    curves: list[MeanCurve] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    suggested_pairs: list[SuggestedPair] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    ordering: Ordering | None = None
    checklist: list[Question] = field(default_factory=list)
    paired: bool = True  # runs are matched by seed
    table: Table | None = None
    reported: list[Quoted] = field(default_factory=list)
    aggregate: Aggregate | None = None  # how `overall` was made; it says so too
    overall: "Report | None" = None
    confirmation: "Report | None" = None
    other_scales: "list[Report]" = field(default_factory=list)
    earlier: "list[Report]" = field(default_factory=list)

    def digits_on(self, dataset: str | None) -> Digits:
        return self.digits[self.datasets.index(dataset)]

    def delta_digits(self, row: VariantResult) -> Digits:
        return self.digits_on(row.dataset).of_gap(row.mean, row.std, row.delta)

    @cached_property
    def confusable(self) -> set[str]:
        rows = [v.name for v in self.variants] + [quoted.name for quoted in self.reported]
        return confusable([*rows, *self.components_declared, *filter(None, self.datasets)])

    def subject_of(self, variant: VariantResult) -> Subject | None:
        """The component or pair that a variant was run to judge."""
        return self._subjects.get((variant.dataset, variant.kind, frozenset(variant.subject)))

    @cached_property
    def _subjects(self) -> dict[tuple[str | None, str, frozenset[str]], Subject]:
        singles = {(c.dataset, "single", frozenset([c.name])): c for c in self.components}
        return {**singles, **{(p.dataset, "pair", frozenset(p.components)): p for p in self.pairs}}

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        fields: dict[str, Any] = to_jsonable_python(self)
        return fields
