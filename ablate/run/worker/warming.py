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
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from ablate.run.worker import seeding
from ablate.run.worker.entry import Entry, entry_file, extend_import_path, import_entry
from ablate.run.worker.inputs import Inputs
from ablate.run.worker.messages import TRIAL_DIR, Setup
from ablate.run.worker.probe import _ablate_watch
from ablate.run.worker.processes import GRACE_SECONDS, Child, adopt_orphans
from ablate.run.worker.safety import Hazards
from ablate.run.worker.trace import Trace
from ablate.store.trials.layout import FOLDER, Layout

# Importing these changes nothing for code that doesn't use them. That can't be said of every
# library: one that patches others must stay out of the variants that never import it.
PRELOADABLE = frozenset(
    (
        *("numpy", "scipy", "sklearn", "pandas", "joblib", "threadpoolctl", "statsmodels"),
        *("torch", "torchgen", "torchvision", "functorch", "triton", "sympy", "mpmath"),
        *("transformers", "tokenizers", "safetensors", "huggingface_hub", "sentence_transformers"),
        *("networkx", "xgboost", "lightgbm", "narwhals", "jinja2", "PIL"),
    )
) | (sys.stdlib_module_names - {"this", "antigravity", "__main__"})

LEAST_IMPORT_SECONDS = 30.0  # allowed for imports, however short the timeout is
SLOW_IMPORT_SECONDS = 1.0


class Parent:
    """The state that trials inherit."""

    def __init__(self, setup: Setup, scratch: str) -> None:
        self.setup = setup
        self.scratch = scratch
        self.layout = Layout(f"{setup['folder']}/{FOLDER}")
        self.inputs = Inputs(setup, self.layout)
        self.watch = _ablate_watch.Watch(self.layout.root)
        self.can_warm = bool(setup["entry"]) and not setup["fresh"] and sys.platform == "linux"
        self.entry: Entry | None = None
        self.note: str | None = None
        self.import_output = b""
        self.preloaded_under: set[str] | None = None  # the variables that preloading read
        self.import_limit = setup["timeout"] and max(setup["timeout"], LEAST_IMPORT_SECONDS)
        faulthandler.enable(2)  # so that a crash leaves the user's frames in the log
        sys.meta_path.insert(0, seeding.SeedOnImport())

    def warm_up(self) -> None:
        probe = _ablate_watch.__file__.rpartition("/")[0]
        os.environ.pop(TRIAL_DIR, None)
        os.environ.pop("ABLATE_TRACE", None)
        os.environ["ABLATE_STORE"] = self.layout.root
        os.environ["PYTHONPATH"] = ":".join(filter(None, [probe, os.environ.get("PYTHONPATH")]))
        if self.can_warm and self._hand_over(self._import_users_module):
            os._exit(0)
        gc.freeze()  # so that a trial's collections don't copy the inherited pages

    def preload(self, modules: Sequence[str]) -> Child | None:
        """Returns the successor that has them loaded; in it, or if that was unsafe, None."""
        self.can_warm = False
        return self._hand_over(lambda hazards: self._import_libraries(modules, hazards))

    def load_entry(self) -> Entry:
        entry, folder = self.setup["entry"] or "", self.setup["folder"]
        sys.argv = [entry_file(entry, folder) or entry.partition(":")[0]]
        seeding.seed_everything(seeding.IMPORT_SEED)
        began, printed = time.monotonic(), os.fstat(1).st_size
        self.entry = Entry(import_entry(entry, folder), self.setup["keywords"])
        seconds, size = time.monotonic() - began, os.fstat(1).st_size
        if size > printed and seconds > SLOW_IMPORT_SECONDS and not _has_main_guard(sys.argv[0]):
            self.note = (
                f"Importing {entry.rpartition(':')[0]} is slow and prints. If it does its whole "
                'job at import, move that under if __name__ == "__main__":'
            )
        return self.entry

    def _import_users_module(self, hazards: Hazards) -> bool:
        printed = os.fstat(1).st_size
        if not self._traced(self.load_entry):
            return False
        self.import_output = os.pread(1, 2**16, printed)
        return TRIAL_DIR not in hazards.variables_read

    def _import_libraries(self, modules: Sequence[str], hazards: Hazards) -> bool:
        def import_all() -> None:
            for name in modules:
                with suppress(Exception):
                    importlib.import_module(name)

        extend_import_path(self.setup["entry"] or "", self.setup["folder"])
        seeding.seed_everything(seeding.IMPORT_SEED)
        sources = len(self.inputs.inherited_files)
        if not self._traced(import_all) or len(self.inputs.inherited_files) > sources:
            return False
        self.preloaded_under = hazards.variables_read | (self.preloaded_under or set())
        self.can_warm = True
        return not seeding.drew_numbers()

    def _traced(self, imports: Callable[[], object]) -> bool:
        """Whether the imports left no files behind, which a new interpreter would write anew."""
        trace = Trace(self.scratch)
        began = os.fstat(trace.descriptor).st_ctime_ns
        self.watch.begin(trace.path, "")
        imports()
        self.watch.begin("", "")
        events = trace.take()
        os.close(trace.descriptor)
        return self.inputs.inherit(events, began)

    def _hand_over(self, step: Callable[[Hazards], bool]) -> Child | None:
        verdicts, verdict = os.pipe()
        if pid := os.fork():
            os.close(verdict)
            return self._await_verdict(Child(pid), verdicts)
        os.close(verdicts)
        adopt_orphans()
        try:
            hazards = Hazards()
            with hazards.watching():
                is_safe = step(hazards)
            is_safe = is_safe and hazards.are_absent()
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

    def _await_verdict(self, successor: Child, verdicts: int) -> Child | None:
        adopt_orphans()
        ready = select.select([verdicts], [], [], self.import_limit)[0]
        answer = ready and os.read(verdicts, 1)
        os.close(verdicts)
        if answer == b"y":
            return successor
        successor.wait(time.monotonic() + GRACE_SECONDS * bool(answer))
        successor.end()
        return None


def _has_main_guard(file: str) -> bool:
    try:
        with open(file, "rb") as source:
            return b"__main__" in source.read()
    except OSError:
        return False
