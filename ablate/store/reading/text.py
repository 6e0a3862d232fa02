"""What the readers of a command's output share."""

import re

NOT_FINITE = r"(?i:[-+]?(?<!\w)(?:nan|inf(?:inity)?)\b)"
CONTEXT = 60  # characters

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


class NoMetricsError(Exception):
    """Why the trial has no values."""


def plain(output: bytes) -> str:
    text = _COLOUR.sub("", output.decode("utf-8-sig", errors="replace"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def quoted(text: str, start: int, end: int) -> str:
    """The part of a line around a span."""
    before = text[max(0, start - CONTEXT) : start].rpartition("\n")[2]
    after = text[end : end + CONTEXT].partition("\n")[0]
    return " ".join(f"{before}{text[start:end][: 2 * CONTEXT]}{after}".split())


def may_hold_nan(text: str) -> bool:
    """A quick test, ahead of slow patterns."""
    lowered = text.lower()
    return "nan" in lowered or "inf" in lowered
