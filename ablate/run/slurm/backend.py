"""Packing trials into job arrays, following them, and picking them up again after a log-out."""

import json
import math
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ablate.errors import AblateError, counted
from ablate.run.backend import Backend, Began, News
from ablate.run.events import Message
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError, failure
from ablate.run.slurm import scheduler
from ablate.run.slurm.batches import Batch, JobState, job_states, stored_batches
from ablate.run.slurm.job import HALTED, SECRETS, without_secrets
from ablate.run.worker.messages import Finished, Request
from ablate.spec.execution import Slurm
from ablate.spec.model import Spec
from ablate.spec.secrets import redactor_for
from ablate.store.trials import TrialStore
from ablate.store.trials.layout import stamp

WORTH_A_JOB = 60.0  # seconds of work
MOST_LOSSES = 3
SLOWEST_POLL = 30.0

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


class SlurmBackend(Backend):
    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        super().__init__(spec, store, options)
        self._most_jobs = self.jobs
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

    @staticmethod
    def usual_jobs(spec: Spec) -> int:
        return (spec.slurm or Slurm.model_construct()).max_jobs

    def has_room(self) -> bool:
        return True  # all must be in the queue before the user logs out

    def submit(self, request: Request) -> None:
        self._waiting[request["trial"]] = request

    def wait(self, timeout: float | None) -> Iterator[News]:
        if self._waiting:
            yield from self._reattach()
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
            yield from self._enqueue()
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

    def close(self) -> str | None:
        if not self._jobs:
            return None
        return (
            f"{counted(len(self._jobs), 'Slurm job')} will carry on. "
            "Run this again to reattach, or stop them with `ablate cancel`."
        )

    def _reattach(self) -> Iterator[News]:
        followed = {(job.batch.job_name, job.index) for job in self._jobs}
        for batch in list(stored_batches(self.store.layout))[::-1]:
            for index, pack in enumerate([] if batch.cancelled.exists() else batch.packs):
                if (batch.job_name, index) in followed or (batch.job_name, index) in self._drained:
                    continue
                if ours := {id_: self._waiting.pop(id_) for id_ in pack if id_ in self._waiting}:
                    self._jobs.append(_Job(batch, index, ours, is_adopted=True))
        if adopted := len(self._jobs) - len(followed):
            yield Message(f"Reattached to {counted(adopted, 'Slurm job')}.")
            self._next_poll = 0.0

    def _enqueue(self) -> Iterator[News]:
        if (room := self._most_jobs - len(self._jobs)) <= 0:
            return
        requests = list(self._waiting.values())
        size = (self.spec.slurm and self.spec.slurm.pack) or max(
            math.ceil(len(requests) / self._most_jobs),
            int(WORTH_A_JOB / self._longest) if self._longest else 1,
        )
        count = min(room, math.ceil(len(requests) / size))
        # Dealt out in turn, so that trials run in about the order given.
        packs = [requests[first : count * size : count] for first in range(count)]
        for first in range(0, count, self._largest_array):
            yield from self._submit_array(packs[first : first + self._largest_array])
        self._since = time.monotonic()

    def _submit_array(self, packs: list[list[Request]]) -> Iterator[News]:
        ids = [[request["trial"] for request in pack] for pack in packs]
        batch = Batch(Path(self.store.layout.batches, stamp()), self.store.study, ids)
        secrets = redactor_for(self.spec).secrets
        batch.save(without_secrets([self.setup, pack], secrets) for pack in packs)
        try:
            array = scheduler.submit(batch, self.spec, {SECRETS: json.dumps(secrets)})
        except AblateError as error:
            shutil.rmtree(batch.folder)
            if not self._jobs:
                raise
            self._most_jobs = len(self._jobs)  # the site's own cap, most likely
            yield Message(f"Keeping to {counted(self._most_jobs, 'job')}, since {error}")
            return
        for index, pack in enumerate(ids):
            self._jobs.append(_Job(batch, index, {id_: self._waiting.pop(id_) for id_ in pack}))
        trials = counted(sum(map(len, ids)), "trial")
        yield Message(f"Submitted {trials} in {counted(len(ids), 'job')} as Slurm array {array}.")

    def _progress(self, job: _Job) -> Iterator[News]:
        try:
            with (job.batch.folder / f"{job.index}.progress").open("rb") as file:
                file.seek(job.read)
                lines = [line for line in file if line.endswith(b"\n")]
        except FileNotFoundError:
            return
        is_history = job.is_adopted and not job.read
        for line in lines:
            trial, _, rest = line.decode().strip().partition(" ")
            name, _, details = rest.partition(" ")
            if name == HALTED:
                job.read += len(line)
                if is_history:
                    continue
                raise HaltError(json.loads(details))
            attempt = self.store.layout.read_attempt(name) if name else None
            if name and attempt is None:
                return  # a network disk may show the record a little later
            job.read += len(line)
            job.started += not name
            job.running = None if name else trial
            if trial in job.trials and not attempt:
                yield Began(trial)
            elif trial in job.trials and attempt:
                request = job.trials.pop(trial)
                if is_history and (
                    self.store.take(attempt, request.get("output_file")).error
                    or self.store.change_since(attempt.code)
                    or attempt.form != request["form"]
                    or attempt.stages != request.get("stages", {})
                    or (attempt.output and attempt.output != self.store.output_of(attempt.name))
                ):
                    self._waiting[trial] = request
                else:
                    self._longest = max(self._longest, attempt.wall_seconds)
                    yield Finished(attempt, *json.loads(details or "[]"))

    def _explain(self, job: _Job, end: JobState) -> Iterator[News]:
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
        # A trial that ran out of time behind others deserves a whole job's time. A job outlives
        # its trials' crashes, so FAILED is Slurm's own trouble, such as a restart that it refused.
        is_at_fault = end.state == "OUT_OF_MEMORY" or (end.state == "TIMEOUT" and job.started == 1)
        culprit = job.running if job.started else next(iter(job.trials))
        if culprit in job.trials:
            self._losses[culprit] += 1
            if (is_at_fault and job.started) or self._losses[culprit] > MOST_LOSSES:
                attempt = failure(job.trials.pop(culprit), story, tail)
                self.store.layout.save_attempt(attempt)
                yield Finished(attempt)
        if job.trials and end.state != "COMPLETED":
            yield Message(f"{story}. Submitting {counted(len(job.trials), 'trial')} again.")
        self._waiting |= job.trials
        job.trials = {}
