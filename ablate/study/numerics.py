"""Load numpy and scipy for the command line, whose analysis has no use for BLAS threads."""

import os
from importlib import import_module

_THREADS = "OPENBLAS_NUM_THREADS"


def load_numerics() -> None:
    """Starting those threads takes as much CPU time as the rest of the import.

    The variable is set only meanwhile. No environment for trials may be copied in that time.
    """
    is_ours = _THREADS not in os.environ
    os.environ.setdefault(_THREADS, "1")
    try:
        import_module("scipy.special")
    finally:
        if is_ours:
            os.environ.pop(_THREADS, None)
