"""The environment variables that can change a result, as digests. Their values are never stored."""

import os
import re
from collections.abc import Iterator
from glob import glob
from typing import NamedTuple

from ablate.credentials import is_credential, without_keys
from ablate.store.trials.digests import Digests, hashed, within

SLURM_SETUP = "slurm.setup"

# Which terminal, user, machine or job this is. Where programs and packages come from is
# recorded by what was found there.
_CIRCUMSTANCES = re.compile(
    r"_|(OLD)?PWD|SHLVL|SHELL|HOME|USER(NAME)?|LOGNAME|HOST(NAME)?|MAIL|DISPLAY|WINDOW(ID)?|STY"
    r"|COLUMNS|LINES|PS\d|(NO_|FORCE_|CLI|LS_)?COLOR\w*|PAGER|EDITOR|TE?MP(DIR)?|(PYTHON)?PATH"
    r"|(TERM|TMUX|SSH_|XDG_|DBUS_|VSCODE_|CONDA_|VIRTUAL_ENV|SLURM_|PBS_|DASK_|ABLATE_)\w*"
    r"|GITHUB_\w*|RUNNER_\w*|CI|PYTEST_\w*|\w+_VISIBLE_DEVICES|\w+_(NUM|MAXIMUM)_THREADS"
    r"|PYTHON(HASHSEED|UNBUFFERED)|JE_ARROW_MALLOC_CONF|MALLOC_TRIM_THRESHOLD_|__DASK_\w*"
)


class Environment(NamedTuple):
    variables: dict[str, str]
    programs: list[str]  # PATH
    modules: list[str]  # PYTHONPATH


def present_environment(project: str, slurm_setup: list[str]) -> Environment:
    def digest(name: str, value: str) -> str:
        if is_credential(name, value):
            return "set"
        return hashed(os.fsencode(without_keys(value).replace(project, ".")))

    def folders(name: str) -> list[str]:
        entries = os.environ[name].split(os.pathsep) if os.environ.get(name) else []
        return [os.path.normpath(os.path.join(project, entry)) for entry in entries]

    # Slurm's setup lines run unobserved, so they themselves count, with the files that they name.
    named = (Digests(project).of(path) for line in slurm_setup for path in _named(line, project))
    settings = {**os.environ, SLURM_SETUP: "\n".join([*slurm_setup, *named])}
    variables = {name: digest(name, value) for name, value in settings.items() if matters(name)}
    return Environment(variables, folders("PATH"), folders("PYTHONPATH"))


def _named(line: str, project: str) -> Iterator[str]:
    """The paths that it may read. One after `>`, or a folder at a command's end, is written to."""
    for command in re.split(r"[;&|\n]", re.sub(r">+\s*\S+", " ", line)):
        words = re.findall(r"""[^\s'"<()`=]+""", os.path.expandvars(command))
        for place, word in enumerate(words, 1):
            for path in sorted(glob(os.path.expanduser(word), root_dir=project)):
                whole = os.path.normpath(os.path.join(project, path))
                is_source = place < len(words) and not within(project, whole)
                if os.path.isfile(whole) or (is_source and os.path.isdir(whole)):
                    yield whole


def matters(name: str) -> bool:
    return not _CIRCUMSTANCES.fullmatch(name)
