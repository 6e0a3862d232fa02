"""Inside a trial's own process."""

import json
import os
import re
import sys
import time
import traceback
from typing import TYPE_CHECKING, Any, NoReturn

from ablate.run.worker import seeding
from ablate.run.worker.entry import BrokenEntryError
from ablate.run.worker.exiting import exit_quickly
from ablate.run.worker.messages import TRIAL_DIR, Request, filled, launcher, untagged
from ablate.run.worker.trace import note_result
from ablate.run.worker.values import values_of
from ablate.run.worker.warming import PRELOADABLE, Parent
from ablate.store.trials.layout import Document

if TYPE_CHECKING:
    from ablate.run.worker.command import Invocation

_WORKER = __file__.rpartition("/")[0]
_READ_BY_NATIVE_CODE = re.compile(
    "(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|NPY|NUMEXPR|CUDA|HIP|ROCR|ATEN|TORCH|PYTORCH|DNNL)_"
)


def become(
    parent: Parent,
    request: Request,
    folder: str,
    log: int,
    trace: str,
    command: "Invocation | None",
) -> NoReturn:
    """Turn a new fork into the trial."""
    try:
        os.setsid()
        os.dup2(log, 1)
        os.dup2(log, 2)
        os.environ[TRIAL_DIR] = folder
        if command:
            problem = command.execute()
            parent.watch.begin(trace, folder)
            note_result(parent.watch, {"error": problem, "broken": "entry"})
        elif parent.setup["fresh"] or sys.platform != "linux":
            _restart(parent, request, trace)
        else:
            _call(parent, request, folder, trace)
            exit_quickly(parent.watch.has_opened)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _restart(parent: Parent, request: Request, trace: str) -> None:
    with open(f"{trace}.request", "w") as file:
        json.dump([parent.setup, request], file)
    os.environ["ABLATE_REQUEST"] = os.environ.pop("ABLATE_TRACE")
    os.execv(sys.executable, launcher("trial", "in_new_interpreter"))


def in_new_interpreter() -> None:
    trace = os.environ["ABLATE_TRACE"] = os.environ.pop("ABLATE_REQUEST")
    with open(f"{trace}.request") as file:
        setup, request = json.load(file)
    _call(Parent(setup, ""), request, os.environ[TRIAL_DIR], trace)


def _call(parent: Parent, request: Request, folder: str, trace: str) -> None:
    pid, watch = os.getpid(), parent.watch
    watch.begin(trace, folder)
    if parent.preloaded_under is not None:
        _step_down_if_variables_change(parent)
    result = _result(parent, filled(untagged(request["config"]), folder), request["seed"])
    if os.getpid() != pid:  # the user's own fork has returned too
        os._exit(0)
    if parent.note:
        result["note"] = parent.note
    if watch.libraries and parent.can_warm:
        result["imported"] = watch.libraries
    note_result(watch, result)


def _result(parent: Parent, config: Any, seed: int) -> Document:
    entry = parent.entry
    if entry is None:
        try:
            entry = parent.load_entry()
        except BrokenEntryError as error:
            return {"error": str(error).rstrip("."), "broken": "entry"}
        except BaseException as error:
            result = _raised(error)
            module = (parent.setup["entry"] or "").rpartition(":")[0]
            result["error"] = f"importing {module} failed: {result['error']}"
            if isinstance(error, SystemExit):
                result["error"] += '. Put its own work under if __name__ == "__main__":'
            return {**result, "broken": "entry"}
        parent.watch.note("called", str(time.monotonic()))
    seeding.seed_everything(seed)
    began = time.perf_counter()
    try:
        returned = entry.call(config, seed)
        seconds = time.perf_counter() - began
        return {"seconds": seconds, **values_of(returned, parent.setup["examples_of"])}
    except BaseException as error:
        if isinstance(error, TypeError) and (mismatch := entry.mismatch(config, seed)):
            return {"error": mismatch, "broken": "signature"}
        return {"seconds": time.perf_counter() - began, **_raised(error)}


def _raised(error: BaseException) -> Document:
    """The exception with the user's own frames, which also goes to the log."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        # For eval's frames, Python 3.13 would quote the worker's own command line.
        traceback.FrameSummary("<string>", frame.lineno, frame.name, line="")
        if frame.filename == "<string>"
        else frame
        for frame in report.stack
        if not frame.filename.startswith((_WORKER, "<frozen"))
    ]
    text = "".join(report.format())
    os.write(2, text.encode(errors="replace"))
    if isinstance(error, SystemExit):
        summary = f"called sys.exit({'' if error.code is None else repr(error.code)})"
    else:
        summary = ": ".join([type(error).__name__, *str(error).strip().splitlines()[:1]])
    return {"error": summary[:300], "traceback": text[-20_000:].rstrip()}


def _step_down_if_variables_change(parent: Parent) -> None:
    """Libraries read variables at import, so preloading one would ignore the trial's setting."""
    read = parent.preloaded_under or set()

    def changed(name: bytes, value: bytes | None = None) -> None:
        variable = os.fsdecode(name)
        if variable not in read and not _READ_BY_NATIVE_CODE.match(variable):
            return
        frame: Any = sys._getframe(2)
        while frame.f_globals.get("__name__") in ("os", "collections.abc") and frame.f_back:
            frame = frame.f_back
        by_library = frame.f_globals.get("__name__", "").partition(".")[0] in PRELOADABLE
        if not by_library and os.environb.get(name) != value:
            note_result(parent.watch, {"again": True})
            os._exit(0)

    parent.watch.handlers["os.putenv"] = parent.watch.handlers["os.unsetenv"] = changed
