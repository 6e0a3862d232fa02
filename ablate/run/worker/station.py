"""The overseer's side of a forker, or of the parent: its orders, its output, and what it uses."""

import os
import select
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ablate.run.worker import processes
from ablate.run.worker.channel import Channel, Ends
from ablate.run.worker.log import Log, hide_credentials_in
from ablate.run.worker.staging import Staging
from ablate.run.worker.trace import Trace
from ablate.run.worker.watch.inputs import Inputs, Used
from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.ownership import Ownership
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.store.trials.layout import attempt_name, stamp
from ablate.store.trials.owners import Owner


class StoppingError(EOFError):
    """The driver has gone, or the worker was told to end."""


@dataclass
class Warmth:
    """What trials inherit from imports that were made ahead of them."""

    objection: str | None = "can't be imported ahead"  # None if the imports were kept
    used: Used = field(default_factory=Used)
    read: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)  # that the imports made
    is_unguarded: bool = False
    moved: list[tuple[str, str, Owner]] = field(default_factory=list)
    may_succeed_again: bool = False  # they went by a folder that will be out of the way


class Station:
    def __init__(self, ends: Ends, around: Surroundings, inputs: Inputs, stop: int) -> None:
        self.orders = Channel(ends.orders)
        self.ends = ends
        self.forker = 0
        self.staging: Staging | None = None  # of the latest attempt
        self._is_trial = False  # imports run to their end, and are then judged
        self.spare_folder = f"{around.layout.root}/trials/spare-{stamp()}"
        self._around, self._inputs, self._stop = around, inputs, stop
        self._trace = Trace(ends.trace)
        self._seen: Observation | None = None
        self._log: Log | None = None
        self._poller = select.poll()
        self._handlers: dict[int, Callable[[], None]] = {}
        self._bell = socket.socket(socket.AF_UNIX)
        if not around.is_traced:
            self._bell.bind(f"{ends.trace}.bell")
            self._bell.listen(128)
            self._poller.register(self._bell, select.POLLIN)
        for descriptor in (ends.orders, ends.stdout, ends.stderr, stop):
            self._poller.register(descriptor, select.POLLIN)

    @staticmethod
    def await_signal(*descriptors: int) -> list[int]:
        return select.select(descriptors, [], [])[0]

    def await_driver(self, descriptor: int) -> bool:
        return self._stop not in self.await_signal(descriptor, self._stop)

    def order(self, *message: Any) -> None:
        while select.select([self.orders.descriptor], [], [], 0)[0]:
            self.orders.receive()  # the process that was waiting for it has been killed
        self._is_trial = message[0] == "run"
        self.orders.send(*message)

    def use(self, kind: str, thread: int, path: str, detail: Any) -> None:
        """On the tracer's thread, while the call waits."""
        if (seen := self._seen) and thread != self.forker:
            if self._is_trial and self.staging and self.staging.forbids(kind, path, detail):
                processes.send([thread, *processes.descendants(self.forker)], signal.SIGKILL)
                return
            seen.use(kind, thread, path, detail)
            if seen.is_doomed and self._is_trial:
                processes.send([thread], signal.SIGKILL)  # before it can harm another attempt

    @contextmanager
    def observing(self, ownership: Ownership, log: Log) -> Iterator[Observation]:
        self._trace.reset()
        seen = self._seen = Observation(self._around, ownership, self._trace)
        self._log = log
        try:
            yield seen
        finally:
            self._seen = self._log = None
            seen.hear()

    @contextmanager
    def handling(self, descriptor: int, handler: Callable[[], None]) -> Iterator[None]:
        """Have `wait` call it whenever there is something to read."""
        self._handlers[descriptor] = handler
        self._poller.register(descriptor, select.POLLIN)
        try:
            yield
        finally:
            self._poller.unregister(descriptor)
            del self._handlers[descriptor]

    def wait(self, until: float | None = None) -> Any:
        """The next message, or None at that `time.monotonic()`. Meanwhile, output is logged."""
        while (left := 3600.0 if until is None else until - time.monotonic()) > 0:
            ready = [found for found, _ in self._poller.poll(1000 * min(left, 3600.0))]
            if self._stop in ready:
                self._poller.unregister(self._stop)
                raise StoppingError
            if self._bell.fileno() in ready:
                self._answer_bell()
            for descriptor in self._handlers.keys() & ready:
                self._handlers[descriptor]()
            streams = [found for found in ready if found in (self.ends.stdout, self.ends.stderr)]
            for stream in streams:
                if not (chunk := os.read(stream, 2**16)):
                    self._poller.unregister(stream)
                elif self._log:
                    self._log.write(chunk, is_stdout=stream == self.ends.stdout)
            if self.orders.descriptor in ready and not streams:
                return self.orders.receive()
        return None

    def end_trial(self) -> Any:
        """Returns the forker's report."""
        number, patience = signal.SIGTERM, processes.GRACE_SECONDS
        while True:
            processes.send(processes.descendants(self.forker), number)
            if report := self.wait(time.monotonic() + patience):
                return report
            number, patience = signal.SIGKILL, 0.1

    def follow_imports(self, order: list[str]) -> Warmth:
        """Watch a round of imports, and say whether trials may be forked after it."""
        around, warmth = self._around, Warmth()
        name = attempt_name("imports", 0, "imports")
        own = Ownership(around.facts.owners, name, around.telling)
        with (
            Log(f"{around.layout.attempt(name)}.log", around.redact) as log,
            self.observing(own, log) as seen,
        ):
            try:
                self.order(*order)
                message = self.wait()
                if message[0] == "imported":
                    seen.hear()
                    warmth = self._judge_imports(seen, message[1])
                    self.orders.send(not warmth.objection)
                    message = self.wait()
            finally:
                seen.finish(set(), has_failed=False)
        for _, kept, _ in own.moved:
            hide_credentials_in(kept, around.redact)
        self.forker = message[1]
        is_telling = bool(own.crossing and own.crossing.kind == "telling")
        return replace(warmth, moved=own.moved, may_succeed_again=is_telling)

    def _judge_imports(self, seen: Observation, objection: str | None) -> Warmth:
        own = seen.ownership
        own.mind_idle_folders(has_failed=False)
        lasting = (path for path in own.written.keys() - seen.downloads if os.path.lexists(path))
        if path := next(lasting, own.crossing and own.crossing.path):
            objection = objection or f"writes {self._around.facts.digests.key_of(path)}"
        if seen.fault or (seen.is_partial and not self._around.must_survey):
            objection = objection or "does what can't be watched"
        if objection:
            return Warmth(objection, is_unguarded="unguarded" in seen.notes)
        folders = set(filter(os.path.isdir, own.used_folders() & (own.made | own.borrowed)))
        used = self._inputs.seen_in(seen)
        return Warmth(None, used, set(seen.read), folders, "unguarded" in seen.notes)

    def _answer_bell(self) -> None:
        with self._bell.accept()[0]:
            if self._seen:
                self._seen.hear()
                if self._seen.is_doomed and self._is_trial:
                    processes.send(processes.descendants(self.forker), signal.SIGKILL)
