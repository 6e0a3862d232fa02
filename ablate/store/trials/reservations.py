"""Which trials each live run has taken on.

A reservation is a file that its run keeps locked, so a dead run's blocks nobody.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ablate.store.trials.layout import Layout, create, is_locked, lock, names_in, read_json, stamp


@dataclass(frozen=True)
class Reservation:
    since: str  # a stamp: attempts with a later one have answered the reservation
    trials: set[str]
    owner: str


def live_reservations(layout: Layout) -> Iterator[Reservation]:
    for name in names_in(layout.reservations):
        path = f"{layout.reservations}/{name}"
        if name.endswith(".json") and is_locked(path) and (reservation := read_json(path)):
            yield Reservation(
                name.removesuffix(".json"), set(reservation["trials"]), reservation["owner"]
            )


@contextmanager
def reserved(layout: Layout, trials: Iterable[str]) -> Iterator[Reservation | None]:
    """Reserve the trials for the block, unless another run has any of them. Yields that rival."""
    wanted = set(trials)
    path = Path(layout.reservations, f"{stamp()}.json")
    with os.fdopen(create(f"{layout.reservations}/turn"), "w") as turn:
        lock(turn.fileno())
        rival = next(
            (
                reservation
                for reservation in live_reservations(layout)
                if reservation.trials & wanted
            ),
            None,
        )
        for old in path.parent.glob("*.json"):
            if not is_locked(str(old)):
                old.unlink(missing_ok=True)
        descriptor = create(str(path))
        try:
            lock(descriptor)
            if not rival:
                owner = f"process {os.getpid()} on {os.uname().nodename}"
                os.write(descriptor, json.dumps({"trials": [*wanted], "owner": owner}).encode())
            turn.close()
            yield rival
        finally:
            path.unlink(missing_ok=True)
            os.close(descriptor)
