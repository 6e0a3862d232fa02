"""Reading what the probes have noted."""

import os

from ablate.run.worker.probe._ablate_probe import NOTE_END
from ablate.store.trials.layout import create

Notes = dict[str, list[list[str]]]  # by kind: each note's fields

LARGEST = 2**22


class Trace:
    """One file serves trial after trial, since making a new one costs more than a fork."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor = create(path)
        self._taken = 0

    def take(self) -> list[list[str]]:
        """Each new note's kind and fields."""
        size = os.lseek(self._descriptor, 0, os.SEEK_END)
        *whole, rest = os.pread(self._descriptor, size - self._taken, self._taken).split(NOTE_END)
        self._taken = size - len(rest)
        return [os.fsdecode(note).split("\0") for note in whole]

    def reset(self) -> None:
        """While nothing writes to it."""
        self._taken = os.lseek(self._descriptor, 0, os.SEEK_END)
        if self._taken > LARGEST:
            os.ftruncate(self._descriptor, 0)
            self._taken = 0
