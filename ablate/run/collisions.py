"""Trials that ran at once and used the same file, so that one may have read the other's."""

from collections import defaultdict
from typing import NamedTuple

from ablate.store.trials.layout import Document, started_at


class _Use(NamedTuple):
    attempt: Document
    began: float
    ended: float
    read_back: bool


class Collisions:
    def __init__(self, jobs: int) -> None:
        self._recent = 4 * jobs
        self._uses: dict[str, list[_Use]] = defaultdict(list)

    def spoiled_by(self, attempt: Document) -> tuple[str, list[Document]] | None:
        """A contested file, and the attempts (this or earlier ones) that read it meanwhile."""
        read_back = attempt.get("read_back", [])
        for key in dict.fromkeys([*read_back, *attempt.get("wrote", [])]):
            began = started_at(attempt["name"])
            use = _Use(attempt, began, began + attempt["wall_seconds"], key in read_back)
            uses = self._uses[key]
            rivals = [u for u in uses if u.began < use.ended and use.began < u.ended]
            uses[:] = [*uses[-self._recent :], use]
            if rivals and (readers := [u.attempt for u in (*rivals, use) if u.read_back]):
                return key, readers
        return None
