"""Starts the probe in each Python that a trial launches, whatever its version or environment."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(__file__)
    trace = os.environ.get("ABLATE_TRACE", "")
    if hasattr(sys, "addaudithook") and os.access(trace, os.W_OK):
        probe = __import__("_ablate_probe").Probe()
        probe.begin(trace)
        if os.environ.get("ABLATE_EXPECTED_OPTIONS"):
            __import__("_ablate_options").watch(__import__("argparse"), probe.note)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)  # the one that this file hides
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _start()
