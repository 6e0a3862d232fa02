"""Importing ahead of the trials, as far as that can't change their results.

Each step is tried in a child. If it is still safe to fork there, the child carries on in its
parent's place; if not, the parent carries on as it was.
"""

import atexit
import faulthandler
import gc
import importlib
import os
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache

from ablate.run.worker import processes, seeding
from ablate.run.worker.channel import Channel, Ends
from ablate.run.worker.entry import Entry, entry_file, extend_import_path, import_entry
from ablate.run.worker.messages import TRIAL_DIR, VARIANT, Setup
from ablate.run.worker.probe import _ablate_probe
from ablate.run.worker.safety import Hazards

# Importing these changes nothing for code that doesn't use them. That can't be said of every
# library: one that patches others must stay out of the variants that never import it.
PRELOADABLE = frozenset(
    (
        *("numpy", "scipy", "sklearn", "pandas", "pyarrow", "joblib", "threadpoolctl"),
        *("torch", "torchgen", "torchvision", "functorch", "triton", "sympy", "mpmath"),
        *("transformers", "tokenizers", "safetensors", "huggingface_hub", "sentence_transformers"),
        *("datasets", "lightning", "pytorch_lightning", "torchmetrics", "jax", "jaxlib"),
        *("statsmodels", "networkx", "xgboost", "lightgbm", "narwhals", "jinja2", "PIL"),
    )
) | (sys.stdlib_module_names - {"this", "antigravity", "__main__"})

LEAST_IMPORT_SECONDS = 30.0  # allowed for imports, however short the timeout is
SLOW_IMPORT_SECONDS = 1.0


def can_fork(setup: Setup) -> bool:
    return bool(setup["entry"]) and not setup["fresh"] and sys.platform == "linux"


def import_limit(setup: Setup) -> float | None:
    return setup["timeout"] and max(setup["timeout"], LEAST_IMPORT_SECONDS)


class Parent:
    """The state that trials inherit."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.can_fork = can_fork(setup)
        self.probe = _ablate_probe.Probe()
        self.entry: Entry | None = None
        self.import_output = b""
        self.preloaded_under: set[str] | None = None  # the variables that preloading read
        # A crash leaves the user's frames at the end of the log, with no C stack after them.
        faulthandler.enable(2, **({"c_stack": False} if sys.version_info >= (3, 14) else {}))
        seeding.seed_on_import()
        seeding.seed_children()

    def warm_up(self, ends: Ends) -> None:
        folder = os.environ["ABLATE_PROBE"] = os.path.dirname(_ablate_probe.__file__)
        os.environ["PYTHONPATH"] = ":".join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        # Otherwise pyarrow, which pandas and scikit-learn import, starts a thread.
        os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
        overseer = Channel(ends.orders)
        while overseer.receive() == ("import",):
            if self.can_fork and self._hand_over(self._import_users_module, ends):
                os._exit(0)
            overseer.send("ready", os.getpid())
        gc.freeze()  # so that a trial's collections don't copy the inherited pages

    def preload(self, modules: Sequence[str], ends: Ends) -> int | None:
        """Returns the successor that has them loaded; in it, or if that was unsafe, None."""
        return self._hand_over(lambda: self._import_libraries(modules), ends)

    def load_entry(self) -> Entry:
        entry, folder = self.setup["entry"] or "", self.setup["folder"]
        sys.argv = [entry_file(entry, folder) or entry.partition(":")[0]]
        seeding.seed_everything(seeding.IMPORT_SEED)
        self.entry = Entry(import_entry(entry, folder), self.setup["keywords"])
        return self.entry

    def _import_users_module(self) -> str | None:
        began, printed = time.monotonic(), os.fstat(1).st_size
        self.load_entry()
        self.import_output = os.pread(1, 2**16, printed)
        is_slow = time.monotonic() - began > SLOW_IMPORT_SECONDS
        if self.import_output and is_slow and not _has_main_guard(sys.argv[0]):
            self.probe.note("unguarded")
        read = (name for name in (TRIAL_DIR, VARIANT) if name in self.probe.variables_read)
        return next((f"reads {name}" for name in read), None)

    def _import_libraries(self, modules: Sequence[str]) -> str | None:
        extend_import_path(self.setup["entry"] or "", self.setup["folder"])
        seeding.seed_everything(seeding.IMPORT_SEED)
        self.probe.variables_read = set(self.preloaded_under or ())
        for name in modules:
            with suppress(Exception):
                importlib.import_module(name)
        self.preloaded_under = set(self.probe.variables_read)
        return "draws random numbers" if seeding.drew_numbers() else None

    def _hand_over(self, step: Callable[[], str | None], ends: Ends) -> int | None:
        verdicts, verdict = os.pipe()
        if pid := os.fork():
            os.close(verdict)
            return self._await_verdict(pid, verdicts)
        os.close(verdicts)
        processes.adopt_orphans()
        try:
            os.environ["ABLATE_TRACE"] = ends.trace
            hazards = Hazards()
            self.probe.begin(ends.trace)
            with hazards.watching(), _quick_imports():
                objection = step()
            self.probe.begin("")
            overseer = Channel(ends.orders)
            overseer.send("imported", objection or hazards.found())
            (is_safe,) = overseer.receive()
        except BaseException:  # a trial will meet it again, and report it
            is_safe = False
        if not is_safe:
            with suppress(BaseException):
                os.write(verdict, b"n")
                atexit._run_exitfuncs()
            os._exit(1)
        os.write(verdict, b"y")
        os.close(verdict)
        gc.freeze()
        return None

    def _await_verdict(self, successor: int, verdicts: int) -> int | None:
        processes.adopt_orphans()
        ready = select.select([verdicts], [], [], import_limit(self.setup))[0]
        answer = ready and os.read(verdicts, 1)
        if answer == b"n":
            select.select([verdicts], [], [], processes.GRACE_SECONDS)  # for its exit handlers
        os.close(verdicts)
        if answer == b"y":
            return successor
        processes.send([successor], signal.SIGKILL)
        processes.kill_descendants(group=successor)
        return None


@contextmanager
def _quick_imports() -> Iterator[None]:
    """Collect garbage rarely, and examine each library's file once, since that is a traced call."""
    thresholds, machinery = gc.get_threshold(), sys.modules["importlib._bootstrap_external"]
    examine = machinery._path_stat
    once = cache(examine)
    gc.set_threshold(200_000)
    vars(machinery)["_path_stat"] = lambda path: (
        once if _ablate_probe.is_library(path) else examine
    )(path)
    yield
    vars(machinery)["_path_stat"] = examine
    if gc.get_threshold()[0] == 200_000:
        gc.set_threshold(*thresholds)


def _has_main_guard(file: str) -> bool:
    try:
        with open(file, "rb") as source:
            return b"__main__" in source.read()
    except OSError:
        return False
