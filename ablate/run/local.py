"""`--backend local`: workers on this machine."""

import math
import os
from collections import deque
from collections.abc import Iterator

from ablate.errors import AblateError, counted
from ablate.run.backend import Backend, Began, News
from ablate.run.events import Message
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError, Pool, contest_over
from ablate.run.resources import gpu_slots, thread_limits, usable_cpus
from ablate.run.worker.messages import Crowded, Finished, Request, Sharing
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore

BRIEF = 0.01  # seconds of a trial, below which a job has its next one sent ahead


class LocalBackend(Backend):
    """If trials get in each other's way, they get private views, or else take turns."""

    is_remote = False

    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        super().__init__(spec, store, options)
        self._pool = Pool(self.setup, self._environments())
        self._sharing: Sharing = "wary" if self.jobs > 1 else "shared"
        self._takes_turns = self.jobs == 1
        self._is_brief = False
        self._waiting: deque[Request] = deque()
        self._crowded: Crowded | None = None  # until the running trials have ended
        self._contested = ""

    @classmethod
    def jobs_for(cls, spec: Spec, options: RunOptions) -> int:
        jobs, gpus = options.jobs or spec.jobs, len(gpu_slots(spec.gpus)) if spec.gpus else 0
        return gpus or usable_cpus() if jobs == "auto" else min(jobs, gpus or jobs)

    @property
    def _at_once(self) -> int:
        sends_ahead = self._is_brief and not self.spec.stages  # whose workers aren't alike
        return 1 if self._takes_turns else self.jobs * (1 + sends_ahead)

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
            yield Began(request["trial"])
        for request, reply in self._pool.wait(timeout):
            if isinstance(reply, Finished):
                self._is_brief = reply.attempt.wall_seconds < BRIEF and not reply.attempt.error
                yield reply
            else:
                self._crowded = self._crowded or reply
                self._waiting.append(request)

    def reload(self) -> None:
        self._is_brief = False
        self._pool.reload()

    def abandon(self) -> None:
        self._waiting.clear()
        self._crowded = None
        self._pool.abandon()

    def close(self) -> None:
        self._pool.close()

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
        environment = {**os.environ, **thread_limits(os.environ, usable_cpus() // self.jobs)}
        if not self.spec.gpus:
            return [environment] * self.jobs
        if not (gpus := gpu_slots(self.spec.gpus)):
            raise AblateError(
                f"gpus: each trial needs {counted(math.ceil(self.spec.gpus), 'GPU')}, and "
                "fewer are visible. Check CUDA_VISIBLE_DEVICES, or remove gpus from the spec."
            )
        return [{**environment, "CUDA_VISIBLE_DEVICES": own} for own in gpus[: self.jobs]]
