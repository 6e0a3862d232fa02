"""Storing each answer as it arrives. The trial sends it, and waits until the overseer has it."""

import json
import marshal
import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

from ablate.run.worker.channel import write_all
from ablate.run.worker.messages import PIPES, Request, Work
from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.store.trials.answers import Answer, Journal
from ablate.store.trials.layout import create, write_atomically

_PAUSE_PER_SECOND_SPENT = 20  # so that working out versions takes 5% of the time at most
_FREE_VERSIONS = 8


class Journaling:
    """No answer is written before a version that covers all that the trial has used so far."""

    def __init__(
        self,
        around: Surroundings,
        name: str,
        request: Request,
        trace: str,
        seen: Observation,
        version: Callable[[], str],
    ) -> None:
        self._around, self._request, self._seen, self._trace = around, request, seen, trace
        self._path = around.layout.journal(name)
        self._version = version
        self._journal = -1
        self._received = b""
        self._held: list[str] = []
        self._vouched: object = None  # how much had been seen at the last version
        self._versions, self._next_version = 0, 0.0

    def __enter__(self) -> Self:
        work, layout = self._request["work"], self._around.layout
        order: Any = layout.examples(work["file"]), work, {*self._answered_meanwhile(work)}
        write_atomically(f"{self._trace}.work", marshal.dumps(order))
        self.answers, self._receipts = (_new_pipe(f"{self._trace}.{end}") for end in PIPES)
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):
            self._write(is_due=True)
        for descriptor in (self.answers, self._receipts, self._journal):
            with suppress(OSError):
                os.close(descriptor)

    def _answered_meanwhile(self, work: Work) -> Iterator[int]:
        """By an earlier attempt at this same request, as before a job was preempted."""
        layout, trial = self._around.layout, self._request["trial"]
        for name in layout.attempts(layout.bucket(trial), "answers").get(trial, []):
            if name not in work["journals"]:
                journal = Journal(self._around.setup["examples_of"] or "", layout.journal(name))
                journal.catch_up()
                yield from (k for at, k in enumerate(journal.keys) if at not in journal.faults)

    def receive(self) -> None:
        *lines, self._received = (self._received + os.read(self.answers, 2**16)).split(b"\n")
        for line in lines:
            answer = Answer(*json.loads(text := line.decode()))
            if (texts := self._around.redact.tree(answer.texts)) != answer.texts:
                text = json.dumps(answer._replace(texts=texts))
            self._held.append(text)
        if lines:
            self._write(is_due=self._versions < _FREE_VERSIONS)
            os.write(self._receipts, b"." * len(lines))

    def _write(self, *, is_due: bool) -> None:
        """Where each example reads a new file, answers wait for the next version."""
        seen, began = self._seen, time.monotonic()
        seen.hear()
        if seen.is_doomed or not self._held:
            return
        if self._vouched != seen.extent:
            if not is_due and began < self._next_version:
                return
            with self._around.lock:
                self._vouched, code = seen.extent, self._version()
            request = self._request
            head = {"code": code, "form": request["form"], "stages": request.get("stages", {})}
            self._held.insert(0, json.dumps(head))
            spent = min(time.monotonic() - began, 1.0)
            self._versions += 1
            self._next_version = began + _PAUSE_PER_SECOND_SPENT * spent
        if self._journal < 0:
            self._journal = create(self._path)
        write_all(self._journal, "".join(f"{line}\n" for line in self._held).encode())
        self._held = []


def _new_pipe(path: str) -> int:
    with suppress(FileNotFoundError):
        os.unlink(path)
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)
