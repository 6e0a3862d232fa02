"""The one line that says what went wrong in a trial."""

import re

_RANK = re.compile(r"^\[\w+\]: ?", re.MULTILINE)  # as torchrun puts before each line
_AFTER_FRAMES = re.compile(
    r"^(Exception ignored .*\n)?Traceback .*\n(?:[ \t].*\n)+(\S.*)", re.MULTILINE
)
_NAMES_AN_ERROR = re.compile(r"(Error|Exception)[:(]|\b(?i:error):")
_HYDRAS_HINT = "Set the environment variable HYDRA_FULL_ERROR"


def summary_of(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"called sys.exit({'' if error.code is None else repr(error.code)})"
    return ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])


def cause_in(output: str) -> str:
    """Trackers, launchers and Hydra go on printing after the exception."""
    text, is_hydras, _ = _RANK.sub("", output).partition(_HYDRAS_HINT)
    lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    # A launcher's own exception, which follows its child's, has no message on its line.
    raised = [line.strip() for ignored, line in _AFTER_FRAMES.findall(text) if not ignored]
    raised = [line for line in raised if not line.endswith(":")] or raised
    if raised and ": error: " not in lines[-1]:  # which is how a parser refuses its arguments
        return str(raised[-1])
    if is_hydras:  # its own errors have no traceback, and are a paragraph
        return " ".join(text.strip().rpartition("\n\n")[2].split("\n")[-6:])
    return next(filter(_NAMES_AN_ERROR.search, reversed(lines[-20:])), lines[-1])
