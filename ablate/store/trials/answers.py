"""What one call gave for one example, and the journal in which an attempt keeps such answers.

A journal has a JSON value on each line. A list is an answer. An object says what the answers
depend on, and the last such holds for all. Only the attempt's overseer writes to it.
"""

import json
import math
from array import array
from pathlib import Path
from typing import Any, NamedTuple

from ablate.errors import listed, suggest
from ablate.store.trials.attempt import BARE, Attempt
from ablate.store.trials.pooled import LABEL, PREDICTED
from ablate.store.trials.values import add_value, flattened

LONGEST_TEXT = 20_000
_QUOTED = 1_000  # more than an error keeps, so that credentials are hidden before it is cut
_decode = json.JSONDecoder().raw_decode


class Answer(NamedTuple):
    key: int  # a hash of the example, plus the number of the sample
    seconds: float
    numbers: dict[str, float] | None  # None if the call raised
    texts: dict[str, str]  # all else that it returned, or its "error"
    tries: int = 1


def values_in(returned: Any) -> tuple[dict[str, float], dict[str, str]]:
    values, texts = Attempt(), {}
    for name, value in flattened(returned):
        add_value(values, name, value)
        if name in values.unusable:
            texts[name] = str(value)[:LONGEST_TEXT]
    return values.metrics, texts


def _prediction_in(answer: Answer, metric: str) -> tuple[Any, Any] | None:
    """Its label and prediction, for a metric that is computed from those of all examples."""
    if metric not in PREDICTED or answer.numbers is None or metric in answer.numbers:
        return None
    label, predicted = map((answer.texts | answer.numbers).get, (LABEL, PREDICTED[metric]))
    return None if label is None or predicted is None else (label, predicted)


def fault_in(answer: Answer, metric: str) -> str | None:
    """Why it gives no score."""
    numbers, texts = answer.numbers, answer.texts
    if numbers is None:
        return texts["error"]
    if metric in numbers or BARE in numbers or _prediction_in(answer, metric):
        return None
    if (text := texts.get(metric, texts.get(BARE))) is not None:
        return f"{metric} is {text[:_QUOTED]!r}, not a number"
    near = suggest(metric, numbers)
    found = near if near.endswith("?") else f"It has {listed([*numbers, *texts]) or 'nothing'}"
    return f'the result has no "{metric}". {texts.get("error", found)[:_QUOTED]}'


class Journal:
    """Answers as columns, which is a tenth of their size as objects."""

    def __init__(self, metric: str, path: str | None = None) -> None:
        """With no path, it is kept in memory."""
        self.head: Attempt | None = None
        self.keys = array("Q")
        self.seconds = array("d")
        self.tries = 0  # of all its answers
        self.columns: dict[str, array[float]] = {}  # NaN where an answer lacks it; may end early
        self.faults: dict[int, str] = {}  # by place
        self.predictions: dict[int, tuple[Any, Any]] = {}  # by place, with their labels
        self._metric, self._path = metric, path
        self._starts = array("Q")  # of each answer's line
        self._texts: list[dict[str, str]] = []
        self._size = 0

    def add(self, answer: Answer) -> None:
        place, numbers = len(self.keys), answer.numbers or {}
        self.keys.append(answer.key)
        self.tries += answer.tries
        self.seconds.append(answer.seconds)
        for name, value in numbers.items():
            if (column := self.columns.get(name or self._metric)) is None:
                column = self.columns[name or self._metric] = array("d")
            if len(column) < place:
                column.extend([math.nan] * (place - len(column)))
            column.append(value)
        if self._metric not in numbers:
            if fault := fault_in(answer, self._metric):
                self.faults[place] = fault
            elif predicted := _prediction_in(answer, self._metric):
                self.predictions[place] = predicted
        if not self._path:
            self._texts.append(answer.texts)

    def catch_up(self) -> None:
        """Read the whole lines that are new. One that a crash damaged costs only itself."""
        try:
            with Path(self._path or "").open("rb") as file:
                file.seek(self._size)
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._take(line)
                    self._size += len(line)
        except FileNotFoundError:
            self.head = None

    def _take(self, line: bytes) -> None:
        try:
            value, end = _decode(text := line.decode())  # twice as fast as json.loads
            if not text[end:].isspace():
                return
            if isinstance(value, dict):
                self.head = Attempt.from_stored(value)
            else:
                self.add(Answer(*value))
                self._starts.append(self._size)
        except (ValueError, TypeError):
            return

    def texts(self, place: int) -> dict[str, str]:
        if not self._path:
            return self._texts[place]
        with Path(self._path).open("rb") as file:
            file.seek(self._starts[place])
            return Answer(*json.loads(file.readline())).texts
