"""Packing trials into job arrays, and getting those past a site's limits and bad nodes."""

import json
import math
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from ablate.errors import AblateError, counted
from ablate.run.backend import Backend
from ablate.run.events import Message
from ablate.run.pool import HaltError
from ablate.run.slurm import scheduler
from ablate.run.slurm.batches import Batch
from ablate.run.slurm.job import SECRETS, without_secrets
from ablate.run.worker.messages import Request
from ablate.spec.secrets import redactor_for
from ablate.store.trials.layout import stamp

WORTH_A_JOB = 60.0  # seconds of work
PAUSE = 15.0  # seconds, after Slurm has refused even one job
MOST_BAD_NODES = 3  # before any job has worked

_NO_ANSWER = re.compile("timed out|Unable to contact|Zero Bytes|Connection re", re.IGNORECASE)
_QUEUE_IS_FULL = re.compile("SubmitJob|temporarily una")


class Submitter:
    def __init__(self, backend: Backend) -> None:
        self._backend, self._spec = backend, backend.spec
        self._most_jobs = backend.jobs
        self._clusters = scheduler.clusters_for(self._spec)
        self._largest_array = scheduler.largest_array(self._clusters)
        if self._largest_array < 1:
            raise AblateError("This Slurm has job arrays turned off. Use --shard in your own jobs.")
        per_run = self._spec.cost.per_run
        self.longest = per_run if isinstance(per_run, float) else 0.0  # of the trials, in seconds
        self.has_worked = False  # some job has reached a trial
        self._bad_nodes: dict[str, str] = {}  # with what happened there
        self._next_try = 0.0

    def avoid(self, node: str, story: str) -> None:
        """A job failed there before its first trial."""
        if node:
            self._bad_nodes[node] = story
        if not self.has_worked and (not node or len(self._bad_nodes) >= MOST_BAD_NODES):
            raise HaltError(story)

    def enqueue(self, requests: list[Request], queued: int) -> Iterator[Message | Batch]:
        """As many as there is room for beside the `queued` jobs. Yields each array."""
        if (room := self._most_jobs - queued) <= 0 or time.monotonic() < self._next_try:
            return
        size = (self._spec.slurm and self._spec.slurm.pack) or max(
            math.ceil(len(requests) / self._most_jobs),
            int(WORTH_A_JOB / self.longest) if self.longest else 1,
        )
        count = min(room, math.ceil(len(requests) / size))
        # Dealt out in turn, so that trials run in about the order given.
        packs = [requests[first : count * size : count] for first in range(count)]
        for first in range(0, count, self._largest_array):
            array = packs[first : first + self._largest_array]
            try:
                yield from self._submit(array)
            except AblateError as error:
                yield from self._refused(error, len(array), queued + first)
                return

    def _submit(self, packs: list[list[Request]]) -> Iterator[Message | Batch]:
        store, secrets = self._backend.store, redactor_for(self._spec).secrets
        ids = [[request["trial"] for request in pack] for pack in packs]
        batch = Batch(Path(store.layout.batches, stamp()), store.study, ids, self._clusters)
        batch.save(without_secrets([self._backend.setup, pack], secrets) for pack in packs)
        try:
            scheduler.submit(batch, self._spec, {SECRETS: json.dumps(secrets)}, [*self._bad_nodes])
        except AblateError as error:
            if not _NO_ANSWER.search(str(error)):
                shutil.rmtree(batch.folder)
                raise
            news = f"{error}. Looking whether the jobs were queued all the same."
        else:
            trials = counted(sum(map(len, ids)), "trial")
            news = f"Submitted {trials} in {counted(len(ids), 'job')} as Slurm array {batch.id}."
        yield batch
        yield Message(news)

    def _refused(self, error: AblateError, size: int, queued: int) -> Iterator[Message]:
        """Sites word their limits as they like, so any refusal is tried with fewer jobs."""
        if size > 1:
            self._most_jobs = queued + size // 2
            return
        if self._bad_nodes or not queued:
            self._most_jobs = self._backend.jobs  # so the size was not at fault
        if not _QUEUE_IS_FULL.search(str(error)):
            if self._bad_nodes and self.has_worked:
                self._bad_nodes.clear()  # there are no others
                return
            if not queued:
                raise HaltError([*self._bad_nodes.values()][-1]) if self._bad_nodes else error
        self._next_try = time.monotonic() + PAUSE
        yield Message(f"Slurm takes no more jobs for now, so the rest wait: {error}")
