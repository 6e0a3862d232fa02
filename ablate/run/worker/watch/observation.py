"""All that one attempt, or one round of imports, does with paths, and what its probes say."""

import os
import stat
import time
from typing import Any

from ablate.run.worker.probe._ablate_probe import FOR_IMPORTS
from ablate.run.worker.trace import Notes, Trace
from ablate.run.worker.watch.ownership import Ownership
from ablate.run.worker.watch.surroundings import Sight, Surroundings
from ablate.store.trials.digests import (
    MISSING,
    UNSETTLED,
    is_trackers,
    signature,
    status_of,
    within,
)
from ablate.store.trials.facts import fact, text_of

MOST_FILES = 5000  # further ones count by their folders
# These have their work done by processes that aren't the trial's, or under other paths.
_DELEGATES = {"docker", "podman", "nerdctl", "apptainer", "singularity", "enroot", "srun", "ssh"}
_CLOCK_TICK = 0.005  # by which file times may lag
_WRITES = os.O_ACCMODE | os.O_CREAT
_ONLY_A_HANDLE = getattr(os, "O_PATH", 0) | os.O_DIRECTORY


class Observation:
    def __init__(self, around: Surroundings, ownership: Ownership, trace: Trace) -> None:
        self.ownership = ownership
        self.files: dict[str, Sight] = {}
        self.read: set[str] = set()  # of those, the ones that it opened
        self.entries: dict[str, str] = {}  # what it looked for, and the folders that it found
        self.listings: dict[tuple[str, str], str] = {}  # by folder and pattern
        self.bulk: dict[str, str] = {}  # folders, with the state of their files
        self.import_path: set[str] = set()
        self.packages: set[tuple[str, str]] = set()  # site folders and modules
        self.programs: set[str] = set()
        self.removed: set[str] = set()
        self.downloads: set[str] = set()
        self.used_cache = self.is_partial = False
        self.fault: OSError | None = None  # that kept a use from being dealt with
        self.notes: Notes = {}
        self._around = around
        self._facts = around.facts
        self._trace = trace
        self._sightings = 0
        self._patterns: dict[tuple[int, str], str] = {}
        self._absent: set[str] = set()
        self._raced: dict[str, bool] = {}  # of those, what a rival then made: whether a folder
        self._real: dict[str, str] = {}  # folders, by the names that they were given
        self._pythons: dict[int, set[str]] = {}  # that it started, with the folders they listed
        with around.lock:
            around.observations.add(self)

    @property
    def is_doomed(self) -> bool:
        is_unprepared = self.is_partial and not self._around.must_survey
        return bool(self.ownership.crossing or self.fault or is_unprepared)

    @property
    def extent(self) -> tuple[int, ...]:
        """Changes whenever something further is used."""
        kinds = self.read, self.entries, self.listings, self.bulk, self.import_path, self.packages
        notes = (self.notes.get(kind, ()) for kind in ("variable", "missed", "environment"))
        return self._sightings, self.used_cache, *map(len, (*kinds, self.programs, *notes))

    def hear(self) -> None:
        """Take in what the probes have noted so far."""
        with self._around.lock:
            for kind, *fields in self._trace.take():
                if kind == "listing":
                    self._patterns[int(fields[0]), os.path.realpath(fields[1])] = fields[2]
                elif kind == "download":
                    self.downloads.add(os.path.realpath(fields[0]))
                elif kind == "use":  # where nothing is traced, the probes report for Python
                    detail = int(fields[3]) if fields[1] == "open" else fields[3]
                    self.use(fields[1], int(fields[0]), fields[2], detail)
                else:
                    self.notes.setdefault(kind, []).append(fields)

    def finish(self, inherited_reads: set[str], *, has_failed: bool) -> None:
        with self._around.lock:
            self._finish(inherited_reads, has_failed=has_failed)

    def _finish(self, inherited_reads: set[str], *, has_failed: bool) -> None:
        for path in self.downloads:
            self.ownership.disown(path)
        self._around.observations.discard(self)
        for path in self._absent - self.downloads:
            self._doubt_absence(path)
        for folder in self.bulk:  # whose files weren't checked one by one
            self.ownership.admit_listing(folder, "")
        for path in self.read & self.ownership.written.keys():  # as by opening HDF5 with "r+"
            status, first = status_of(path), self.files[path]
            is_from_before = first.digest and first.signature == self.ownership.written[path]
            if (
                status
                and is_from_before
                and self._around.sight(path, status).digest == first.digest
            ):
                self.ownership.disown(path)
        self.ownership.finish(self.read | inherited_reads, has_failed=has_failed)

    def _doubt_absence(self, path: str) -> None:
        """A rival may have made it between the check and the call that looked."""
        if path in self._raced:
            self.ownership.may_have_seen(path, is_folder=self._raced[path])
        else:
            self.ownership.doubt_absence(path)

    def _tell_rivals(self, path: str, *, is_folder: bool) -> None:
        """At once, since a third attempt may move it away before they end."""
        for rival in () if self.ownership.is_private(path) else self._around.observations:
            if rival is not self and path in rival._absent:
                rival._raced[path] = is_folder

    def _write(self, path: str, *, replaces: bool) -> None:
        self.ownership.write(path, replaces=replaces)
        if path in self.ownership.written:
            self._tell_rivals(path, is_folder=False)

    def earlier_output(self, inherited_folders: set[str]) -> str | None:
        """A file of the user's that it read, and that a run by hand may have left."""
        own, around = self.ownership, self._around
        around.output_names.update(map(os.path.basename, own.written.keys() - self.read))
        made = (own.made | inherited_folders) if self.read else ()
        tops = tuple(f"{folder}/" for folder in made if not around.places.is_scenery(folder))
        for path in sorted(self.read - self.downloads):
            is_alike = path.startswith(tops) or os.path.basename(path) in around.output_names
            if is_alike and not around.is_declared(path):
                return path
        return None

    def own_copy(self, path: str, private: str, began: float) -> str:
        """Where to read a file that the attempt should have written. Empty if it didn't."""
        path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        own, status = self.ownership, status_of(path)
        if own.is_private(path):
            return f"{private}/{self._facts.digests.key_of(path)}"
        if self._around.must_survey or self._facts.digests.is_cache(path):
            age = time.monotonic() - began
            if not status or status.st_ctime < time.time() - age - _CLOCK_TICK:
                return ""
            self.entries.setdefault(path, MISSING)
            return path
        path = path if path in own.written else os.path.realpath(path)
        own.is_own(path)
        is_changed = path in own.written and status and own.written[path] != signature(status)
        return path if is_changed else ""

    def use(self, kind: str, thread: int, raw: str, detail: Any) -> None:
        try:
            with self._around.lock:
                self._use(kind, thread, raw, detail)
        except OSError as error:
            self.fault = self.fault or error

    def _use(self, kind: str, thread: int, raw: str, detail: Any) -> None:
        if kind == "unseen":
            self.is_partial = True
        elif kind in ("rename", "link"):
            self._transfer(self._place(raw), self._place(detail), is_kept=kind == "link")
        elif kind == "run":
            self._run(raw, thread)
        elif not self._is_in_bulk(kind, raw, detail):
            self._use_one(kind, thread, self._place(raw, is_used=kind == "open"), detail)
        if kind in ("rename", "create", "remove"):  # any of which may be of a link
            self._real.clear()

    def _use_one(self, kind: str, thread: int, path: str | None, detail: Any) -> None:
        if not path:
            return
        if kind == "open":
            self._open(path, detail)
        elif kind == "look":
            self._look(path, reads=False)
        elif kind == "list":
            self._list(path, thread)
        elif kind == "bulk":
            if not within(path, self._facts.digests.folder):  # all of which counts already
                self.bulk[path] = self._around.contents(path)
        elif kind == "mkdir":
            self.ownership.make_folder(path)
            self._tell_rivals(path, is_folder=True)
        elif kind == "remove":
            self._look(path, reads=False)
            self.removed.add(path)
        else:
            self._write(path, replaces=kind == "create")

    def _is_in_bulk(self, kind: str, raw: str, flags: int | None) -> bool:
        """The short way for a data loader's many files."""
        only_reads = kind in ("look", "open") and not (flags or 0) & _WRITES
        return only_reads and self._real.get(raw.rpartition("/")[0]) in self.bulk

    def _place(self, raw: str, *, is_used: bool = False) -> str | None:
        """The real path, unless it is none of the study's business."""
        places = self._around.places
        if package := places.package(raw):
            if is_used and package[1]:
                self.packages.add(package)
            return None
        if "/../" not in raw and not self._counts("/" + os.path.normpath(raw).lstrip("/")):
            return None
        folder, name = os.path.split(raw.rstrip("/") or "/")
        path = os.path.normpath(os.path.join(self._behind_links(folder), name))
        return path if path == raw or self._counts(path) else None

    def _counts(self, path: str) -> bool:
        if self._around.places.is_ignored(path):
            return False
        is_cache = self._facts.digests.is_cache(path)
        self.used_cache |= is_cache and not is_trackers(path)
        return not is_cache

    def _behind_links(self, folder: str) -> str:
        """So that a file has one name. Where each link leads is an input."""
        if folder not in self._real:
            above, name = os.path.split(folder)
            path = (
                os.path.normpath(f"{self._behind_links(above)}/{name}".replace("//", "/"))
                if above != folder
                else "/"
            )
            if os.path.islink(path):
                if self._counts(path):
                    self._look(path, reads=False)
                path = os.path.realpath(path)
            self._real[folder] = path
        return self._real[folder]

    def _open(self, path: str, flags: int) -> None:
        if flags & _ONLY_A_HANDLE:
            self._look(path, reads=False)
            return
        mode = flags & os.O_ACCMODE
        writes = mode != os.O_RDONLY or flags & os.O_CREAT
        if writes and os.path.islink(path):
            path = os.path.realpath(path)
        if writes and flags & os.O_TRUNC:
            self._write(path, replaces=True)
            if self.ownership.crossing and path not in self.ownership.written:
                return  # it has given way, so the file stays its writer's
        if mode != os.O_WRONLY or flags & os.O_EXCL:
            self._look(path, reads=mode != os.O_WRONLY)
        if writes:
            self._write(path, replaces=False)
            if mode != os.O_WRONLY:
                self.ownership.is_own(path)

    def _run(self, raw: str, thread: int) -> None:
        if os.access(raw, os.X_OK):
            self.programs.add(os.path.normpath(raw))
            self.is_partial |= os.path.basename(raw) in _DELEGATES
            self._pythons.pop(thread, None)
            if os.path.basename(raw).startswith("python"):
                self._pythons[thread] = set()
            self.use("open", 0, raw, os.O_RDONLY)
        elif os.path.dirname(raw) not in self._facts.environment.programs:
            self.use("look", 0, raw, None)

    def _look(self, path: str, *, reads: bool) -> None:
        """A file's content counts even if it is only examined, as `make` does."""
        if self.ownership.is_own(path):
            return
        status = link = status_of(path, follow=False)
        if link and stat.S_ISLNK(link.st_mode):
            status = status_of(path)
        known = self.files.get(path)
        if known and status and known.signature == signature(status):
            if not reads or path in self.read:
                return
        elif status and stat.S_ISDIR(status.st_mode) and path in self.entries:
            return
        is_declared = self._around.is_declared(path)
        if link and path in self._absent and path not in self.downloads:
            self._doubt_absence(path)
        if link and not is_declared and not self.ownership.admit(path, link, reads=reads):
            status = None
        if not status:
            self.entries.setdefault(path, MISSING)
            self._absent.update(() if is_declared else [path])
        elif not stat.S_ISREG(status.st_mode):
            self.entries.setdefault(path, self._ask("entry", path))
        elif known or len(self.files) < MOST_FILES:
            self._see(path, status, known)
            self.read.update([path] if reads else ())
        elif not self._facts.owners.names_in(os.path.dirname(path)):
            self.bulk[os.path.dirname(path)] = self._around.contents(os.path.dirname(path))
        else:
            self._see(path, status, known)

    def _see(self, path: str, status: os.stat_result, known: Sight | None) -> None:
        try:
            sight = self._around.sight(path, status)
        except OSError:  # the trial can't read it either
            sight = Sight(signature(status), status.st_size, MISSING)
        if known and path in self.read and known.signature != sight.signature:
            if sight.digest is None or sight.digest != known.digest:
                sight = sight._replace(digest=UNSETTLED)
        elif known and known.digest == UNSETTLED:
            return
        self.files[path] = sight
        self._sightings += 1

    def _list(self, folder: str, thread: int) -> None:
        self.hear()
        pattern = self._patterns.pop((thread, folder), None)
        if pattern is None:
            pattern = FOR_IMPORTS if self._is_starting_up(thread, folder) else ""
        if pattern == FOR_IMPORTS:
            self.import_path.add(folder)
            return
        if not self._around.is_declared(folder):
            self.ownership.admit_listing(folder, pattern)
        if (folder, pattern) not in self.listings:
            self.listings[folder, pattern] = self._ask("names", folder, pattern)

    def _is_starting_up(self, thread: int, folder: str) -> bool:
        """A new Python lists each folder of PYTHONPATH once, before it has a probe."""
        if thread not in self._pythons or folder in self._pythons[thread]:
            return False
        self._pythons[thread].add(folder)
        variables = text_of(f"/proc/{thread}/environ").split("\0")
        paths = (own[11:].split(":") for own in variables if own.startswith("PYTHONPATH="))
        starts = (os.path.join(f"/proc/{thread}/cwd", path) for path in next(paths, []))
        return folder in map(os.path.realpath, starts)

    def _transfer(self, source: str | None, target: str | None, *, is_kept: bool) -> None:
        is_folder = source in self.ownership.made or os.path.isdir(source or "")
        is_folder = is_folder and not os.path.islink(source or "")
        if source and source not in self.ownership.written and not is_folder:
            self._look(source, reads=True)
        if source and not is_kept:
            self.removed.add(source)
        if source and target and is_folder:
            if source in self._absent:
                self._doubt_absence(source)
            self.ownership.mind(source)
            self._around.telling.add(target)
            self._look(target, reads=False)
            self.ownership.carry_over(source, target)
            self._tell_rivals(target, is_folder=True)
        elif target:
            self._write(target, replaces=True)
            self.hear()
            self.downloads.update([target] if source in self.downloads else ())

    def _ask(self, kind: str, path: str, *more: str) -> str:
        return self._facts.answer(fact(kind, self._facts.digests.key_of(path), *more))
