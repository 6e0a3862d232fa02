"""The overseer's threads: the tracer's, one for each job, and one that waits for the end."""

import gc
import os
import shutil
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from ablate.run.worker import processes
from ablate.run.worker.channel import Channel, Ends
from ablate.run.worker.job import Job
from ablate.run.worker.messages import Setup
from ablate.run.worker.station import Station
from ablate.run.worker.watch.inputs import Inputs
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.run.worker.watch.tracer import Tracer


class Overseer:
    def __init__(self, setup: Setup, scratch: str, parent: int) -> None:
        self._setup, self._scratch, self._parent = setup, scratch, parent
        self._stop_signal, self._stop = os.pipe()
        self._all_gone = threading.Event()
        self._threads: list[threading.Thread] = []
        self._stations: dict[int, Station] = {}  # by process or thread
        self._in_git: set[int] = set()

    def serve(self, parent: Ends, jobs: list[tuple[int, Ends]]) -> NoReturn:
        sys.setswitchinterval(0.001)  # a trial stands still until the tracer gets its turn
        gc.set_threshold(50_000)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda *_: os.write(self._stop, b"x"))
        (is_traced,) = Channel(parent.orders).receive()
        around = Surroundings(self._setup, self._scratch, is_traced)
        inputs = Inputs(around)
        first = self._stations[self._parent] = Station(parent, around, inputs, self._stop_signal)
        self._stations[os.getpid()] = first
        stations = {
            driver: Station(ends, around, inputs, self._stop_signal) for driver, ends in jobs
        }

        def start_jobs() -> None:
            try:
                warmth = first.follow_imports(["import"])
                if warmth.may_succeed_again:
                    warmth = first.follow_imports(["import"])
                first.order("serve")
                for station in stations.values():
                    station.forker = station.orders.receive()[1]
                    self._stations[station.forker] = station
            except BaseException:
                os.write(self._stop, b"x")
                raise
            for driver, station in stations.items():
                self._start(Job(around, inputs, station, warmth).serve, driver)

        self._start(start_jobs)
        threading.Thread(target=lambda: (sys.stdin.read(), os.write(self._stop, b"x"))).start()
        threading.Thread(target=self._end_everything).start()
        try:
            Tracer(self._report, self._forget).serve()
        except BaseException:  # all that is traced dies with this process
            traceback.print_exc()
            os._exit(1)
        self._all_gone.set()
        while True:
            signal.pause()

    def _start(self, work: Callable[..., None], *arguments: Any) -> None:
        def run() -> None:
            with suppress(EOFError, ConnectionError):
                work(*arguments)

        thread = threading.Thread(target=run)
        thread.start()
        self._threads.append(thread)

    def _end_everything(self) -> NoReturn:
        Station.await_signal(self._stop_signal)
        for thread in self._threads:  # each ends its trial, and settles what that wrote
            thread.join(3 * processes.GRACE_SECONDS)
        processes.send([-self._parent], signal.SIGKILL)
        for _ in range(1000):  # one that is stuck in the kernel may stay
            if self._all_gone.wait(0.02):
                break
            processes.send(processes.descendants(os.getpid()), signal.SIGKILL)
        shutil.rmtree(self._scratch, ignore_errors=True)
        os._exit(0)

    def _report(self, kind: str, thread: int, path: str, detail: Any) -> None:
        station = self._stations.get(thread) or self._attribute(thread)
        # Trackers ask git for the state of the project, which makes it look at every file.
        if kind == "run" and path.endswith("/git"):
            self._in_git.add(thread)
        only_looks = kind in ("look", "list") or (kind == "open" and not detail & os.O_ACCMODE)
        if station and not (only_looks and thread in self._in_git):
            station.use(kind, thread, path, detail)

    def _attribute(self, thread: int) -> Station | None:
        ancestor = thread
        try:
            while ancestor not in self._stations:
                ancestor = processes.parent_and_group(ancestor)[0]
        except (OSError, IndexError):  # an ancestor ended meanwhile, or the thread itself
            return self._attribute(thread) if ancestor not in (thread, 0) else None
        self._in_git.update([thread] if ancestor in self._in_git else ())
        station = self._stations[thread] = self._stations[ancestor]
        return station

    def _forget(self, thread: int) -> None:
        self._stations.pop(thread, None)
        self._in_git.discard(thread)
