"""Copying the files that may hold a command's metrics, before a later trial can touch them."""

import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress

from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.paths import ANY_OTHER, IN_TRIAL_DIR, mark_of, matcher

# Beside what `output` names, these are kept in case it comes to name them.
_LIKELY = re.compile(r"\.(json|jsonl|ndjson|csv|tsv)\Z|tfevents[^/]*\Z", re.IGNORECASE)
MOST_SPARE_BYTES = 2**24
MOST_LISTED = 200


class Keeper:
    def __init__(self, around: Surroundings, seen: Observation, name: str, began: float) -> None:
        self.continued: set[str] = set()  # named by `output`, and begun by someone else
        self._around, self._seen, self._began = around, seen, began
        self._folder, self._kept = around.layout.attempt(name), around.layout.kept(name)
        self._digests = around.facts.digests

    def keep(self, attempt: Attempt, sought: str | None) -> None:
        own, files = self._seen.ownership, dict(self._written())
        is_blind = self._around.must_survey or self._seen.used_cache
        named = self._named(sought, files, is_blind) if sought else {}
        for key, path in named.items():
            self._copy(path, attempt)
            attempt.kept.append(key)
            if own.written.get(path) and not key.endswith(".json"):
                self.continued.add(path)
        others = sorted(files.keys() - named.keys(), key=lambda k: (not _LIKELY.search(k), len(k)))
        room = MOST_SPARE_BYTES
        for key in others[:MOST_LISTED]:
            path, is_kept = self._where(files[key]), False
            with suppress(OSError):
                if _LIKELY.search(key) and (size := os.path.getsize(path)) <= room:
                    self._copy(path, attempt)
                    room -= size
                    # Asked after copying, since a rival enters its name before it writes.
                    is_kept = key.startswith(IN_TRIAL_DIR) or own.is_alone_in(files[key])
            (attempt.kept if is_kept else attempt.unkept).append(key)
        attempt.unkept += [ANY_OTHER] if is_blind or len(others) > MOST_LISTED else []
        attempt.sought = mark_of(sought)

    def _written(self) -> Iterator[tuple[str, str]]:
        """Each file's key and path."""
        for folder, below, names in os.walk(self._folder):
            if folder == self._folder and self._seen.ownership.is_private(self._digests.folder):
                below[:] = [name for name in below if name != "files"]
            for path in (f"{folder}/{name}" for name in names):
                if os.path.isfile(path):
                    yield IN_TRIAL_DIR + path[len(self._folder) + 1 :], path
        for path in list(self._seen.ownership.written):
            if os.path.isfile(self._where(path)):
                yield self._digests.key_of(path), path

    def _where(self, path: str) -> str:
        is_private = self._seen.ownership.is_private(path) and not path.startswith(self._folder)
        return f"{self._folder}/files/{self._digests.key_of(path)}" if is_private else path

    def _named(self, sought: str, files: dict[str, str], is_blind: bool) -> dict[str, str]:
        """Those of the files that `output` names which this attempt wrote, and where they are."""
        is_named = matcher(sought, self._digests).match
        found = {key: path for key, path in files.items() if is_named(key)}
        if sought.startswith(IN_TRIAL_DIR):
            literal = os.path.normpath(sought).replace(IN_TRIAL_DIR, f"{self._folder}/")
            return {os.path.normpath(sought): literal} if os.path.isfile(literal) else found
        literal = self._digests.path_of(sought)
        paths = [] if found or "*" in sought else [literal]
        if is_blind:
            paths += glob.glob(glob.escape(literal).replace("[*]", "*"), recursive=True)
        known = {os.path.realpath(path) for path in found.values()}
        found |= {self._digests.key_of(p): p for p in paths if os.path.realpath(p) not in known}
        for key, path in found.items():
            if not key.startswith(IN_TRIAL_DIR):
                found[key] = self._seen.own_copy(path, f"{self._folder}/files", self._began)
        return {key: path for key, path in found.items() if os.path.isfile(path)}

    def _copy(self, path: str, attempt: Attempt) -> None:
        os.makedirs(self._kept, exist_ok=True)
        shutil.copyfile(path, f"{self._kept}/{len(attempt.kept)}")
