"""Load numpy and scipy for the command line, whose analysis has no use for BLAS threads."""

import os
import sys
from importlib import import_module
from importlib.util import LazyLoader, find_spec, module_from_spec

_THREADS = "OPENBLAS_NUM_THREADS"
_UNUSED = ("f2py", "testing")  # parts of numpy that scipy fetches along with all the rest


def load_numerics() -> None:
    """Starting those threads takes as much CPU time as the rest of the import.

    The variable is set only meanwhile. No environment for trials may be copied in that time.
    """
    is_ours = _THREADS not in os.environ
    os.environ.setdefault(_THREADS, "1")
    try:
        for name in _UNUSED:
            _load_on_first_use(name)
        import_module("scipy.special")
    finally:
        if is_ours:
            os.environ.pop(_THREADS, None)


def _load_on_first_use(part: str) -> None:
    numpy, name = import_module("numpy"), f"numpy.{part}"
    if name not in sys.modules and (spec := find_spec(name)) and spec.loader:
        spec.loader = LazyLoader(spec.loader)
        module = module_from_spec(spec)
        spec.loader.exec_module(module)
        if sys.modules.setdefault(name, module) is module:  # another thread may have been quicker
            setattr(numpy, part, module)
