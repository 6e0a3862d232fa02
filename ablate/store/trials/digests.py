"""Hashes of what trials depend on. The worker records them, and the store compares them.

A key is a path from the spec's folder. It names a file, a folder, a glob, or after `NAMES_OF`
(in stores of release 0.1) a glob of which only the matching names count.
"""

import ast
import glob
import hashlib
import os
import re
import stat
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache

from ablate.store.trials.layout import FOLDER, Layout, read_json, write_atomically

MISSING = "absent"
UNSETTLED = "changed during the trial"  # equals no digest, so the result is stale at once
NAMES_OF = "names of "

CLUTTER = {FOLDER, ".git", "__pycache__", ".ipynb_checkpoints", ".DS_Store", "mlruns", "mlflow.db"}
# What all runs share on purpose, as they would a tracker's server: MLflow's records, though not
# its artifacts, and W&B's links to the latest run and the note of its helper's port.
is_trackers = re.compile(
    r"/(mlruns(?!/.*/artifacts/)(/.*)?|mlflow\.db(-\w+)?|wandb/(latest-run|debug[^/]*\.log)[.\d]*"
    r"|tmp\w+/port-\d+\.txt)$"
).search
MOST_FILES_READ = 10_000  # larger folders are compared by names, sizes and times
MOST_BYTES_READ = 4 * 2**30
WORTH_SAVING = 16 * 2**20
SETTLING_NS = 2 * 10**9  # a second edit within one tick of the clock would keep the signature

Files = list[tuple[str, os.stat_result]]


def signature(status: os.stat_result) -> str:
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def status_of(path: str, *, follow: bool = True) -> os.stat_result | None:
    try:
        return os.stat(path, follow_symlinks=follow)
    except (OSError, ValueError):
        return None


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def hashed(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def joined(lines: Iterable[str]) -> str:
    return hashed(os.fsencode("\0".join(lines)))


@lru_cache(maxsize=4096)
def essence(source: bytes) -> bytes:
    """Python less its comments and formatting. Docstrings stay, since they can be prompts."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.dump(ast.parse(source)).encode()
    except (SyntaxError, ValueError, RecursionError):
        return source


class Digests:
    def __init__(self, folder: str, cache: Iterable[str] = ()) -> None:
        self.folder = folder
        self._saved = Layout(f"{folder}/{FOLDER}").digests
        named = [self.path_of(entry) for entry in cache]
        self.caches = list(dict.fromkeys([*named, *map(os.path.realpath, named)]))
        self._known: dict[str, str] = {}

    def path_of(self, key: str) -> str:
        key = os.path.expanduser(key.removeprefix(NAMES_OF))
        return os.path.normpath(os.path.join(self.folder, key))

    def key_of(self, path: str) -> str:
        """Relative where the file would move with the project, so that moving changes nothing."""
        if path.startswith(f"{self.folder}/"):
            return path[len(self.folder) + 1 :]
        common = os.path.commonpath([path, self.folder])
        home = os.path.expanduser("~")
        is_project = common == self.folder or os.path.exists(f"{common}/.git")
        if is_project or (common.count("/") > 1 and common != home):
            return os.path.relpath(path, self.folder)
        return f"~{path[len(home) :]}" if home != "/" and within(path, home) else path

    def is_cache(self, path: str) -> bool:
        """Declared caches belong to no trial, and are never inputs."""
        return bool(is_trackers(path.removeprefix(self.folder))) or any(
            within(path, entry) or fnmatchcase(path, entry) or fnmatchcase(path, f"{entry}/*")
            for entry in self.caches
        )

    def of(self, key: str) -> str:
        path = self.path_of(key)
        status = status_of(path)
        if status and stat.S_ISREG(status.st_mode):
            files = [(path, status)]
        else:
            files = sorted(self.files_in(path) if status else self._matches(key))
        if not files:
            return MISSING
        if key.startswith(NAMES_OF):
            return joined(os.path.basename(name) for name, _ in files)
        return self.of_file(*files[0]) if files[0][0] == path else self.of_many(path, files)

    def of_file(self, path: str, status: os.stat_result) -> str:
        def compute() -> str:
            with open(path, "rb") as file:
                if path.endswith(".py"):
                    return hashed(essence(file.read()))
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]

        try:
            return self._remembered([(path, status)], compute)
        except OSError:
            return MISSING

    def files_in(self, folder: str) -> Iterator[tuple[str, os.stat_result]]:
        visited = set()
        for parent, folders, names in os.walk(folder, followlinks=True):
            real = os.path.realpath(parent)
            if real in visited or self.is_cache(parent):
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(set(folders) - CLUTTER)
            yield from self._regular(f"{parent}/{name}" for name in names if name not in CLUTTER)

    def _matches(self, key: str) -> Iterator[tuple[str, os.stat_result]]:
        pattern = os.path.expanduser(key.removeprefix(NAMES_OF))
        matches = glob.iglob(pattern, root_dir=self.folder, recursive=True)
        return self._regular(map(self.path_of, matches))

    def _regular(self, paths: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
        for path in paths:
            status = status_of(path)
            if status and stat.S_ISREG(status.st_mode) and not self.is_cache(path):
                yield path, status

    def of_many(self, top: str, files: Files) -> str:
        shared = len(os.path.commonpath([top, files[0][0], files[-1][0]]))
        if len(files) > MOST_FILES_READ or sum(s.st_size for _, s in files) > MOST_BYTES_READ:
            return joined(f"{p[shared:]} {s.st_size} {int(s.st_mtime)}" for p, s in files)
        return self._remembered(
            [(top, files[0][1]), *files],
            lambda: joined(f"{p[shared:]} {self.of_file(p, s)}" for p, s in files),
        )

    def _remembered(self, files: Files, compute: Callable[[], str]) -> str:
        """Read files only once for as long as they stay untouched; big ones, only once ever."""
        state = joined(f"{path} {signature(status)}" for path, status in files)
        if digest := self._known.get(state):
            return digest
        costly = sum(status.st_size + 2**14 for _, status in files) > WORTH_SAVING
        settled = max(status.st_ctime_ns for _, status in files) < time.time_ns() - SETTLING_NS
        saved: str | None = read_json(f"{self._saved}/{state}") if costly else None
        digest = saved or compute()
        if settled:
            self._known[state] = digest
            if costly and not saved and os.path.isdir(os.path.dirname(self._saved)):
                with suppress(OSError):
                    write_atomically(f"{self._saved}/{state}", f'"{digest}"')
        return digest
