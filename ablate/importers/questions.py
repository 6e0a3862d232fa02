"""The choices that a file leaves open, gathered into one message."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ablate.errors import AblateError, listed
from ablate.store.choices import Choices


class OpenChoices(AblateError):
    """The message asks; `flags` are one set of answers, to add to the user's command."""

    def __init__(self, message: str, flags: list[str]) -> None:
        super().__init__(message)
        self.flags = flags


@dataclass
class Questions:
    """Reading goes on with a likely answer, so that later questions join the same message."""

    given: Choices  # what the user's flags have answered
    texts: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)

    def ask(self, text: str, flag: str, answers: Sequence[str]) -> None:
        self.texts.append(text)
        self.flags += as_flags(flag, answers)

    def choose(self, question: str, flag: str, candidates: Sequence[str]) -> str:
        shown = listed(name if len(name) < 80 else f"{name[:70]}..." for name in candidates)
        self.ask(f"{question} --{flag} takes one of: {shown}.", flag, candidates[:1])
        return candidates[0]

    def stop_if_any(self, source: str) -> None:
        if self.texts:
            lines = [f"{source} can be read in more than one way.", *self.texts]
            raise OpenChoices("\n  ".join(lines), self.flags) from None


def as_flags(flag: str, values: Sequence[str]) -> list[str]:
    return [word for value in values for word in (f"--{flag}", value)]
