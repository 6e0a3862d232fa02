"""Holding a command to its caps where prices are known only from what trials report.

Work goes out in passes. Each is expected to spend at most half of what is left, so a forecast that
is off by up to twice overspends nothing, and each pass improves it.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

from ablate.errors import AblateError
from ablate.plan.trial import Trial
from ablate.spec.model import Spec
from ablate.store.trials import Lookup, TrialStore
from ablate.study.budget import Caps

PILOT = 10  # examples
_MOST_GROWTH = 8  # of a trial's calls, from those that its price rests on


class Ration:
    def __init__(self, spec: Spec, store: TrialStore, caps: Caps, jobs: int) -> None:
        self._store, self._caps, self._price = store, caps, spec.cost.metric
        self._at_once = jobs * (spec.examples.concurrency if spec.examples else 1)
        self._per_second = (spec.cost.per_hour or 0) * jobs / 3600
        self._holds_money = bool(self._price) and caps.money is not None
        self._calls, self.money, self._began = 0, 0.0, 0.0
        self._dearest = 0.0  # of whole trials

    def passes(self, trials: list[Trial], *, is_pilot: bool) -> Iterator[list[Trial]]:
        self._began = self._began or time.monotonic()
        trials = [_cut(trial, PILOT) for trial in trials] if is_pilot else trials
        if trials and trials[0].portion and self._caps:
            yield from self._of_examples(trials)
        elif self._holds_money:
            yield from self._of_trials(trials)
        else:
            yield trials

    def _of_trials(self, trials: list[Trial]) -> Iterator[list[Trial]]:
        while trials and (left := (self._caps.money or 0) - self.money) >= self._dearest * 0.999:
            count = max(1, int(left / 2 / self._dearest)) if self._dearest else 1
            taken, trials = trials[:count], trials[count:]
            yield taken
            for found in self._store.look_up(taken).values():
                if found.record and not found.record.error:
                    self._require_price(self._price in found.record.metrics)
                price = found.record.metrics.get(self._price or "", 0) if found.record else 0
                self.money, self._dearest = self.money + price, max(self._dearest, price)

    def _of_examples(self, trials: list[Trial]) -> Iterator[list[Trial]]:
        """All move through the examples together, so that whatever is cut short is balanced."""
        done, most = 0, max(trial.portion.count for trial in trials if trial.portion)
        while trials and done < most:
            lookups = self._store.look_up(trials)
            sheets = [(trial, lookups[trial.id]) for trial in trials]
            first = min(s.tried for _, f in sheets if (s := f.sheet)) + 1
            counts = range(min(max(done + 1, first), most), most + 1)
            fitting = bisect_right(counts, False, key=lambda n: not self._fits(sheets, n, 0.5))
            if not fitting and not self._fits(sheets, counts[0], 1.0):
                return
            done = counts[max(fitting - 1, 0)]
            taken = [_cut(trial, done) for trial, found in sheets if _calls(trial, found, done)]
            before = {trial.id: {*self._store.journals_of(trial)} for trial in taken}
            yield taken
            after = self._store.look_up(_cut(trial, done) for trial in trials)
            for trial in taken:
                self._count(trial, before[trial.id], after[trial.id])
            trials = [t for t in trials if (s := after[t.id].sheet) and not s.untried]

    def _fits(self, sheets: list[tuple[Trial, Lookup]], count: int, share: float) -> bool:
        """The last steps, for which `share` is 1, are priced at the dearest call so far.

        Stale answers tell no price, since the edit may have changed the model.
        """
        caps, calls, money, seconds = self._caps, 0, 0.0, 0.0
        for trial, found in sheets:
            own, known = _calls(trial, found, count), found.sheet
            calls += own
            if not known or not own or not caps.need_timing:
                continue
            price = known.price(self._price)
            self._require_price(price is not None or not known.has_scores)
            if share < 1 and own > _MOST_GROWTH * known.calls:
                return False
            if price is not None:
                money += own * (
                    price if share < 1 else max(price, known.per_call(self._price).max())
                )
            seconds += own * known.pace / self._at_once
        elapsed = time.monotonic() - self._began
        money, spent = money + seconds * self._per_second, self.money + elapsed * self._per_second
        return (
            calls + self._calls <= (math.inf if caps.runs is None else caps.runs)
            and (caps.money is None or money <= share * (caps.money - spent) + 1e-9)
            and (caps.seconds is None or seconds <= share * (caps.seconds - elapsed))
        )

    def _require_price(self, is_reported: bool) -> None:
        if self._holds_money and not is_reported:
            raise AblateError(
                f'--max-cost can\'t be held, since the results have no "{self._price}". '
                "Return it, or correct cost.metric."
            )

    def _count(self, trial: Trial, earlier: set[str], found: Lookup) -> None:
        names = [name for name in self._store.journals_of(trial) if name not in earlier]
        assert found.sheet
        known = found.sheet.per_call(self._price)
        calls, money = self._store.sheets.paid(names, float(known.mean()) if len(known) else 0.0)
        self._calls, self.money = self._calls + calls, self.money + money


def _cut(trial: Trial, count: int) -> Trial:
    own = trial.portion
    return replace(trial, portion=own and replace(own, least=min(count, own.count), is_whole=False))


def _calls(trial: Trial, found: Lookup, count: int) -> int:
    portion = _cut(trial, count).portion
    return found.sheet.calls_within(portion.count) if found.sheet and portion else 0
