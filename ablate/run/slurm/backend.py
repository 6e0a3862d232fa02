"""Packing trials into job arrays, following them, and picking them up again after a log-out."""

import math
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ablate.errors import AblateError, counted
from ablate.run.backend import Event, HaltError
from ablate.run.slurm import scheduler
from ablate.run.worker.messages import Request, Setup, failure
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.batches import Batch, JobState, job_states, stored_batches
from ablate.store.trials.layout import attempt_name, read_json, stamp

WORTH_A_JOB = 60.0  # seconds of work
MOST_LOSSES = 3
SLOWEST_POLL = 30.0

# The ends that are the running trial's own doing. After any other, it is submitted again.
FAULTS = {
    "OUT_OF_MEMORY": "ran out of memory. Raise slurm.memory",
    "TIMEOUT": "reached its time limit. Raise slurm.time",
    "FAILED": "failed",
}
LOSSES = {"NODE_FAIL": "lost its node", "PREEMPTED": "was pre-empted", "CANCELLED": "was cancelled"}
NEVER_STARTS = ("PartitionConfig", "PartitionTimeLimit", "PartitionNodeLimit", "BadConstraints")


@dataclass
class _Job:
    batch: Batch
    index: int
    trials: dict[str, Request]  # those still awaited
    is_adopted: bool = False
    read: int = 0  # bytes of its progress
    started: int = 0
    running: str | None = None


