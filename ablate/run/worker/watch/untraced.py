"""Keeping trials' files apart where only Python's uses of paths can be seen."""

import os

from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.ownership import Ownership
from ablate.run.worker.watch.surroundings import Surroundings


class Survey:
    """The project's files before a trial, once those of other attempts are out of the way."""

    def __init__(self, around: Surroundings, ownership: Ownership) -> None:
        self._around, self._ownership = around, ownership
        for path, status in self._files().items():
            owner = around.facts.owners.entered(path)
            if owner and not around.facts.owners.is_running(owner) and not around.is_declared(path):
                ownership.admit(path, status, reads=owner.is_unexplained)
        self._before = self._files()

    def account_for_new_files(self, seen: Observation) -> None:
        """One that the trial never mentioned may be the user's, or another trial may resume it."""
        own, facts = self._ownership, self._around.facts
        for path in self._files().keys() - self._before.keys() - own.written.keys():
            if facts.is_users(path) and path not in seen.downloads:
                is_mentioned = path in seen.entries or path in seen.files
                own.adopt(path, is_explained=is_mentioned or os.path.dirname(path) in own.made)
                seen.read.discard(path)

    def _files(self) -> dict[str, os.stat_result]:
        digests = self._around.facts.digests
        return dict(digests.files_in(digests.folder))
