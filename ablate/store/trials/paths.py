"""The paths that `output` names, which may hold * and **."""

import os
import re

from ablate.store.trials.digests import Digests, hashed

IN_TRIAL_DIR = "{trial_dir}/"
ANY_OTHER = "*"  # among the files that weren't kept: the list is not complete


def keys_of(sought: str, digests: Digests) -> list[str]:
    """As an attempt's list of files would name it: as it is spelled, and behind any links."""
    if sought.startswith(IN_TRIAL_DIR):
        return [os.path.normpath(sought)]
    path = digests.path_of(sought)
    folder, name = os.path.split(path)
    return [digests.key_of(path), digests.key_of(f"{os.path.realpath(folder)}/{name}")]


def matcher(sought: str, digests: Digests) -> re.Pattern[str]:
    wild = {"**/": "(?:.*/)?", "*": "[^/]*"}
    keys = (re.split(r"(\*\*/|\*)", key) for key in keys_of(sought, digests))
    either = "|".join("".join(wild.get(part) or re.escape(part) for part in key) for key in keys)
    return re.compile(rf"(?:{either})\Z", re.DOTALL)


def mark_of(sought: str | None) -> str:
    """It may hold a credential from the config."""
    return hashed(os.fsencode(sought)) if sought else ""
