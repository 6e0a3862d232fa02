"""On a Dask worker. The trial runs in processes of its own, so it can be stopped."""

import os
import threading
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from ablate.run.dask.leases import leased
from ablate.run.gpus import gpu_slots
from ablate.run.pool import HaltError, Pool
from ablate.run.resources import thread_limits, usable_cpus
from ablate.run.worker.messages import Finished, Halt, Request, Setup
from ablate.store.trials.digests import Digests
from ablate.store.trials.environment import present_environment
from ablate.store.trials.layout import FOLDER, Layout, read_json
from ablate.store.trials.packages import PYTHON

LONGEST_IDLE = 60.0  # seconds for which a warm worker waits, in case its driver was killed
LARGEST_PIECE = 2**22  # of a log, in one message

_idle: dict[Pool, tuple[str, dict[str, str], float]] = {}  # its session, its GPUs, and since when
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


def offer(resources: dict[str, float], gpus: float | None, dask_worker: Any) -> bool | None:
    """Whether this worker has a trial's GPUs. None if its resources keep trials away."""
    own = dask_worker.state.total_resources
    if any(own.get(name, 0) < amount for name, amount in resources.items()):
        return None
    return not gpus or bool(gpu_slots(gpus))


def release(session: str = "") -> None:
    """End that session's warm workers, and any that have been forgotten."""
    with _lock:
        old = time.monotonic() - LONGEST_IDLE
        for pool in [b for b, (own, _, since) in _idle.items() if own == session or since <= old]:
            del _idle[pool]
            pool.close()


def run_trial(
    setup: Setup, request: Request, gpus: float | None, session: str, topic: str
) -> Result | Halt:
    from distributed import get_worker

    worker: Any = get_worker()
    key = worker.get_current_task()

    def pause(seconds: float = 0.2) -> None:
        if getattr(worker.state.tasks.get(key), "state", "cancelled") == "cancelled":
            raise HaltError("cancelled")  # Dask itself can't stop a running task
        time.sleep(seconds)

    layout = Layout(f"{setup['folder']}/{FOLDER}")
    threads = thread_limits(os.environ, usable_cpus() // worker.state.nthreads)
    setup["environment"] = [*present_environment(setup["folder"], [])]  # the worker's own counts
    try:
        with leased(gpus, pause) as own, ExitStack() as on_fault:
            pool = _warm(session, own) or Pool(setup, [{**os.environ, **threads, **own}])
            on_fault.callback(pool.close)
            layout.prepare()
            name, sent = pool.submit(request), 0
            worker.log_event(topic, {"trial": request["trial"]})
            while not (ended := pool.result(0.5)):
                pause(0)
                if piece := _log(layout, name, sent, LARGEST_PIECE):
                    worker.log_event(topic, {"name": name, "at": sent, "log": piece})
                    sent += len(piece)
            on_fault.pop_all()
            _keep_warm(pool, session, own)
    except HaltError as error:
        return Halt(str(error))
    attempt = ended.attempt
    sent *= attempt.name == name  # a worker may start an attempt again under another
    sent *= not attempt.stdout  # values are read from this log, and its pieces may arrive late
    code = read_json(layout.version(attempt.code))
    kept = {path.name: path.read_bytes() for path in Path(layout.kept(attempt.name)).glob("*")}
    return Result(ended, code, sent, _log(layout, attempt.name, sent, -1), kept)


def _warm(session: str, gpus: dict[str, str]) -> Pool | None:
    with _lock:
        pool = next((pool for pool, own in _idle.items() if own[:2] == (session, gpus)), None)
        if pool:
            del _idle[pool]
        return pool


def _keep_warm(pool: Pool, session: str, gpus: dict[str, str]) -> None:
    with _lock:
        _idle[pool] = session, gpus, time.monotonic()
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
