"""Ablation studies from a few lines of YAML."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ablate.errors import AblateError

if TYPE_CHECKING:
    from ablate.study.inline import run_inline
    from ablate.study.notebook import load

__all__ = ["AblateError", "load", "run_inline"]
__version__ = "0.1.0"

_MODULES = {"load": "ablate.study.notebook", "run_inline": "ablate.study.inline"}


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without numpy and pydantic.
    if name not in _MODULES:
        raise AttributeError(f"module 'ablate' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
