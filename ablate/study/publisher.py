"""A listener that keeps results.json in step with the store while a study runs."""

import time
from contextlib import suppress
from pathlib import Path

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.run.events import Ended, Event, Expected, LeftOut
from ablate.store.results import Results
from ablate.store.results_file import write_results
from ablate.store.trials import TrialStore
from ablate.study.history import remember_ablations
from ablate.study.stored import whole_results

_LEAST_PAUSE = 1.0
_PAUSE_PER_SECOND_SPENT = 50  # so that interim files cost about 2% of a run at most
_SECONDS_PER_TRIAL = 5e-5  # a first guess at that cost


class Publisher:
    def __init__(self, store: TrialStore, plan: Plan, out: Path) -> None:
        self.has_news = False
        self._store, self._plan, self._out = store, plan, out
        self.left_out: set[str] = set()
        self._last = time.monotonic()
        self._cost = 0.0

    def __call__(self, event: Event) -> None:
        if isinstance(event, LeftOut):
            self.left_out |= event.trials
        elif isinstance(event, Expected):
            self._cost = self._cost or _SECONDS_PER_TRIAL * (event.trials + event.cached)
        elif isinstance(event, Ended):
            self.has_news, began = True, time.monotonic()
            if began - self._last >= max(_LEAST_PAUSE, _PAUSE_PER_SECOND_SPENT * self._cost):
                with suppress(AblateError):  # the last write reports it, once the trials are safe
                    self._write()
                self._last = time.monotonic()
                self._cost = self._last - began

    def publish(self) -> Results:
        results = self._write()
        if self.has_news:
            with suppress(AblateError):  # on a full disk, the results matter more
                remember_ablations(self._store, results)
        return results

    def _write(self) -> Results:
        results = whole_results(self._store, self._plan, self.left_out)
        write_results(results, self._out)
        return results
