"""What a caller tells the runner, and what it hears back."""

from dataclasses import dataclass
from typing import Literal, Protocol

from ablate.plan.trial import Trial
from ablate.run.resources import gpu_slots, usable_cpus
from ablate.spec.execution import Dask, Slurm
from ablate.spec.model import Spec
from ablate.store.record import Record


@dataclass(frozen=True)
class RunOptions:
    jobs: int | Literal["auto"] | None = None  # None leaves it to the spec
    backend: Literal["local", "slurm", "dask"] = "local"
    fail_fast: bool = False
    fresh_interpreters: bool = False
    scheduler: str | None = None  # Dask's address


class Listener(Protocol):
    """Called only from the thread that calls the runner."""

    def started(self, trial: Trial) -> None: ...

    def finished(self, trial: Trial, record: Record) -> None: ...

    def say(self, message: str) -> None: ...


def resolve_jobs(spec: Spec, options: RunOptions) -> int:
    """The most trials that run at once."""
    jobs = options.jobs or spec.jobs
    if options.backend != "local":
        if isinstance(jobs, int) and (options.jobs or "jobs" in spec.model_fields_set):
            return jobs
        if options.backend == "slurm":
            return (spec.slurm or Slurm.model_construct()).max_jobs
        return (spec.dask or Dask.model_construct()).max_jobs
    slots = len(gpu_slots(spec.gpus)) if spec.gpus else 0
    if jobs == "auto":
        return slots or usable_cpus()
    return min(jobs, slots or jobs)
