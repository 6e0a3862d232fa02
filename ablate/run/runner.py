"""Handing trials to a back end: in what order, how often, and when to stop."""

import math
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Self

from ablate.errors import AblateError, counted
from ablate.plan.trial import Trial
from ablate.run.advice import Adviser
from ablate.run.backend import Backend, HaltError
from ablate.run.collisions import Collisions
from ablate.run.halting import Breakage
from ablate.run.local import LocalBackend
from ablate.run.options import Listener, RunOptions, resolve_jobs
from ablate.run.requests import Requests, setup_for
from ablate.run.resources import gpu_slots, thread_limits, usable_cpus
from ablate.run.worker.messages import Setup, failure, unwritable
from ablate.spec.model import Spec
from ablate.store.record import Record
from ablate.store.trials import TrialStore
from ablate.store.trials.claims import claimed
from ablate.store.trials.layout import Document

EDIT_CHECK_SECONDS = 0.25


class Runner:
    """Runs batches of trials, and keeps its workers warm between them."""

    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions, listener: Listener):
        self.jobs = resolve_jobs(spec, options)
        self.halted: str | None = None
        self._spec, self._store, self._options, self._listener = spec, store, options, listener
        self._requests = Requests(spec)
        self._breakage = Breakage(spec)
        self._collisions = Collisions(self.jobs)
        self._adviser = Adviser(spec, store, alone=self.jobs == 1 and options.backend == "local")
        self._backend: Backend | None = None
        self._cleanup = ExitStack()
        self._said: set[str] = set()
        self._code = ""  # of the latest success
        self._next_edit_check = 0.0

    @property
    def advice(self) -> list[str]:
        return self._adviser.sentences()

    def __enter__(self) -> Self:
        self._cleanup.enter_context(_termination_as_interrupt())
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def run(self, trials: Sequence[Trial], deadline: float | None = None) -> dict[str, Record]:
        """The records of the trials that ended before the deadline, a `time.monotonic()`."""
        records: dict[str, Record] = {}
        if self.halted or not trials:
            return records
        backend = self._backend = self._backend or self._open_backend()
        try:
            self._store.layout.prepare()
            while not _has_passed(deadline):
                with claimed(self._store.layout, (trial.id for trial in trials)) as rival:
                    if not rival:
                        self._drive(backend, trials, deadline, records)
                        return records
                self._say_once(f"Waiting for another run of these trials ({rival.owner}).")
                time.sleep(0.2)
        except (HaltError, OSError) as error:
            reason = str(error) if isinstance(error, HaltError) else unwritable(error)
            self.halted = f"Stopped early: {reason.rstrip('.')}."
            backend.abandon()
        return records

    def _drive(
        self,
        backend: Backend,
        trials: Sequence[Trial],
        deadline: float | None,
        records: dict[str, Record],
    ) -> None:
        known = self._store.look_up(trials)  # another run may have done some meanwhile
        left: deque[Trial] = deque()
        for trial in trials:
            if known[trial.id].state == "ok" and (record := known[trial.id].record):
                records[trial.id] = record
                self._listener.finished(trial, record)
            else:
                left.append(trial)
        submitted: dict[str, Trial] = {}
        retried: Counter[str] = Counter()
        self._next_edit_check = 0.0
        while left or submitted:
            if _has_passed(deadline):
                backend.abandon()
                return
            self._notice_edits(backend)
            while left and backend.has_room():
                trial = left.popleft()
                submitted[trial.id] = trial
                backend.submit(self._requests.of(trial))
            timeout = None if deadline is None else max(0.0, deadline - time.monotonic())
            for trial_id, attempt in backend.wait(timeout):
                if attempt is None:
                    self._listener.started(submitted[trial_id])
                    continue
                trial, record = submitted.pop(trial_id), self._take(attempt)
                if record.error and retried[trial_id] < self._spec.retries:
                    retried[trial_id] += 1
                    self._listener.say(f"Retrying {_named(trial)}: {record.error}")
                    left.appendleft(trial)
                    continue
                records[trial_id] = record
                self._listener.finished(trial, record)
                if record.error:
                    is_new = known[trial_id].state != "failed"
                    self._halt_if_due(trial, record.error, attempt.get("broken"), left, is_new)

    def _take(self, attempt: Document) -> Record:
        record = self._store.remember(attempt)
        if self.jobs > 1 and (collision := self._collisions.spoiled_by(attempt)):
            self._fail_and_halt(*collision)
        self._adviser.observe(attempt)
        if note := attempt.get("note"):
            self._say_once(note)
        if not record.error:
            self._breakage.succeeded()
            self._code = record.code
        return record

    def _fail_and_halt(self, file: str, readers: list[Document]) -> None:
        for reader in readers:
            failed = failure(reader["name"], f"read {file} while another trial could write it", "")
            self._store.save(failed)
            self._store.remember(failed)
        raise HaltError(
            f"trials that ran at once both used {file}. Keep it under ABLATE_TRIAL_DIR, "
            "list it under cache if sharing it is safe, or use --jobs 1"
        )

    def _halt_if_due(
        self, trial: Trial, error: str, broken: str | None, left: deque[Trial], is_new: bool
    ) -> None:
        if reason := self._breakage.failed(trial, error, broken, left, is_new):
            raise HaltError(reason)
        if self._options.fail_fast:
            raise HaltError(f"{_named(trial)} failed, and --fail-fast is set")

    def _notice_edits(self, backend: Backend) -> None:
        """Warm workers hold the code as it was, so their further results would be stale too."""
        began = time.monotonic()
        if not self._code or began < self._next_edit_check:
            return
        if change := self._store.change_since(self._code):
            self._say_once(f"{change} during the run. Trials that used it before are stale.")
            self._code = ""
            backend.reload()
        self._next_edit_check = began + max(EDIT_CHECK_SECONDS, 20 * (time.monotonic() - began))

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._listener.say(message)

    def _open_backend(self) -> Backend:
        spec = self._spec
        if os.name != "posix":
            raise AblateError("Trials run on Linux and macOS. On Windows, use WSL or run_inline.")
        if not spec.entry and not spec.command:
            raise AblateError("The spec has nothing to run. Give it an entry or a command.")
        if (
            self.jobs > 1
            and spec.output
            and "{trial_dir}" not in (spec.output.file or "{trial_dir}")
        ):
            raise AblateError(
                f"output.file: trials that run at once would all write {spec.output.file}. "
                "Put it under {trial_dir}, or use --jobs 1."
            )
        setup = setup_for(spec, self._options.fresh_interpreters)
        backend = self._backend_for(setup)
        self._cleanup.callback(backend.close)
        return backend

    def _backend_for(self, setup: Setup) -> Backend:
        common = self._spec, self._store, setup, self.jobs
        if self._options.backend == "slurm":
            from ablate.run.slurm.backend import SlurmBackend

            return SlurmBackend(*common, self._listener.say)
        if self._options.backend == "dask":
            if not find_spec("distributed"):
                raise AblateError("--backend dask needs the dask extra: pip install distributed")
            from ablate.run.dask.backend import DaskBackend

            return DaskBackend(*common, self._options.scheduler)
        return LocalBackend(setup, self._local_environments())

    def _local_environments(self) -> list[dict[str, str]]:
        environment = {**os.environ, **thread_limits(os.environ, usable_cpus() // self.jobs)}
        if not self._spec.gpus:
            return [environment] * self.jobs
        if not (slots := gpu_slots(self._spec.gpus)):
            raise AblateError(
                f"gpus: each trial needs {counted(math.ceil(self._spec.gpus), 'GPU')}, and "
                "fewer are visible. Check CUDA_VISIBLE_DEVICES, or remove gpus from the spec."
            )
        return [{**environment, "CUDA_VISIBLE_DEVICES": slot} for slot in slots[: self.jobs]]


def _named(trial: Trial) -> str:
    return f"{trial.label}, seed {trial.seed}"


def _has_passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM and a closed terminal as Ctrl-C, unless they are ignored, as under nohup."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread() and os.name == "posix":
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) is signal.SIG_DFL:
                    signal.signal(number, signal.default_int_handler)
                    restore.callback(signal.signal, number, signal.SIG_DFL)
        yield
