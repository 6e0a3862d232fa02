"""What the user says about a file that its content doesn't."""

from dataclasses import dataclass

from ablate.spec.goals import Goal


@dataclass(frozen=True)
class Choices:
    """The flags of the same names. Whatever is left out must be obvious from the file."""

    variant: tuple[str, ...] = ()  # one name column, or several on/off columns
    seed: str | None = None
    metric: str | None = None
    dataset: str | None = None
    full: str | None = None
    goal: Goal | None = None
    margin: float | None = None
