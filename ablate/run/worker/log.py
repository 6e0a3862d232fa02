"""What an attempt leaves in the store as text, with credentials hidden."""

import os
from contextlib import suppress
from typing import Self

from ablate.credentials import Redactor
from ablate.run.worker.channel import write_all
from ablate.store.trials.layout import create, lock

MOST_OUTPUT_KEPT = 2**26
TAIL_BYTES, TAIL_LINES = 4000, 20
_LARGEST_TEXT = 2**24


class Log:
    """The attempt counts as running for as long as this is open."""

    def __init__(self, path: str, redact: Redactor) -> None:
        self.printed = bytearray()  # a command's standard output, as it was
        self._path, self._redact = path, redact
        self._descriptor = create(path)
        self._held = {True: "", False: ""}  # of each stream, what may be the start of a secret
        self._size = 0
        lock(self._descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self.flush()
            if not self._size:
                os.unlink(self._path)
        os.close(self._descriptor)

    def write(self, chunk: bytes, *, is_stdout: bool) -> None:
        if is_stdout:
            self.printed += chunk
            if len(self.printed) > 2 * MOST_OUTPUT_KEPT:
                del self.printed[:-MOST_OUTPUT_KEPT]
        text = self._redact(self._held[is_stdout] + os.fsdecode(chunk))
        end = len(text) - self._redact.unfinished(text)
        self._held[is_stdout] = text[end:]
        self._append(text[:end])

    def flush(self) -> None:
        self._append("".join(self._held.values()))
        self._held = {True: "", False: ""}

    def give_up_if_empty(self) -> str | None:
        """A name for the file, for the record to use: a new one costs as much as a fork."""
        self.flush()
        if self._size:
            return None
        self._size = -1
        os.rename(self._path, f"{self._path}.tmp")
        return f"{self._path}.tmp"

    def discard(self) -> None:
        self._held, self._size = {True: "", False: ""}, 0

    def end(self, size: int = MOST_OUTPUT_KEPT) -> bytes:
        self.flush()
        return os.pread(self._descriptor, min(size, self._size), max(0, self._size - size))

    def last_lines(self) -> list[str]:
        tail = self.end(TAIL_BYTES).decode(errors="replace")
        # A progress bar redraws its line, of which only the last state matters.
        lines = [line.rstrip("\r").rpartition("\r")[2] for line in tail.strip().split("\n")]
        return list(filter(None, lines))[-TAIL_LINES:]

    def _append(self, text: str) -> None:
        content = os.fsencode(text)
        self._size += len(content)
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
