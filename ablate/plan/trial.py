"""One call of the user's code, and what identifies it."""

import hashlib
from dataclasses import dataclass

from ablate.spec.command import Command
from ablate.spec.model import Spec
from ablate.spec.patch import Config, canonical, key_path, patched


@dataclass(frozen=True, slots=True)
class Trial:
    id: str  # a hash of what is called and how, the config and the seed; never of a name
    label: str  # the variant, with its data set and scale, for people
    config: Config  # shared between trials: copy it before user code sees it
    seed: int


class TrialMaker:
    """Makes the trials of one config, hashing the config once for all its seeds."""

    def __init__(self, spec: Spec, label: str, config: Config) -> None:
        words = Command.parse(spec.command).words if spec.command else None
        output = spec.output and [spec.output.pattern, spec.output.file]
        called = [spec.entry, spec.call, words, output, sorted(spec.seed_key), config]
        self._digest = hashlib.sha256(canonical(called).encode())
        self._seed_paths = [key_path(key, config) for key in spec.seed_key]
        self._label = label
        self._config = config

    def trial(self, seed: int) -> Trial:
        digest = self._digest.copy()
        digest.update(b"%d" % seed)
        config = self._config
        if self._seed_paths:
            config = patched(config, dict.fromkeys(self._seed_paths, seed))
        return Trial(digest.hexdigest()[:20], self._label, config, seed)
