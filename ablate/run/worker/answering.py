"""Inside a trial's own process: answer the examples that the overseer lists."""

import json
import marshal
import os
from collections.abc import Iterable, Iterator
from typing import Any

from ablate.run.worker.calls import Caller, calls_for
from ablate.run.worker.channel import write_all
from ablate.run.worker.entry import Entry
from ablate.run.worker.messages import PIPES, Calling
from ablate.store.trials.answers import Answer


def answer_examples(
    entry: Entry, config: Any, seed: int, how: Calling, trace: str
) -> tuple[str | None, Caller]:
    """Returns why it gave up, if it did."""
    with open(f"{trace}.work", "rb") as file:
        path, work, answered = marshal.load(file)
    answers = os.open(f"{trace}.{PIPES[0]}", os.O_WRONLY)
    receipts, pid = os.open(f"{trace}.{PIPES[1]}", os.O_RDONLY), os.getpid()

    def keep(answer: Answer) -> None:
        if os.getpid() != pid:  # the user's own fork has returned too
            os._exit(0)
        write_all(answers, f"{json.dumps(answer)}\n".encode())
        if not os.read(receipts, 1):  # the overseer was killed, so no further call would be kept
            os._exit(1)

    caller = Caller(entry, config, seed, how, keep)
    with open(path, encoding="ascii") as lines:
        calls = calls_for(_examples(lines), how["samples"], work["lacking"], work["failed"])
        return caller.run((c for c in calls if c.key not in answered), work["streak"]), caller


def _examples(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for line in lines:
        key, _, row = line.partition(" ")
        yield int(key), row
