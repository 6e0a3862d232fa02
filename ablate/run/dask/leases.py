"""GPUs for the tasks on one machine, whichever of its workers they run in."""

import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from urllib.parse import quote

from ablate.run import gpus
from ablate.run.pool import HaltError
from ablate.store.trials.layout import create


@contextmanager
def leased(per_trial: float | None, pause: Callable[[], None]) -> Iterator[dict[str, str]]:
    """Waits for a free slot, and gives its variables. The lease ends with its process, too."""
    if not per_trial:
        yield {}
        return
    if not (slots := _slots(per_trial)):
        raise HaltError(gpus.too_few(per_trial))
    while True:
        for slot, locks in slots:
            with ExitStack() as held:
                if all(_take(lock, held) for lock in locks):
                    yield gpus.variables_for(slot, is_shared=per_trial <= 0.5)
                    return
        pause()


@cache
def _slots(per_trial: float) -> list[tuple[str, list[str]]]:
    """Each with the files that stand for its shares of its GPUs."""
    slots, names = gpus.gpu_slots(per_trial), gpus.uuids(gpus.visible_gpus())
    folder = f"{tempfile.gettempdir()}/ablate-gpus-{os.getuid()}"
    return [
        (slot, [f"{folder}/{quote(names[gpu], '')}.{share}" for gpu in slot.split(",")])
        for place, slot in enumerate(slots)
        for share in [slots[:place].count(slot)]
    ]


def _take(lock: str, held: ExitStack) -> bool:
    descriptor = create(lock)
    held.callback(os.close, descriptor)
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
