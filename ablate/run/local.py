"""`--backend local`: workers on this machine."""

import os
import re
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from ablate.errors import AblateError
from ablate.run import gpus
from ablate.run.backend import Backend, Began, News
from ablate.run.events import Message
from ablate.run.options import RunOptions
from ablate.run.packing import Packer
from ablate.run.pool import HaltError, Pool, contest_over
from ablate.run.resources import thread_limits, usable_cpus
from ablate.run.worker import processes
from ablate.run.worker.messages import Crowded, Finished, Request, Sharing
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore

BRIEF = 0.01  # seconds of a trial, below which a job has its next one sent ahead

_OUT_OF_MEMORY = re.compile(
    r"(out|lack).?of.?memory|MemoryError|allocate memory|bad_alloc|RESOURCE_EXHAUSTED"
    r"|ALLOC(ATION)?_FAILED|SIGKILL|signal: Killed|status 137",
    re.IGNORECASE,
)


class LocalBackend(Backend):
    """If trials get in each other's way, they get private views, or else take turns."""

    is_remote = False

    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        super().__init__(spec, store, options)
        self._packer: Packer | None = None
        self._pool = Pool(self.setup, self._environments())
        self._sharing: Sharing = "wary" if self.jobs > 1 else "shared"
        self._takes_turns = self.jobs == 1
        self._announced = self.jobs_for(spec, options)
        self._crowds: dict[str, int] = {}  # for each running trial, the most that ran at once
        self._lone: dict[str, int] = {}  # trials to run alone, and the crowd that they failed in
        self._suspended: set[str] = set()
        self._is_brief = False
        self._waiting: deque[Request] = deque()
        self._crowded: Crowded | None = None  # until the running trials have ended
        self._contested = ""

    @classmethod
    def jobs_for(cls, spec: Spec, options: RunOptions) -> int:
        """A GPU counts as one job, since how many trials it holds is not yet known."""
        jobs, slots = options.jobs or spec.jobs, len(gpus.gpu_slots(spec.gpus)) if spec.gpus else 0
        return slots or usable_cpus() if jobs == "auto" else min(jobs, slots or jobs)

    @property
    def _at_once(self) -> int:
        sends_ahead = self._is_brief and not self.spec.stages  # whose workers aren't alike
        if self._takes_turns or self._lone:
            return 1
        limit = self._packer.limit if self._packer else self.jobs
        return limit * (1 + (sends_ahead and limit == self.jobs))

    def has_room(self) -> bool:
        return not self._crowded and len(self._waiting) + self._pool.running < self._at_once

    def submit(self, request: Request) -> None:
        self._waiting.append(request)

    def wait(self, timeout: float | None) -> Iterator[News]:
        if self._crowded and not self._pool.running:
            yield from self._make_room(self._crowded)
            self._crowded = None
        while self._waiting and not self._crowded and self._pool.running < self._at_once:
            request = self._waiting.popleft()
            self._pool.submit(request, self._sharing)
            self._crowds[request["trial"]], crowd = 0, min(self._pool.running, self.jobs)
            self._crowds = {trial: max(most, crowd) for trial, most in self._crowds.items()}
            yield Began(request["trial"])
        if self._packer and self._pool.running:
            yield from self._measure(self._packer)
            timeout = self._packer.pause if timeout is None else min(timeout, self._packer.pause)
        for request, reply in self._pool.wait(timeout):
            crowd = self._crowds.pop(request["trial"])
            if isinstance(reply, Finished):
                self._is_brief = reply.attempt.wall_seconds < BRIEF and not reply.attempt.error
                yield self._judge(request, reply, crowd)
            else:
                self._crowded = self._crowded or reply
                self._waiting.append(request)

    def reload(self) -> None:
        self._is_brief = False
        self._pool.reload()

    def abandon(self) -> None:
        for pending in (self._waiting, self._crowds, self._lone, self._suspended):
            pending.clear()
        self._crowded = None
        self._pool.abandon()

    def close(self) -> None:
        self._pool.close()

    @contextmanager
    def suspended(self) -> Iterator[None]:
        stopped: set[int] = set()
        while new := set(self._pool.processes()) - stopped:  # one may have forked meanwhile
            processes.send(new, signal.SIGSTOP)
            stopped |= new
        self._suspended.update(self._crowds)
        try:
            yield
        finally:
            processes.send(stopped, signal.SIGCONT)

    def _measure(self, packer: Packer) -> Iterator[Message]:
        packer.measure(self._pool)
        is_news = not 2 / 3 < packer.limit / self._announced < 3 / 2  # it hovers with free memory
        if is_news and packer.is_settled and not self._takes_turns:
            self._announced = packer.limit
            yield Message(packer.describe())

    def _judge(self, request: Request, finished: Finished, crowd: int) -> Finished | Message:
        """A failure that may not be the trial's own is no result yet."""
        trial, attempt = request["trial"], finished.attempt
        named = f"{request['label']}, seed {request['seed']}"
        failed_among, was_suspended = self._lone.pop(trial, 0), trial in self._suspended
        self._suspended.discard(trial)
        if not attempt.error:
            if self._packer and "stage" not in request:
                self._packer.succeeded()
            if self._packer and failed_among:
                self._packer.overflowed(failed_among)
        elif crowd > 1 and _OUT_OF_MEMORY.search(f"{attempt.error} {attempt.traceback}"):
            self._lone[trial] = crowd
            self._waiting.appendleft(request)
            return Message(f"{named} ran out of memory beside others, and runs again alone.")
        elif was_suspended and attempt.error.startswith("timed out"):
            self._waiting.append(request)
            return Message(f"{named} timed out after it was suspended, and runs again.")
        return finished

    def _make_room(self, crowded: Crowded) -> Iterator[Message]:
        self._contested = path = crowded.path or self._contested
        if self._takes_turns:  # so it is another run's trial
            raise HaltError(contest_over(path))
        if self._sharing == "wary" and not path.startswith(("/", "~", "../")):
            self._sharing = "private"
        elif crowded.path is None:
            self._sharing = "shared"
        else:
            self._sharing, self._takes_turns = "shared", True
            yield Message(
                f"Trials that run at once all use {path}, so they now take turns. To run several, "
                "have them write it under ABLATE_TRIAL_DIR, or list it under cache."
            )

    def _environments(self) -> list[dict[str, str]]:
        """One for each job. With `auto`, the packer chooses how many of them are busy."""
        per_trial, is_auto = self.spec.gpus, (self.options.jobs or self.spec.jobs) == "auto"
        slots = gpus.gpu_slots(per_trial)[: self.jobs] if per_trial else [""] * self.jobs
        if per_trial and not slots:
            raise AblateError(f"gpus: {gpus.too_few(per_trial)}")
        places = len(set(slots))
        if is_auto and per_trial == 1 and len(gpus.memory_of(slots)) == places:
            slots *= max(1, usable_cpus() // places)
        self.jobs = len(slots)
        if is_auto and self.jobs > 1 and per_trial in (None, 1):
            needs_gpu = self.jobs > self.jobs_for(self.spec, self.options)
            self._packer = Packer(self.jobs, places, gpus.visible_gpus(), needs_gpu=needs_gpu)
        common = {**os.environ, **thread_limits(os.environ, usable_cpus() // self.jobs)}
        return [common | gpus.variables_for(slot, is_shared=self.jobs > places) for slot in slots]
