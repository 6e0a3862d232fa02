"""The trial store: `.ablate/` beside the spec, with one file for each attempt at a trial.

The worker shares `layout`, `digests` and `packages`, so the names below are imported on demand.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ablate.store.trials.lookup import Lookup
    from ablate.store.trials.store import TrialStore
    from ablate.store.trials.versions import CodeVersion

__all__ = ["CodeVersion", "Lookup", "TrialStore"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(name)
    module = {"CodeVersion": "versions", "Lookup": "lookup"}.get(name, "store")
    return getattr(import_module(f"{__name__}.{module}"), name)
