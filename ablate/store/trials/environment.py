"""The environment variables that can change a result, as digests. Their values are never stored."""

import os
import re
from typing import NamedTuple

from ablate.credentials import is_credential, without_keys
from ablate.store.trials.digests import hashed

SLURM_SETUP = "slurm.setup"

# Which terminal, user, machine or job this is. Where programs and packages come from is
# recorded by what was found there.
_CIRCUMSTANCES = re.compile(
    r"_|(OLD)?PWD|SHLVL|SHELL|HOME|USER(NAME)?|LOGNAME|HOST(NAME)?|MAIL|DISPLAY|WINDOW(ID)?|STY"
    r"|COLUMNS|LINES|PS\d|(NO_|FORCE_|CLI|LS_)?COLOR\w*|PAGER|EDITOR|TE?MP(DIR)?|(PYTHON)?PATH"
    r"|(TERM|TMUX|SSH_|XDG_|DBUS_|VSCODE_|CONDA_|VIRTUAL_ENV|SLURM_|PBS_|DASK_|ABLATE_)\w*"
    r"|GITHUB_\w*|RUNNER_\w*|CI|PYTEST_\w*|\w+_VISIBLE_DEVICES|\w+_(NUM|MAXIMUM)_THREADS"
    r"|PYTHON(HASHSEED|UNBUFFERED)|JE_ARROW_MALLOC_CONF"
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

    # What Slurm's setup lines export can't be known here, so the lines themselves count.
    settings = {**os.environ, SLURM_SETUP: "\n".join(slurm_setup)}
    variables = {name: digest(name, value) for name, value in settings.items() if matters(name)}
    return Environment(variables, folders("PATH"), folders("PYTHONPATH"))


def matters(name: str) -> bool:
    return not _CIRCUMSTANCES.fullmatch(name)
