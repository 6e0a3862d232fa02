"""Whether a fork of this process would behave as a new interpreter that did the same imports."""

import linecache
import os
import random
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ablate.run.worker.probe._ablate_watch import is_library
from ablate.run.worker.processes import has_children

# NumPy draws entropy even for a seeded RandomState, and then throws it away.
_SEEDED_RANDOM_STATE = re.compile(r"RandomState\(\s*(?!None)[^)\s]")


class Hazards:
    """Watches a block of imports for what forked trials would share, or would lack."""

    def __init__(self) -> None:
        self.variables_read: set[str] = set()
        self._drew_entropy = False
        self._before = _shared_things()

    @contextmanager
    def watching(self) -> Iterator[None]:
        read = self.variables_read

        class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
            def __getitem__(self, name: str) -> Any:
                if sys._getframe(1).f_code.co_name not in ("__iter__", "update"):  # not a copy
                    read.add(name)
                return super().__getitem__(name)

        with ExitStack() as restore:
            for owner, name, replacement in [
                (os.environ, "__class__", WatchedEnvironment),
                (os, "urandom", self._noting_entropy(os.urandom, lambda *_: True)),
                (random, "_urandom", self._noting_entropy(os.urandom, lambda *_: True)),
                (random.Random, "seed", self._noting_entropy(random.Random.seed, _is_unseeded)),
            ]:
                restore.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)
            yield

    def are_absent(self) -> bool:
        if self._drew_entropy or has_children() or _shared_things() - self._before:
            return False
        # OpenBLAS stops its threads at a fork and starts them again on demand, which is safe.
        if (pid := os.fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)
        return len(os.listdir("/proc/self/task")) == 1

    def _noting_entropy(self, function: Callable[..., Any], draws: Callable[..., bool]) -> Any:
        def wrapper(*positional: Any, **named: Any) -> Any:
            if draws(*positional, *named.values()) and _is_for_users_module():
                self._drew_entropy = True  # as for default_rng(): every fork would get the same
            return function(*positional, **named)

        return wrapper


def _is_unseeded(_: object, seed: object = None, *rest: object) -> bool:
    return seed is None


def _is_for_users_module() -> bool:
    """Whether the innermost import under way is of the user's code, not of a library."""
    frame: Any = sys._getframe(2)
    while frame:
        file = frame.f_code.co_filename
        if _SEEDED_RANDOM_STATE.search(linecache.getline(file, frame.f_lineno or 0)):
            return False
        if frame.f_code.co_name == "<module>":
            return not is_library(file)
        frame = frame.f_back
    return False


def _shared_things() -> set[str]:
    """Open files, sockets and devices, and memory that forks would all write to."""
    things = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            things.add(f"{descriptor} {os.readlink(f'/proc/self/fd/{descriptor}')}")
    with open("/proc/self/maps", errors="replace") as maps:
        return things | {line for line in maps if " rw-s " in line}
