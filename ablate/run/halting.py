"""Telling a broken entry point, which stops the study, from a failure that costs one trial."""

import re
from collections import deque
from collections.abc import Sized

from ablate.plan.trial import Trial
from ablate.spec.command import Command
from ablate.spec.model import Spec
from ablate.store.record import Record
from ablate.store.trials import Lookup

SUSPICIOUS = 2  # failures alike, after which the most different trials are tried first
CONVINCING = 5


class MisreadWatch:
    """Until some trial has had the metric, one that lacks it means that the spec is wrong.

    Nothing more starts, and the trials that are running get to end, so that all will count.
    """

    def __init__(self, has_results: bool) -> None:
        self.is_proven = has_results
        self._error: str | None = None
        self._running: set[str] = set()

    def allows(self, lookup: Lookup, submitted: Sized) -> bool:
        """Whether to start a trial. One that was misread would only be misread again."""
        if lookup.is_misread and not submitted:
            self._error = self._error or lookup.reason
        return self.is_proven or not (self._error or lookup.is_misread)

    def started(self, trial: Trial) -> None:
        if self.is_proven or not self._error:
            self._running.add(trial.id)

    def ended(self, trial: Trial, record: Record) -> bool:
        """Whether this is such a trial."""
        self._running.discard(trial.id)
        self.is_proven |= not record.error
        if record.is_misread:
            self._error = self._error or record.error
        return record.is_misread and not self.is_proven

    def reason_to_stop(self, *, is_idle: bool) -> str | None:
        if self.is_proven or not self._error or (self._running and not is_idle):
            return None
        return (
            f"{self._error.rstrip('.')}. Correct the spec's metric or output, "
            "and the trials that have run will count"
        )


class FailureWatch:
    def __init__(self, spec: Spec) -> None:
        self._keywords = spec.call == "keywords"
        self._program_varies = bool(spec.command and "{" in Command.parse(spec.command).words[0])
        self._has_worked = False
        self._unloadable = 0  # in a row
        self._first_failures: dict[str, list[Trial]] = {}

    def succeeded(self) -> None:
        self._has_worked = True
        self._unloadable = 0

    def failed(
        self, trial: Trial, error: str, broken: str | None, left: deque[Trial], is_new: bool
    ) -> str | None:
        """Why to stop, if so. May move the trials that would settle it to the front of `left`."""
        if broken == "service":
            return f"{error}. All answers so far are kept, and the same command goes on from there"
        if broken == "study":
            return error
        if broken and self._is_common_to_all(trial, broken, left):
            self._unloadable += 1
            if not self._has_worked or self._unloadable >= CONVINCING:
                return error
        # On a second run, the known failures come first; that says nothing about the rest.
        if self._has_worked or not is_new:
            return None
        alike = self._first_failures.setdefault(re.sub(r"\d+", "", error), [])
        alike.append(trial)
        if len(self._first_failures) > 1 or len(alike) < SUSPICIOUS or not left:
            return None
        labels, seeds = {t.label for t in alike}, {t.seed for t in alike}
        unlike = max(reversed(left), key=lambda t: (t.seed not in seeds) + (t.label not in labels))
        spans_seeds = len(seeds) > 1 or unlike.seed in seeds
        if len(alike) >= CONVINCING and len(labels) > 1 and spans_seeds:
            return f"the first {len(alike)} trials all failed alike: {error}"
        if unlike.seed not in seeds or unlike.label not in labels:
            left.remove(unlike)
            left.appendleft(unlike)
        return None

    def _is_common_to_all(self, trial: Trial, broken: str, left: deque[Trial]) -> bool:
        if broken == "signature" and self._keywords:
            return all(other.config.keys() == trial.config.keys() for other in left)
        return not self._program_varies
