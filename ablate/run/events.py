"""What happens during a run, for whoever wants to know."""

from collections.abc import Callable
from typing import NamedTuple

from ablate.plan.trial import Trial
from ablate.store.record import Record


class Expected(NamedTuple):
    """A round of trials is about to run."""

    trials: int
    cached: int
    jobs: int


class LeftOut(NamedTuple):
    """The plan calls for these trials, and this command won't run them."""

    trials: set[str]


class Started(NamedTuple):
    trial: Trial


class Ended(NamedTuple):
    trial: Trial
    record: Record


class Message(NamedTuple):
    text: str


Event = Expected | LeftOut | Started | Ended | Message
Listener = Callable[[Event], None]
