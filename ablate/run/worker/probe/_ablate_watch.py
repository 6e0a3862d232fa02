"""An audit hook that appends what this process reads, writes and imports to a trace file.

It also runs in a command's own Python, so it imports nothing of ablate and suits Python 3.8.
"""

from __future__ import annotations

import hashlib
import os
import stat
import sys
import time
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any

FIELD_END, EVENT_END = b"\0", b"\0\1\n"
MOST_FILES = 1000  # beyond this many reads, only their folders are noted

_STANDARD = os.path.dirname(os.__file__) + "/"
_SITES = ("/site-packages/", "/dist-packages/")
_PSEUDO = ("/proc/", "/sys/", "/dev/")


def is_library(path: str) -> bool:
    return path.startswith((_STANDARD, "<frozen")) or _SITES[0] in path or _SITES[1] in path


def writer_file(store: str, path: str) -> str:
    """The file that names the last trial to write that path."""
    return f"{store}/written/{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"


def sign(store: str, path: str, writer: str) -> None:
    os.makedirs(f"{store}/written", exist_ok=True)
    with open(writer_file(store, path), "wb") as file:
        file.write(os.fsencode(writer))


class Watch:
    def __init__(self, store: str) -> None:
        self.trace = ""  # nothing is noted without one
        self.has_opened = False
        self.libraries: list[str] = []  # modules, in the order that their imports began
        self.handlers: dict[str, Callable[..., object]] = {
            "open": self._opened,
            "import": lambda _, file, *rest: self._loaded(file),
            "ctypes.dlopen": self._loaded,
            "sqlite3.connect": self._read,
            "cpython.run_file": self._ran,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.mkdir": self._made,
            "os.rename": lambda _, target, __, at: self._wrote(target, at),
            "os.remove": self._removed,
            "shutil.rmtree": self._removed,
            "subprocess.Popen": lambda _, arguments, *rest: self._launched(arguments),
            "os.posix_spawn": lambda _, arguments, *rest: self._launched(arguments),
            "os.system": lambda line: self._launched(line.split()),
        }
        self._store = store
        self._trial_dir = ""
        self._seen: set[tuple[str, str]] = set()
        self._counts = {"read": 0, "wrote": 0}
        self._install()

    def begin(self, trace: str, trial_dir: str) -> None:
        self.trace, self._trial_dir = trace, trial_dir
        self._seen, self.libraries, self.has_opened = set(), [], False

    def note(self, *fields: str | bytes) -> None:
        if self.trace:
            rest = FIELD_END.join([os.fsencode(field) for field in fields]) + EVENT_END
            descriptor = os.open(self.trace, os.O_WRONLY | os.O_APPEND)
            try:
                while rest:
                    rest = rest[os.write(descriptor, rest) :]
            finally:
                os.close(descriptor)

    def _install(self) -> None:
        handlers, get_cached_code = self.handlers, SourceFileLoader.get_code

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and self.trace:
                handlers[event](*arguments)

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            path = os.path.abspath(loader.path)
            if is_library(path) or not self.trace:
                self.libraries.append(name)
                self._loaded(path)
                return get_cached_code(loader, name)
            # A .pyc misses an edit within the same second, so compile the very bytes noted.
            code: CodeType = loader.source_to_code(self._ran(path), path)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]
        sys.addaudithook(hook)

    def _first(self, kind: str, name: Any) -> str | None:
        """The absolute path, if it is worth noting and has not been noted."""
        if name is None or isinstance(name, int) or name == self.trace:
            return None
        try:
            path = os.path.abspath(os.fsdecode(name))
        except (OSError, TypeError):
            return None
        if kind == "read" and self._counts[kind] >= MOST_FILES and not is_library(path):
            return None if ("read", path) in self._seen else self._read_in_bulk(path)
        if (kind, path) in self._seen or is_library(path) or path.startswith(_PSEUDO):
            return None
        self._seen.add((kind, path))
        return None if path.startswith(self._store + "/") else path

    def _opened(self, name: Any, _: Any, flags: int) -> None:
        self.has_opened = self.has_opened or name != self.trace
        replaces = flags & (os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL)
        (self._wrote if replaces else self._read)(name)

    def _read(self, name: Any, kind: str = "read") -> None:
        path = self._first(kind, name)
        if path is None:
            return
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            self._seen.discard((kind, path))
            return
        if stat.S_ISREG(status.st_mode):
            self._counts["read"] += 1
            self.note(kind, path, f"{status.st_ctime_ns}")

    def _read_in_bulk(self, path: str) -> str | None:
        folder = (
            None if ("wrote", path) in self._seen else self._first("bulk", os.path.dirname(path))
        )
        if folder:
            self.note("bulk", folder)
        return None

    def _wrote(self, name: Any, relative_to: int | None = -1) -> None:
        path = self._first("wrote", name) if relative_to in (-1, None) else None
        if path and not os.path.isdir(path):
            self.note("wrote", path)
            self._counts["wrote"] += 1
            if self._counts["wrote"] <= MOST_FILES:
                sign(self._store, path, self._trial_dir)

    def _made(self, name: Any, _: int, relative_to: int) -> None:
        if relative_to == -1 and not os.path.exists(name):
            self._removed(name)

    def _removed(self, name: Any, relative_to: int | None = -1) -> None:
        """Whatever is at that path afterwards is this trial's doing."""
        path = self._first("cleared", name) if relative_to in (-1, None) else None
        if path:
            self.note("cleared", path)

    def _listed(self, name: Any) -> None:
        path = self._first("listed", name)
        if path and path not in sys.path:
            self.note("listed", path)

    def _launched(self, arguments: Any) -> None:
        self.note("launched", f"{time.time_ns()}")
        for argument in arguments if isinstance(arguments, (list, tuple)) else [arguments]:
            self._read(argument, "passed")

    def _loaded(self, file: Any) -> None:
        if not isinstance(file, str):
            return
        for site in _SITES:
            before, found, after = file.rpartition(site)
            if found:
                module = after.partition("/")[0].partition(".")[0]
                if ("package", module) not in self._seen:
                    self._seen.add(("package", module))
                    self.note("package", before + site[:-1], module)
                return
        self._read(file)

    def _ran(self, file: str) -> bytes:
        path = os.path.abspath(file)
        self._seen.add(("read", path))
        if not os.path.isfile(path):  # <stdin>
            return b""
        with open(path, "rb") as stream:
            source = stream.read()
        if not is_library(path):
            self.note("source", path, source.replace(FIELD_END, b""))
        return source
