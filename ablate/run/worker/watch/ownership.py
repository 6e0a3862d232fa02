"""One attempt's side of the rule that a trial owns what it writes.

Files stay where they are written. Just before another attempt would see one, it moves into its
writer's own folder. Where that can't be done, the attempt has crossed another, and gives no value.
"""

import os
import re
import shutil
import stat
from contextlib import suppress
from typing import Literal, NamedTuple

from ablate.run.worker.messages import Sharing
from ablate.store.trials.digests import signature, status_of, within
from ablate.store.trials.layout import names_in
from ablate.store.trials.owners import Owner, Owners

Kind = Literal["contested", "altered", "unexplained", "telling"]


class Crossing(NamedTuple):
    """contested: a running attempt writes it. altered: a trial changed the user's file.

    unexplained: see Owner. telling: the attempt went by something that had been left in place.
    """

    kind: Kind
    path: str

    def remedy(self, name: str) -> str:
        if self.kind == "unexplained":
            return (
                f"{name} appeared while a trial ran, and ablate can't see here who wrote it. If "
                "trials did, delete it and have them write it under ABLATE_TRIAL_DIR, or list it "
                "under cache. If you did, touch it"
            )
        return (
            f"{name} was there before the study, and trials both read and change it, so one would "
            "start from another's work. If an earlier run left it, move it away. If it is your "
            "data, have trials open it read-only or work on a copy. If trials may share it, list "
            "it under cache"
        )


