"""The spec's shape. Rules that span several fields are in `checks`."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from ablate.spec.command import Command
from ablate.spec.execution import Cost, Count, Dask, Duration, Examples, Output, Section, Slurm
from ablate.spec.goals import Goal, known_goal, with_goal
from ablate.spec.patch import Config
from ablate.spec.points import At, BestOf, MeanOfLast
from ablate.spec.presentation import Aggregate, Reported, Table
from ablate.spec.tuning import Tune

MOST_SEEDS = 100_000

Design = Literal["leave_one_out", "add_one", "all_pairs", "cumulative", "screening", "factorial"]
Test = Literal["moderated", "paired", "two_std"]
Interaction = Literal["redundant", "complementary", "independent"]
Name = Annotated[str, Field(min_length=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32, strict=True)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Size = Annotated[float, Field(gt=0, strict=True)]


def _short_form(
    short: type | tuple[type, ...], expand: Callable[[Any], Any], accepted: Any
) -> BeforeValidator:
    return BeforeValidator(
        lambda value: expand(value) if isinstance(value, short) else value,
        json_schema_input_type=accepted,
    )


Names = Annotated[list[Name], _short_form(str, lambda one: [one], str | list[str])]


class Metric(Section):
    name: Name
    goal: Goal = Field("maximize", description="May be left out for accuracy, loss and the like.")
    margin: Size | None = Field(None, description="The smallest difference that would matter.")
    per_example: bool = Field(False, description="The metric is returned example by example.")
    diverged: Number | None = Field(None, description="What a run that gives NaN scores.")
    at: At = Field(None, description="The point of a curve that counts; by default, the last.")

    @property
    def best_by(self) -> str | None:
        """The metric whose best step is taken."""
        return self.name if self.at == "best" else getattr(self.at, "best", None)

    @property
    def best_goal(self) -> Goal | None:
        if isinstance(self.at, BestOf) and (self.at.goal or self.at.best != self.name):
            return self.at.goal or known_goal(self.at.best)
        return self.goal

    @property
    def point(self) -> str | None:
        """`at` in words, unless it is the last."""
        if isinstance(self.at, MeanOfLast):
            return f"mean of the last {self.at.mean_of_last}"
        if self.best_by:
            return f"at the best {self.best_by}"
        return "mean of the curve" if self.at == "mean" else None

    @model_validator(mode="after")
    def _knows_its_point(self) -> Self:
        if self.per_example and self.at:
            raise ValueError("at chooses from a curve, and per_example scores have none.")
        if not self.best_goal:
            raise ValueError(
                f'"{self.best_by}" needs a goal, since a wrong guess would take the worst step. '
                f"Write at: {{best: {self.best_by}, goal: maximize}}, or minimize."
            )
        return self

    @model_validator(mode="after")
    def _scores_whole_runs(self) -> Self:
        if self.per_example and self.diverged is not None:
            raise ValueError("diverged scores a whole run. Score each example in your function.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _knows_its_goal(cls, fields: Any) -> Any:
        return with_goal(fields, "metric", "invert every verdict")


class SeedRange(Section):
    """Run in rounds, and stop spending on whatever is decided."""

    min: int = Field(3, ge=2, strict=True)
    max: int = Field(le=MOST_SEEDS, strict=True)
    start: Annotated[Seed, Field(lt=2**32 - MOST_SEEDS)] = Field(0, description="The first seed.")

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.max < self.min:
            raise ValueError(f"max ({self.max}) is below min ({self.min}). Swap them.")
        return self


class ComponentSection(Section):
    """A plain value sets the key of the component's own name; a mapping patches the config."""

    with_: Any = Field(None, alias="with", description="The full method's value.")
    without: Any = Field(None, description="The value once the component is removed.")
    levels: list[Any] = Field([], description="Further amounts to try.")
    substitutes: dict[Name, Any] = Field({}, description="Trivial stand-ins, by name.")
    requires: Names = Field([], description="Components without which this has no meaning.")


class Pair(Section):
    components: tuple[Name, Name]
    expect: Interaction | None = Field(None, description="The hypothesis.")
    because: str | None = None


