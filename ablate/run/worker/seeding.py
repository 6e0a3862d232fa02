"""The global generators of `random`, NumPy and torch.

None of them is imported here, since the user's code may set variables that they read at
import. One that is imported later is seeded at that moment.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ablate.run.worker.probe._ablate_probe import after_import

IMPORT_SEED = 0

_seed = IMPORT_SEED
_children = 0  # started since then

# For a new interpreter, which has the probe and nothing else of ablate.
_IN_CHILD = """
import sys
if probe := sys.modules.get("_ablate_probe"):
    plain, torch = (lambda module: module.seed(seed)), (lambda module: module.manual_seed(seed))
    probe.after_import({"random": plain, "numpy.random": plain, "torch": torch})
"""


def seed_everything(seed: int) -> None:
    global _seed, _children
    _seed, _children = seed, 0
    for name, seed_library in _LIBRARIES.items():
        if module := sys.modules.get(name):
            seed_library(module)


def _seed_module(module: Any) -> None:
    module.seed(_seed)


def _seed_torch(torch: Any) -> None:
    accelerated = torch.version.cuda or torch.version.hip or getattr(torch.version, "xpu", None)
    if accelerated or sys.platform == "darwin":
        torch.manual_seed(_seed)
    else:
        torch.default_generator.manual_seed(_seed)  # the same, a hundred times faster


_LIBRARIES: dict[str, Callable[[Any], object]] = {
    "random": _seed_module,
    "numpy.random": _seed_module,
    "torch": _seed_torch,
}


def seed_on_import() -> Callable[[], None]:
    """Returns how to stop."""
    return after_import(_LIBRARIES)


class _Seeding:
    """Seeds the process that unpickles it."""

    def __init__(self, seed: int) -> None:
        self._seed = seed

    def __reduce__(self) -> tuple[Any, ...]:
        return exec, (_IN_CHILD, {"seed": self._seed})


def seed_children() -> None:
    """Those that `multiprocessing` starts by spawn, or by forkserver as Python 3.14 does.

    Each gets a seed of its own, since code that starts them so may rely on different streams.
    """

    def patch(module: Any) -> None:
        start = module.BaseProcess.start

        def seeded_start(process: Any) -> None:
            global _children
            _children += 1
            own = hash((_seed, _children)) % 2**32  # that of integers is the same in every run
            process.__dict__ = {"_seeding": _Seeding(own), **vars(process)}  # ahead of imports
            start(process)

        module.BaseProcess.start = seeded_start

    after_import({"multiprocessing.process": patch})


def drew_numbers() -> bool:
    """Whether any generator has been used since it was seeded."""

    def draw() -> list[float]:
        *others, torch = map(sys.modules.get, _LIBRARIES)
        return [
            *(module.random() for module in others if module),
            torch.rand(1).item() if torch else 0,
        ]

    drawn = draw()
    seed_everything(_seed)
    return drawn != draw()


@contextmanager
def borrowed() -> Iterator[None]:
    """Allow seeding in the caller's own process, and put its generators back afterwards."""
    random = import_module("random")
    _, numpy_random, torch = map(sys.modules.get, _LIBRARIES)
    saved: list[tuple[Any, Any]] = [(random.setstate, random.getstate())]
    if numpy_random:
        saved.append((numpy_random.set_state, numpy_random.get_state()))
    if torch:
        saved.append((torch.set_rng_state, torch.get_rng_state()))
        if torch.cuda.is_initialized():
            saved.append((torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all()))
    stop = seed_on_import()
    try:
        yield
    finally:
        stop()
        for restore, state in saved:
            restore(state)
        if not numpy_random and "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()
