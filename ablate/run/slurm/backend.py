"""Following Slurm jobs, and picking them up again after a log-out.

A trial is submitted again only once its job is known to have ended without it.
"""

import json
import math
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ablate.errors import AblateError, counted
from ablate.run.backend import Backend, Began, News
from ablate.run.events import Message
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError, failure
from ablate.run.slurm import scheduler
from ablate.run.slurm.batches import UNLISTED, Batch, JobState, job_states, stored_batches
from ablate.run.slurm.job import ENDED, HALTED
from ablate.run.slurm.submitter import Submitter
from ablate.run.worker.messages import Finished, Request
from ablate.spec.execution import Slurm
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.attempt import Attempt

MOST_LOSSES = 3
SLOWEST_POLL = 30.0
PATIENCE = 90.0  # seconds, for a file to show on a network disk or a new job in the queue

FAULTS = {
    "OUT_OF_MEMORY": "ran out of memory. Raise slurm.memory",
    "TIMEOUT": "reached its time limit. Raise slurm.time",
    "FAILED": "failed",
}
LOSSES = {"NODE_FAIL": "lost its node", "PREEMPTED": "was pre-empted", "CANCELLED": "was cancelled"}

# Slurm's reasons for a job's waiting.
NEVER_STARTS = re.compile(
    r"Partition(Config|TimeLimit)|BadConstraints|(QOS|Assoc)Max\w*Per(Job|Node)|QOSMin"
    r"|Invalid(QOS|Account)|(QOS|Account)NotAllowed|DependencyNeverSatisfied|MaxMemPerLimit"
)
HELD_BY_SLURM = re.compile(r"requeued.held|JobHoldMaxRequeue")
USUAL = ("", "None", "Priority", "Resources", "BeginTime")


@dataclass
class _Job:
    batch: Batch
    index: int
    trials: dict[str, Request]  # those still awaited
    is_adopted: bool = False
    was_cancelled: bool = False  # before this run, which waits for it to go
    read: int = 0  # bytes of its progress
    started: int = 0
    running: str | None = None
    was_listed: bool = False
    has_signed_off: bool = False
    lacks_record: bool = False  # which its progress names
    doubted_since: float | None = None
    held_for: str = ""


