"""Notes what system calls don't show: the variables that Python reads, and why it uses a path.

It also runs in a command's own Python, so it imports nothing of ablate and suits Python 3.8.
"""

from __future__ import annotations

import os
import sys
from _thread import get_native_id
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import CodeType, FrameType
    from typing import Any

NOTE_END = b"\0\1\n"
FOR_IMPORTS = "for imports"  # in place of a listing's pattern
UNTRACED = "ABLATE_UNTRACED"  # set where no tracer sees the system calls

_ENCODING = sys.getfilesystemencoding()
_STANDARD = os.path.dirname(os.__file__) + "/"
_HERE = os.path.dirname(os.path.dirname(__file__))
_IMPORTERS = ("importlib", "_frozen_importlib", "pkg_resources", "setuptools")
_WRITES = os.O_WRONLY | os.O_RDWR


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def is_library(file: str) -> bool:
    return file.startswith((_STANDARD, "<frozen", _HERE)) or is_installed(file)


def callers() -> Iterator[FrameType]:
    """From the innermost one outside this file."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def module_being_imported() -> str | None:
    """The file of the innermost one."""
    files = (frame.f_code.co_filename for frame in callers() if frame.f_code.co_name == "<module>")
    return next((file for file in files if file != "<string>"), None)


def after_import(functions: dict[str, Callable[[Any], object]]) -> Callable[[], None]:
    """Call each function on the library of that name once it is loaded. Returns how to stop."""

    class Finder:
        def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
            if name not in functions:
                return None
            later = sys.meta_path[sys.meta_path.index(self) + 1 :]
            spec: Any = next(filter(None, (other.find_spec(name, path) for other in later)), None)
            if not spec or not spec.has_location or _is_namesake(name, spec.origin):
                return spec
            execute = spec.loader.exec_module

            def execute_and_call(module: Any) -> None:
                execute(module)
                functions[name](module)

            spec.loader.exec_module = execute_and_call
            return spec

    for name in functions.keys() & sys.modules.keys():
        if not _is_namesake(name, sys.modules[name].__file__ or ""):
            functions[name](sys.modules[name])
    finder = Finder()
    sys.meta_path.insert(0, finder)
    return lambda: sys.meta_path.remove(finder)


def _is_namesake(name: str, file: str) -> bool:
    """Such as the user's own secrets.py."""
    return file.endswith(f"/{name}.py") and not is_library(file)


