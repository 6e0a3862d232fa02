"""Which trials some run is working on now."""

from typing import Literal

from ablate.run.slurm.batches import queued_reservations
from ablate.store.trials import TrialStore
from ablate.store.trials.layout import stamp_of
from ablate.store.trials.reservations import live_reservations


def active_trials(store: TrialStore) -> dict[str, Literal["running", "queued"]]:
    """A trial is running once it has a log and no record."""
    ended = {
        trial: names
        for reservation in [*live_reservations(store.layout), *queued_reservations(store.layout)]
        for trial, names in store.attempts_at(reservation.trials)
        if not names or stamp_of(names[0]) < reservation.since
    }
    return {
        trial: "running" if logs and logs[0] not in ended[trial] else "queued"
        for trial, logs in store.attempts_at(ended, "log")
    }
