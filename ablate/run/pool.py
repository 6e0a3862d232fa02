"""Worker processes on this machine. Slurm jobs and Dask tasks use a pool of one."""

import json
import os
import selectors
import socket
import subprocess
import tempfile
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import cast

from ablate.credentials import Redactor, in_tree
from ablate.run.worker import processes
from ablate.run.worker.messages import (
    TRIAL_DIR,
    VARIANT,
    Crowded,
    Finished,
    Halt,
    Reply,
    Request,
    Setup,
    Sharing,
    decoded,
    launcher,
)
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.layout import FOLDER, Layout, attempt_name

_OF_A_TRIAL = (TRIAL_DIR, VARIANT, "ABLATE_TRACE", "ABLATE_UNTRACED")  # if ablate runs in one


class HaltError(Exception):
    """No further trial can run. The message says why."""


def contest_over(path: str | None) -> str:
    return (
        f"trials that ran at once both used {path}. Have them write it under ABLATE_TRIAL_DIR, "
        "list it under cache if sharing it is safe, or run one trial at a time"
    )


def failure(request: Request, error: str, details: str | None = None) -> Attempt:
    """An attempt that no worker lived to store."""
    name = attempt_name(request["label"], request["seed"], request["trial"])
    redact = Redactor(in_tree([os.environ, request]))
    return Attempt(name, error=error, traceback=redact(details) if details else None)


class _Worker:
    """A worker process. It ends itself and all that it started once its standard input closes."""

    def __init__(self, setup: Setup, environment: Mapping[str, str], jobs: int) -> None:
        pairs = [socket.socketpair() for _ in range(jobs)]
        theirs = [pair[1].fileno() for pair in pairs]
        self.channels = [pair[0] for pair in pairs]
        self.retired = False
        own = {name: value for name, value in environment.items() if name not in _OF_A_TRIAL}
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            launcher("main", "main"),
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            cwd=setup["folder"],
            env=own | {"PYTHONHASHSEED": setup["hash_seed"], "PYTHONUNBUFFERED": "1"},
            pass_fds=theirs,
            start_new_session=True,  # Ctrl-C is for the driver to handle
            bufsize=0,
        )
        self.pid = self._process.pid
        for _, end in pairs:
            end.close()
        assert self._process.stdin
        self._lifeline = self._process.stdin
        scratch = os.path.realpath(tempfile.mkdtemp(prefix="ablate-"))  # which the worker removes
        with suppress(BrokenPipeError):
            self._lifeline.write(json.dumps([setup, theirs, scratch]).encode() + b"\n")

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
class _Connection:
    worker: _Worker
    channel: socket.socket
    place: int  # which environment it runs in
    stage: str  # what sets its worker's Setup apart
    attempts: deque[tuple[str, Request]] = field(default_factory=deque)  # the first is running
    received: bytearray = field(default_factory=bytearray)


