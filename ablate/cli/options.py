"""Arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

from ablate.run.options import BackendName
from ablate.spec.units import parse_duration


def _duration(text: str) -> float:
    try:
        return parse_duration(text)
    except ValueError as error:
        raise BadParameter(str(error)) from None


def positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise BadParameter(f'"{text}" is not a positive number.')
    return number


def job_count(text: str | None) -> int | Literal["auto"] | None:
    if text is None:
        return None
    if text == "auto":
        return "auto"
    if not text.isdecimal() or int(text) < 1:
        raise BadParameter(f'"{text}" is not a number from 1, or auto.', param_hint="--jobs")
    return int(text)


SpecPath = Annotated[Path, Argument(metavar="[SPEC]", help="The study's YAML file.")]

DEFAULT_SPEC = Path("study.yaml")
DEFAULT_RESULTS = Path("results.json")

ResultsOut = Annotated[Path, Option(metavar="FILE", help="Where the results go.")]
TableOrJson = Annotated[Literal["table", "json"], Option("--format", help="The output's format.")]
Jobs = Annotated[str | None, Option("--jobs", "-j", metavar="N|auto", help="Trials at once.")]
Scale = Annotated[str | None, Option(metavar="NAME", help="A scale other than the first.")]
Only = Annotated[
    list[str] | None,
    Option(metavar="COMPONENT", help="Just full and this component's variants. Repeatable."),
]
ShardText = Annotated[
    str | None, Option("--shard", metavar="I/N", help="Just the I-th of N shares of the trials.")
]
MaxRuns = Annotated[int | None, Option(min=0, metavar="N", help="Run at most this many trials.")]
MaxTime = Annotated[
    float | None, Option(parser=_duration, metavar="TIME", help="Fit in this wall time, as in 2h.")
]
MaxCost = Annotated[
    float | None, Option(parser=positive, metavar="AMOUNT", help="Fit in this, at the spec's cost.")
]
Backend = Annotated[BackendName, Option(help="Where trials run.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="The Dask scheduler.")]
