"""Reading what the probe noted."""

import marshal
import os

from ablate.run.worker.probe._ablate_watch import EVENT_END, FIELD_END, Watch
from ablate.store.trials.layout import Document, create

Events = dict[str, list[list[str]]]  # by kind: each event's fields

LARGEST = 2**22


def note_result(watch: Watch, result: Document) -> None:
    watch.note("result", marshal.dumps(result).hex())  # in a fork, a quarter of JSON's page faults


def result_in(events: Events) -> Document:
    result: Document = marshal.loads(bytes.fromhex(events["result"][0][0]))
    return result


class Trace:
    """One file serves trial after trial, since making a new one costs more than a fork."""

    def __init__(self, scratch: str) -> None:
        self.path = f"{scratch}/{os.getpid()}"
        self.descriptor = create(self.path)
        self._taken = self._size = 0

    def peek(self) -> Events:
        self._size = os.lseek(self.descriptor, 0, os.SEEK_END)
        noted = os.pread(self.descriptor, self._size - self._taken, self._taken)
        events: Events = {}
        for event in os.fsdecode(noted).split(EVENT_END.decode())[:-1]:
            kind, *fields = event.split(FIELD_END.decode())
            events.setdefault(kind, []).append(fields)
        return events

    def take(self) -> Events:
        events = self.peek()
        self._taken = self._size
        if self._size > LARGEST:
            os.ftruncate(self.descriptor, 0)
            self._taken = 0
        return events
