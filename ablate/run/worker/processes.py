"""Waiting for processes, and ending them with all that they started."""

import ctypes
import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL

LIBC = ctypes.CDLL(None) if os.name == "posix" else None
_prctl = getattr(LIBC, "prctl", None) if sys.platform == "linux" else None
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, descendants then stay descendants even if they detach themselves."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Child:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.exit_code: int | None = None  # negative for a signal
        self.cpu_seconds = 0.0

    def wait(
        self, until: float | None, pipe: int | None = None, sink: Callable[[bytes], None] = print
    ) -> bool:
        """Whether it ended by that `time.monotonic()`. Meanwhile, copies `pipe` to `sink`."""
        if until is None and pipe is None:
            return self._reap(0)
        poller = select.poll()
        try:
            handle = os.pidfd_open(self.pid)
            poller.register(handle, select.POLLIN)
        except (AttributeError, OSError):
            handle = None
        if pipe is not None:
            poller.register(pipe, select.POLLIN)
        try:
            while not self._reap(os.WNOHANG):
                left = 3600.0 if until is None else min(3600.0, until - time.monotonic())
                if left <= 0:
                    return False
                for ready, _ in poller.poll(1000 * left if handle else 5):
                    if ready == pipe and (chunk := os.read(pipe, 2**16)):
                        sink(chunk)
                    elif ready == pipe:
                        poller.unregister(pipe)
            return True
        finally:
            if handle:
                os.close(handle)

    def end(self) -> None:
        """Leave nothing of it running. This process must have no other children."""
        if self.exit_code is None:
            for pid in _descendants():
                _signal(pid, signal.SIGTERM)
            if not self.wait(time.monotonic() + GRACE_SECONDS):
                _signal(self.pid, signal.SIGKILL)
                self._reap(0)
        if not _prctl:
            _signal(-self.pid, signal.SIGKILL)
        _kill_descendants()

    def _reap(self, options: int) -> bool:
        pid, status, usage = os.wait4(self.pid, options)
        if pid:
            self.exit_code = os.waitstatus_to_exitcode(status)
            self.cpu_seconds = usage.ru_utime + usage.ru_stime
        return bool(pid)


def end_everything(first: int) -> None:
    """Kill the group `first` at once, so that it records nothing more, and then all the rest."""
    # Without adoption, orphans can be traced only while their parents live.
    strays = [] if _prctl else _descendants(first)
    _signal(-first, signal.SIGKILL)
    deadline = time.monotonic() + GRACE_SECONDS
    if has_children():
        for pid in strays or _descendants():
            _signal(pid, signal.SIGTERM)
    while has_children() and time.monotonic() < deadline:
        time.sleep(0.002)
    for pid in strays:
        _signal(pid, signal.SIGKILL)
    _kill_descendants()


def has_children() -> bool:
    """Whether any still runs. Reaps those that don't."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    causes = {"SIGKILL": ", perhaps for lack of memory", "SIGSEGV": " (segmentation fault)"}
    return f"was killed by {name}{causes.get(name, '')}"


def _kill_descendants() -> None:
    deadline = time.monotonic() + 10 * GRACE_SECONDS  # one that is stuck in the kernel may stay
    while has_children() and time.monotonic() < deadline:
        for pid in _descendants():
            _signal(pid, signal.SIGKILL)
        time.sleep(0.001)


def _signal(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(pid, number)


def _descendants(*also_of: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent, group in _process_table():
        children.setdefault(os.getpid() if group in also_of else parent, []).append(pid)
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def _process_table() -> list[tuple[int, int, int]]:
    """Each process with its parent and its group."""
    if sys.platform != "linux":
        with os.popen("ps -A -o pid= -o ppid= -o pgid=") as listing:
            return [(int(a), int(b), int(c)) for a, b, c in map(str.split, listing)]
    table = []
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError), open(f"/proc/{name}/stat", "rb", buffering=0) as file:
            fields = file.read().rpartition(b")")[2].split()
            table.append((int(name), int(fields[1]), int(fields[2])))
    return table
