"""Starts the watch in each Python that a trial launches, whatever its version or environment."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    trace = os.environ.get("ABLATE_TRACE", "")
    if hasattr(sys, "addaudithook") and os.access(trace, os.W_OK):
        watch = __import__("_ablate_watch").Watch(os.environ["ABLATE_STORE"])
        watch.begin(trace, os.environ.get("ABLATE_TRIAL_DIR", ""))
        watch.note("python")
        if os.environ.get("ABLATE_EXPECTED_OPTIONS"):
            __import__("_ablate_options").watch(__import__("argparse"), watch.note)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file hides
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _start()
