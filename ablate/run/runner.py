"""Handing trials to a back end: in what order, how often, and when to stop."""

import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from ablate.errors import AblateError
from ablate.plan.trial import Trial
from ablate.run.advice import Adviser
from ablate.run.backend import Backend, Began
from ablate.run.chain import Chain
from ablate.run.events import Ended, Event, Message, Started
from ablate.run.halting import FailureWatch, MisreadWatch
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError
from ablate.run.requests import Requests
from ablate.run.work import WorkLists
from ablate.run.worker.messages import Finished, unwritable
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.reservations import reserved

EDIT_CHECK_SECONDS = 0.25


class Runner:
    """Runs rounds of trials, and keeps its workers warm between them."""

    def __init__(
        self, spec: Spec, store: TrialStore, options: RunOptions, *, has_results: bool = False
    ) -> None:
        if os.name != "posix":
            raise AblateError("Trials run on Linux and macOS. On Windows, use WSL or run_inline.")
        if not spec.entry and not spec.command:
            raise AblateError("The spec has nothing to run. Give it an entry or a command.")
        self.halted: str | None = None
        self._spec, self._store, self._options = spec, store, options
        self._has_results = has_results
        self._requests = Requests(spec)
        self._failures = FailureWatch(spec)
        self._misreads = MisreadWatch(has_results)
        self._backend: Backend = options.backend_class(spec, store, options)
        self._adviser = Adviser(self._backend)
        self._signals = ExitStack()
        self._signals.enter_context(_handling_signals(self._backend))
        self._has_store = False
        self._code = ""  # of the latest success
        self._work = WorkLists(store)
        self._next_edit_check = 0.0

    def close(self) -> list[str]:
        """Returns what is left to say."""
        with self._signals:
            if not (carries_on := self._backend.close()):
                self._work.close()
            return [*filter(None, [carries_on, self.halted]), *self._adviser.sentences()]

    def run(
        self, trials: Sequence[Trial], deadline: float | None = None, again: Collection[str] = ()
    ) -> Iterator[Event]:
        """Until all have ended and are stored, or until the deadline, a `time.monotonic()`.

        Those in `again` run even if they have a result. The runs of stages that they lack must
        be among them.
        """
        has_waited = False
        try:
            self._store.layout.prepare()
            self._has_store = True
            self._backend.refuse_queued({trial.id for trial in trials})
            while not self.halted and not _has_passed(deadline):
                with reserved(self._store.layout, (trial.id for trial in trials)) as rival:
                    if not rival:
                        yield from self._drive(trials, deadline, again)
                        return
                if not has_waited:
                    yield Message(f"Waiting for another run of these trials ({rival.owner}).")
                has_waited = True
                time.sleep(0.2)
        except (HaltError, OSError) as error:
            reason = str(error) if isinstance(error, HaltError) else unwritable(error)
            reason = self._loss_of_store() or reason
            self.halted = f"Stopped early: {reason.rstrip('.')}."
            try:
                self._backend.abandon()
            except AblateError as failed:
                self.halted += f" {failed}"

    def _drive(
        self, trials: Sequence[Trial], deadline: float | None, again: Collection[str]
    ) -> Iterator[Event]:
        backend, known = self._backend, self._store.look_up(trials)
        left: deque[Trial] = deque()
        chain = Chain(known)
        # Another run may have done some meanwhile.
        for trial in sorted(trials, key=lambda trial: known[trial.id].is_misread):
            record = known[trial.id].record
            if record and known[trial.id].state == "ok" and trial.id not in again:
                if not trial.stage:
                    self._misreads.ended(trial, record)
                yield Ended(trial, record)
            else:
                left.append(trial)
                chain.expect(trial)
        submitted: dict[str, Trial] = {}
        retried: Counter[str] = Counter()
        self._next_edit_check = 0.0
        while left or submitted:
            if _has_passed(deadline):
                backend.abandon()
                return
            self._halt_if_store_is_gone()
            yield from self._notice_edits()
            while (
                left and backend.has_room() and self._misreads.allows(known[left[0].id], submitted)
            ):
                if chain.holds_back(trial := left.popleft()):
                    continue
                if failure := chain.failure(trial):
                    left.extendleft(chain.ended(trial, failure))
                    yield Ended(trial, failure)
                    continue
                submitted[trial.id] = trial
                request = self._requests.of(trial, chain.origins(trial))
                if trial.portion:
                    request["work"] = self._work.of(trial, again=trial.id in again)
                backend.submit(request)
            self._halt_if_misread(submitted)
            if not submitted and not left:
                break
            for news in backend.wait(deadline and max(0.0, deadline - time.monotonic())):
                self._halt_if_store_is_gone()  # before a listener makes a new one
                if isinstance(news, Began) and not submitted[news.trial].stage:
                    self._misreads.started(submitted[news.trial])
                if not isinstance(news, Finished):
                    yield Started(submitted[news.trial]) if isinstance(news, Began) else news
                    continue
                trial = submitted.pop(news.attempt.trial)
                record = self._store.take(news.attempt, trial.output_file)
                if trial.portion and not record.error:
                    record = self._work.ended(trial, news.attempt) or record
                yield from map(Message, self._adviser.observe(news))
                if not trial.stage and self._misreads.ended(trial, record):
                    yield Ended(trial, record)
                    continue
                # With examples, `retries` are each call's, and a crash gets one.
                retries = min(1, self._spec.retries) if self._spec.examples else self._spec.retries
                if record.error and not news.broken and retried[trial.id] < retries:
                    retried[trial.id] += 1
                    yield Message(f"Retrying {_named(trial)}: {record.error}")
                    left.appendleft(trial)
                    continue
                yield Ended(trial, record)
                if trial.stage:
                    left.extendleft(chain.ended(trial, record))
                    self._code = self._code if record.error else record.code
                    if record.error and self._options.fail_fast:
                        raise HaltError(f"{_named(trial)} failed, and --fail-fast is set")
                elif record.divergence and not self._has_results:
                    self._halt_if_all_diverge(trial, record.divergence, left)
                elif record.error:
                    is_new = known[trial.id].state != "failed"
                    self._halt_if_due(trial, record.error, news.broken, left, is_new)
                else:
                    self._failures.succeeded()
                    self._code = record.code
        self._halt_if_misread(submitted)

    def _halt_if_store_is_gone(self) -> None:
        if loss := self._loss_of_store():
            raise HaltError(loss)

    def _loss_of_store(self) -> str | None:
        if self._has_store and not os.access(self._store.layout.format_file, os.F_OK):
            return f"{self._store.root} was deleted during the run. Run again to start afresh"
        return None

    def _halt_if_misread(self, submitted: dict[str, Trial]) -> None:
        if reason := self._misreads.reason_to_stop(is_idle=not submitted):
            raise HaltError(reason)

    def _halt_if_due(
        self, trial: Trial, error: str, broken: str | None, left: deque[Trial], is_new: bool
    ) -> None:
        if reason := self._failures.failed(trial, error, broken, left, is_new):
            raise HaltError(reason)
        if self._options.fail_fast:
            raise HaltError(f"{_named(trial)} failed, and --fail-fast is set")

    def _halt_if_all_diverge(self, trial: Trial, divergence: str, left: deque[Trial]) -> None:
        if reason := self._failures.failed(trial, divergence, None, left, is_new=True):
            raise HaltError(f"{reason}. If that is no bug, run again for the rest")

    def _notice_edits(self) -> Iterator[Message]:
        """Warm workers hold the code as it was, so their further results would be stale too."""
        began = time.monotonic()
        if not self._code or began < self._next_edit_check:
            return
        if change := self._store.change_since(self._code):
            self._code = ""
            self._backend.reload()
            message = f"During the run, {change}. Trials that used it before are stale."
            yield from map(Message, self._adviser.unsaid([message]))
        self._next_edit_check = began + max(EDIT_CHECK_SECONDS, 100 * (time.monotonic() - began))


def _named(trial: Trial) -> str:
    return f"{trial.label}, seed {trial.seed}"


def _has_passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


@contextmanager
def _handling_signals(backend: Backend) -> Iterator[None]:
    """Treat SIGTERM and a closed terminal as Ctrl-C, and pass Ctrl-Z on to the trials.

    Signals that are ignored, as under nohup, stay so.
    """

    def suspend(number: int, _: object) -> None:
        with backend.suspended():
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)  # returns at `fg` or `bg`
            signal.signal(number, suspend)

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
                if signal.getsignal(number) is signal.SIG_DFL:
                    is_stop = number == signal.SIGTSTP
                    signal.signal(number, suspend if is_stop else signal.default_int_handler)
                    restore.callback(signal.signal, number, signal.SIG_DFL)
        yield
