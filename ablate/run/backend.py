"""What the runner needs from a place that runs trials."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from ablate.run.events import Message
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError
from ablate.run.requests import setup_for
from ablate.run.worker.messages import Finished, Request
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.layout import names_in


class Began(NamedTuple):
    trial: str


News = Began | Finished | Message


class Backend(ABC):
    is_remote = True

    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        self.spec, self.store, self.options = spec, store, options
        self.setup = setup_for(spec, options.fresh_interpreters)
        self.jobs = self.jobs_for(spec, options)

    @classmethod
    def jobs_for(cls, spec: Spec, options: RunOptions) -> int:
        """The most trials that run at once."""
        asked = options.jobs or (spec.jobs if "jobs" in spec.model_fields_set else None)
        return asked if isinstance(asked, int) else cls.usual_jobs(spec)

    @staticmethod
    def usual_jobs(spec: Spec) -> int:
        return 1

    def suspended(self) -> AbstractContextManager[None]:
        """Around Ctrl-Z. Trials on a cluster carry on."""
        return nullcontext()

    def refuse_queued(self, trials: set[str]) -> None:
        """Slurm jobs outlive their run, and would replace the results of this one."""
        if names_in(self.store.layout.batches):
            from ablate.run.slurm.batches import queued_reservations

            for job in queued_reservations(self.store.layout):
                if job.trials & trials:
                    raise HaltError(
                        f"{job.owner} has some of these trials. Add --backend slurm to follow "
                        "it, or stop it with `ablate cancel`"
                    )

    @abstractmethod
    def has_room(self) -> bool: ...

    @abstractmethod
    def submit(self, request: Request) -> None: ...

    @abstractmethod
    def wait(self, timeout: float | None) -> Iterator[News]:
        """What has happened, after waiting at most that long. May be nothing."""

    @abstractmethod
    def reload(self) -> None:
        """The code was edited: trials that start from now on must import it anew."""

    @abstractmethod
    def abandon(self) -> None:
        """End all that was submitted, and record none of it."""

    @abstractmethod
    def close(self) -> str | None:
        """Returns what the user should know about anything that carries on."""
