"""Fill ledgers from the trial store, running what is missing within the budget."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from threading import Thread
from typing import TYPE_CHECKING, Protocol, Self

from ablate.errors import AblateError, counted, listed
from ablate.plan.plan import Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.run.options import Listener, RunOptions, resolve_jobs
from ablate.spec.model import Spec
from ablate.store.record import Record
from ablate.store.trials import Lookup, TrialStore
from ablate.study.budget import Allowance, Fitter, fit_first_round
from ablate.study.history import record_criteria, record_startup
from ablate.study.ledger import Ledger, distinct_trials
from ablate.study.numerics import load_numerics
from ablate.study.selection import Selection
from ablate.study.timing import Timing

if TYPE_CHECKING:
    from ablate.run.runner import Runner


class Progress(Listener, Protocol):
    def expect(self, trials: Sequence[Trial], cached: int, jobs: int) -> None:
        """A batch of trials is about to run."""

    def close(self) -> None: ...


class Executor:
    """One command's use of the runner, which stays warm from one plan to the next."""

    def __init__(
        self,
        spec: Spec,
        options: RunOptions,
        progress: Progress,
        selection: Selection | None = None,
        *,
        keep_stale: bool = False,
    ) -> None:
        self.spec = spec
        self.store = TrialStore(spec)
        self.progress = progress
        self.selection = selection or Selection()
        self.ran = 0
        self.on_record: Callable[[], None] = lambda: None
        self._options = options
        self._jobs = resolve_jobs(spec, options)
        self._keep_stale = keep_stale
        self._stack = ExitStack()
        self._stack.callback(progress.close)
        self._runner: Runner | None = None
        self._records: dict[str, Record] = {}
        self._began = 0.0
        self._loader = Thread(target=_load_analysis)
        self._startup: float | None = None  # until it is recorded
        self._launched = time.monotonic() - time.process_time()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()
        if self._runner and exception[0] is None:
            halted = [f"Stopped: {self._runner.halted}"] if self._runner.halted else []
            for sentence in [*halted, *self._runner.advice]:
                self.progress.say(sentence)

    def complete(self, plan: Plan) -> Ledger:
        ledger = Ledger(plan)
        self.fill(ledger)
        return ledger

    def fill(self, ledger: Ledger) -> None:
        self._records, ran_before = ledger.records, self.ran
        try:
            ledger.fill(lambda planned: self._obtain(ledger, planned))
        finally:
            if self.ran > ran_before:
                self.drop_stale(ledger)

    def _obtain(self, ledger: Ledger, planned: list[PlannedRun]) -> None:
        plan, caps = ledger.plan, self.selection.caps
        trials = [t for t in distinct_trials(planned) if t.id not in ledger.records]
        if self._keep_stale and (kept := self.store.keep(trials)):
            self.progress.say(f"Keeping {counted(kept, 'stale trial')}. The report will say so.")
        lookups = self.store.look_up(trials)
        needed = {id_: lookup for id_, lookup in lookups.items() if lookup.state != "ok"}
        ledger.records.update(successes(lookups))
        chosen = [t for t in distinct_trials(self.selection.of(plan, planned)) if t.id in needed]
        self._explain_stale([needed[trial.id] for trial in chosen])
        deadline = None
        if chosen and (caps.need_timing or caps.runs is not None):
            chosen, deadline = self._within_budget(ledger, planned, chosen)
        ledger.left_out |= needed.keys() - {trial.id for trial in chosen}
        self._run(chosen, len(lookups) - len(needed), deadline)
        if deadline is not None and time.monotonic() >= deadline:
            unfinished = {trial.id for trial in chosen} - ledger.records.keys()
            ledger.left_out |= unfinished
            self.progress.say(f"Stopped at the cap, with {counted(len(unfinished), 'trial')} left.")

    def _within_budget(
        self, ledger: Ledger, planned: list[PlannedRun], wanted: list[Trial]
    ) -> tuple[list[Trial], float | None]:
        """The trials that fit, and the time at which to stop whatever they turn out to take."""
        plan, caps = ledger.plan, self.selection.caps
        self._began = self._began or time.monotonic()
        deadline = self._began + caps.wall_seconds(plan, self._jobs)
        timing = self._timing(ledger)
        if caps.need_timing and timing.source is None:
            self.progress.say("Timing one trial to fit the budget.")
            self._run(wanted[:1], 0, deadline)
            timing, wanted = self._timing(ledger), wanted[1:]
        allowance = Allowance.of(caps, plan, self._jobs, timing)
        spent = (time.monotonic() - self._began) * self._jobs if self.ran else 0.0
        ids = {trial.id for trial in wanted}
        fitter = Fitter(ids, timing, allowance.less(self.ran, spent))
        if len(planned) == len(ledger.planned):
            fit_first_round(plan, fitter, self._jobs)
        else:
            fitter.take(planned)  # part of an adaptive round would decide nothing
        fitting = {trial.id: trial for trial in distinct_trials(fitter.taken) if trial.id in ids}
        if cut := [trial for trial in wanted if trial.id not in fitting]:
            labels = listed(dict.fromkeys(trial.label for trial in cut), 12)
            self.progress.say(f"The budget leaves out {counted(len(cut), 'run')}, of {labels}.")
        if math.isinf(deadline):
            return [trial for trial in wanted if trial.id in fitting], None
        return list(fitting.values()), deadline  # the most important first, in case time runs out

    def _timing(self, ledger: Ledger) -> Timing:
        return Timing(
            ledger.plan, ledger.planned, self.store.look_up(distinct_trials(ledger.planned))
        )

    def _run(self, trials: list[Trial], cached: int, deadline: float | None) -> None:
        if not trials or (self._runner and self._runner.halted):
            return
        if self._runner is None:
            from ablate.run.runner import Runner

            record_criteria(self.store, self.spec, after_results=cached > 0)
            runner = Runner(self.spec, self.store, self._options, self)
            self._runner = self._stack.enter_context(runner)
        self.progress.expect(trials, cached, self._jobs)
        self._records.update(self._runner.run(trials, deadline))

    def _explain_stale(self, lookups: list[Lookup]) -> None:
        if reasons := [str(lookup.reason) for lookup in lookups if lookup.state == "stale"]:
            why = listed(dict.fromkeys(reasons), 3)
            self.progress.say(f"{counted(len(reasons), 'stale trial')} will run again: {why}")

    def drop_stale(self, ledger: Ledger) -> None:
        """Never pool two versions of the code, if it was edited while trials ran."""
        lookups = self.store.look_up(distinct_trials(ledger.planned))
        ledger.records.update(successes(lookups))
        for id_, lookup in lookups.items():  # the runner may fail a trial after the event
            if lookup.state == "failed" and lookup.record and id_ not in ledger.left_out:
                ledger.records[id_] = lookup.record
        stale = {
            id_: lookup.reason
            for id_, lookup in lookups.items()
            if lookup.state == "stale" and id_ in ledger.records and not ledger.records[id_].error
        }
        for id_ in stale:
            del ledger.records[id_]
        if stale:
            why = listed(dict.fromkeys(stale.values()), 3)
            self.progress.say(f"{counted(len(stale), 'trial')} went stale during the run: {why}")

    # The runner's listener:

    def started(self, trial: Trial) -> None:
        if self._loader.ident is None and self._options.backend == "local":
            self._loader.start()  # by now, the back end has its copy of the environment
        self.progress.started(trial)

    def finished(self, trial: Trial, record: Record) -> None:
        if not self.ran:
            waited = time.monotonic() - self._launched - record.wall_seconds
            self._startup = max(waited, 0.0) if self._options.backend == "local" else 0.0
        if record.error is None and self._startup is not None:
            with suppress(AblateError):  # the runner reports a full disk
                record_startup(self.store, self.spec, self._startup)
            self._startup = None
        self.ran += 1
        self._records[trial.id] = record
        self.progress.finished(trial, record)
        self.on_record()

    def say(self, message: str) -> None:
        self.progress.say(message)


def _load_analysis() -> None:
    """While trials run, since it takes longer than a short study does."""
    load_numerics()
    import_module("ablate.analysis.analyse")
    import_module("rich.console")


def successes(lookups: dict[str, Lookup]) -> dict[str, Record]:
    return {id_: f.record for id_, f in lookups.items() if f.state == "ok" and f.record}
