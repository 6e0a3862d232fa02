"""What a worker's observations share."""

import os
import threading
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, NamedTuple

from ablate import credentials
from ablate.run.worker.messages import Setup
from ablate.run.worker.watch.places import Places
from ablate.store.trials.digests import Digests, signature, within
from ablate.store.trials.environment import Environment
from ablate.store.trials.facts import Facts, fact, text_of
from ablate.store.trials.layout import FOLDER, Layout

if TYPE_CHECKING:
    from ablate.run.worker.watch.observation import Observation

SMALL = 2**20  # bytes of a file that is hashed while the trial waits
_MAY_HOLD_KEYS = 2**16  # bytes


class Sight(NamedTuple):
    """A file of the user's, as the attempt found it."""

    signature: str
    size: int
    digest: str | None  # None for a large file, which is hashed at the end
    has_keys: bool = False


class Surroundings:
    def __init__(self, setup: Setup, scratch: str, is_traced: bool) -> None:
        project, environment = setup["folder"], Environment(*setup["environment"])
        self.setup, self.is_traced = setup, is_traced
        self.must_survey = not is_traced  # as some uses go unseen
        self.layout = Layout(f"{project}/{FOLDER}")
        self.facts = Facts(Digests(project, setup["cache"]), setup["spec_file"], environment)
        self.places = Places(project, scratch)
        self.declared = [self.facts.digests.path_of(key) for key in setup["inputs"]]
        self._declared = {*self.declared, *map(os.path.realpath, self.declared)}
        self.output_names: set[str] = set()  # of the files that trials have written
        self.redact = credentials.Redactor(credentials.in_tree(os.environ))
        self.dotenv = text_of(f"{project}/.env")
        self.redact.learn(credentials.in_text(self.dotenv))
        self.lock = threading.RLock()  # for the record of who owns what
        self.telling: set[str] = set()
        self.observations: set[Observation] = set()  # those under way
        self._contents: dict[str, str] = {}
        self._has_keys: dict[str, bool] = {}

    def contents(self, folder: str) -> str:
        """Asked once. Should the answer change, results are stale, which is safe."""
        if folder not in self._contents:
            key = self.facts.digests.key_of(folder)
            self._contents[folder] = self.facts.answer(fact("contents", key))
        return self._contents[folder]

    def is_declared(self, path: str) -> bool:
        """Under `inputs`, where a file is the user's whoever wrote it."""
        return any(within(path, top) or fnmatchcase(path, top) for top in self._declared)

    def sight(self, path: str, status: os.stat_result) -> Sight:
        if status.st_size > SMALL:
            return Sight(signature(status), status.st_size, None)
        digests = self.facts.digests
        digest = digests.of_file(path, status)
        if digest not in self._has_keys and status.st_size < _MAY_HOLD_KEYS:
            with open(path, errors="replace") as file:
                keys = list(credentials.in_file(os.path.basename(path), file.read()))
            self.redact.learn(keys)
            self._has_keys[digest] = bool(keys) and text_of(path) != credentials.without_keys(
                text_of(path)
            )
        if has_keys := self._has_keys.get(digest, False):
            digest = self.facts.answer(fact("settings", digests.key_of(path)))
        return Sight(signature(status), status.st_size, digest, has_keys)
