"""One job: for each request, have a trial forked, watch it, and store what came of it."""

import os
import shutil
import time
from contextlib import suppress

from ablate import credentials
from ablate.run.worker.attempting import Attempting
from ablate.run.worker.channel import Channel
from ablate.run.worker.messages import (
    Finished,
    Halt,
    Reply,
    Request,
    Sharing,
    encoded,
    unwritable,
)
from ablate.run.worker.station import Station, Warmth
from ablate.run.worker.warming import PRELOADABLE, can_fork
from ablate.run.worker.watch.inputs import Inputs
from ablate.run.worker.watch.observation import Surroundings
from ablate.store.trials.layout import attempt_name

WORTH_PRELOADING = 5  # modules
MOST_PRELOADS = 4


class Job:
    def __init__(self, around: Surroundings, inputs: Inputs, station: Station, warmth: Warmth):
        self._around, self._inputs, self._station = around, inputs, station
        self._warmths = [warmth]  # the last is the present forker's
        self._preloads = MOST_PRELOADS if can_fork(around.setup) else 0  # that are left
        self._lazy_imports: list[str] = []

    def serve(self, descriptor: int) -> None:
        driver = Channel(descriptor)
        try:
            while True:
                name, request, sharing = self._station.await_driver(driver)
                self._around.redact.learn(credentials.in_tree(request))
                try:
                    self._preload()
                    reply = self._answer(name, request, sharing)
                except ConnectionError:
                    raise
                except OSError as error:
                    reply = Halt(unwritable(error))
                driver.send_line(encoded(reply))
        finally:
            os.close(descriptor)

    def _answer(self, name: str, request: Request, sharing: Sharing) -> Reply:
        around = self._around
        while True:
            began = time.monotonic()
            attempting = Attempting(around, self._inputs, self._station, name, request)
            reply = attempting.run(self._warmths[-1], sharing)
            if reply:
                break
            shutil.rmtree(attempting.folder, ignore_errors=True)
            name = attempt_name(request["label"], request["seed"], request["trial"])
            if "step down" in attempting.notes:
                self._step_down()
        if isinstance(reply, Finished):
            with suppress(KeyError):
                (self._lazy_imports,) = attempting.notes["imported"]
            reply.attempt.wall_seconds = round(time.monotonic() - began, 6)
            around.layout.save_attempt(reply.attempt)
        return reply

    def _preload(self) -> None:
        """Import once what the last trial had to import for itself."""
        modules = [name for name in self._lazy_imports if name.partition(".")[0] in PRELOADABLE]
        self._lazy_imports = []
        if len(modules) < WORTH_PRELOADING or not self._preloads:
            return
        old, new = self._warmths[-1], self._station.follow_imports(["preload", *modules])
        self._preloads = 0 if new.objection else self._preloads - 1
        if not new.objection:
            inherited = old.used | new.used, old.read | new.read, old.folders | new.folders
            self._warmths.append(Warmth(old.objection, *inherited, old.is_unguarded))

    def _step_down(self) -> None:
        self._station.orders.send("step down")
        self._station.forker = self._station.wait()[1]
        self._warmths.pop()
        self._preloads = 0
