"""On a Dask worker. The trial runs in processes of its own, so it can be stopped."""

import os
import threading
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ablate.run.pool import HaltError, Pool
from ablate.run.resources import thread_limits, usable_cpus
from ablate.run.worker.messages import Finished, Halt, Request, Setup
from ablate.store.trials.digests import Digests
from ablate.store.trials.layout import FOLDER, Layout, read_json
from ablate.store.trials.packages import PYTHON

LONGEST_IDLE = 60.0  # seconds for which a warm worker waits, in case its driver was killed
LARGEST_PIECE = 2**22  # of a log, in one message

_idle: dict[Pool, tuple[str, float]] = {}  # with the session it serves, and since when
_lock = threading.Lock()


class Result(NamedTuple):
    finished: Finished
    version: dict[str, Any] | None = None
    log_start: int = 0
    log: bytes = b""  # the part that has not been sent yet
    kept: dict[str, bytes] = {}  # the copies from which a command's values are read


def describe(folder: str, files: list[str]) -> dict[str, str]:
    """What must be the same on the driver and on every worker."""
    digests = Digests(folder)
    found = {"the spec's folder": str(Path(folder).is_dir()), "ablate": version("ablate-study")}
    return {**found, "Python": PYTHON, **{file: digests.of(file) for file in files}}


def release(session: str = "") -> None:
    """End that session's warm workers, and any that have been forgotten."""
    with _lock:
        old = time.monotonic() - LONGEST_IDLE
        for pool in [b for b, (own, since) in _idle.items() if own == session or since <= old]:
            del _idle[pool]
            pool.close()


def run_trial(setup: Setup, request: Request, session: str, topic: str) -> Result | Halt:
    from distributed import get_worker

    worker: Any = get_worker()
    key = worker.get_current_task()
    layout = Layout(f"{setup['folder']}/{FOLDER}")
    threads = thread_limits(os.environ, usable_cpus() // worker.state.nthreads)
    pool = _warm(session) or Pool(setup, [{**os.environ, **threads}])
    try:
        layout.prepare()
        name, sent = pool.submit(request), 0
        worker.log_event(topic, {"trial": request["trial"]})
        while not (ended := pool.result(0.5)):
            if getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
                raise HaltError("cancelled")  # Dask itself can't stop a running task
            if piece := _log(layout, name, sent, LARGEST_PIECE):
                worker.log_event(topic, {"name": name, "at": sent, "log": piece})
                sent += len(piece)
    except HaltError as error:
        pool.close()
        return Halt(str(error))
    except BaseException:
        pool.close()
        raise
    _keep_warm(pool, session)
    attempt = ended.attempt
    sent *= attempt.name == name  # a worker may start an attempt again under another
    sent *= not attempt.stdout  # values are read from this log, and its pieces may arrive late
    code = read_json(layout.version(attempt.code))
    kept = {path.name: path.read_bytes() for path in Path(layout.kept(attempt.name)).glob("*")}
    return Result(ended, code, sent, _log(layout, attempt.name, sent, -1), kept)


def _warm(session: str) -> Pool | None:
    with _lock:
        pool = next((pool for pool, (own, _) in _idle.items() if own == session), None)
        if pool:
            del _idle[pool]
        return pool


def _keep_warm(pool: Pool, session: str) -> None:
    with _lock:
        _idle[pool] = session, time.monotonic()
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
