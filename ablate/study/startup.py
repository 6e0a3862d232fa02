"""A listener for the start of a run: it notes how long that took, and loads what the end needs."""

import time
from contextlib import suppress
from importlib import import_module
from threading import Thread

from ablate.errors import AblateError
from ablate.run.events import Ended, Event, Started
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.study.history import record_startup
from ablate.study.numerics import load_numerics


class Startup:
    def __init__(self, store: TrialStore, spec: Spec, *, is_remote: bool) -> None:
        self._store, self._spec, self._is_remote = store, spec, is_remote
        self._launched = time.monotonic() - time.process_time()
        self._loader = Thread(target=_load_analysis)
        self._seconds: float | None = None
        self._is_recorded = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, Started) and self._loader.ident is None and not self._is_remote:
            self._loader.start()  # by now, the back end has its copy of the environment
        if isinstance(event, Ended) and not self._is_recorded:
            if self._seconds is None:
                waited = time.monotonic() - self._launched - event.record.wall_seconds
                self._seconds = 0.0 if self._is_remote else max(waited, 0.0)
            if event.record.error is None:
                self._is_recorded = True
                with suppress(AblateError):  # the runner reports a full disk
                    record_startup(self._store, self._spec, self._seconds)


def _load_analysis() -> None:
    """While trials run, since it takes longer than a short study does."""
    load_numerics()
    import_module("ablate.analysis.analyse")
    import_module("rich.console")
