"""The places that are no part of any study: the system's, the tools' and libraries' own caches.

A cache that is missing here fails safe: each trial makes its own.
"""

import os
import re
import sys
import tempfile

_SYSTEM = (
    r"/(proc|sys|etc|lib\w*|s?bin|snap|nix|System|Library|private/etc|opt/homebrew|opt/rocm[^/]*)"
    r"|/dev(?!/shm/)|/run(?!/media/)|/var/(cache|run|spool)|/usr/(local/)?(lib\w*|include)"
    r"|/usr/s?bin|/usr/local/(cuda[^/]*|share/fonts)|/var/lib/(sss|nscd|samba|dpkg|rpm|dbus)"
    r"|/usr/share/(zoneinfo|locale[^/]*|i18n|font[^/]*|terminfo|ca-certificates|pki|perl[^/]*|X11)"
)
# Downloads, compile caches and log-ins, below the home, cache, config or temporary folder.
_LIBRARIES = (
    r"huggingface/(hub|xet|datasets|modules|assets|metrics|evaluate|(stored_)?tokens?|\.[^/]+)"
    r"|torch/(hub|kernels)|torch_extensions|torchinductor_[^/]*|triton|nv|cupy|numba|jax|cuda_[^/]*"
    r"|scikit_learn_data|tensorflow_datasets|keras/(datasets|models|keras\.json)|data-gym-cache"
    r"|matplotlib|fontconfig|fonts|wandb|mlflow|pip|uv|pyenv|conda|ccache|go-build|cargo|rustup"
    r"|julia|npm|nvm|hsperfdata_[^/]*|netrc|aws|ssh|gcloud|gitconfig|terminfo"
)
_MOVED_BY = {
    **dict.fromkeys(("HF_HUB_CACHE", "HF_DATASETS_CACHE", "TRANSFORMERS_CACHE"), ""),
    **dict.fromkeys(("TORCHINDUCTOR_CACHE_DIR", "TORCH_EXTENSIONS_DIR", "TRITON_CACHE_DIR"), ""),
    **dict.fromkeys(("JAX_COMPILATION_CACHE_DIR", "NUMBA_CACHE_DIR", "CUDA_CACHE_PATH"), ""),
    **dict.fromkeys(("SCIKIT_LEARN_DATA", "MPLCONFIGDIR", "PYTHONPYCACHEPREFIX"), ""),
    "HF_HOME": r"/(hub|xet|datasets|modules|assets|metrics|evaluate|(stored_)?tokens?|\.[^/]+)",
    "TORCH_HOME": "/hub",
}
# What `datasets` computes with the user's functions, and keeps among its downloads; and
# whatever lies too near the top of that folder to be the library's.
_COMPUTED = (
    r"(?!.*\.lock$).*/(cache-\w+\.arrow$|datasets/generator/"
    r"|(?<!keras/)datasets/(?!downloads/)([^/]+/){0,2}[^/]+\.[a-z]+$)"
)
_TOOLS = re.compile(r"/(\.git|\.ablate|__pycache__)(/|$)")
_SITE = re.compile(r"(.*/(?:site|dist)-packages)(?:/(?:__pycache__/)?([^/.]*)([^/]*)|$)")


class Places:
    def __init__(self, project: str, scratch: str) -> None:
        self._project = project
        home = os.path.expanduser("~")
        self._scenery = [project, home, sys.executable, sys.base_prefix, scratch, *sys.path]
        tops = [home, f"{home}/.cache", f"{home}/.config", f"{home}/.local/share"]
        tops += [tempfile.gettempdir(), os.environ.get("XDG_CACHE_HOME") or home]
        caches = [
            rf"({'|'.join(map(re.escape, tops))})/\.?({_LIBRARIES})",
            *(re.escape(os.path.abspath(folder)) + inside for folder, inside in _moved(project)),
            *map(re.escape, [scratch, __file__.rsplit("/", 4)[0]]),
        ]
        pythons = [
            re.escape(prefix) + r"/(lib\w*|include|share|ssl|etc|pyvenv\.cfg|bin/py[^/]*|Modules)"
            for prefix in {sys.prefix, sys.base_prefix}
        ]
        self._ignored = re.compile(f"(?!{_COMPUTED})({'|'.join([*caches, *pythons])})(/|$)").match
        self._system = re.compile(rf"({_SYSTEM})(/|$)").match

    def is_scenery(self, folder: str) -> bool:
        """A folder that is there wherever the study runs, if under another name."""
        return any(f"{top}/".startswith(f"{folder}/") for top in self._scenery)

    def package(self, path: str) -> tuple[str, str] | None:
        """The site folder and top-level module of an installed file. Metadata has no module."""
        if "-packages" not in path or not (match := _SITE.match(path)):
            return None
        if self._project.startswith(match[1]):
            return None
        is_no_module = match[2] in (None, "__pycache__") or match[3].endswith(("-info", ".pth"))
        return match[1], "" if is_no_module else match[2]

    def is_ignored(self, path: str) -> bool:
        inside = path.removeprefix(f"{self._project}/")
        if inside != path:
            return bool(_TOOLS.search(f"/{inside}") or self._ignored(path))
        is_above = f"{self._project}/".startswith(f"{path}/")
        return not is_above and bool(
            self._system(path)
            or self._ignored(path)
            or _TOOLS.search(path)
            or "/lib/python3" in path
        )


def _moved(project: str) -> list[tuple[str, str]]:
    found = [(os.environ.get(name), inside) for name, inside in _MOVED_BY.items()]
    return [
        (top, inside) for top, inside in found if top and (inside or not project.startswith(top))
    ]
