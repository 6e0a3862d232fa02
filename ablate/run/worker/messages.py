"""What the driver and the worker say to each other, one JSON value on a line."""

import errno
import json
import sys
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NotRequired, TypedDict

from ablate.spec.path_fields import PATH_FIELD
from ablate.store.trials.attempt import VALUES, Attempt

if TYPE_CHECKING:
    from ablate.run.worker.probe._ablate_options import Expectation

TRIAL_DIR = "ABLATE_TRIAL_DIR"
VARIANT = "ABLATE_VARIANT"
# The fields of an attempt that the trial's own process knows.
OUTCOME = (*VALUES, "sorted_as", "seconds")

# What to do about files that trials running at once all write.
# shared: they may, until one reads such a file. wary: give way at once. private: see `view`.
Sharing = Literal["shared", "wary", "private"]


Ranges = list[list[int]]
STREAK = "streak"  # the one metric of an attempt at examples
PIPES = "answers", "receipts"  # between a trial that has examples and its overseer


class Calling(TypedDict):
    """How the entry is called on examples."""

    metric: str
    samples: int
    concurrency: int
    retries: int
    timeout: float | None


class Work(TypedDict):
    """Which calls a trial has to make: see Sheet."""

    file: str
    lacking: Ranges
    failed: Ranges
    streak: int  # see Caller
    journals: list[str]  # that there were when this was worked out


class Setup(TypedDict):
    """What all of a study's trials share."""

    folder: str
    spec_file: str | None
    entry: str | None
    keywords: bool
    examples_of: str | None  # the metric that is returned example by example
    calling: Calling | None
    inputs: list[str]
    cache: list[str]
    watch: bool
    environment: list[Any]  # the driver's Environment, or the Dask worker's
    timeout: float | None
    fresh: bool
    hash_seed: str


class Request(TypedDict):
    trial: str
    label: str
    seed: int
    form: str
    config: Any  # in the form of `ablate.spec.patch.tagged`
    names: NotRequired[dict[str, str]]  # variables that name the trial, unless the user sets them
    command: NotRequired[list[str]]
    overrides: NotRequired[list[str]]  # the command's words that are in Hydra's grammar
    expected: NotRequired["list[Expectation]"]
    output_file: NotRequired[str]
    work: NotRequired[Work]
    stages: NotRequired[dict[str, str]]  # by name, the attempts whose folders it gets
    stage: NotRequired[dict[str, Any]]  # if it is a run of one: how that changes the Setup


class Finished(NamedTuple):
    """The attempt is stored."""

    attempt: Attempt
    broken: str | None = None  # the part of the study that is at fault, if it is not this trial
    remarks: dict[str, str] = {}  # by topic
    import_seconds: float = 0.0  # that a warm parent would have saved


class Crowded(NamedTuple):
    """The attempt met a file that another was writing, and is not stored."""

    path: str | None  # None if it was to have a private view, and the system has none


class Halt(NamedTuple):
    reason: str


Reply = Finished | Crowded | Halt


def encoded(reply: Reply) -> str:
    fields = [part.as_stored() if isinstance(part, Attempt) else part for part in reply]
    return json.dumps([type(reply).__name__, *fields])


def decoded(line: str) -> Reply:
    kind, first, *rest = json.loads(line)
    if kind == "Finished":
        return Finished(Attempt.from_stored(first), *rest)
    return Crowded(first) if kind == "Crowded" else Halt(first)


def launcher(module: str, function: str) -> list[str]:
    """A command that calls into the worker, with nothing of the user's on the import path."""
    top = __file__.rsplit("/", 4)[0]
    code = (
        f"import sys; sys.path.append({top!r}); from ablate.run.worker.{module} import {function}; "
        f"sys.path.pop(); {function}()"
    )
    return [sys.executable, "-P", "-c", code]


def unwritable(error: OSError) -> str:
    place = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"the disk is full{place}. Finished trials are kept: free some space and run again"
    return f"trials can't be run or stored: {error.strerror or error}{place}"


def untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [untagged(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "!tuple" in value:
        return tuple(untagged(value["!tuple"]))
    if "!map" in value:
        return {untagged(key): untagged(inner) for key, inner in value["!map"]}
    if "!float" in value:
        return float(value["!float"])
    return {key: untagged(inner) for key, inner in value.items()}


def filled(value: Any, paths: dict[str, str]) -> Any:
    """A copy that shares no container with the original, with `{trial_dir}` and such filled in."""
    kind = type(value)
    if kind is str and "{" in value:
        return PATH_FIELD.sub(lambda field: paths.get(field[0], field[0]), value)
    if kind is dict:
        return {key: v if type(v) in _PLAIN else filled(v, paths) for key, v in value.items()}
    if kind is list or kind is tuple:
        return kind(filled(item, paths) for item in value)
    return value


_PLAIN = {bool, int, float}
