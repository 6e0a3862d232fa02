"""Waiting for processes, and ending them with all that they started."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

GRACE_SECONDS = 2.0  # between SIGTERM and SIGKILL

LIBC = ctypes.CDLL(None) if os.name == "posix" else None
_prctl = getattr(LIBC, "prctl", None) if sys.platform == "linux" else None
_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """On Linux, descendants then stay descendants even if they detach themselves."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def wait_for(child: int) -> tuple[int, float]:
    """Its exit code, which is negative for a signal, and its CPU seconds."""
    _, status, usage = os.wait4(child, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime


def has_children() -> bool:
    """Whether any still runs. Reaps those that don't."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def kill_descendants(group: int) -> None:
    """Leave nothing running beneath this process, or without adoption, in that group."""
    if not _prctl:
        send([-group], signal.SIGKILL)
    deadline = time.monotonic() + 10 * GRACE_SECONDS  # one that is stuck in the kernel may stay
    while has_children() and time.monotonic() < deadline:
        send(descendants(os.getpid()), signal.SIGKILL)
        time.sleep(0.001)


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    causes = {"SIGKILL": ", perhaps for lack of memory", "SIGSEGV": " (segmentation fault)"}
    return f"was killed by {name}{causes.get(name, '')}"


def descendants(top: int, group: int = -1) -> list[int]:
    """With the members of a group and theirs, which without adoption may have no parent."""
    children: dict[int, list[int]] = {}
    for pid, parent, own_group in _process_table():
        children.setdefault(top if own_group == group else parent, []).append(pid)
    found = children.pop(top, [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def parent_and_group(pid: int | str) -> tuple[int, int]:
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        fields = file.read().rpartition(b")")[2].split()
    return int(fields[1]), int(fields[2])


def _process_table() -> list[tuple[int, int, int]]:
    """Each process with its parent and its group."""
    if sys.platform != "linux":
        with os.popen("echo $$; exec ps -A -o pid= -o ppid= -o pgid=") as listing:
            (own,), *rows = map(str.split, listing)
        return [(int(a), int(b), int(c)) for a, b, c in rows if a != own]
    table = []
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError, IndexError):
            table.append((int(name), *parent_and_group(name)))
    return table
