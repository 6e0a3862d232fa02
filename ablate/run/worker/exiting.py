"""Leaving a forked trial without the slow teardown of all that it inherited."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

from ablate.run.worker.processes import LIBC

_flush_c_streams = LIBC and LIBC.fflush
_FILE_BASE: Any = io.IOBase.__base__


def exit_quickly(has_opened_files: bool) -> NoReturn:
    """Do what can be seen of a normal exit: join threads, run exit handlers, flush files."""
    if threading := sys.modules.get("threading"):
        with suppress(BaseException):
            threading._shutdown()
    atexit._run_exitfuncs()
    # Inherited objects are frozen, so these are only the trial's own.
    things = gc.get_objects() if has_opened_files else []
    kinds = {kind for kind in set(map(type, things)) if issubclass(kind, _FILE_BASE)}
    files = [thing for thing in things if type(thing) in kinds] if kinds else []
    for stream in (sys.stdout, sys.stderr, *sorted(files, key=_depth)):
        with suppress(Exception):
            stream.flush()
            if files and _depth(stream) == 1:
                stream.close()  # a compressed file writes its last block only now
    if _flush_c_streams:
        _flush_c_streams(None)
    os._exit(0)


def _depth(file: Any) -> int:
    """Wrappers go before what they write to."""
    if type(file) is io.TextIOWrapper:
        return 0
    return 2 if type(file).__module__ == "_io" else 1
