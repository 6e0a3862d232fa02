"""Faults that are the user's to fix, and the exit codes."""

from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    CLAIM_FALSE = 1
    BAD_INPUT = 2
    TRIALS_FAILED = 3
    INCONCLUSIVE = 4
    INTERRUPTED = 130


class AblateError(Exception):
    """A bad spec, file or command line. The message gives the place, the cause and the remedy."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence with the nearest known name, or else with the names to choose from."""
    import difflib

    names = list(known)
    folded = {name.casefold(): name for name in names}
    if near := difflib.get_close_matches(str(word).casefold(), folded, n=1):
        return f'Did you mean "{folded[near[0]]}"?'
    return f"Choose from: {listed(names, 12)}." if names else "There are none to choose from."


def listed(names: Iterable[object], shown: int = 8) -> str:
    """Names joined by commas, with a count in place of a long tail."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - shown:,} more" if len(texts) > shown else ""
    return ", ".join(texts[:shown]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def on(dataset: str | None) -> str:
    return f" on {dataset}" if dataset else ""


def at_scale(scale: str | None) -> str:
    return f" at scale {scale}" if scale else ""


def encodable(text: str) -> str:
    """With "?" for half of a surrogate pair, which text that was cut mid-emoji may hold."""
    return text.encode(errors="replace").decode()