class Claim(Section):
    """A statement for `ablate check` to hold the results to."""

    component: Name | None = None
    pair: tuple[Name, Name] | None = None
    every_component: Literal["helps"] | None = None
    verdict: Literal["helps", "hurts", "negligible", Interaction] = "helps"
    metric: Name | None = Field(None, description="Limits its mean, or what component adds to it.")
    at_least: Number | None = Field(None, description="The corrected bounds must clear this.")
    at_most: Number | None = None
    dataset: Name | None = Field(None, description="By default, it must hold on every data set.")

    @model_validator(mode="after")
    def _fits_its_subject(self) -> Self:
        if self.metric:
            if self.pair or self.every_component or "verdict" in self.model_fields_set:
                raise ValueError("a limit on a metric has no verdict, pair or every_component.")
            if self.at_least is None and self.at_most is None:
                raise ValueError("a limit on a metric needs at_most or at_least.")
            return self
        if [self.component, self.pair, self.every_component].count(None) != 2:
            raise ValueError("needs exactly one of component, pair and every_component.")
        if self.at_most is not None:
            raise ValueError("at_most limits a metric. Name one, as in metric: latency.")
        if self.at_least is not None and self.at_least <= 0:
            raise ValueError("at_least must be above 0. The verdict gives the direction.")
        if self.pair and self.verdict in ("helps", "hurts", "negligible"):
            raise ValueError("a pair's verdict is redundant, complementary or independent.")
        if not self.pair and self.verdict not in ("helps", "hurts", "negligible"):
            raise ValueError("a component's verdict is helps, hurts or negligible.")
        if self.at_least and self.verdict in ("negligible", "independent"):
            raise ValueError(f"at_least has no meaning for {self.verdict}. Remove it.")
        return self


def named_components(components: Any) -> Any:
    """Accept a list of names, or of `name: details` entries, as well as a mapping."""
    if not isinstance(components, list | tuple):
        return components
    named: dict[Any, Any] = {}
    for item in components:
        for name, details in item.items() if isinstance(item, dict) else [(str(item), None)]:
            if name in named:
                raise ValueError(f'"{name}" is listed twice. Remove one.')
            named[name] = details
    return named


ComponentOrBare = Annotated[
    ComponentSection, _short_form(type(None), lambda _: {}, ComponentSection | None)
]
NamedPatch = Annotated[Config, _short_form(type(None), lambda _: {}, Config | None)]


def _names_a_function(entry: str) -> str:
    if not re.fullmatch(r".+:[^\W\d][\w.]*", entry):
        raise ValueError(f'"{entry}" names no function. Write it like train.py:evaluate.')
    return entry


def _splits_into_words(command: str | list[str]) -> str | list[str]:
    Command.parse(command)
    return command


def _fits_in_braces(stages: dict[str, Any]) -> dict[str, Any]:
    for name in stages:
        if not re.fullmatch(r"[\w-]{1,40}", name):
            raise ValueError(f'"{name}" is no name for a stage. Use letters, digits, _ and -.')
    return stages


Entry = Annotated[str, AfterValidator(_names_a_function)]
CommandLine = Annotated[str | list[str], AfterValidator(_splits_into_words)]


class Stage(Section):
    """A step whose folder later trials share, as `{stages.NAME}`."""

    entry: Entry | None = None
    call: Literal["config", "keywords"] | None = Field(None, description="By default, the spec's.")
    command: CommandLine | None = None
    uses: Names = Field([], description="The config keys that it sees.")
    seeded: bool = Field(True, description="If false, it runs once for all seeds.")

    @model_validator(mode="after")
    def _has_one_thing_to_run(self) -> Self:
        if (self.entry is None) == (self.command is None):
            raise ValueError("needs either an entry or a command.")
        return self


