"""One job: for each request, have a trial forked, watch it, and store what came of it."""

import json
import os
import socket
from contextlib import suppress

from ablate import credentials
from ablate.run.worker.attempting import Attempting
from ablate.run.worker.channel import write_all
from ablate.run.worker.messages import (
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
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.store.trials.layout import attempt_name

WORTH_PRELOADING = 5  # modules
MOST_PRELOADS = 4


class Job:
    def __init__(self, around: Surroundings, inputs: Inputs, station: Station, warmth: Warmth):
        self._around, self._inputs, self._station = around, inputs, station
        self._warmths = [warmth]  # the last is the present forker's
        self._preloads = MOST_PRELOADS if can_fork(around.setup) else 0  # that are left
        self._lazy_imports: list[str] = []
        self._port = socket.socket()
        self._variables = _torchrun_port(self._port)

    def serve(self, descriptor: int) -> None:
        received = b""
        try:
            while self._station.await_driver(descriptor) and (chunk := os.read(descriptor, 2**16)):
                *lines, received = (received + chunk).split(b"\n")
                for line in lines:
                    write_all(descriptor, f"{encoded(self._answer(*json.loads(line)))}\n".encode())
        finally:
            os.close(descriptor)
            with suppress(OSError):
                os.rmdir(self._station.spare_folder)

    def _answer(self, name: str, request: Request, sharing: Sharing) -> Reply:
        self._around.redact.learn(credentials.in_tree([request["config"], request.get("command")]))
        request["names"] = self._variables | request.get("names", {})
        try:
            self._preload()
            while True:
                attempting = Attempting(self._around, self._inputs, self._station, name, request)
                if reply := attempting.run(self._warmths[-1], sharing):
                    self._lazy_imports = attempting.notes.get("imported", [[]])[0]
                    return reply
                if "step down" in attempting.notes:
                    self._step_down()
                name = attempt_name(request["label"], request["seed"], request["trial"])
        except ConnectionError:
            raise
        except OSError as error:
            return Halt(unwritable(error))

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
        self._station.order("step down")
        self._station.forker = self._station.wait()[1]
        self._warmths.pop()
        self._preloads = 0


def _torchrun_port(holder: socket.socket) -> dict[str, str]:
    """In place of 29500. While it is bound here, it is free only to those who ask for it."""
    try:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
    except OSError:
        return {}
    return {"PET_MASTER_PORT": str(holder.getsockname()[1])}
