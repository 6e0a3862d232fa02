"""Which attempt wrote each file outside the store, so that no other attempt ever sees it.

The store has an entry for each such path, grouped by folder. A file that has been changed by
hand since then is the user's again.
"""

import json
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ablate.store.trials.digests import CLUTTER, Digests, hashed, is_trackers, status_of
from ablate.store.trials.layout import (
    FOLDER,
    Layout,
    is_locked,
    names_in,
    read_json,
    write_atomically,
)

_END_BYTES = 2**20  # of a large file, only the ends are compared
_ATTRIBUTE = "user.ablate"  # a copy of the entry on the file, for other studies and a new store


class Owner(NamedTuple):
    attempt: str
    was_there: bool = False  # the attempt changed a file of the user's, which can't be undone
    fingerprint: str | None = None  # as the attempt left it; None until it ends
    is_unexplained: bool = False  # it appeared during the attempt, and nobody saw who wrote it
    rivals: Sequence[str] = ()  # other attempts that were writing it at the same time
    project: str | None = None  # if the attempt is of a study in another folder


class Owners:
    def __init__(self, digests: Digests) -> None:
        self._digests = digests
        self._layout = Layout(f"{digests.folder}/{FOLDER}")
        self._entries: dict[str, str] = {}

    def of(self, path: str) -> Owner | None:
        """The attempt that left the file as it is now, or that is still writing it."""
        owner = self.entered(path) or self._marked(path)
        if owner and not owner.fingerprint and not self.is_running(owner):
            owner = self.entered(path) or owner  # it may have ended just now
            if not owner.fingerprint:  # or else its machine went down
                self.settle(path, owner)
        if owner and owner.fingerprint and owner.fingerprint != _fingerprint(path, owner):
            return None
        return owner

    def entered(self, path: str) -> Owner | None:
        fields = read_json(self._entry(path))
        return Owner(*fields) if fields else None

    def names_in(self, folder: str) -> list[str]:
        """The names in a folder that have an entry."""
        return names_in(os.path.dirname(self._entry(f"{folder}/_")))

    def files_by_attempt(self) -> dict[str, list[str]]:
        """Those that still lie where they were written."""
        found: dict[str, list[str]] = {}
        labels = (name for name in names_in(self._layout.written) if name.endswith(".json"))
        for label in labels:
            folder = self._digests.path_of(read_json(f"{self._layout.written}/{label}") or "")
            for path in (f"{folder}/{name}" for name in self.names_in(folder)):
                if os.path.isfile(path) and (owner := self.of(path)):
                    found.setdefault(owner.attempt, []).append(path)
        return found

    def is_running(self, owner: Owner) -> bool:
        return bool(self.writers(owner))

    def writers(self, owner: Owner) -> list[str]:
        """The attempts that may still change the file."""
        names = [] if owner.fingerprint else [owner.attempt, *owner.rivals]
        return [name for name in names if is_locked(f"{self._layout.attempt(name)}.log")]

    def is_left_over(self, path: str) -> bool:
        """Whether it would not be there if no trial had ever run."""
        owner = self.of(path)
        if not owner or owner.was_there:
            return False
        inside = set() if os.path.islink(path) else set(names_in(path))
        others = inside and inside - {*self.names_in(path), *CLUTTER}
        return all(is_trackers(f"/{os.path.basename(path)}/{name}") for name in others)

    def take(self, path: str, owner: Owner) -> bool:
        """Enter the attempt as the writer. False if another running attempt writes it too."""
        entry = self._entry(path)
        if not os.path.exists(label := f"{os.path.dirname(entry)}.json"):
            os.makedirs(os.path.dirname(entry), exist_ok=True)
            write_atomically(label, json.dumps(self._digests.key_of(os.path.dirname(path))))
        try:
            with open(entry, "x") as file:
                json.dump(owner, file)
            return True
        except FileExistsError:
            rival = self.entered(path)  # None while it is being entered
            rivals = (
                [name for name in self.writers(rival) if name != owner.attempt] if rival else []
            )
            write_atomically(entry, json.dumps(owner._replace(rivals=rivals)))
            return bool(rival and not rivals)

    def settle(self, path: str, owner: Owner) -> None:
        """The attempt has ended, and leaves the file like this."""
        if not os.path.lexists(path):
            self.release(path)
            return
        owner = owner._replace(fingerprint=_fingerprint(path, owner))
        write_atomically(self._entry(path), json.dumps(owner))
        with suppress(OSError, AttributeError):  # not every system has attributes
            os.setxattr(
                path,
                _ATTRIBUTE,
                json.dumps([path, owner.project or self._digests.folder, owner]).encode(),
            )

    def release(self, path: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._entry(path))

    def put_away(self, path: str, owner: Owner) -> str:
        """Move a file into the folder of the attempt that wrote it. Returns where it is now."""
        target = self.place_for(path, owner.attempt, owner.project)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with suppress(FileNotFoundError):  # another worker was quicker
            shutil.move(path, target)
            self.release(path)
        return target

    def place_for(self, path: str, attempt: str, project: str | None = None) -> str:
        inside = self._digests.key_of(path).replace("../", "").lstrip("~/")
        theirs = f"{project}/{FOLDER}"
        layout = Layout(theirs) if project and os.path.isdir(theirs) else self._layout
        return f"{layout.attempt(attempt)}/files/{inside}"

    def _entry(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder not in self._entries:
            key = self._digests.key_of(os.path.realpath(folder))
            self._entries[folder] = f"{self._layout.written}/in-{hashed(os.fsencode(key))}"
        return f"{self._entries[folder]}/{name}"

    def _marked(self, path: str) -> Owner | None:
        with suppress(OSError, AttributeError, ValueError):
            marked, project, fields = json.loads(os.getxattr(path, _ATTRIBUTE))
            owner = Owner(*fields)._replace(project=project)
            counts = project == self._digests.folder or not owner.was_there
            return owner if marked == path and counts else None
        # Release 0.1 kept a file for each path, naming the attempt's folder.
        with suppress(OSError), open(f"{self._layout.written}/{hashed(os.fsencode(path))}") as file:
            name = os.path.basename(file.read())
            if name and os.stat(path).st_ctime_ns <= os.fstat(file.fileno()).st_mtime_ns:
                return Owner(name)
        return None


def _fingerprint(path: str, owner: Owner) -> str | None:
    status = status_of(path, follow=False)
    if not status or not stat.S_ISREG(status.st_mode):
        return status and f"kind {stat.S_IFMT(status.st_mode)}"
    if owner.was_there:  # so that restoring or touching it gives it back to the user
        return f"{status.st_size} {status.st_mtime_ns}"
    try:
        with open(path, "rb") as file:
            start = file.read(_END_BYTES)
            file.seek(max(len(start), status.st_size - _END_BYTES))
            return f"{status.st_size} {hashed(start + file.read(_END_BYTES))}"
    except OSError:
        return "unreadable"