class Ownership:
    def __init__(
        self,
        owners: Owners,
        attempt: str,
        telling: set[str],
        sharing: Sharing = "shared",
        project: str = "",
    ) -> None:
        self.crossing: Crossing | None = None
        self.written: dict[str, str | None] = {}  # with the signature of the user's file there
        self.read_back: set[str] = set()
        self.made: set[str] = set()  # folders that it made, or would have
        self.borrowed: set[str] = set()  # other attempts' folders that it has seen
        self.moved: list[tuple[str, str, Owner]] = []  # from, to, and whose
        self._owners = owners
        self._attempt = attempt
        self._telling = telling  # paths whose being there has changed what a trial did
        self._sharing, self._project = sharing, project
        self._created: set[str] = set()  # of the folders in `made`, those that weren't there
        self._contested: set[str] = set()
        self._continued: set[str] = set()  # other attempts' files that it has added to

    def inherit(self, folders: set[str]) -> None:
        """Those that the imports made, as they would for a trial that did its own."""
        for folder in sorted(folders):
            self.make_folder(folder)
            os.makedirs(folder, exist_ok=True)
        self.borrowed.clear()

    def is_own(self, path: str) -> bool:
        """Whether what it finds at this path is its own work."""
        if self.written.get(path, "") is not None:
            return False
        self.read_back.add(path)
        if path in self._contested:
            self._cross("contested", path)
        elif path in self._continued:
            self._telling.add(path)
            self._cross("telling", path)
        return True

    def is_alone_in(self, path: str) -> bool:
        """Whether all that is in a file which it wrote is its own work."""
        if self.written.get(path, "") is not None or path in self._contested | self._continued:
            return False
        owner = self._owners.entered(path)
        return self.is_private(path) or bool(
            owner and owner.attempt == self._attempt and not owner.rivals
        )

    def admit(self, path: str, status: os.stat_result, *, reads: bool) -> bool:
        """Clear the way for a look at something that is there. False if it now counts as absent."""
        owner = self._owners.of(path)
        if not owner and stat.S_ISLNK(status.st_mode):
            target = os.path.realpath(path)
            behind = status_of(target, follow=False)
            if behind and not stat.S_ISLNK(behind.st_mode) and not self.is_own(target):
                return self.admit(target, behind, reads=reads)
        if not owner or owner.attempt == self._attempt or path in self.made:
            return True
        if owner.was_there:
            if reads and self._owners.is_running(owner):
                self._cross("contested", path)
            elif reads:
                self._cross("unexplained" if owner.is_unexplained else "altered", path)
            return True
        if stat.S_ISDIR(status.st_mode) and path not in self._telling:
            return not self._borrow(path)
        return not self._put_away(path, owner)

    def admit_listing(self, folder: str, pattern: str) -> None:
        for name in filter(re.compile(pattern).match, self._owners.names_in(folder)):
            path = f"{folder}/{name}"
            owner = self._owners.of(path) if os.path.lexists(path) else None
            if owner and owner.attempt != self._attempt and not owner.was_there:
                self._put_away(path, owner)

    def write(self, path: str, *, replaces: bool) -> None:
        if path in self.written and not (replaces and self.written[path]):
            return
        status = status_of(path, follow=False)
        if status and not stat.S_ISREG(status.st_mode) and not stat.S_ISLNK(status.st_mode):
            return  # a pipe, a device or a folder
        owner = self._owners.of(path) if status else None
        was_there = bool(status and (not owner or owner.was_there))
        is_rivals = bool(owner and not was_there and owner.attempt != self._attempt)
        if owner and is_rivals and not self._owners.is_running(owner):
            is_rivals = False
            if replaces or path in self._telling or self.is_private(path):
                self._put_away(path, owner)
            else:  # a log, which can stay as long as no trial reads it
                self._continued.add(path)
        elif owner and was_there and replaces and owner.attempt != self._attempt:
            is_kept = owner.is_unexplained or self.is_private(path)
            if not is_kept and not self._owners.is_running(owner):
                self._put_away(path, owner)  # what it saved over the user's file
        self.written[path] = signature(status) if status and was_there and not replaces else None
        if self.is_private(path):
            return
        if replaces and self._sharing == "wary" and within(path, self._project):
            rival = self._owners.entered(path)
            if rival and rival.attempt != self._attempt and self._owners.is_running(rival):
                del self.written[path]
                self._cross("contested", path)
                return
        # Whether opening a file of the user's changes it shows only at the end.
        is_alone = bool(self.written[path]) or self._owners.take(
            path, Owner(self._attempt, was_there)
        )
        if is_rivals or not is_alone:
            self._contested.add(path)

    def make_folder(self, path: str) -> None:
        if path in self.made:
            return
        is_there = os.path.lexists(path)
        if is_there and (owner := self._owners.of(path)) and not owner.was_there:
            if path in self._telling:
                is_there = not self._put_away(path, owner)
            else:
                self._borrow(path)
        if not is_there and not self.is_private(path):
            self._owners.take(path, Owner(self._attempt))
            self._created.add(path)
        self.made.add(path)

    def adopt(self, path: str, *, is_explained: bool) -> None:
        """A file that has appeared unseen."""
        rival = self._owners.entered(path)
        if rival and self._owners.is_running(rival):
            return
        if is_explained:
            self.written[path] = None
            self._owners.take(path, Owner(self._attempt))
        else:
            self._owners.settle(path, Owner(self._attempt, True, is_unexplained=True))
            self._cross("unexplained", path)

    def carry_over(self, source: str, target: str) -> None:
        """A folder is being renamed, with all that the attempt wrote in it."""
        for path in [path for path in self.made if within(path, source)]:
            self.make_folder(target + path[len(source) :])
        for path in [path for path in self.written if path.startswith(f"{source}/")]:
            self.write(target + path[len(source) :], replaces=True)

    def doubt_absence(self, path: str) -> None:
        """It was absent when checked. If another attempt's is there now, it may have been seen."""
        owner = self._owners.entered(path)
        if owner and owner.attempt != self._attempt and os.path.lexists(path):
            is_folder = os.path.isdir(path)
            if is_folder or not owner.was_there:
                self.may_have_seen(path, is_folder=is_folder)

    def may_have_seen(self, path: str, *, is_folder: bool) -> None:
        if path in self.written or path in self.made:
            return
        if is_folder:
            self.borrowed.add(path)
        else:
            self._cross("contested", path)

    def mind(self, folder: str) -> None:
        """If another attempt left the folder, its being there has made a difference."""
        if folder in self.borrowed:
            self._telling.add(folder)
            self._cross("telling", folder)

    def mind_idle_folders(self, *, has_failed: bool) -> None:
        # A failure may have come from finding a folder there, as with a plain mkdir.
        for folder in self.borrowed and self.borrowed - self.used_folders(only_written=has_failed):
            self.mind(folder)

    def disown(self, path: str) -> None:
        """It is as any trial would leave it: a library's download, or unchanged."""
        owner = self._owners.entered(path)
        if owner and owner.attempt == self._attempt:
            self._owners.release(path)
        self.written.pop(path, None)

    def used_folders(self, *, only_written: bool = False) -> set[str]:
        """Those that it made or wrote in, with all above them."""
        folders: set[str] = set()
        for path in [*(() if only_written else self.made), *map(os.path.dirname, self.written)]:
            while path not in folders:
                folders.add(path)
                path = os.path.dirname(path)
        return folders

    def finish(self, read: set[str], *, has_failed: bool) -> None:
        """`read` are the user's files whose content the attempt had."""
        for path, before in list(self.written.items()):
            status = status_of(path, follow=False)
            if self.is_private(path):
                continue
            if before and status and signature(status) == before:
                del self.written[path]
                continue
            owner = Owner(self._attempt, True) if before else self._owners.entered(path)
            is_mine = bool(owner and owner.attempt == self._attempt)
            if path in self.read_back and (path in self._contested or not is_mine):
                self._cross("contested", path)
            elif path in read:
                self._cross("altered", path)
            if owner and {*self._owners.writers(owner)} <= {self._attempt}:
                self._owners.settle(path, owner)
        for path in self.made | self.borrowed:
            owner = self._owners.entered(path)
            if owner and path in self._created and (owner.rivals or owner.attempt != self._attempt):
                self.borrowed.add(path)  # another may have been quicker to make it
            if owner and self._owners.writers(owner) == [self._attempt]:
                self._owners.settle(path, owner)
        self.mind_idle_folders(has_failed=has_failed)

    def put_back(self) -> None:
        """After a failure, in case the attempt was meant to find these."""
        for path, kept, owner in self.moved:
            if not os.path.lexists(path) and os.path.lexists(kept):
                os.makedirs(os.path.dirname(path), exist_ok=True)
                shutil.move(kept, path)
                self._owners.settle(path, owner)

    def _borrow(self, folder: str) -> bool:
        """Another attempt's folder stays, as most are only places to write in."""
        if folder in self.borrowed:
            return True
        if not self._owners.is_left_over(folder):
            return False
        self.borrowed.add(folder)
        self._owners.take(folder, Owner(self._attempt))  # so that nobody removes it meanwhile
        return True

    def _put_away(self, path: str, owner: Owner) -> bool:
        """Whether the path is vacant now."""
        if self._owners.is_running(owner):
            self._cross("contested", path)
            return False
        if os.path.islink(path) or not os.path.isdir(path):
            self.moved.append((path, self._owners.put_away(path, owner), owner))
            return True
        for name in names_in(path):
            inner = self._owners.of(f"{path}/{name}")
            if inner and inner.attempt != self._attempt and not inner.was_there:
                self._put_away(f"{path}/{name}", inner)
        if path not in self.used_folders():
            with suppress(OSError):
                os.rmdir(path)
                self._owners.release(path)
        return not os.path.lexists(path)

    def is_private(self, path: str) -> bool:
        is_inside = self._sharing == "private" and within(path, self._project)
        return is_inside and not within(path, f"{self._project}/mlruns")  # see `mlflow_stores`

    def _cross(self, kind: Kind, path: str) -> None:
        self.crossing = self.crossing or Crossing(kind, path)