class Probe:
    def __init__(self) -> None:
        self.trace = ""  # nothing is noted without one
        self.has_opened = False
        self.libraries: list[str] = []  # modules, in the order that their imports began
        self.variables_read: set[str] = set()
        self.handlers: dict[str, Callable[..., object]] = {
            "open": self._opened,
            "os.listdir": self._listed,
            "os.scandir": self._listed,
            "os.rename": lambda _, target, *rest: self._note_if_download(target),
            "os.mkdir": lambda path, *rest: self._note_if_download(path),
        }
        self._noted: set[tuple[str, ...]] = set()
        self._kept = -1, 0
        self._watch_events()
        self._watch_imports()
        self._watch_variables()
        if UNTRACED in os.environ:
            self._sibling("_ablate_uses").report_uses(self)

    def begin(self, trace: str) -> None:
        self.trace = trace
        self._noted, self.libraries, self.has_opened = set(), [], False

    def keep_open(self, trace: str) -> None:
        """For forks to write to, which saves each a traced call."""
        descriptor = os.open(trace, os.O_WRONLY | os.O_APPEND)
        self._kept = descriptor, os.fstat(descriptor).st_ino

    def note(self, *fields: str) -> None:
        if not self.trace:
            return
        rest = "\0".join(fields).encode(_ENCODING, "surrogateescape") + NOTE_END
        descriptor, inode = self._kept
        try:
            is_kept = os.fstat(descriptor).st_ino == inode  # the user's code may have closed it
        except OSError:
            is_kept = False
        descriptor = descriptor if is_kept else os.open(self.trace, os.O_WRONLY | os.O_APPEND)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        if not is_kept:
            os.close(descriptor)

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        """Last on `sys.meta_path`, so it is asked only about modules that are missing."""
        if path is None:
            importer = next((f for f in callers() if "importlib" not in module_of(f)), None)
            if importer and not is_library(importer.f_code.co_filename):
                self._note_once("missed", name)

    def _sibling(self, name: str) -> Any:
        return __import__(name, globals(), level=1 if __package__ else 0)

    def _note_once(self, *fields: str) -> None:
        if fields not in self._noted:
            self._noted.add(fields)
            self.note(*fields)

    def _watch_events(self) -> None:
        handlers = self.handlers

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in handlers and self.trace:
                handlers[event](*arguments)

        sys.addaudithook(hook)

    def _watch_imports(self) -> None:
        get_cached_code = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if is_library(loader.path) or not self.trace:
                self.libraries.append(name)
                return get_cached_code(loader, name)
            # A .pyc misses an edit within the same second.
            code: CodeType = loader.source_to_code(loader.get_data(loader.path), loader.path)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[assignment]
        after_import({"datasets": _forget_computed_datasets})
        sys.meta_path.append(self)

    def _watch_variables(self) -> None:
        mapping: Any = type(os.environ)
        look_up, iterate = mapping.__getitem__, mapping.__iter__

        def noting_look_up(environ: Any, name: Any) -> Any:
            if self.trace and isinstance(name, (str, bytes)):
                self._read_variable(os.fsdecode(name))
            return look_up(environ, name)

        def noting_iterate(environ: Any) -> Any:
            if self.trace and not is_library(module_being_imported() or "the trial"):
                self._note_once("environment")
            return iterate(environ)

        mapping.__getitem__, mapping.__iter__ = noting_look_up, noting_iterate

    def _read_variable(self, name: str) -> None:
        """It counts if the user's code reads it, or a library that it is named after."""
        for frame in callers():
            if frame.f_code.co_name in ("__iter__", "update"):
                return  # a copy of them all
            if module_of(frame) not in ("os", "collections.abc", "posixpath"):
                self.variables_read.add(name)
                file, library = frame.f_code.co_filename, module_of(frame).partition(".")[0]
                if not is_library(file) or (is_installed(file) and library.upper() in name):
                    self._note_once("variable", name)
                return

    def _opened(self, path: Any, _: Any, flags: int) -> None:
        if path != self.trace:
            self.has_opened = True
            if flags & _WRITES:
                self._note_if_download(path)

    def _note_if_download(self, path: Any) -> None:
        """Whether a library's downloading function writes it, with no user's code between."""
        for frame in callers():
            name = frame.f_code.co_name
            if isinstance(path, int) or not is_library(frame.f_code.co_filename):
                return
            if "download" in name or name.startswith(("fetch_", "urlretrieve")):
                self.note("download", os.path.abspath(path))
                return

    def _listed(self, folder: Any) -> None:
        if not isinstance(folder, int):
            path = os.path.abspath(os.fsdecode(folder or "."))
            if not is_library(f"{path}/"):
                self.note("listing", str(get_native_id()), path, _pattern_of_listing())


def _pattern_of_listing() -> str:
    """A regular expression for the names that the caller is after; empty for all."""
    for frame in callers():
        module, local = module_of(frame), frame.f_locals
        if module.startswith(_IMPORTERS) and "resources." not in module:
            return FOR_IMPORTS
        if not module.startswith(("glob", "pathlib")):
            break
        if frame.f_code.co_name == "_glob1" and isinstance(local.get("pattern"), str):
            return str(sys.modules["fnmatch"].translate(local["pattern"]))
        match = local.get("match") or getattr(local.get("self"), "__dict__", {}).get("match")
        if "select" in frame.f_code.co_name and "recursive" not in frame.f_code.co_name:
            return str(getattr(getattr(match, "__self__", None), "pattern", ""))
    return ""


def _forget_computed_datasets(datasets: Any) -> None:
    """It finds them by a hash that misses whatever the user's function imports or reads."""
    if not hasattr(datasets, "disable_caching"):
        return
    datasets.disable_caching()
    from_generator = datasets.Dataset.from_generator

    def from_generator_anew(*arguments: Any, **named: Any) -> Any:
        if not datasets.is_caching_enabled() and len(arguments) < 3 and not named.get("cache_dir"):
            named["cache_dir"] = datasets.fingerprint.get_temporary_cache_files_directory()
        return from_generator(*arguments, **named)

    datasets.Dataset.from_generator = staticmethod(from_generator_anew)
