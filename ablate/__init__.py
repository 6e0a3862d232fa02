"""Ablation studies from a few lines of YAML."""

from typing import TYPE_CHECKING, Any

from ablate.errors import AblateError

if TYPE_CHECKING:
    from ablate.study.inline import run_inline

__all__ = ["AblateError", "run_inline"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # On first use, so that the command line starts without numpy and pydantic.
    if name != "run_inline":
        raise AttributeError(f"module 'ablate' has no attribute {name!r}")
    from ablate.study.inline import run_inline

    return run_inline
