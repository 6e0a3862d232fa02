"""Whether a fork of this process would behave as a new interpreter that did the same imports."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from ablate.run.worker.probe._ablate_probe import (
    after_import,
    callers,
    is_library,
    module_being_imported,
)
from ablate.run.worker.processes import has_children


class Hazards:
    """Watches a block of imports for what forked trials would share, or would lack."""

    def __init__(self) -> None:
        self._is_watching = False
        self._entropy = 0  # draws for the user's module, as by default_rng()
        self._before = _shared_things()

    @contextmanager
    def watching(self) -> Iterator[None]:
        """`random` and `secrets` aren't imported for this, since that would slow every fork."""
        with ExitStack() as restore:

            def replace(owner: Any, name: str, replacement: Any) -> None:
                restore.callback(setattr, owner, name, getattr(owner, name))
                setattr(owner, name, replacement)

            def in_random(random: Any) -> None:
                replace(random, "_urandom", os.urandom)
                replace(random.Random, "seed", self._counted(random.Random.seed, _is_unseeded))

            def in_secrets(secrets: Any) -> None:
                replace(secrets, "randbits", partial(self._randbits, secrets.randbits))

            replace(self, "_is_watching", True)
            replace(os, "urandom", self._counted(os.urandom, lambda *_: True))
            restore.callback(after_import({"random": in_random, "secrets": in_secrets}))
            yield

    def found(self) -> str | None:
        """What the imports did that rules out forking."""
        if self._entropy:
            return "draws unseeded random numbers"
        if has_children():
            return "leaves a process running"
        if _shared_things() - self._before:
            return "leaves a file, a device or shared memory open"
        # OpenBLAS stops its threads at a fork and starts them again on demand, which is safe.
        if (pid := os.fork()) == 0:
            os._exit(0)
        os.waitpid(pid, 0)
        return "leaves threads running" if len(os.listdir("/proc/self/task")) > 1 else None

    def _counted(self, function: Callable[..., Any], draws: Callable[..., bool]) -> Any:
        def wrapper(*positional: Any, **named: Any) -> Any:
            if self._is_watching and draws(*positional, *named.values()):
                self._entropy += not is_library(module_being_imported() or __file__)
            return function(*positional, **named)

        return wrapper

    def _randbits(self, draw: Callable[[int], int], count: int) -> int:
        """NumPy draws these even for a seeded RandomState, which drops them in the same call."""
        before, bits = self._entropy, draw(count)
        if self._entropy == before:
            return bits
        hazards, drawn_at = self, _position()

        class Bits(int):
            def __del__(self) -> None:
                hazards._entropy -= _position() == drawn_at

        return Bits(bits)


def _position() -> tuple[int, int] | None:
    """The instruction under way in the nearest caller."""
    frames = (frame for frame in callers() if frame.f_globals is not globals())
    return next(((id(frame.f_code), frame.f_lasti) for frame in frames), None)


def _is_unseeded(_: object, seed: object = None, *rest: object) -> bool:
    return seed is None


def _shared_things() -> set[str]:
    """Open files, sockets and devices, and memory that forks would all write to."""
    things = set()
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):
            things.add(f"{descriptor} {os.readlink(f'/proc/self/fd/{descriptor}')}")
    with open("/proc/self/maps", errors="replace") as maps:
        return things | {line for line in maps if " rw-s " in line}