class SlurmBackend(Backend):
    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        super().__init__(spec, store, options)
        self._submitter = Submitter(self)
        scheduler.remove_ended(store)
        self._waiting: dict[str, Request] = {}
        self._jobs: list[_Job] = []
        self._drained: set[tuple[str, int]] = set()  # jobs that have nothing more for this run
        self._losses: Counter[str] = Counter()
        self._said: set[str] = set()
        self._since = self._next_poll = time.monotonic()

    @staticmethod
    def usual_jobs(spec: Spec) -> int:
        return (spec.slurm or Slurm.model_construct()).max_jobs

    def refuse_queued(self, trials: set[str]) -> None:
        """It reattaches to them."""

    def has_room(self) -> bool:
        return True  # all must be in the queue before the user logs out

    def submit(self, request: Request) -> None:
        self._waiting[request["trial"]] = request

    def wait(self, timeout: float | None) -> Iterator[News]:
        if self._waiting:
            yield from self._reattach()
        due = time.monotonic() >= self._next_poll
        states = job_states([(job.batch, job.index) for job in self._jobs]) if due else None
        if due and states is None:
            yield from self._once("squeue", "squeue fails, so jobs are taken to be still queued.")
        for job in list(self._jobs):
            yield from self._progress(job)
            if job.trials and states is not None:
                yield from self._judge(job, states.get((job.batch.job_name, job.index), JobState()))
            if not job.trials:
                self._jobs.remove(job)
                self._drained.add((job.batch.job_name, job.index))
        # Short studies get quick answers, and long ones go easy on the controller.
        pause = min(SLOWEST_POLL, max(1.0, (time.monotonic() - self._since) / 10))
        if due:
            self._next_poll = time.monotonic() + pause
        if self._waiting:
            yield from self._enqueue()
        if self._jobs or self._waiting:
            time.sleep(min(pause / 10, math.inf if timeout is None else timeout))

    def reload(self) -> None:
        """Each job imports the code when it starts, and records the version that it found."""

    def abandon(self) -> None:
        scheduler.cancel_batches({job.batch.job_name: job.batch for job in self._jobs}.values())
        self._jobs.clear()
        self._waiting.clear()

    def close(self) -> str | None:
        if not self._jobs:
            return None
        return (
            f"{counted(len(self._jobs), 'Slurm job')} will carry on. "
            "Run this again with --backend slurm to reattach, or stop them with `ablate cancel`."
        )

    def _reattach(self) -> Iterator[News]:
        followed = {(job.batch.job_name, job.index) for job in self._jobs}
        for batch in list(stored_batches(self.store.layout))[::-1]:
            for index, pack in enumerate(batch.packs):
                if (batch.job_name, index) in followed or (batch.job_name, index) in self._drained:
                    continue
                if ours := {id_: self._waiting.pop(id_) for id_ in pack if id_ in self._waiting}:
                    self._jobs.append(_Job(batch, index, ours, True, batch.cancelled.exists()))
        if adopted := len(self._jobs) - len(followed):
            yield Message(f"Reattached to {counted(adopted, 'Slurm job')}.")
            self._next_poll = 0.0

    def _enqueue(self) -> Iterator[News]:
        for news in self._submitter.enqueue([*self._waiting.values()], len(self._jobs)):
            if isinstance(news, Message):
                yield from self._once(news.text, news.text)
                continue
            for index, pack in enumerate(news.packs):
                self._jobs.append(_Job(news, index, {id_: self._waiting.pop(id_) for id_ in pack}))
            self._since = time.monotonic()
            self._next_poll = min(self._next_poll, self._since + 1)

    def _once(self, topic: str, text: str) -> Iterator[Message]:
        if topic not in self._said:
            self._said.add(topic)
            yield Message(text)

    def _record(self, trial: str, name: str) -> Attempt | None:
        """Once the store would find it, which on a network disk may take a while."""
        layout = self.store.layout
        is_listed = name in layout.attempts(layout.bucket(trial), "json").get(trial, ())
        attempt = layout.read_attempt(name) if is_listed else None
        lacks_version = attempt and attempt.code and not Path(layout.version(attempt.code)).exists()
        return None if lacks_version else attempt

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
            if name == ENDED:
                job.read += len(line)
                job.has_signed_off = True
                continue
            attempt = self._record(trial, name) if name else None
            job.lacks_record = bool(name and not attempt)
            if job.lacks_record:
                return
            job.read += len(line)
            job.started += not name
            self._submitter.has_worked |= not job.is_adopted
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
                    self._submitter.longest = max(self._submitter.longest, attempt.wall_seconds)
                    yield Finished(attempt, *json.loads(details or "[]"))

    def _judge(self, job: _Job, state: JobState) -> Iterator[News]:
        job.was_listed |= state.state != "GONE"
        if job.was_cancelled and state.reason == UNLISTED:
            state = JobState()  # accounts can have a job as running for ever
        if not state.has_ended:
            job.doubted_since = None
            yield from self._mind_reason(job, state)
            return
        is_unseen = not job.was_listed and not job.is_adopted
        job.doubted_since = job.doubted_since or time.monotonic()
        lags = job.lacks_record or (state.state == "COMPLETED" and not job.has_signed_off)
        if (is_unseen or lags) and time.monotonic() < job.doubted_since + PATIENCE:
            return
        if is_unseen:
            self._withdraw(job)
        else:
            yield from self._explain(job, state)

    def _mind_reason(self, job: _Job, state: JobState) -> Iterator[Message]:
        if NEVER_STARTS.match(state.reason) and not job.was_cancelled:
            raise HaltError(f"Slurm job {state.id} can never start: {state.reason}")
        if HELD_BY_SLURM.search(state.reason):
            job.held_for = f"was held ({state.reason})"
        if job.held_for or job.was_cancelled:
            with suppress(AblateError):  # the next poll tries again
                scheduler.cancel_job(job.batch, state.id)
        elif state.reason not in USUAL and (state.state == "PENDING" or state.reason == UNLISTED):
            yield from self._once(state.reason, f"Waiting for Slurm job {state.id}: {state.reason}")

    def _withdraw(self, job: _Job) -> None:
        """It never showed in the queue. If it does later, it finds nothing to run."""
        first = next(iter(job.trials))
        self._losses[first] += 1
        if job.batch.id or job.started:
            raise HaltError(f"Slurm took the array {job.batch.job_name}, but squeue never lists it")
        if self._losses[first] > MOST_LOSSES:
            raise HaltError("Slurm's controller keeps failing to answer sbatch")
        scheduler.cancel_job(job.batch)
        shutil.rmtree(job.batch.folder, ignore_errors=True)
        self._waiting |= job.trials
        job.trials = {}

    def _explain(self, job: _Job, end: JobState) -> Iterator[News]:
        """Account for the trials that a job ended without."""
        if job.batch.cancelled.exists() and not job.was_cancelled:
            raise HaltError("the study's Slurm jobs were cancelled")
        how = job.held_for or FAULTS.get(end.state) or LOSSES.get(end.state) or "ended early"
        story = f"Slurm job {end.id or job.batch.job_name} {how}"
        log = job.batch.folder / f"{job.index}.log"
        tail = log.read_text(errors="replace")[-2000:].strip() if log.exists() else ""
        if end.state in FAULTS and not job.started and not job.is_adopted:
            story += f" before its first trial{f', on {end.node}' if end.node else ''}"
            self._submitter.avoid(end.node, f"{story}:\n{tail or 'It left no log.'}")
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
