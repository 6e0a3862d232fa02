"""What can be told about a file from its path alone."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ablate.run.worker.messages import Request
from ablate.run.worker.probe._ablate_watch import is_library
from ablate.store.trials.digests import CLUTTER, within

MOST_SOURCES = 2000
MOST_FOLDERS = 2000

SOURCE_SUFFIXES = (
    *(".py", ".sh", ".bash", ".zsh", ".R", ".r", ".jl", ".m", ".lua", ".pl", ".pm", ".rb", ".awk"),
    *(".js", ".mjs", ".cjs", ".ts", ".c", ".h", ".cc", ".cpp", ".hpp", ".cu", ".cuh", ".f90"),
    *(".rs", ".go", ".java", ".kt", ".scala", ".swift", ".cs", ".hs", ".ml", "/Makefile"),
)
# Formats that libraries write from native code, out of the audit hook's sight.
SAVED_NATIVELY = (
    *(".pt", ".pth", ".ckpt", ".tar", ".bin", ".safetensors", ".onnx", ".h5", ".hdf5", ".keras"),
    *(".parquet", ".arrow", ".feather", ".db", ".sqlite", ".index", ".faiss", ".model", ".ubj"),
)
READ_NATIVELY = re.compile(
    r"""["']([^"'\n{}]{1,300}\.(?:parquet|arrow|feather|h5|hdf5|nc|safetensors|duckdb))["']"""
)
NAMES_AN_OUTPUT = re.compile(
    r"(?<![a-z])(o|out|outputs?|save|logs?|logging|results?|metrics|ckpt|checkpoints?|runs?|work"
    r"|cache|tmp|temp|exp|artifacts?|dest|export)(dir|file|path)?(?![a-z])",
    re.IGNORECASE,
)

_BUILT = {"node_modules", "target", "build", "dist", "venv", "site-packages", "wandb", "mlruns"}
_SYSTEM = (
    *("/proc/", "/sys/", "/dev/", "/etc/", "/run/", "/var/run/", "/var/cache/", "/private/etc/"),
    *("/lib/", "/lib64/", "/bin/", "/sbin/", "/System/", "/Library/", "/opt/homebrew/"),
    *(f"/usr/{local}{part}" for local in ("", "local/") for part in ("lib", "bin", "share")),
    *("/usr/include/", "/usr/sbin/", "/usr/local/cuda", "/nix/store/"),
)
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE", "TORCH_HOME", "MPLCONFIGDIR")
_TOOLS_OWN = re.compile(r"/(\.git|\.cache|\.ablate|__pycache__|torchinductor_[^/]*)(/|$)|\.lock$")


def is_system(path: str, project: str) -> bool:
    """Whether the file belongs to the machine, an installed tool or a library's own cache."""
    if is_library(path) or _TOOLS_OWN.search(path.removeprefix(project)):
        return True
    caches = filter(None, map(os.environ.get, _CACHE_VARIABLES))
    homes = [f"{sys.prefix}/", f"{sys.base_prefix}/", os.path.expanduser("~/."), *caches]
    return any(
        path.startswith(top) and not f"{project}/".startswith(top) for top in [*_SYSTEM, *homes]
    )


def mentions(request: Request) -> Iterator[tuple[str, str]]:
    """Each text in the config or command that could be a path, with the key or option before it."""
    yield from _texts("", request["config"])
    words = request.get("command", [])
    for before, word in zip(["", *words], words, strict=False):
        option, equals, value = word.partition("=")
        yield (option, value.strip("'")) if equals else (before * before.startswith("-"), word)


def _texts(key: str, value: Any) -> Iterator[tuple[str, str]]:
    if type(value) is str:
        yield key, value
    elif type(value) is list:
        for item in value:
            yield from _texts(key, item)
    elif type(value) is dict:
        for inner, item in value.items():
            if type(item) in (str, list, dict):
                yield from _texts(f"{key}.{inner}", item)


def sources_around(folders: set[str]) -> list[str]:
    outermost = [top for top in folders if not any(within(top, o) for o in folders - {top})]
    return list(islice((file for top in sorted(outermost) for file in _sources(top)), MOST_SOURCES))


def _sources(top: str) -> Iterator[str]:
    for parent, folders, names in islice(os.walk(top), MOST_FOLDERS):
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
            continue
        folders[:] = sorted(name for name in set(folders) - CLUTTER - _BUILT if name[0] != ".")
        paths = (f"{parent}/{name}" for name in sorted(names))
        yield from (path for path in paths if path.endswith(SOURCE_SUFFIXES))
