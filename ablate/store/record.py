"""What one attempt at a trial leaves behind."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, slots=True)
class Examples:
    """A metric example by example. The lists run in parallel."""

    ids: list[str]
    scores: list[float | None]  # None where the example failed
    groups: list[str] | None = None
    others: dict[str, list[float | None]] = field(default_factory=dict, compare=False)  # by metric
    errors: dict[str, int] = field(default_factory=dict)  # how many failed with each
    fields: dict[str, list[Any]] = field(default_factory=dict, compare=False)  # further columns
    labels: list[str | None] | None = None
    predictions: dict[str, list[Any]] = field(default_factory=dict, compare=False)  # by metric


@dataclass(frozen=True, slots=True)
class Sketch:
    """A curve in few enough points to plot. A value is None where it was not finite."""

    axis: str  # what `steps` counts
    steps: list[float]
    values: list[float | None]

    def thinned(self, most: int) -> "Sketch":
        """Evenly, with both ends, and to six digits."""
        count, last = min(most, len(self.steps)), len(self.steps) - 1
        kept = [last * index // max(1, count - 1) for index in range(count)]
        values = [(value := self.values[index]) and float(f"{value:.6g}") for index in kept]
        return Sketch(self.axis, [self.steps[index] for index in kept], values)


@dataclass(frozen=True, slots=True)
class Caution:
    """Something that a trial did which may make its value wrong."""

    kind: str
    message: str


@dataclass(frozen=True, slots=True)
class Record:
    """With no `error`, the spec's metric is in `metrics`, or else the trial diverged."""

    metrics: dict[str, float] = field(default_factory=dict)
    examples: Examples | None = None  # of the spec's metric, whose mean is in `metrics`
    seconds: float = 0.0  # inside the user's function or command
    wall_seconds: float = 0.0  # what the trial took of its slot, start-up included
    error: str | None = None  # one line
    traceback: str | None = None  # the user's own frames, or the end of the log
    code: str = ""  # a short hash of the code and data version that gave the value
    form: str = ""  # see Trial.form
    cautions: tuple[Caution, ...] = ()
    not_finite: tuple[str, ...] = ()  # the metrics that were NaN or infinite
    divergence: str | None = None  # if the spec's is among them: which it was
    curve: Sketch | None = None  # of the spec's metric
    is_misread: bool = False  # it ran well, and the error is in finding the spec's metric
    is_unkept: bool = False  # it ran well, and the error says why it can't be read as asked
    stages: dict[str, str] = field(default_factory=dict)  # see Attempt
    output: str = ""  # see Attempt; a stage has this in place of metrics
    place: str = ""  # see Attempt
    origin: str = ""  # of a stage: the attempt that has its folder
    attempt: str = ""

    def differs_from(self, new: "Record", metric: str) -> set[str]:
        """Its metrics that a new attempt doesn't reproduce."""
        names = {name for name, value in self.metrics.items() if new.metrics.get(name) != value}
        is_same = (self.examples, self.curve, self.output) == (new.examples, new.curve, new.output)
        names |= set() if is_same and not self.error and not new.error else {metric}
        return names | set(self.not_finite).difference(new.not_finite)
