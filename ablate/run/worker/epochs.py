"""Running a function that yields its metrics epoch by epoch."""

import json
import os
import time
from contextlib import suppress
from types import GeneratorType
from typing import Any

from ablate.store.trials.attempt import Attempt
from ablate.store.trials.values import Rows

LATEST = "Latest values: "  # starts a line of the log, which reaches the driver from any back end
_SECONDS_BETWEEN_LINES = 2.0


class Epochs:
    """Runs the generator to its end. What it returns, if anything, is a further row."""

    def __init__(self, generator: Any, shows_progress: bool) -> None:
        self._rows = Rows()
        self._last: Any = None
        self._due = time.monotonic() + 0.5 if shows_progress else float("inf")
        if type(generator) is not GeneratorType:
            import asyncio

            asyncio.run(self._follow(generator))
            return
        while True:
            try:
                row = next(generator)
            except StopIteration as end:
                self._add(end.value)
                return
            self._add(row)

    def values(self, examples_of: str | None) -> Attempt:
        return self._rows.ending_on(self._last, examples_of)

    async def _follow(self, generator: Any) -> None:
        async for row in generator:
            self._add(row)

    def _add(self, row: Any) -> None:
        if row is None:
            return
        self._last = dict(row) if type(row) is dict else row  # the function may go on to change it
        self._rows.add_yielded(row)
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES
            with suppress(OSError):
                os.write(2, f"{LATEST}{json.dumps(self._rows.latest())}\n".encode())
