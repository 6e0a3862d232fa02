"""One attempt at a trial, as it is stored. It suits any metric; a Record is for the spec's."""

from dataclasses import dataclass, field, fields
from typing import Any

BARE = ""  # the name of a value that was returned on its own
JOURNALED = "in a journal"  # the `sorted_as` of an attempt at examples, which has no values itself
IS_NAN, IS_INFINITE = "is NaN", "is infinite"  # how `unusable` says that a value diverged
ERROR = "error"  # the field that says why an example failed

# Examples' ids, scores and groups. A table with no scores has its metrics among its fields.
Columns = tuple[list[str], list[float | None], list[str] | None]
StoredCurve = tuple[str, str, str, str]  # see Curve
VALUES = ("metrics", "examples", "fields", "means", "unusable", "curves", "error", "traceback")


@dataclass(slots=True)
class Attempt:
    """The stored format: a new field needs a default, and empty fields are left out."""

    name: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    examples: dict[str, Columns] = field(default_factory=dict)
    fields: dict[str, dict[str, list[Any]]] = field(default_factory=dict)  # their further columns
    means: dict[str, float] = field(default_factory=dict)  # over examples
    unusable: dict[str, str] = field(default_factory=dict)  # why each is no number
    curves: dict[str, StoredCurve] = field(default_factory=dict)  # `metrics` has their last values
    sorted_as: str = ""  # how a function's values were told apart: see `sorting_for`
    error: str | None = None  # one line
    traceback: str | None = None  # the user's own frames, or the end of the log
    seconds: float = 0.0  # inside the user's function or command
    wall_seconds: float = 0.0  # of its job's time, start-up included
    cpu_seconds: float = 0.0
    code: str = ""  # the version of all that it used
    form: str = ""  # see Trial.form
    cautions: list[tuple[str, str]] = field(default_factory=list)  # a kind and a message
    kept_from: str | None = None  # the stale attempt that --keep-stale accepted
    # For each recheck that carried it over: how values were read, the stale attempt and the fresh
    # one that were compared, and then the metrics that differ on every run.
    vouchers: list[list[str]] = field(default_factory=list)
    # A command has no values here. They are read from its log, and from copies of its files.
    stdout: str = ""  # how much of the log is standard output: all, some (kept apart) or none
    log_bytes: int = 0
    kept: list[str] = field(default_factory=list)  # the files that were copied, in their order
    unkept: list[str] = field(default_factory=list)  # the others that it wrote
    sought: str = ""  # a hash of the path that `output` named when it ran
    stages: dict[str, str] = field(default_factory=dict)  # the attempts whose folders it was given
    output: str = ""  # of a stage that ran well: a hash of its folder
    place: str = ""  # the project's path, if that folder holds it

    @property
    def trial(self) -> str:
        return self.name.split(".")[1]

    @property
    def not_finite(self) -> list[str]:
        return [name for name, why in self.unusable.items() if why.endswith((IS_NAN, IS_INFINITE))]

    def as_stored(self) -> dict[str, Any]:
        return {name: value for name in _FIELDS if (value := getattr(self, name))}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Attempt":
        return cls(**{name: value for name, value in stored.items() if name in _FIELDS})


_FIELDS = dict.fromkeys(own.name for own in fields(Attempt))
