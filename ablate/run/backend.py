"""What the runner needs from a place that runs trials."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from ablate.run.worker.messages import Request
from ablate.store.trials.layout import Document


class Event(NamedTuple):
    trial: str
    attempt: Document | None = None  # None: it has started. Otherwise it ended, and is stored.


class HaltError(Exception):
    """No further trial can run. The message says why."""


class Backend(Protocol):
    def has_room(self) -> bool: ...

    def submit(self, request: Request) -> None: ...

    def wait(self, timeout: float | None) -> Iterator[Event]:
        """What has happened, after waiting at most that long. May be nothing."""

    def reload(self) -> None:
        """The code was edited: trials that start from now on must import it anew."""

    def abandon(self) -> None:
        """End all that was submitted, and record none of it."""

    def close(self) -> None: ...
