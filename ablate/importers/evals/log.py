"""What each tool's reader gives."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ablate.spec.goals import Goal


@dataclass(frozen=True)
class Sample:
    """One try at an example."""

    id: str
    scores: dict[str, float]
    fields: dict[str, Any]
    error: str | None = None
    identity: object = None  # differs where an id has been used for another example


@dataclass(frozen=True)
class Log:
    """One variant on one task."""

    path: Path
    tool: str
    task: str
    settings: dict[str, Any]
    samples: list[Sample]
    goals: dict[str, Goal] = field(default_factory=dict)  # those that the tool states
    main: str | None = None  # the metric that the tool leads with
    unfinished: str | None = None  # why it lacks samples that it should have
    notes: list[str] = field(default_factory=list)


def numbers(values: dict[str, Any]) -> dict[str, float]:
    return {
        name: float(value)
        for name, value in values.items()
        if isinstance(value, int | float) and math.isfinite(value)
    }
