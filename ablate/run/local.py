"""Workers on this machine. Slurm jobs and Dask tasks use this too, with one slot."""

import json
import os
import selectors
import socket
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from ablate.run.backend import Event, HaltError
from ablate.run.worker.messages import Request, Setup, failure, launcher
from ablate.store.trials.layout import FOLDER, Layout, attempt_name


class _Worker:
    """A worker process. It ends itself and all that it started once its standard input closes."""

    def __init__(self, setup: Setup, environment: Mapping[str, str], slots: int) -> None:
        pairs = [socket.socketpair() for _ in range(slots)]
        theirs = [pair[1].fileno() for pair in pairs]
        self.channels = [pair[0] for pair in pairs]
        self.retired = False
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            launcher("main", "main"),
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            cwd=setup["folder"],
            env={**environment, "PYTHONHASHSEED": setup["hash_seed"], "PYTHONUNBUFFERED": "1"},
            pass_fds=theirs,
            start_new_session=True,  # Ctrl-C is for the driver to handle
            bufsize=0,
        )
        for _, end in pairs:
            end.close()
        assert self._process.stdin
        self._lifeline = self._process.stdin
        with suppress(BrokenPipeError):
            self._lifeline.write(json.dumps([setup, theirs]).encode() + b"\n")

    def last_words(self) -> str:
        size = os.fstat(self._output.fileno()).st_size
        return os.pread(self._output.fileno(), 4000, max(0, size - 4000)).decode(errors="replace")

    def release(self) -> None:
        self._lifeline.close()

    def join(self) -> None:
        self.release()
        self._process.wait()
        for channel in self.channels:
            channel.close()
        self._output.close()


@dataclass
class _Slot:
    worker: _Worker
    channel: socket.socket
    place: int  # which environment it runs in
    request: Request | None = None
    name: str = ""
    received: bytearray = field(default_factory=bytearray)


class LocalBackend:
    """Runs one trial at a time in each environment. Equal environments share a worker."""

    def __init__(self, setup: Setup, environments: Sequence[Mapping[str, str]]) -> None:
        self._setup = setup
        self._layout = Layout(f"{setup['folder']}/{FOLDER}")
        self._environments = environments
        self._places = [environments.index(environment) for environment in environments]
        self._free = self._places[::-1]
        self._workers: list[_Worker] = []
        self._idle: dict[int, list[_Slot]] = {place: [] for place in self._places}
        self._busy = selectors.DefaultSelector()
        self._started: list[str] = []

    def has_room(self) -> bool:
        return bool(self._free)

    def submit(self, request: Request) -> None:
        place = self._free.pop()
        if not self._idle[place]:
            worker = _Worker(self._setup, self._environments[place], self._places.count(place))
            self._workers.append(worker)
            self._idle[place] = [_Slot(worker, channel, place) for channel in worker.channels]
        slot = self._idle[place].pop()
        slot.request = request
        self._busy.register(slot.channel, selectors.EVENT_READ, slot)
        self._send(slot, request)
        self._started.append(request["trial"])

    def wait(self, timeout: float | None) -> Iterator[Event]:
        started, self._started = self._started, []
        yield from map(Event, started)
        for key, _ in self._busy.select(timeout):
            if event := self._receive(key.data):
                yield event

    def running_attempts(self) -> list[str]:
        return [slot.name for slot in self._busy_slots()]

    def reload(self) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def abandon(self) -> None:
        for slot in self._busy_slots():
            self._busy.unregister(slot.channel)
        for worker in self._workers:
            worker.release()
        self.reload()
        self._free = self._places[::-1]
        self._started.clear()

    def close(self) -> None:
        self.abandon()
        self._busy.close()

    def _busy_slots(self) -> list[_Slot]:
        return [key.data for key in self._busy.get_map().values()]

    def _send(self, slot: _Slot, request: Request) -> None:
        slot.name = attempt_name(request["label"], request["seed"], request["trial"])
        with suppress(ConnectionError):  # a dead worker shows when its reply is read
            slot.channel.sendall(json.dumps([slot.name, request]).encode() + b"\n")

    def _receive(self, slot: _Slot) -> Event | None:
        assert slot.request
        try:
            chunk = slot.channel.recv(2**16)
        except ConnectionError:
            chunk = b""
        slot.received += chunk
        if not chunk:
            error = "its worker process was killed, perhaps for lack of memory"
            reply = failure(slot.name, error, slot.worker.last_words())
            self._layout.save_attempt(reply)
            slot.worker.retired = True
        elif chunk.endswith(b"\n"):
            reply = json.loads(slot.received.decode())
            slot.received.clear()
        else:
            return None
        if "again" in reply:
            self._send(slot, slot.request)
            return None
        self._busy.unregister(slot.channel)
        self._free.append(slot.place)
        self._idle[slot.place].append(slot)
        if slot.worker.retired:
            self._retire(slot.worker)
        if "halt" in reply:
            raise HaltError(reply["halt"])
        return Event(reply["trial"], reply)

    def _retire(self, worker: _Worker) -> None:
        """Give it no more trials, and end it once those that it has are done."""
        worker.retired = True
        for slots in self._idle.values():
            slots[:] = [slot for slot in slots if slot.worker is not worker]
        if all(slot.worker is not worker for slot in self._busy_slots()):
            worker.join()
            self._workers.remove(worker)
