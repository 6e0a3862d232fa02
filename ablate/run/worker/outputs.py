"""Telling the files that trials wrote from those that the user did.

The probe signs each path that a trial opens for writing. Native code and other programs write
unseen, so a file that changes during a trial is also put down to the trial where there is a sign
of that. Otherwise it counts as edited, which makes the result stale.
"""

import os
from contextlib import suppress

from ablate.run.worker.paths import SAVED_NATIVELY, SOURCE_SUFFIXES
from ablate.run.worker.probe._ablate_watch import MOST_FILES, sign, writer_file
from ablate.run.worker.trace import Events
from ablate.store.trials.digests import status_of, within

CLOCK_TICK_NS = 20_000_000  # file times lag the clock by up to this


class Outputs:
    def __init__(self, store: str, events: Events, folder: str, started: int, run_began: int):
        self.started = started
        self.crossed: set[str] = set()  # read by this trial, and written by others
        self.read_back: set[str] = set()  # read by this trial, and written while it ran
        self._store, self._folder, self._run_began = store, folder, run_began
        self._written = {path for (path,) in events.get("wrote", ())}
        self._cleared = {path for (path,) in events.get("cleared", ())}
        self._launches = [int(when) - CLOCK_TICK_NS for (when,) in events.get("launched", ())]
        self.touched = [*self._written, *(fields[0] for fields in events.get("read", ()))]
        for path in list(self._written)[:MOST_FILES]:
            with suppress(OSError):  # the signature now covers the file's final state
                if os.path.exists(path):
                    os.utime(writer_file(store, path))
                else:
                    os.unlink(writer_file(store, path))

    def lasting(self) -> list[str]:
        return [path for path in self._written if os.path.exists(path)]

    def wrote_in(self, folder: str) -> bool:
        return any(within(path, folder) for path in self._written | self._cleared)

    def is_own(self, path: str) -> bool:
        if path in self._written:
            return True
        while self._cleared and path != "/":
            if path in self._cleared:
                return True
            path = os.path.dirname(path)
        return False

    def includes(self, path: str, read_at: int) -> bool:
        """Whether trials wrote the file, which this trial read when it had that ctime."""
        writer, signed = self._signature(path)
        status = status_of(path)
        has_changed = not status or status.st_ctime_ns > self.started
        is_foreign = writer not in (None, self._folder)
        by_a_program = read_at > self.started and any(t <= read_at for t in self._launches)
        if has_changed and (by_a_program or self._is_probably_own(path, is_foreign)):
            if read_at > self.started:
                self.read_back.add(path)
            was_there = read_at <= self.started and status is not None
            if was_there or (is_foreign and signed > self.started):
                self.crossed.add(path)
            if not self.is_own(path):
                self._adopt(path)
            return True
        if self._is_from_trials(path, read_at, writer, signed):
            self.crossed.add(path)
            return True
        return False

    def includes_unseen(self, path: str, before: int, may_be_output: bool) -> bool:
        """The same for a path that was named, and was there with that ctime before."""
        writer, signed = self._signature(path)
        status = status_of(path)
        if path.endswith(SOURCE_SUFFIXES):
            return self.is_own(path)
        if status and status.st_ctime_ns <= before:
            return self.is_own(path) or self._is_from_trials(path, before, writer, signed)
        if may_be_output or self._is_probably_own(path, bool(writer)):
            self._adopt(path)
            return True
        return False

    def adopt_if_present(self, path: str) -> None:
        """For a named path that was not there before the trial."""
        if os.path.exists(path) and path not in self._written:
            self._adopt(path)

    def _is_probably_own(self, path: str, is_signed: bool) -> bool:
        """For a file that changed during the trial."""
        if self.is_own(path):
            return True
        return not path.endswith(SOURCE_SUFFIXES) and (is_signed or path.endswith(SAVED_NATIVELY))

    def _is_from_trials(self, path: str, ctime: int, writer: str | None, signed: int) -> bool:
        """A signed file that has changed between runs is the user's again."""
        during_this_run = ctime > self._run_began
        if writer is None:
            return during_this_run and path.endswith(SAVED_NATIVELY)
        return during_this_run or ctime <= signed

    def _adopt(self, path: str) -> None:
        self._written.add(path)
        sign(self._store, path, self._folder)

    def _signature(self, path: str) -> tuple[str | None, int]:
        """The last trial to write the path, and when."""
        try:
            with open(writer_file(self._store, path), "rb") as file:
                return os.fsdecode(file.read()), os.fstat(file.fileno()).st_mtime_ns
        except FileNotFoundError:
            return None, 0
