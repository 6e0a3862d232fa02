"""One job: for each request, start a process, wait for it, and store what came of it."""

import json
import os
import signal
import time
from contextlib import suppress

from ablate.run.worker import trial
from ablate.run.worker.arguments import unapplied
from ablate.run.worker.command import Invocation
from ablate.run.worker.messages import Request, failure, unwritable
from ablate.run.worker.processes import Child, adopt_orphans, describe_exit
from ablate.run.worker.trace import Events, Trace, result_in
from ablate.run.worker.warming import PRELOADABLE, Parent
from ablate.store.trials.layout import Document, create

WORTH_PRELOADING = 5  # modules
MOST_PRELOADS = 4
LOG_TAIL_BYTES, LOG_TAIL_LINES = 4000, 20
STEPPED_DOWN = 75  # a successor's exit code when it hands the slot back


class Slot:
    def __init__(self, parent: Parent, channel: int) -> None:
        self._parent = parent
        self._channel = channel
        self._trace = Trace(parent.scratch)
        self._lazy_imports: list[str] = []
        self._preloads = 0
        os.environ["ABLATE_TRACE"] = self._trace.path
        adopt_orphans()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)

    def serve(self) -> None:
        while message := self._receive():
            if successor := self._preload():
                successor.wait(None)
                if successor.exit_code != STEPPED_DOWN:
                    return
                self._trace.take()
                continue
            try:
                attempt = self._attempt(*json.loads(message))
                if "again" in attempt:
                    self._send(json.dumps(attempt))
                    os._exit(STEPPED_DOWN)
                reply = self._parent.layout.save_attempt(attempt)
            except OSError as error:
                reply = json.dumps({"halt": unwritable(error)})
            self._send(reply)

    def _receive(self) -> str:
        message = b""
        while not message.endswith(b"\n"):
            if not (chunk := os.read(self._channel, 2**14)):
                return ""
            message += chunk
        return message.decode()

    def _send(self, reply: str) -> None:
        rest = f"{reply}\n".encode()
        while rest:
            rest = rest[os.write(self._channel, rest) :]

    def _preload(self) -> Child | None:
        """Import once what the last trial had to import for itself."""
        if not self._lazy_imports or not self._parent.can_warm or self._preloads == MOST_PRELOADS:
            return None
        modules = [name for name in self._lazy_imports if name.partition(".")[0] in PRELOADABLE]
        self._lazy_imports = []
        if len(modules) < WORTH_PRELOADING:
            return None
        self._preloads += 1
        return self._parent.preload(modules)

    def _attempt(self, name: str, request: Request) -> Document:
        began = time.monotonic()
        folder = self._parent.layout.attempt(name)
        log = create(f"{folder}.log")
        try:
            os.mkdir(folder)
            attempt = self._run(name, request, folder, log)
            if not os.lseek(log, 0, os.SEEK_END):
                os.unlink(f"{folder}.log")
        finally:
            os.close(log)
            with suppress(OSError):
                os.rmdir(folder)  # unless the trial left something there
        attempt["wall_seconds"] = round(time.monotonic() - began, 6)
        return attempt

    def _run(self, name: str, request: Request, folder: str, log: int) -> Document:
        parent = self._parent
        command = Invocation(parent.setup, request, folder, log) if "command" in request else None
        named = parent.inputs.named_in(request)
        if parent.import_output:
            os.write(log, parent.import_output)
        started = os.fstat(log).st_ctime_ns  # by the file system's clock, which may differ
        began = time.monotonic()
        if (pid := os.fork()) == 0:
            os.close(self._channel)
            trial.become(parent, request, folder, log, self._trace.path, command)
        child = Child(pid)
        try:
            in_time = self._wait(child, command, began)
            seconds = time.monotonic() - began
        finally:
            child.end()
            if command:
                command.close()
        events = self._trace.take()
        attempt: Document = {"name": name, "trial": request["trial"], "seconds": seconds}
        if "result" in events and (in_time or not command):
            attempt |= result_in(events)
            self._lazy_imports = attempt.pop("imported", [])
        else:
            if not in_time:
                error = f"timed out after {parent.setup['timeout']:g}s"
            elif command and child.exit_code == 0:
                attempt |= command.values()
                error = attempt.get("error", "")
            else:
                error = describe_exit(child.exit_code or 0)
                error += "" if command or (child.exit_code or 0) < 0 else " without a result"
            if error:
                attempt |= _with_log(name, error, log, quoted=in_time and bool(child.exit_code))
        if command and (reason := unapplied(request, events, "error" not in attempt)):
            attempt |= {"error": reason, "broken": "options"}
        attempt["cpu_seconds"] = round(child.cpu_seconds, 6)
        attempt |= parent.inputs.conclude(events, named, request, folder, started)
        return attempt

    def _wait(self, child: Child, command: Invocation | None, began: float) -> bool:
        timeout = self._parent.setup["timeout"]
        if command:
            return child.wait(timeout and began + timeout, command.output(), command.collect)
        if not timeout or self._parent.entry:
            return child.wait(timeout and began + timeout)
        # The trial imports the user's module itself, and its time counts from the call.
        while not child.wait(time.monotonic() + min(timeout, 1.0)):
            if (called := _called_at(self._trace.peek())) is not None:
                return child.wait(called + timeout)
            if time.monotonic() > began + (self._parent.import_limit or 0):
                return False
        return True


def _called_at(events: Events) -> float | None:
    return float(events["called"][0][0]) if "called" in events else None


def _with_log(name: str, error: str, log: int, *, quoted: bool) -> Document:
    size = os.lseek(log, 0, os.SEEK_END)
    tail = os.pread(log, LOG_TAIL_BYTES, max(0, size - LOG_TAIL_BYTES)).decode(errors="replace")
    # A progress bar redraws its line, of which only the last state matters.
    lines = [line.rstrip("\r").rpartition("\r")[2] for line in tail.strip().split("\n")]
    lines = list(filter(None, lines))[-LOG_TAIL_LINES:]
    if quoted and lines and error.startswith("exited"):
        error += f": {lines[-1].strip()[:200]}"
    return failure(name, error, "\n".join(lines))