class Spec(Section):
    """An ablation study."""

    # `each_of` can give them all.
    model_config = ConfigDict(json_schema_extra=lambda own: own["required"].remove("components"))

    name: Name = Field("study", description="By default, the file's stem.")
    entry: Entry | None = Field(None, description="file.py:function or package.module:function.")
    call: Literal["config", "keywords"] = Field("config", description="f(cfg) or f(**cfg).")
    command: CommandLine | None = Field(None, description="A program, in place of entry.")
    stages: Annotated[dict[str, Stage], AfterValidator(_fits_in_braces)] = {}
    output: Output | None = None
    examples: Annotated[
        Examples | None, _short_form(str, lambda file: {"file": file}, str | Examples | None)
    ] = None
    metric: Annotated[Metric, _short_form(str, lambda name: {"name": name}, str | Metric)]
    secondary: Names | None = Field(None, description="Further metrics to show beside it.")
    seeds: Annotated[Count, Field(le=MOST_SEEDS)] | list[Seed] | SeedRange = 3
    seed_key: Names = Field([], description="Config keys that receive each trial's seed.")
    deterministic: bool = Field(False, description="No randomness: one seed, and exact Δs.")
    test: Test = "moderated"
    config: Annotated[Config, _short_form(type(None), lambda _: {}, Config | str | None)] = {}
    components: Annotated[
        dict[Name, ComponentOrBare],
        Field(min_length=1),
        BeforeValidator(
            named_components,
            json_schema_input_type=dict[str, ComponentSection | None]
            | list[str | dict[str, ComponentSection | None]],
        ),
    ]
    each_of: Names = Field([], description="Config lists or mappings whose members are components.")
    variants: dict[Name, Config] = Field({}, description="Further rows, as patches on full.")
    reported: Reported = Field({}, description="Quoted figures: shown, marked, never tested.")
    pairs: list[
        Annotated[
            Pair, _short_form((list, tuple), lambda two: {"components": two}, Pair | list[str])
        ]
    ] = []
    design: Annotated[list[Design], _short_form(str, lambda one: [one], Design | list[Design])] = [
        "leave_one_out",
        "add_one",
    ]
    together: bool = Field(True, description="Also remove all negligible components at once.")
    tune: Tune | None = None
    datasets: dict[Name, NamedPatch] = Field({}, description="A patch for each data set.")
    aggregate: Aggregate | None = Field(None, description="One verdict across the data sets.")
    scales: dict[Name, NamedPatch] = Field({}, description="A patch for each, smallest first.")
    claims: list[Claim] = []
    table: Table | None = None
    inputs: Names = Field([], description="Further files whose change makes results stale.")
    ignore: Names = Field([], description="Config keys that can't change a result.")
    cache: Names = Field([], description="Files and folders that trials share on purpose.")
    watch: bool = Field(True, description="Trace which files trials use. Debuggers need it off.")
    timeout: Duration | None = None
    retries: int = Field(0, ge=0, strict=True)
    jobs: Count | Literal["auto"] = 1
    gpus: Size | None = Field(None, description="GPUs per trial: 0.5 puts two trials on each.")
    cost: Cost = Field(default_factory=Cost.model_construct)
    slurm: Slurm | None = None
    dask: Dask | None = None

    _path: Path | None = None

    @model_validator(mode="before")
    @classmethod
    def _follows_its_examples(cls, fields: Any) -> Any:
        """They are the source of noise, and calls to a service fail now and then."""
        if not isinstance(fields, dict) or not fields.get("examples"):
            return fields
        metric = fields.get("metric")
        metric = {"name": metric} if isinstance(metric, str) else metric
        scored = {"metric": metric | {"per_example": True}} if isinstance(metric, dict) else {}
        return {"seeds": 1, "retries": 5, **fields, **scored}

    @property
    def path(self) -> Path | None:
        """The spec's file, as the user named it."""
        return self._path

    @property
    def relative_path(self) -> str | None:
        """The spec's file from the current directory, however the user spelled it."""
        return Path(os.path.relpath(self._path)).as_posix() if self._path else None

    @property
    def folder(self) -> Path:
        """What paths are relative to, and each trial's working directory."""
        return (self._path.parent if self._path else Path()).resolve()

    @property
    def seed_list(self) -> list[int]:
        """Every seed that may run, in order."""
        if isinstance(self.seeds, list):
            seeds = self.seeds
        elif isinstance(self.seeds, int):
            seeds = list(range(self.seeds))
        else:
            seeds = list(range(self.seeds.start, self.seeds.start + self.seeds.max))
        return seeds[:1] if self.deterministic else seeds

    @property
    def tuning_runs(self) -> int:
        """For each variant. Where nothing is random, no setting is tried twice."""
        if not self.tune:
            return 0
        runs = self.tune.runs or self.tune.size
        return min(runs, self.tune.size) if self.deterministic else runs
