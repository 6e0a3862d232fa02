"""Keep results.json up to date while a study runs, and after it ends in any way."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ablate.errors import AblateError
from ablate.store.results import Results
from ablate.store.results_file import make_room, write_results
from ablate.study.executor import Executor
from ablate.study.history import remember_ablations
from ablate.study.ledger import Ledger
from ablate.study.stored import whole_results

_LEAST_PAUSE = 1.0
_PAUSE_PER_SECOND_SPENT = 50  # so that interim files cost about 2% of a run at most
_SECONDS_PER_RUN = 5e-5  # a first guess at that cost


class Publisher:
    def __init__(self, executor: Executor, ledger: Ledger, out: Path) -> None:
        spec = ledger.plan.spec
        if message := make_room(out, spec.name, spec.relative_path):
            executor.progress.say(message)
        self._executor = executor
        self._ledger = ledger
        self._out = out
        self._last = time.monotonic()
        self._cost = 0.0

    @contextmanager
    def interim_files(self) -> Iterator[None]:
        self._executor.on_record = self._write_if_due
        try:
            yield
        except KeyboardInterrupt:
            if self._executor.ran:
                self.publish()
            raise

    def publish(self) -> Results:
        results = self._write()
        if self._executor.ran:
            with suppress(AblateError):  # on a full disk, the results matter more
                remember_ablations(self._executor.store, results)
        return results

    def _write(self) -> Results:
        results = whole_results(self._executor.store, self._ledger)
        write_results(results, self._out)
        return results

    def _write_if_due(self) -> None:
        began, cost = time.monotonic(), self._cost or _SECONDS_PER_RUN * len(self._ledger.planned)
        if began - self._last >= max(_LEAST_PAUSE, _PAUSE_PER_SECOND_SPENT * cost):
            with suppress(AblateError):  # the last write reports it, once the trials are safe
                self._executor.drop_stale(self._ledger)
                self._write()
            self._last = time.monotonic()
            self._cost = self._last - began
