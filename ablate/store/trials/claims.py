"""Which trials each live run has taken on.

A claim is a file that its run keeps locked. The system drops the lock when the process ends,
however it ends, so a dead run's claim blocks nobody.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ablate.store.trials.layout import Layout, create, names_in, read_json, stamp


@dataclass(frozen=True)
class Claim:
    since: str  # a stamp: attempts with a later one have answered the claim
    trials: set[str]
    owner: str


def live_claims(layout: Layout) -> Iterator[Claim]:
    for name in names_in(layout.claims):
        path = f"{layout.claims}/{name}"
        if name.endswith(".json") and _is_locked(path) and (claim := read_json(path)):
            yield Claim(name.removesuffix(".json"), set(claim["trials"]), claim["owner"])


@contextmanager
def claimed(layout: Layout, trials: Iterable[str]) -> Iterator[Claim | None]:
    """Claim the trials for the block, unless another run has any of them: then yield its claim."""
    wanted = set(trials)
    path = Path(layout.claims, f"{stamp()}.json")
    with os.fdopen(create(f"{layout.claims}/turn"), "w") as turn:
        _lock(turn.fileno(), exclusive=True)
        rival = next((claim for claim in live_claims(layout) if claim.trials & wanted), None)
        for old in path.parent.glob("*.json"):
            if not _is_locked(str(old)):
                old.unlink(missing_ok=True)
        descriptor = create(str(path))
        try:
            _lock(descriptor, exclusive=True)
            if not rival:
                owner = f"process {os.getpid()} on {os.uname().nodename}"
                os.write(descriptor, json.dumps({"trials": [*wanted], "owner": owner}).encode())
            turn.close()
            yield rival
        finally:
            path.unlink(missing_ok=True)
            os.close(descriptor)


def _is_locked(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            _lock(file.fileno(), exclusive=False)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _lock(descriptor: int, *, exclusive: bool) -> None:
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:
        # Some cluster file systems have no locks. Two runs may then repeat a trial, but it
        # still counts once.
        return
