"""The parts of a spec that say how and where trials run."""

import re
from typing import Annotated, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from ablate.spec.units import parse_duration

TENSORBOARD_REMEDY = "output.tensorboard needs the tensorboard extra: pip install tensorboard"

Duration = Annotated[
    float, Field(gt=0), BeforeValidator(parse_duration, json_schema_input_type=str | float)
]
Count = Annotated[int, Field(ge=1, strict=True)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


class Output(Section):
    """Where a command leaves its metrics, if not as JSON on standard output."""

    pattern: str | None = Field(None, description="A regular expression; each match is a point.")
    file: str | None = Field(
        None, min_length=1, description="JSON, JSON Lines or CSV, as {trial_dir}/**/metrics.csv."
    )
    tensorboard: str | None = Field(
        None, min_length=1, description="A folder of event files, as {trial_dir}/runs."
    )

    @property
    def path(self) -> str | None:
        """The files to read, which may be named with fields, * and **."""
        if self.tensorboard and "tfevents" not in self.tensorboard:
            return f"{self.tensorboard}/**/*tfevents*"
        return self.file or self.tensorboard

    @field_validator("pattern")
    @classmethod
    def _captures_a_number(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groups:
                raise ValueError(r"needs a group around the number, as in accuracy: (\S+)")
        except re.error as error:
            raise ValueError(f"is not a regular expression: {error}.") from None
        return pattern

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.pattern, self.file, self.tensorboard].count(None) != 2:
            raise ValueError("needs either pattern, file or tensorboard.")
        return self


class Examples(Section):
    """A file whose rows the entry is called on, one by one."""

    file: str = Field(min_length=1, description="JSON Lines, JSON, CSV or Parquet.")
    id: str = Field("id", description="The column that names each example.")
    group: str | None = Field(None, description="The column that related examples share.")
    samples: Annotated[Count, Field(le=1000)] = Field(1, description="Calls for each, averaged.")
    concurrency: Annotated[Count, Field(le=2000)] = Field(1, description="Calls at once, per job.")
    min: int | None = Field(
        None, ge=10, strict=True, description="Start with this many, and stop once decided."
    )


class Cost(Section):
    """What a run costs, for plans made before any trial has been timed."""

    per_run: Duration | dict[str, Duration] | None = Field(None, description="Or one per scale.")
    per_hour: float | None = Field(None, ge=0, description="The price of one job for an hour.")
    metric: str | None = Field(None, description="The returned number that is the money spent.")

    @model_validator(mode="after")
    def _has_one_price(self) -> Self:
        if self.metric and self.per_hour is not None:
            raise ValueError("takes either per_hour or metric. Add the hours' price to the metric.")
        return self


class Slurm(Section):
    """Resources for `--backend slurm`. Each job runs one trial at a time."""

    partition: str | None = None
    account: str | None = None
    cpus: Count | None = Field(None, description="CPUs for each job.")
    gpus: Annotated[str, Field(pattern=r"^([\w.-]+:)?\d+$")] | None = Field(
        None, description="GPUs for each job, as 1 or a100:2. By default, the spec's gpus."
    )
    memory: Annotated[str, Field(pattern=r"^\d+ ?([KMGTkmgt]i?[Bb]?)?$")] | None = Field(
        None, description="Memory for each job, as 16G. A bare number is in megabytes."
    )
    time: Duration | None = Field(None, description="Each job's limit; by default, the site's.")
    options: list[Annotated[str, Field(pattern="^-")]] = Field(
        [], description="Further sbatch options, as --qos=long."
    )
    setup: list[str] = Field([], description="Shell lines to run first, as module load cuda.")
    max_jobs: Count = Field(100, description="The most jobs in the queue at once.")
    pack: Count | None = Field(None, description="Trials in each job; by default, as fits.")


class Dask(Section):
    """Settings for `--backend dask`."""

    scheduler: str | None = Field(None, description="Its address, as tcp://10.0.0.1:8786.")
    folder: str | None = Field(None, description="The spec's folder on the workers, if elsewhere.")
    resources: dict[str, float] = Field({}, description="What each trial takes, as {GPU: 1}.")
    max_jobs: Count = Field(100, description="The most trials handed to the cluster at once.")
