"""The process that a job's trials are forked from.

It forks ahead, and the child waits for the overseer's order. One that isn't a trial is passed back.
"""

import os
import resource  # noqa: F401 - os.wait4 would look for it among the user's modules
import signal
from contextlib import suppress
from typing import Any

from ablate.run.worker import trial
from ablate.run.worker.channel import Channel, Ends
from ablate.run.worker.processes import adopt_orphans, kill_descendants, wait_for
from ablate.run.worker.warming import Parent

PASSED_BACK = 75  # the exit code of such a child, and of a successor that steps down
_CHILD_ENDED = [int(signal.SIGCHLD)]
_set_mask: Any = getattr(signal.pthread_sigmask, "__wrapped__", signal.pthread_sigmask)


class Forker:
    def __init__(self, parent: Parent, ends: Ends) -> None:
        self._parent, self._ends = parent, ends
        self._overseer = Channel(ends.orders)
        self._passed_back = os.open(f"{ends.trace}.passed", os.O_RDWR | os.O_CREAT)
        os.environ["ABLATE_TRACE"] = ends.trace
        parent.probe.keep_open(ends.trace)
        adopt_orphans()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def serve(self) -> None:
        while True:
            self._overseer.send("ready", os.getpid())
            kind, *modules = self._fork_trials()
            if kind == "step down":
                os._exit(PASSED_BACK)
            successor = self._parent.preload(modules, self._ends)
            if successor and wait_for(successor)[0] != PASSED_BACK:
                return

    def _fork_trials(self) -> Any:
        """Returns the first order that is for this process."""
        _set_mask(signal.SIG_BLOCK, _CHILD_ENDED)  # or each would stop for the tracer
        while True:
            if (pid := os.fork()) == 0:
                _set_mask(signal.SIG_UNBLOCK, _CHILD_ENDED)
                self._await_order()
            code, cpu_seconds = wait_for(pid)
            kill_descendants(group=pid)
            if code == PASSED_BACK and os.lseek(self._passed_back, 0, os.SEEK_CUR):
                os.lseek(self._passed_back, 0, os.SEEK_SET)
                order = Channel(self._passed_back).receive()
                os.lseek(self._passed_back, 0, os.SEEK_SET)
                _set_mask(signal.SIG_UNBLOCK, _CHILD_ENDED)
                return order
            self._overseer.send(code, cpu_seconds)

    def _await_order(self) -> None:
        with suppress(EOFError, OSError):
            order = self._overseer.receive()
            if order[0] == "run":
                trial.become(self._parent, self._ends, *order[1:])
            Channel(self._passed_back).send(*order)
        os._exit(PASSED_BACK)
