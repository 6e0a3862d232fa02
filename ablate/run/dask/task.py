"""On a Dask worker. The trial runs in processes of its own, so it can be stopped."""

import os
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import get_worker

from ablate.run.backend import HaltError
from ablate.run.local import LocalBackend
from ablate.run.resources import thread_limits, usable_cpus
from ablate.run.worker.messages import Request, Setup
from ablate.store.trials.digests import Digests
from ablate.store.trials.layout import FOLDER, Document, Layout, read_json
from ablate.store.trials.packages import PYTHON

LONGEST_IDLE = 60.0  # seconds for which a warm worker waits, in case its driver was killed
LARGEST_PIECE = 2**22  # of a log, in one message

_idle: dict[LocalBackend, tuple[str, float]] = {}  # with the session it serves, and since when
_lock = threading.Lock()


def describe(folder: str, files: list[str]) -> dict[str, str]:
    """What must be the same on the driver and on every worker."""
    digests = Digests(folder, None, ())
    found = {"the spec's folder": str(Path(folder).is_dir()), "ablate": version("ablate-study")}
    return {**found, "Python": PYTHON, **{file: digests.of(file) for file in files}}


def release(session: str = "") -> None:
    """End that session's warm workers, and any that have been forgotten."""
    with _lock:
        old = time.monotonic() - LONGEST_IDLE
        for backend in [b for b, (own, since) in _idle.items() if own == session or since <= old]:
            del _idle[backend]
            backend.close()


def run_trial(setup: Setup, request: Request, session: str, topic: str) -> Document:
    worker: Any = get_worker()
    key = worker.get_current_task()
    layout = Layout(f"{setup['folder']}/{FOLDER}")
    threads = thread_limits(os.environ, usable_cpus() // worker.state.nthreads)
    backend = _warm(session) or LocalBackend(setup, [{**os.environ, **threads}])
    try:
        layout.prepare()
        backend.submit(request)
        sent = 0
        worker.log_event(topic, {"trial": request["trial"]})
        while True:
            if ended := [event.attempt for event in backend.wait(0.5) if event.attempt]:
                attempt = ended[0]
                break
            if getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
                raise HaltError("cancelled")  # Dask itself can't stop a running task
            (name,) = backend.running_attempts()
            if piece := _log(layout, name, sent, LARGEST_PIECE):
                worker.log_event(topic, {"name": name, "at": sent, "log": piece})
                sent += len(piece)
    except HaltError as error:
        backend.close()
        return {"halt": str(error)}
    except BaseException:
        backend.close()
        raise
    _keep_warm(backend, session)
    code = read_json(layout.version(attempt.get("code", "")))
    log = {"name": attempt["name"], "at": sent, "log": _log(layout, attempt["name"], sent, -1)}
    return {"attempt": attempt, "version": code, **log}


def _warm(session: str) -> LocalBackend | None:
    with _lock:
        backend = next((backend for backend, (own, _) in _idle.items() if own == session), None)
        if backend:
            del _idle[backend]
        return backend


def _keep_warm(backend: LocalBackend, session: str) -> None:
    with _lock:
        _idle[backend] = session, time.monotonic()
        if not any(thread.name == __name__ for thread in threading.enumerate()):
            threading.Thread(target=_release_forgotten, name=__name__, daemon=True).start()


def _release_forgotten() -> None:
    while True:
        time.sleep(LONGEST_IDLE / 2)
        release()


def _log(layout: Layout, name: str, start: int, size: int) -> bytes:
    try:
        with Path(f"{layout.attempt(name)}.log").open("rb") as file:
            file.seek(start)
            return file.read(size)
    except FileNotFoundError:
        return b""
