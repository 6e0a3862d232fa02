"""What an attempt leaves in the store as text, with credentials hidden."""

import os
import shutil
from contextlib import suppress
from typing import Self

from ablate.credentials import Redactor
from ablate.run.worker.channel import write_all
from ablate.store.trials.layout import create, lock

TAIL_BYTES, TAIL_LINES = 4000, 20
_LARGEST_TEXT = 2**24


class Log:
    """The attempt counts as running for as long as this is open."""

    def __init__(self, path: str, redact: Redactor, stdout: str | None = None) -> None:
        """Once both streams have been used, standard output also goes to the file `stdout`."""
        self._stdout, self._apart = stdout, -1
        self._streams: set[bool] = set()
        self._path, self._redact = path, redact
        self._descriptor = create(path)
        self._held = {True: "", False: ""}  # of each stream, what may be the start of a secret
        self.size = 0
        lock(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.flush()
            if not self.size:
                os.unlink(self._path)
        os.close(self._descriptor)
        if self._apart >= 0:
            os.close(self._apart)

    def write(self, chunk: bytes, *, is_stdout: bool) -> None:
        text = self._redact(self._held[is_stdout] + os.fsdecode(chunk))
        end = len(text) - self._redact.unfinished(text)
        self._held[is_stdout] = text[end:]
        self._append(text[:end], is_stdout)

    def flush(self) -> None:
        for is_stdout, text in self._held.items():
            self._append(text, is_stdout)
        self._held = {True: "", False: ""}

    def share_of_stdout(self) -> str:
        """See Attempt.stdout."""
        self.flush()
        if self._apart >= 0:
            os.fsync(self._apart)  # on a network disk, before the record can be seen
        return "none" if True not in self._streams else "some" if self._apart >= 0 else "all"

    def give_up_if_empty(self) -> str | None:
        """A name for the file, for the record to use: a new one costs as much as a fork."""
        self.flush()
        if self.size:
            return None
        self.size = -1
        os.rename(self._path, f"{self._path}.tmp")
        return f"{self._path}.tmp"

    def discard(self) -> None:
        self._held, self.size = {True: "", False: ""}, 0

    def end(self, size: int) -> bytes:
        self.flush()
        return os.pread(self._descriptor, min(size, self.size), max(0, self.size - size))

    def last_lines(self) -> list[str]:
        tail = self.end(TAIL_BYTES).decode(errors="replace")
        # A progress bar redraws its line, of which only the last state matters.
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in tail.strip().split("\n")]
        return list(filter(None, lines))[-TAIL_LINES:]

    def _append(self, text: str, is_stdout: bool) -> None:
        if not (content := os.fsencode(text)):
            return
        self._streams.add(is_stdout)
        if self._stdout and self._apart < 0 and len(self._streams) > 1:
            self._apart = create(self._stdout)
            if not is_stdout:  # so all that came before was
                shutil.copyfile(self._path, self._stdout)
        if self._apart >= 0 and is_stdout:
            write_all(self._apart, content)
        self.size += len(content)
        write_all(self._descriptor, content)


def hide_credentials_in(top: str, redact: Redactor) -> list[str]:
    """In a text file of the store, or in all beneath a folder: Hydra saves the config there.

    Returns the files that it changed.
    """
    changed = []
    below = (f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names)
    for path in [top, *below]:
        with suppress(OSError, UnicodeDecodeError):
            is_own_file = os.path.isfile(path) and os.lstat(path).st_nlink == 1
            if not is_own_file or os.path.islink(path) or os.path.getsize(path) > _LARGEST_TEXT:
                continue
            with open(path, "r+", encoding="utf-8", newline="") as file:
                text = file.read()
                if "\0" not in text and (hidden := redact(text)) != text:
                    file.seek(0)
                    file.write(hidden)
                    file.truncate()
                    changed.append(path)
    return changed
