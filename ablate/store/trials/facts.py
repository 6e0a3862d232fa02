"""What a trial can depend on besides the content of a file.

A fact is a question about the world, such as which names a folder has. The worker stores the
answer that a trial got, and the store asks again. Both ask here.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable
from functools import lru_cache
from time import time_ns

from ablate.credentials import without_keys
from ablate.store.trials import packages
from ablate.store.trials.digests import (
    CLUTTER,
    MISSING,
    SETTLING_NS,
    Digests,
    essence,
    hashed,
    joined,
    signature,
    status_of,
)
from ablate.store.trials.environment import Environment
from ablate.store.trials.layout import holds_results, names_in
from ablate.store.trials.owners import Owners

_CHANGES = {
    "settings": "{} changed",
    "names": "the files in {} changed",
    "contents": "something in {} changed",
    "everything": "something in {} changed",
    "ages": "{} or a file beside it is now older or newer than the others",
    "modules": "a module in {} was added or removed",
    "search": "a module is now found elsewhere",
    "installed": "{} is now installed",
    "build": "{} was reinstalled or edited",
    "build_at": "{} was reinstalled or edited",
    "program": "{} is now another program",
    "variable": "the variable {} changed",
    "named": "a variable that the code names was set or changed",
}


def fact(kind: str, *subjects: str) -> str:
    return "\0".join([kind, *subjects])


def change_in(question: str, now: str) -> str:
    kind, subject, *_ = question.split("\0")
    if kind == "entry":
        return f"{subject} {'is gone' if now == MISSING else 'has appeared or moved'}"
    return _CHANGES[kind].format("the spec's folder" if subject == "." else subject)


def is_an_edit(question: str, now: Callable[[str], str]) -> bool:
    """Whether a change in its answer is on purpose, as opposed to being asked from elsewhere."""
    kind, _, subjects = question.partition("\0")
    if kind == "variable":
        return now(question) != MISSING  # it may have been set for the run alone
    is_about_files = kind in ("entry", "settings", "names", "contents", "everything")
    return is_about_files and subjects.partition("\0")[0] != "."  # reports are put there


def text_of(path: str) -> str:
    """A file as its digest sees it."""
    try:
        with open(path, "rb") as file:
            content = file.read()
    except OSError:
        return ""
    return (essence(content) if path.endswith(".py") else content).decode("latin-1")


@lru_cache(maxsize=1024)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"[A-Za-z_]\w*", text.replace("\\n", " "), re.ASCII))


class Facts:
    def __init__(self, digests: Digests, spec_file: str | None, environment: Environment) -> None:
        self.digests = digests
        self.environment = environment
        self.owners = Owners(digests)
        self._spec_file = spec_file and digests.path_of(spec_file)
        self._listings: dict[tuple[str, str], tuple[str, str]] = {}

    def answer(self, question: str) -> str:
        kind, *subjects = question.split("\0")
        ask: Callable[..., str] = getattr(self, f"_{kind}")
        return ask(*subjects)

    def variables_named(self, keys: Iterable[str], *, any_case: bool) -> list[str]:
        """The set variables that these files name, whole or by a prefix such as `APP_`."""
        words = set().union(*(_words(text_of(self.digests.path_of(key))) for key in keys))
        words |= {word.upper() for word in words} if any_case else set()
        prefixes = tuple(word for word in words if word.endswith("_") and word.strip("_"))
        return sorted(n for n in self.environment.variables if n in words or n.startswith(prefixes))

    def is_users(self, path: str) -> bool:
        """Neither ablate nor a trial put it there."""
        is_ablates = path == self._spec_file or (
            os.path.dirname(path) == self.digests.folder
            and (".json." in path or path.endswith(".json"))
            and (holds_results(path) or path.endswith(".tmp"))
        )
        return not (is_ablates or self.digests.is_cache(path) or self.owners.is_left_over(path))

    def _users_names(self, folder: str) -> list[str]:
        names = set(names_in(folder)) - CLUTTER
        may_hold_caches = any(cache.startswith(folder) for cache in self.digests.caches)
        is_mixed = may_hold_caches or folder == self.digests.folder
        doubtful = names if is_mixed else names.intersection(self.owners.names_in(folder))
        return sorted(names - {name for name in doubtful if not self.is_users(f"{folder}/{name}")})

    # The questions:

    def _entry(self, key: str) -> str:
        """Whether anything is there, and where a link to a folder leads."""
        path = self.digests.path_of(key)
        if not os.path.exists(path) or self.owners.is_left_over(path):
            return MISSING
        return self.digests.key_of(os.path.realpath(path)) if os.path.islink(path) else "there"

    def _settings(self, key: str) -> str:
        """The content of a file that holds credentials, apart from those."""
        return hashed(without_keys(text_of(self.digests.path_of(key))).encode())

    def _names(self, key: str, pattern: str) -> str:
        folder = self.digests.path_of(key)
        status = status_of(folder)
        known = self._listings.get((key, pattern))
        if status and known and known[0] == signature(status):
            return known[1]
        digest = joined(filter(re.compile(pattern).match, self._users_names(folder)))
        if status and status.st_ctime_ns < time_ns() - SETTLING_NS:
            self._listings[key, pattern] = signature(status), digest
        return digest

    def _contents(self, key: str) -> str:
        """The sizes and times of a folder's own files, where there are too many to read."""
        folder = self.digests.path_of(key)
        found = ((name, status_of(f"{folder}/{name}")) for name in self._users_names(folder))
        return joined(f"{name} {s.st_size} {s.st_mtime_ns}" for name, s in found if s)

    def _ages(self, *keys: str) -> str:
        """Their order by time, as for a choice of the newest checkpoint."""
        found = {key: status_of(self.digests.path_of(key)) for key in keys}
        return joined(sorted(keys, key=lambda key: ((s := found[key]) and s.st_mtime_ns) or 0))

    def _everything(self, key: str) -> str:
        path = self.digests.path_of(key)
        files = sorted(file for file in self.digests.files_in(path) if self._is_untouched(file[0]))
        return self.digests.of_many(path, files) if files else MISSING

    def _is_untouched(self, path: str) -> bool:
        return self.is_users(path) and not self.owners.entered(path)

    def _modules(self, key: str, *modules: str) -> str:
        """Which of these modules a folder on the import path has."""
        names = self._users_names(self.digests.path_of(key))
        importable = (n for n in names if "." not in n or n.endswith((".py", ".so")))
        return joined(name for name in importable if name.partition(".")[0] in modules)

    def _search(self, *modules: str) -> str:
        """The folders of PYTHONPATH that have any of these modules."""
        keys = dict.fromkeys(map(self.digests.key_of, self.environment.modules))
        return joined(key for key in keys if self._modules(key, *modules) != joined([]))

    def _installed(self, module: str) -> str:
        names = (name for site in packages.sites() for name in names_in(site))
        return "there" if any(name.partition(".")[0] == module for name in names) else MISSING

    def _build(self, name: str) -> str:
        found = packages.installed().get(name)
        return packages.build_of(found.metadata) if found else MISSING

    def _build_at(self, key: str) -> str:
        return packages.build_of(self.digests.path_of(key))

    def _program(self, name: str) -> str:
        """Where PATH leads for it."""
        own = os.path.dirname(sys.executable)
        folders = [*self.environment.programs, own]
        folder = next((f for f in folders if os.access(f"{f}/{name}", os.X_OK)), own)
        is_usual = folder == own or os.path.realpath(folder) in ("/usr/bin", "/bin", "/usr/sbin")
        return "usual" if is_usual else self.digests.key_of(folder)

    def _variable(self, name: str) -> str:
        return self.environment.variables.get(name, MISSING)

    def _named(self, case: str, *keys: str) -> str:
        return joined(self.variables_named(keys, any_case=case == "any case"))
