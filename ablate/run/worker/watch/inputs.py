"""From what an attempt was seen to use, to the version that its result is valid for."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.surroundings import SMALL, Surroundings
from ablate.store.trials import packages
from ablate.store.trials.digests import MISSING, UNSETTLED, signature, status_of, within
from ablate.store.trials.environment import SLURM_SETUP, matters
from ablate.store.trials.facts import fact, text_of
from ablate.store.trials.layout import names_in, read_json

MOST_SCRIPTS = 300  # files, other than Python's, that are searched for the names of variables
MOST_COMPARED = 1000  # files of one folder, by their times
_LARGEST_PROGRAM = 2**25
_IMPORTED = re.compile(r"(?:alias\(name|ImportFrom\(module)='([\w.]+)'")
_VARIABLE = re.compile(r"(?:\$\{?(?:oc\.env:)?|\bENV\w*\W+|getenv\W+)([A-Za-z_]\w*)")


@dataclass
class Used:
    files: dict[str, str] = field(default_factory=dict)
    packages: dict[str, str] = field(default_factory=dict)
    facts: dict[str, str] = field(default_factory=dict)
    cache: bool = False

    def __or__(self, later: "Used") -> "Used":
        files = later.files | self.files
        files |= {key: UNSETTLED for key, digest in later.files.items() if digest != files[key]}
        facts = later.facts | self.facts
        return Used(files, later.packages | self.packages, facts, self.cache or later.cache)


class Inputs:
    def __init__(self, around: Surroundings) -> None:
        self._around, self._facts, self._digests = around, around.facts, around.facts.digests
        self._layout = around.layout
        # Answers that are slow to get. Should one change, the result is stale, which is safe.
        self._answers: dict[str, str] = {}
        self._named: dict[tuple[object, ...], dict[str, str]] = {}
        self._import_path: set[str] = set()  # a fork searches it without listing it again
        self._files_of_version: dict[str, list[str]] = {}
        self._saved: tuple[Used | None, str] = None, ""

    def beforehand(self, texts: Iterable[str], *, is_blind: bool) -> Used:
        """What counts without being seen, given the texts in the config and the command."""
        used = Used()
        self._count_variables(used, [SLURM_SETUP] if "SLURM_ARRAY_JOB_ID" in os.environ else [])
        for path in self._around.declared:
            used.files[self._digests.key_of(path)] = self._digests.of(path)
        texts = list(texts)
        self._count_variables(used, (name for text in texts for name in _VARIABLE.findall(text)))
        if is_blind:
            for path in {self._digests.folder, *self.paths_in(texts)}:
                if path == self._digests.folder or not within(path, self._digests.folder):
                    key = self._digests.key_of(path)
                    if os.path.isdir(path):
                        used.facts[fact("everything", key)] = self._ask_now("everything", key)
                    else:
                        used.files[key] = self._digests.of(path)
        return used

    def paths_in(self, texts: Iterable[str]) -> Iterator[str]:
        for text in texts:
            path = self._digests.path_of(text.rpartition("=")[2].strip("'"))
            is_above = within(self._digests.folder, path)
            if not is_above and status_of(path) and not self._around.places.is_ignored(path):
                yield from [] if self._digests.is_cache(path) else [path]

    def seen_in(self, seen: Observation) -> Used:
        used = Used(cache=seen.used_cache)
        self._files(seen, used)
        self._entries(seen, used)
        for (folder, pattern), digest in seen.listings.items():
            question = fact("names", self._digests.key_of(folder), pattern)
            if any(within(path, folder) for path in (*seen.downloads, *seen.removed)):
                digest = self._facts.answer(question)
            if os.path.isdir(folder) or folder not in seen.removed:
                used.facts[question] = digest
        self._ages(seen, used)
        for folder, state in seen.bulk.items():
            used.facts[fact("contents", self._digests.key_of(folder))] = state
        for program in seen.programs:
            if os.path.dirname(program) in self._facts.environment.programs:
                self._remember(used, "program", os.path.basename(program))
        self._packages(seen, used)
        self._code(seen, used)
        return used

    def save(self, used: Used) -> str:
        if used.cache:
            used = Used(self._behind_caches(used.files)) | used
        saved = self._saved  # other jobs' threads replace it
        if used != saved[0]:
            version = {"files": used.files, "packages": used.packages, "facts": used.facts}
            code = self._layout.save_version(version | {"python": packages.PYTHON})
            saved = self._saved = used, code
        return saved[1]

    def _files(self, seen: Observation, used: Used) -> None:
        for path in seen.downloads:
            if (status := status_of(path)) and os.path.isfile(path):
                seen.files[path] = self._around.sight(path, status)
        for path, sight in seen.files.items():
            is_replaced = path in seen.ownership.written or path in seen.removed
            if path not in seen.read and (is_replaced or self._facts.owners.of(path)):
                continue  # an output that it only made sure of
            status, digest = status_of(path), sight.digest
            if status and signature(status) == sight.signature:
                digest = digest or self._digests.of_file(path, status)
            elif not digest or (
                # Python reads a module at once. Other files may be read for a long time.
                not path.endswith(".py")
                and (not status or self._around.sight(path, status).digest != digest)
            ):
                digest = UNSETTLED
            key = self._digests.key_of(path)
            if sight.has_keys:
                used.facts[fact("settings", key)] = digest
            else:
                used.files[key] = digest

    def _ages(self, seen: Observation, used: Used) -> None:
        """A trial that examines listed files and opens only some may have gone by their times."""
        listed = {folder for folder, _ in seen.listings}
        examined: dict[str, list[str]] = {folder: [] for folder in listed}
        for path in seen.files if listed else ():
            if self._digests.key_of(path) in used.files:
                examined.get(os.path.dirname(path), []).append(path)
        for paths in examined.values():
            if 1 < len(paths) <= MOST_COMPARED and 0 < len(seen.read.intersection(paths)) < len(
                paths
            ):
                keys = sorted(map(self._digests.key_of, paths))
                used.facts[fact("ages", *keys)] = self._ask_now("ages", *keys)

    def _entries(self, seen: Observation, used: Used) -> None:
        own = seen.ownership
        outputs = own.used_folders() if seen.entries else set()
        gone = tuple(f"{path}/" for path in own.made if not os.path.exists(path))
        for path, state in seen.entries.items():
            is_passing = (path in own.written or path in own.made) and not os.path.lexists(path)
            is_scenery = state != MISSING and self._around.places.is_scenery(path)
            is_ours = is_scenery or path in seen.removed or is_passing
            is_download = any(within(file, path) for file in seen.downloads)
            # A folder of outputs matters only if the trial could have found its inputs there.
            is_output = path in outputs and not (
                state == MISSING
                and any(f.startswith(f"{path}/") for f in own.read_back - own.made)
                and self._ask_now("entry", self._digests.key_of(path)) == MISSING
            )
            is_search = os.path.dirname(path) in self._facts.environment.programs
            is_search = is_search and not within(path, self._digests.folder)
            if not (is_ours or is_download or is_output or is_search or path.startswith(gone)):
                used.facts[fact("entry", self._digests.key_of(path))] = state

    def _packages(self, seen: Observation, used: Used) -> None:
        ours = set(map(os.path.realpath, packages.sites())) if seen.packages else set()
        for site, module in seen.packages:
            providers = packages.providers(site).get(module, [])
            for found in providers:
                if os.path.realpath(site) in ours:
                    used.packages[found.name] = found.version
                    self._remember(used, "build", found.name)
                else:
                    self._remember(used, "build_at", self._digests.key_of(found.metadata))
            for path in [] if providers else [f"{site}/{module}", f"{site}/{module}.py"]:
                if os.path.exists(path):  # put there by hand
                    used.files[self._digests.key_of(path)] = self._digests.of(path)

    def _code(self, seen: Observation, used: Used) -> None:
        """Where modules are found, and the variables that the code reads or names."""
        self._count_variables(used, (name for (name,) in seen.notes.get("variable", ())))
        missed = {name for (name,) in seen.notes.get("missed", ())}
        for name in missed:
            self._remember(used, "installed", name)
        sources = [path for path in seen.files if path.endswith(".py")]
        self._import_path |= seen.import_path
        if seen.import_path or sources or missed or seen.packages:
            names = (n for p in sources for n in _IMPORTED.findall(text_of(p)))
            modules = {part for name in names for part in name.split(".")} | missed
            modules |= {os.path.basename(path)[:-3] for path in sources}
            modules |= {module for _, module in seen.packages}
            wanted = sorted(modules - sys.stdlib_module_names)
            for key in map(self._digests.key_of, [*self._import_path]):
                used.facts[fact("modules", key, *wanted)] = self._ask_now("modules", key, *wanted)
            self._remember(used, "search", *wanted)
        outside = [path for path in seen.read if not within(path, self._digests.folder)]
        if outside:
            self._count_search_paths(outside, used)
        scripts = [
            path
            for path, sight in seen.files.items()
            if path in seen.read and not path.endswith(".py")
            if sight.size < (_LARGEST_PROGRAM if path in seen.programs else SMALL)
        ]
        if searched := sorted({*sources, *scripts[:MOST_SCRIPTS]}):
            any_case = "environment" in seen.notes  # a library has read all variables for them
            state = any_case, *((path, seen.files[path].digest) for path in searched)
            if state not in self._named:
                keys, named = list(map(self._digests.key_of, searched)), Used()
                question = fact("named", "any case" if any_case else "", *keys)
                named.facts[question] = self._facts.answer(question)
                self._count_variables(named, self._facts.variables_named(keys, any_case=any_case))
                self._named[state] = named.facts
            used.facts |= self._named[state]

    def _count_search_paths(self, files: list[str], used: Used) -> None:
        """The variables and editable installs that led to files outside the project."""

        def leads_there(folders: Iterable[str]) -> bool:
            tops = tuple(f"{top.rstrip('/')}/" for top in folders if top.count("/") > 1)
            tops = tuple(top for top in tops if not self._digests.folder.startswith(top))
            return any(f"{file}/".startswith(tops) or f"{file[:-3]}/" in tops for file in files)

        self._count_variables(used, (n for n, v in os.environ.items() if leads_there(v.split(":"))))
        for site in packages.sites():
            for name in names_in(site):
                is_pointer = name.endswith(".pth") or name.startswith("__editable__")
                if is_pointer and leads_there(re.findall(r"/[^'\n]+", text_of(f"{site}/{name}"))):
                    used.files[self._digests.key_of(f"{site}/{name}")] = self._digests.of(
                        f"{site}/{name}"
                    )

    def _count_variables(self, used: Used, names: Iterable[str]) -> None:
        for name in filter(matters, names):
            self._remember(used, "variable", name)

    def _behind_caches(self, own: dict[str, str]) -> dict[str, str]:
        """A cache may derive from anything that trials of this code used."""
        for code in self._layout.versions():
            if code not in self._files_of_version:
                version = read_json(self._layout.version(code)) or {}
                self._files_of_version[code] = list(version.get("files", ()))
        related = (keys for keys in self._files_of_version.values() if own.keys() & set(keys))
        keys = {key for keys in related for key in keys} - own.keys()
        digests = self._digests
        return {key: digests.of(key) for key in keys if not digests.is_cache(digests.path_of(key))}

    def _remember(self, used: Used, kind: str, *subjects: str) -> None:
        question = fact(kind, *subjects)
        if question not in self._answers:
            self._answers[question] = self._facts.answer(question)
        used.facts[question] = self._answers[question]

    def _ask_now(self, kind: str, *subjects: str) -> str:
        return self._facts.answer(fact(kind, *subjects))
