"""Deciding what a result depends on: what the trial read, less what trials wrote."""

import glob
import os
import stat
from typing import NamedTuple

from ablate.run.worker import paths
from ablate.run.worker.messages import Request, Setup
from ablate.run.worker.outputs import Outputs
from ablate.run.worker.trace import Events
from ablate.store.trials import packages
from ablate.store.trials.digests import (
    NAMES_OF,
    UNSETTLED,
    Digests,
    source_digest,
    status_of,
    within,
)
from ablate.store.trials.layout import Document, Layout, read_json

MOST_NAMED = 20  # files that a record lists as written, or read back
MOST_FOLDERS = 50  # of files read in bulk; beyond this, their common folder stands for them


class Named(NamedTuple):
    """A path in the config or command, which code that the probe can't see may read."""

    status: os.stat_result | None  # before the trial
    sounds_like_output: bool


class Inputs:
    def __init__(self, setup: Setup, layout: Layout) -> None:
        self.inherited_files: dict[str, str] = {}
        self._inherited_packages: dict[str, str] = {}
        self._setup = setup
        self._layout = layout
        self._digests = Digests(setup["folder"], setup["spec_file"], setup["cache"])
        self._declared = [self._digests.key_of(self._digests.path_of(k)) for k in setup["inputs"]]
        self._declared_before: dict[str, str] = {}
        self._inherited_a_cache = False
        self._spelled: set[str] = set()  # paths in the source to files that native code reads
        self._files_of_version: dict[str, list[str]] = {}
        self._saved: tuple[Document, str] = ({}, "")
        self._plain_code = ""  # of a trial that used nothing but what it inherited

    def inherit(self, events: Events, began: int) -> bool:
        """Count what was imported ahead for every trial. False if the imports wrote a file."""
        outputs = Outputs(self._layout.root, events, "", began, self._setup["began"])
        self.inherited_files |= self._files(events, {}, outputs)
        self._inherited_packages |= self._packages(events, self.inherited_files)
        self._plain_code = ""
        self._inherited_a_cache |= any(
            self._digests.is_exempt(p) for p, _ in events.get("read", ())
        )
        return not outputs.crossed and not any(map(self._counts, outputs.lasting()))

    def named_in(self, request: Request) -> dict[str, Named]:
        """Call this just before the trial starts."""
        self._declared_before = {key: self._digests.of(key) for key in self._declared}
        named = {}
        for key, text in paths.mentions(request):
            if text and len(text) < 1024 and "{" not in text and "\0" not in text:
                path = self._digests.path_of(text)
                status = status_of(path)
                if (status or "." in text or "/" in text) and self._counts(path):
                    named[path] = Named(status, bool(paths.NAMES_AN_OUTPUT.search(key)))
        return named

    def conclude(
        self, events: Events, named: dict[str, Named], request: Request, folder: str, started: int
    ) -> Document:
        """The attempt's code version, and what it did that may make its value wrong."""
        is_plain = not named and not self._declared and events.keys() <= {"result"}
        is_plain = is_plain and not self._spelled
        if is_plain and self._plain_code:
            return {"code": self._plain_code}
        outputs = Outputs(self._layout.root, events, folder, started, self._setup["began"])
        files = self._files(events, named, outputs)
        if "command" in request:
            files = self._around(request["command"], events, named, outputs) | files
        for key, before in self._declared_before.items():
            files[key] = before if before == self._digests.of(key) else UNSETTLED
        files |= self.inherited_files
        files = self._read_natively(outputs) | files
        cached = (path for path, _ in events.get("read", ()) if self._digests.is_exempt(path))
        if self._inherited_a_cache or outputs.crossed or any(cached):
            files = self._behind_caches(files) | files
        used = self._packages(events, files) | self._inherited_packages
        version = {"files": files, "packages": used, "python": packages.PYTHON}
        if version != self._saved[0]:
            self._saved = version, self._layout.save_version(version)
        if is_plain and "command" not in request:
            self._plain_code = self._saved[1]
        key_of = self._digests.key_of
        conclusion: Document = {"code": self._saved[1]}
        if wrote := [key_of(path) for path in outputs.lasting() if self._counts(path)]:
            conclusion["wrote"] = sorted(wrote)[:MOST_NAMED]
        if read_back := [key_of(path) for path in outputs.read_back]:
            conclusion["read_back"] = sorted(read_back)[:MOST_NAMED]
        if crossed := sorted(key_of(p) for p in outputs.crossed if key_of(p) not in self._declared):
            conclusion["cautions"] = [["shared_file", _crossing(key)] for key in crossed[:3]]
        return conclusion

    def _read_natively(self, outputs: Outputs) -> dict[str, str]:
        """Files that the source names, of formats that libraries open out of the probe's sight."""
        return {
            self._digests.key_of(path): self._digests.of(path)
            for path in self._spelled
            if (status := status_of(path)) and status.st_ctime_ns <= outputs.started
            if self._counts(path) and not outputs.includes(path, status.st_ctime_ns)
        }

    def _behind_caches(self, own: dict[str, str]) -> dict[str, str]:
        """Another trial's file may derive from anything that trials of this code used."""
        for code in self._layout.versions():
            if code not in self._files_of_version:
                version = read_json(self._layout.version(code)) or {}
                self._files_of_version[code] = list(version.get("files", ()))
        related = (keys for keys in self._files_of_version.values() if own.keys() & set(keys))
        keys = {key for keys in related for key in keys} - own.keys()
        digests = self._digests
        return {key: digests.of(key) for key in keys if not digests.is_exempt(digests.path_of(key))}

    def _counts(self, path: str) -> bool:
        project = self._setup["folder"]
        return not (
            within(project, path) or self._digests.is_exempt(path) or paths.is_system(path, project)
        )

    def _files(self, events: Events, named: dict[str, Named], outputs: Outputs) -> dict[str, str]:
        found = {}
        for path, source in events.get("source", ()):
            if self._counts(path) and not outputs.is_own(path):
                digest = source_digest(os.fsencode(source)) if path.endswith(".py") else None
                found[path] = digest or self._digests.of(path, outputs.started)
                self._spelled.update(
                    map(self._digests.path_of, paths.READ_NATIVELY.findall(source))
                )
        for path, when in events.get("read", ()):
            if path not in found and self._counts(path) and not outputs.includes(path, int(when)):
                found[path] = self._digests.of(path, unchanged_since=int(when))
        unseen = {path: (int(when), True) for path, when in events.get("passed", ())}
        for path, (before, is_output) in named.items():
            if before is None:
                outputs.adopt_if_present(path)
            elif stat.S_ISREG(before.st_mode):
                unseen[path] = before.st_ctime_ns, is_output
            elif not is_output and not any(within(p, path) for p in [*found, *outputs.touched]):
                unseen[path] = outputs.started, False
        for path, (since, may_be_output) in unseen.items():
            if path in found or not self._counts(path):
                continue
            if not outputs.includes_unseen(path, since, may_be_output):
                found[path] = self._digests.of(path, unchanged_since=since)
        for folder in self._bulk_folders(events, outputs):
            found[folder] = self._digests.of(folder, unchanged_since=outputs.started)
        files = {self._digests.key_of(path): digest for path, digest in found.items()}
        return files | self._listings(events, found, outputs)

    def _bulk_folders(self, events: Events, outputs: Outputs) -> list[str]:
        folders = sorted({path for (path,) in events.get("bulk", ())})
        if len(folders) > MOST_FOLDERS and self._counts(common := os.path.commonpath(folders)):
            folders = [common]
        return [path for path in folders if self._counts(path) and not outputs.wrote_in(path)]

    def _listings(self, events: Events, read: dict[str, str], outputs: Outputs) -> dict[str, str]:
        """A new file beside those that a trial listed and read would be read too."""
        listed = {path for (path,) in events.get("listed", ())}
        kinds = {(os.path.dirname(path), os.path.splitext(path)[1]) for path in read if listed}
        keys = [
            f"{NAMES_OF}{glob.escape(self._digests.key_of(folder))}/*{suffix}"
            for folder, suffix in kinds
            if folder in listed and suffix != ".py" and self._counts(folder)
            if not outputs.wrote_in(folder)
        ]
        return {key: self._digests.of(key) for key in keys}

    def _around(
        self, words: list[str], events: Events, named: dict[str, Named], outputs: Outputs
    ) -> dict[str, str]:
        """The source files near a command, except for Python's, whose imports the probe saw."""
        probed = "python" in events
        if probed and os.path.basename(words[0]).startswith("python"):
            return {}
        scripts = [p for p in named if p.endswith(paths.SOURCE_SUFFIXES) and named[p].status]
        folders = {os.path.dirname(path) for path in scripts} or {self._setup["folder"]}
        return {
            self._digests.key_of(path): self._digests.of(path, outputs.started)
            for path in paths.sources_around(folders)
            if self._counts(path) and not (probed and path.endswith(".py"))
        }

    def _packages(self, events: Events, files: dict[str, str]) -> dict[str, str]:
        """The imported distributions. Those of another environment are added to `files`."""
        used = {}
        for site, module in {tuple(fields) for fields in events.get("package", ())}:
            is_ours = os.path.realpath(site) in map(os.path.realpath, packages.sites())
            for name, version, metadata in packages.providers(site).get(module, ()):
                if is_ours:
                    used[name] = version
                else:
                    key = self._digests.key_of(f"{metadata}/METADATA")
                    files[key] = self._digests.of(key)
        return used


def _crossing(key: str) -> str:
    return (
        f"read {key}, which other trials write, so results can cross between variants. Keep it "
        "under ABLATE_TRIAL_DIR, or list it under cache if it is shared on purpose"
    )
