"""Calling the user's function on each example: several at once, and again where it fails."""

import heapq
import json
import os
import threading
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import cache, partial
from inspect import isawaitable
from typing import Any, NamedTuple

from ablate.run.worker import seeding
from ablate.run.worker.entry import Entry
from ablate.run.worker.failure import summary_of
from ablate.run.worker.messages import Calling, Ranges, filled
from ablate.store.trials.answers import Answer, fault_in, values_in

FIRST_PAUSE = 0.25  # seconds before a retry; each further one doubles it
LONGEST_PAUSE = 60.0
OUTAGE = 16  # calls that fail in a row
_SEED_STRIDE = 1_000_003  # between an example's samples


class Call(NamedTuple):
    key: int
    draw: int
    row: str  # as JSON
    has_failed: bool  # in an earlier attempt


def calls_for(
    examples: Iterable[tuple[int, str]], samples: int, lacking: Ranges, failed: Ranges
) -> Iterator[Call]:
    """From each example's key and row, in order. The ranges count every sample."""
    again = {slot for ends in failed for slot in range(*ends)}
    numbered, index = enumerate(examples), -1
    for slot in (slot for ends in lacking for slot in range(*ends)):
        while index < slot // samples:
            index, (key, row) = next(numbered)
        yield Call(key + slot % samples, slot % samples, row, slot in again)


class Caller:
    def __init__(
        self, entry: Entry, config: Any, seed: int, how: Calling, keep: Callable[[Answer], None]
    ) -> None:
        self.error: BaseException | None = None  # the first that a call raised
        self._entry, self._config, self._seed, self._how = entry, config, seed, how
        self._keep = keep
        self._changed = threading.Condition()
        self._fresh: Iterator[Call] = iter(())
        self._waiting: list[tuple[float, int, Call]] = []  # when, and after how many tries
        self._busy = 0
        self.streak = 0  # new examples that have failed since the last success
        self._fault = ""  # the last of those
        self._has_seeded = False
        self._fatal: BaseException | None = None

    def run(self, calls: Iterator[Call], streak: int) -> str | None:
        """Returns why it gave up, if it did. `streak` is the previous trial's."""
        self._fresh, self.streak = calls, streak
        for _ in range(self._how["concurrency"] - 1):
            threading.Thread(target=self._work, daemon=True).start()
        self._work()
        if self._fatal:
            raise self._fatal
        if self.streak < OUTAGE:
            return None
        return f"{self.streak} calls in a row failed: {self._fault.rstrip('.')}"

    def _work(self) -> None:
        try:
            while found := self._next():
                self._settle(*found, self._answer(found[1]))
        except BaseException as error:
            with self._changed:
                self._fatal = self._fatal or error
                self._changed.notify_all()

    def _next(self) -> tuple[int, Call] | None:
        """No new example starts while many wait for a retry, which eases off a rate limit."""
        with self._changed:
            while not self._fatal:
                pause = self._waiting[0][0] - time.monotonic() if self._waiting else None
                if pause is not None and pause <= 0:
                    self._busy += 1
                    return heapq.heappop(self._waiting)[1:]
                has_room = max(len(self._waiting), self.streak) < OUTAGE
                if has_room and (call := next(self._fresh, None)):
                    self._busy += 1
                    # Alone, a call draws the same numbers whichever calls came before it.
                    if self._how["concurrency"] == 1 or not self._has_seeded:
                        seeding.seed_everything((call.key + self._seed) % 2**32)
                        self._has_seeded = True
                    return 0, call
                if pause is None and not self._busy:
                    self._changed.notify_all()
                    break
                self._changed.wait(pause)
        return None

    def _settle(self, tries: int, call: Call, answer: Answer) -> None:
        fault, retries = fault_in(answer, self._how["metric"]), self._how["retries"]
        with self._changed:
            if not fault:
                self.streak = 0
            elif not tries and not call.has_failed:
                self.streak, self._fault = self.streak + 1, fault
            if answer.numbers is None and tries < (min(1, retries) if call.has_failed else retries):
                pause = min(FIRST_PAUSE * 2**tries, LONGEST_PAUSE) * (1 - os.urandom(1)[0] / 1024)
                heapq.heappush(self._waiting, (time.monotonic() + pause, tries + 1, call))
            elif not self._fatal:
                self._keep(answer._replace(tries=tries + 1) if tries else answer)
            self._busy -= 1
            if fault or self._waiting or tries:
                self._changed.notify_all()

    def _answer(self, call: Call) -> Answer:
        seed = (self._seed + call.draw * _SEED_STRIDE) % 2**31 if call.draw else self._seed
        start = partial(self._entry.start, filled(self._config, {}), seed, json.loads(call.row))
        began, timeout = time.perf_counter(), self._how["timeout"]
        try:
            returned = _in_time(start, timeout) if timeout else start()
            if isawaitable(returned):
                returned = _awaited(returned, timeout)
            return Answer(call.key, time.perf_counter() - began, *values_in(returned))
        except (Exception, SystemExit) as error:
            self.error = self.error or error
            return Answer(call.key, time.perf_counter() - began, None, {"error": summary_of(error)})


def _in_time(function: Callable[[], Any], timeout: float) -> Any:
    """A thread can't be stopped, so a late one is left behind."""
    from concurrent.futures import Future

    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return _result_of(future, timeout)


def _awaited(awaitable: Awaitable[Any], timeout: float | None) -> Any:
    import asyncio

    async def wait() -> Any:
        try:
            return await awaitable
        except SystemExit as error:  # which would end the loop
            raise RuntimeError(summary_of(error)) from error

    with _STARTING:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(wait(), loop)
    try:
        return _result_of(future, timeout)
    finally:
        future.cancel()


def _result_of(future: Any, timeout: float | None) -> Any:
    try:
        return future.result(timeout)
    except TimeoutError:
        if future.done():
            raise
        raise TimeoutError(f"no answer in {timeout:g}s") from None


_STARTING = threading.Lock()


@cache
def _loop(process: int) -> Any:
    """One for all calls, since a client's connections belong to the loop that made them."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