class Pool:
    """Runs one trial at a time in each environment. Equal environments share a worker.

    Each stage has workers of its own, so that it imports nothing of the later steps.
    """

    def __init__(self, setup: Setup, environments: Sequence[Mapping[str, str]]) -> None:
        self.running = 0  # or queued
        self._setup = setup
        self._layout = Layout(f"{setup['folder']}/{FOLDER}")
        self._environments = environments
        self._places = [environments.index(environment) for environment in environments]
        self._free = self._places[:]
        self._workers: list[_Worker] = []
        self._idle: dict[tuple[int, str], list[_Connection]] = defaultdict(list)
        self._busy = selectors.DefaultSelector()

    def submit(self, request: Request, sharing: Sharing = "shared") -> str:
        """Returns the attempt's name. If all jobs are busy, it queues behind one of them,
        which must have the same Setup."""
        job = (
            self._take_job(request)
            if self._free
            else min(self._busy_jobs(), key=lambda job: len(job.attempts))
        )
        name = attempt_name(request["label"], request["seed"], request["trial"])
        job.attempts.append((name, request))
        self.running += 1
        with suppress(ConnectionError):  # a dead worker shows when its reply is read
            job.channel.sendall(json.dumps([name, request, sharing]).encode() + b"\n")
        return name

    def wait(self, timeout: float | None) -> Iterator[tuple[Request, Finished | Crowded | None]]:
        """With no reply, the request was queued behind a trial that took its worker down."""
        for key, _ in self._busy.select(timeout):
            job = key.data
            for reply in self._receive(job):
                if isinstance(reply, Halt):
                    raise HaltError(reply.reason)
                yield self._release(job), reply

    def result(self, timeout: float | None) -> Finished | None:
        """For a pool of one, which can't make room for its trial."""
        for _, reply in self.wait(timeout):
            if isinstance(reply, Crowded):
                raise HaltError(contest_over(reply.path))
            return reply
        return None

    def busy_environments(self) -> list[Mapping[str, str]]:
        """One for each running trial."""
        return [self._environments[job.place] for job in self._busy_jobs()]

    def processes(self) -> list[int]:
        """All beneath the workers' overseers."""
        return [pid for worker in self._workers for pid in processes.descendants(worker.pid)]

    def trials_processes(self) -> list[int]:
        """Each trial leaves the session that its worker leads."""
        workers, found = {worker.pid for worker in self._workers}, []
        for pid in self.processes():
            with suppress(OSError):
                found += [pid] if os.getsid(pid) not in workers else []
        return found

    def reload(self) -> None:
        for worker in list(self._workers):
            self._retire(worker)

    def abandon(self) -> None:
        for job in self._busy_jobs():
            self._busy.unregister(job.channel)
        for worker in self._workers:
            worker.release()
        self.reload()
        self._free, self.running = self._places[:], 0

    def close(self) -> None:
        self.abandon()
        self._busy.close()

    def _busy_jobs(self) -> list[_Connection]:
        return [key.data for key in self._busy.get_map().values()]

    def _take_job(self, request: Request) -> _Connection:
        place, stage = max(set(self._free), key=self._free.count), repr(request.get("stage"))
        self._free.remove(place)  # the least busy one
        if not (idle := self._idle[place, stage]):
            setup = cast(Setup, {**self._setup, **request.get("stage", {})})
            worker = _Worker(setup, self._environments[place], self._places.count(place))
            self._workers.append(worker)
            idle += (_Connection(worker, channel, place, stage) for channel in worker.channels)
        job = idle.pop()
        self._busy.register(job.channel, selectors.EVENT_READ, job)
        return job

    def _receive(self, job: _Connection) -> list[Reply | None]:
        with suppress(ConnectionError):
            if chunk := job.channel.recv(2**16):
                job.received += chunk
                *lines, job.received = (
                    job.received.split(b"\n") if b"\n" in chunk else [job.received]
                )
                return [decoded(line.decode()) for line in lines]
        name, request = job.attempts[0]
        error = "its worker process was killed, perhaps for lack of memory"
        attempt = replace(failure(request, error, job.worker.last_words()), name=name)
        self._layout.save_attempt(attempt)
        job.worker.retired = True
        return [Finished(attempt), *[None] * (len(job.attempts) - 1)]

    def _release(self, job: _Connection) -> Request:
        _, request = job.attempts.popleft()
        self.running -= 1
        if not job.attempts:
            self._busy.unregister(job.channel)
            self._free.append(job.place)
            self._idle[job.place, job.stage].append(job)
            if job.worker.retired:
                self._retire(job.worker)
        return request

    def _retire(self, worker: _Worker) -> None:
        """Give it no more trials, and end it once those that it has are done."""
        worker.retired = True
        for jobs in self._idle.values():
            jobs[:] = [job for job in jobs if job.worker is not worker]
        if all(job.worker is not worker for job in self._busy_jobs()):
            worker.join()
            self._workers.remove(worker)