class SlurmBackend:
    def __init__(
        self, spec: Spec, store: TrialStore, setup: Setup, jobs: int, say: Callable[[str], None]
    ) -> None:
        self._spec, self._store, self._setup, self._most_jobs = spec, store, setup, jobs
        self._say = say
        self._largest_array = scheduler.largest_array()
        if self._largest_array < 1:
            raise AblateError("This Slurm has job arrays turned off. Use --shard in your own jobs.")
        scheduler.remove_ended(store)
        self._waiting: dict[str, Request] = {}
        self._jobs: list[_Job] = []
        self._drained: set[tuple[str, int]] = set()  # jobs that have nothing more for this run
        self._losses: Counter[str] = Counter()
        per_run = spec.cost.per_run
        self._longest = per_run if isinstance(per_run, float) else 0.0
        self._since = self._next_poll = time.monotonic()

    def has_room(self) -> bool:
        return True  # all must be in the queue before the user logs out

    def submit(self, request: Request) -> None:
        self._waiting[request["trial"]] = request

    def wait(self, timeout: float | None) -> Iterator[Event]:
        if self._waiting:
            self._reattach()
        due = time.monotonic() >= self._next_poll
        states = job_states(job.batch for job in self._jobs) if due else None
        for job in list(self._jobs):
            yield from self._progress(job)
            state = (states or {}).get((job.batch.job_name, job.index), JobState())
            if job.trials and states is not None and state.has_ended:
                yield from self._explain(job, state)
            elif state.reason in NEVER_STARTS:
                raise HaltError(f"Slurm job {state.id} can never start: {state.reason}")
            if not job.trials:
                self._jobs.remove(job)
                self._drained.add((job.batch.job_name, job.index))
        # Short studies get quick answers, and long ones go easy on the controller.
        pause = min(SLOWEST_POLL, max(1.0, (time.monotonic() - self._since) / 10))
        if due:
            self._next_poll = time.monotonic() + pause
        if self._waiting:
            self._enqueue()
        if self._jobs:
            time.sleep(min(pause / 10, math.inf if timeout is None else timeout))

    def reload(self) -> None:
        """Each job imports the code when it starts, and records the version that it found."""

    def abandon(self) -> None:
        scheduler.cancel_batches(
            list({job.batch.job_name: job.batch for job in self._jobs}.values())
        )
        self._jobs.clear()
        self._waiting.clear()

    def close(self) -> None:
        if self._jobs:
            self._say(
                f"{counted(len(self._jobs), 'Slurm job')} will carry on. "
                "Run this again to reattach, or stop them with `ablate cancel`."
            )

    def _reattach(self) -> None:
        followed = {(job.batch.job_name, job.index) for job in self._jobs}
        for batch in list(stored_batches(self._store.layout))[::-1]:
            for index, pack in enumerate([] if batch.cancelled.exists() else batch.packs):
                if (batch.job_name, index) in followed or (batch.job_name, index) in self._drained:
                    continue
                if ours := {id_: self._waiting.pop(id_) for id_ in pack if id_ in self._waiting}:
                    self._jobs.append(_Job(batch, index, ours, is_adopted=True))
        if adopted := len(self._jobs) - len(followed):
            self._say(f"Reattached to {counted(adopted, 'Slurm job')}.")
            self._next_poll = 0.0

    def _enqueue(self) -> None:
        if (room := self._most_jobs - len(self._jobs)) <= 0:
            return
        requests = list(self._waiting.values())
        size = (self._spec.slurm and self._spec.slurm.pack) or max(
            math.ceil(len(requests) / self._most_jobs),
            int(WORTH_A_JOB / self._longest) if self._longest else 1,
        )
        count = min(room, math.ceil(len(requests) / size))
        # Dealt out in turn, so that trials run in about the order given.
        packs = [requests[first : count * size : count] for first in range(count)]
        for first in range(0, count, self._largest_array):
            self._submit_array(packs[first : first + self._largest_array])
        self._since = time.monotonic()

    def _submit_array(self, packs: list[list[Request]]) -> None:
        ids = [[request["trial"] for request in pack] for pack in packs]
        batch = Batch(Path(self._store.layout.batches, stamp()), self._store.study, ids)
        batch.save({"setup": self._setup, "requests": pack} for pack in packs)
        try:
            array = scheduler.submit(batch, self._spec)
        except AblateError as error:
            shutil.rmtree(batch.folder)
            if not self._jobs:
                raise
            self._most_jobs = len(self._jobs)  # the site's own cap, most likely
            self._say(f"Keeping to {counted(self._most_jobs, 'job')}, since {error}")
            return
        for index, pack in enumerate(ids):
            self._jobs.append(_Job(batch, index, {id_: self._waiting.pop(id_) for id_ in pack}))
        trials = counted(sum(map(len, ids)), "trial")
        self._say(f"Submitted {trials} in {counted(len(ids), 'job')} as Slurm array {array}.")

    def _progress(self, job: _Job) -> Iterator[Event]:
        try:
            with (job.batch.folder / f"{job.index}.progress").open("rb") as file:
                file.seek(job.read)
                lines = [line for line in file if line.endswith(b"\n")]
        except FileNotFoundError:
            return
        is_history = job.is_adopted and not job.read
        for line in lines:
            trial, _, name = line.decode().strip().partition(" ")
            attempt = read_json(f"{self._store.layout.attempt(name)}.json") if name else {}
            if attempt is None:
                return  # a network disk may show the record a little later
            job.read += len(line)
            job.started += not name
            job.running = None if name else trial
            if trial in job.trials and not name:
                yield Event(trial)
            elif trial in job.trials:
                request = job.trials.pop(trial)
                if is_history and ("error" in attempt or self._store.change_since(attempt["code"])):
                    self._waiting[trial] = request
                else:
                    self._longest = max(self._longest, attempt.get("wall_seconds", 0.0))
                    yield Event(trial, attempt)

    def _explain(self, job: _Job, end: JobState) -> Iterator[Event]:
        """Account for the trials that a job ended without."""
        if job.batch.cancelled.exists():
            raise HaltError("the study's Slurm jobs were cancelled")
        end = scheduler.accounted(job.batch, job.index) if end.state == "GONE" else end
        how = FAULTS.get(end.state) or LOSSES.get(end.state) or "ended early"
        story = f"Slurm job {end.id or job.batch.job_name} {how}"
        log = job.batch.folder / f"{job.index}.log"
        tail = log.read_text(errors="replace")[-2000:].strip() if log.exists() else ""
        if end.state in FAULTS and not job.started and not job.is_adopted:
            raise HaltError(f"{story} before its first trial:\n{tail or 'It left no log.'}")
        # A trial that ran out of time behind others deserves a whole job's time.
        is_at_fault = end.state in FAULTS and (end.state != "TIMEOUT" or job.started == 1)
        culprit = job.running if job.started else next(iter(job.trials))
        if culprit in job.trials:
            self._losses[culprit] += 1
            if (is_at_fault and job.started) or self._losses[culprit] > MOST_LOSSES:
                request = job.trials.pop(culprit)
                name = attempt_name(request["label"], request["seed"], culprit)
                attempt = failure(name, story, tail)
                self._store.save(attempt)
                yield Event(culprit, attempt)
        if job.trials and end.state != "COMPLETED":
            self._say(f"{story}. Submitting {counted(len(job.trials), 'trial')} again.")
        self._waiting |= job.trials
        job.trials = {}
