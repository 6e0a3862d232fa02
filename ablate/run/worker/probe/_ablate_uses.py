"""Where no tracer sees the system calls, Python reports its own uses of paths, and waits."""

from __future__ import annotations

import _socket
import os
from _thread import get_native_id

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


MOST_READS = 5000  # further files count by their folders, so that data loaders run at full speed


def report_uses(probe: Any) -> None:
    reads: dict[int, int] = {}  # by process, since a fork may be another trial
    folders: set[tuple[int, str]] = set()

    def report(kind: str, path: Any, detail: Any = "") -> None:
        if not probe.trace or isinstance(path, int) or path == probe.trace:
            return
        whole = os.path.join(os.getcwd(), os.fsdecode(path or "."))
        is_library = "/lib/python3" in whole
        if not is_library and (kind == "look" or (kind == "open" and not detail & os.O_ACCMODE)):
            pid = os.getpid()
            reads[pid] = reads.get(pid, 0) + 1
            if reads[pid] > MOST_READS and not whole.endswith(".py"):
                kind, whole = "bulk", os.path.dirname(whole)
                if (pid, whole) in folders:
                    return
                folders.add((pid, whole))
        probe.note("use", str(get_native_id()), kind, whole, str(detail))
        if not is_library:
            bell = _socket.socket(_socket.AF_UNIX)
            try:
                bell.connect(f"{probe.trace}.bell")
                bell.recv(1)  # closed once the way is clear
            finally:
                bell.close()

    def on(event: str, then: Callable[..., object]) -> None:
        first = probe.handlers.get(event, lambda *_: None)
        probe.handlers[event] = lambda *arguments: [step(*arguments) for step in (first, then)]

    on("open", lambda path, _, flags: report("open", path, flags))
    on("import", lambda _, file, *rest: report("open", file, os.O_RDONLY) if file else None)
    on("sqlite3.connect", lambda path: report("open", path, os.O_RDWR))
    on("os.listdir", lambda path: report("list", path))
    on("os.scandir", lambda path: report("list", path))
    on("os.mkdir", lambda path, _, start: report("mkdir", path) if start == -1 else None)
    on("os.remove", lambda path, start: report("remove", path) if start == -1 else None)
    on("os.rename", lambda old, new, *_: report("rename", old, os.path.abspath(os.fsdecode(new))))

    def reporting(look: Any) -> Any:
        def look_after_reporting(path: Any, *arguments: Any, **named: Any) -> Any:
            if named.get("dir_fd") is None:
                report("look", path)
            return look(path, *arguments, **named)

        for able in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            able.update([look_after_reporting] if look in able else [])
        return look_after_reporting

    os.stat, os.lstat, os.access = map(reporting, (os.stat, os.lstat, os.access))
