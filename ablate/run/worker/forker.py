"""The process that a job's trials are forked from. It does as the overseer orders."""

import os
import resource  # noqa: F401 - os.wait4 would look for it among the user's modules
import signal

from ablate.run.worker import trial
from ablate.run.worker.channel import Channel, Ends
from ablate.run.worker.messages import Order
from ablate.run.worker.processes import adopt_orphans, kill_descendants, wait_for
from ablate.run.worker.warming import Parent

STEPPED_DOWN = 75  # a successor's exit code when it hands the job back


class Forker:
    def __init__(self, parent: Parent, ends: Ends) -> None:
        self._parent, self._ends = parent, ends
        self._overseer = Channel(ends.orders)
        os.environ["ABLATE_TRACE"] = ends.trace
        adopt_orphans()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def serve(self) -> None:
        self._overseer.send("ready", os.getpid())
        while True:
            kind, *details = self._overseer.receive()
            if kind == "run":
                self._overseer.send(*self._run(Order(*details)))
            elif kind == "step down":
                os._exit(STEPPED_DOWN)
            else:
                successor = self._parent.preload(details, self._ends)
                if successor and wait_for(successor)[0] != STEPPED_DOWN:
                    return
                self._overseer.send("ready", os.getpid())

    def _run(self, order: Order) -> tuple[int, float]:
        if (pid := os.fork()) == 0:
            trial.become(self._parent, order, self._ends)
        try:
            return wait_for(pid)
        finally:
            kill_descendants(group=pid)
