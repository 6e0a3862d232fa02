"""A source of trials that runs those which the store lacks, within the budget."""

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from ablate.errors import AblateError, counted, listed
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.run.events import Ended, Event, Expected, LeftOut, Listener, Message
from ablate.run.options import RunOptions
from ablate.spec.model import Spec
from ablate.store.trials import Lookup, TrialStore
from ablate.study.budget import Budget
from ablate.study.history import record_criteria
from ablate.study.ledger import Ledger, distinct_trials, gather
from ablate.study.lineage import Lineage
from ablate.study.rationing import Ration
from ablate.study.salvage import Salvager, shortcuts
from ablate.study.seed_history import record_seeds
from ablate.study.selection import Selection
from ablate.study.stages import with_stages
from ablate.study.stored import stored_ledger
from ablate.study.timing import Timing
from ablate.study.tuning import Memory

if TYPE_CHECKING:
    from ablate.run.runner import Runner


class Executor:
    """One command's use of the runner, which stays warm from one plan to the next."""

    def __init__(
        self,
        spec: Spec,
        store: TrialStore,
        options: RunOptions,
        selection: Selection,
        listeners: Sequence[Listener],
    ) -> None:
        self.store = store
        self._spec, self._options, self._selection = spec, options, selection
        self._listeners = listeners
        self._jobs = options.backend_class.jobs_for(spec, options)
        self._runner: Runner | None = None
        self._ran: set[str] = set()
        self._again: set[str] = set()  # have a result, and run once more on purpose
        self._failed: set[str] = set()  # runs of stages, which later rounds don't try again
        self._began = 0.0
        self._said: set[tuple[str, ...]] = set()
        self._ration = Ration(spec, store, selection.caps, self._jobs)
        self._salvager = Salvager(store, selection, spec.metric.name, self.say)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for sentence in self._runner.close() if self._runner else []:
            self.say(sentence)

    def complete(self, plan: Plan) -> Ledger:
        ledger = gather(plan, self._obtain, Memory(self.store, self._peek, self._admit))
        selection, has_halted = self._selection, self._runner and self._runner.halted
        if (selection.only or selection.caps or selection.pilot) and not has_halted:
            self._tell(LeftOut({arm.trial(seed).id for arm, seed in ledger.planned if arm.owed}))
        return ledger

    def _peek(self, plan: Plan, planned: list[PlannedRun]) -> dict[str, Lookup]:
        """Runs nothing but what --recheck needs."""

        def run(probes: list[Trial]) -> None:
            self._again |= self._ran.intersection(trial.id for trial in probes)
            if not probes[0].stage:
                chosen, deadline = self._within_budget(plan, planned, probes)
                self._run(chosen, len(distinct_trials(planned)) - len(probes), deadline)
            elif self._selection.caps:
                raise AblateError(
                    "--recheck can't test a stale stage within a budget. Leave out one of the two."
                )
            else:
                self._run(probes, 0, None)

        return self._salvager.look_up(plan, planned, run)

    def _admit(self, plan: Plan, tuning: list[PlannedRun]) -> list[Arm]:
        """The arms that this command can both tune and run."""
        selection, planned = self._selection, plan.first_round() + plan.owed
        lookups = self.store.look_up(distinct_trials(planned + tuning))
        if selection.caps.need_timing and not self._timing(plan, tuning).source:
            first = selection.wanted(plan, tuning, lookups)[:1]
            self._within_budget(plan, tuning, first)  # which times it
        wanted = selection.wanted(plan, planned, lookups)
        wanted = [trial for trial in wanted if trial.id not in self._ran]
        if selection.caps and not selection.pilot:
            timing = self._timing(plan, tuning + plan.owed)
            wanted = selection.fitting(plan, planned, wanted, timing, self._jobs, *self._spent())
        ids = {trial.id for trial in wanted}
        arms = [arm for arm in plan.arms if arm.is_waiting and arm.trial(plan.seeds[0]).id in ids]
        runs = len(distinct_trials(run for arm in arms for run in arm.owed))
        if runs and not selection.pilot:
            self.say(f"Tuning takes {counted(runs, 'run')}, in rounds.")
        return arms

    def affords(self, plans: list[Plan]) -> bool:
        """Whether what is left of the budget covers all that these plans lack."""
        if not (caps := self._selection.caps) or self._spec.examples:  # which are rationed
            return True
        plans = [stored_ledger(self.store, plan).plan if plan.spec.tune else plan for plan in plans]
        planned = [run for plan in plans for run in plan.first_round() + plan.owed]
        lookups = self.store.look_up(distinct_trials(planned))
        needed = {id_ for id_, lookup in lookups.items() if lookup.state != "ok"}
        budget = Budget(caps, plans[0], Timing(plans[0], planned, lookups), self._jobs, needed)
        budget.spend(*self._spent())
        return budget.take(planned)

    def _spent(self) -> tuple[int, float, float]:
        """Runs, seconds of one job, and the money that trials have reported."""
        seconds = (time.monotonic() - self._began) * self._jobs if self._ran else 0.0
        return len(self._ran), seconds, self._ration.money

    def say(self, message: str) -> None:
        self._tell(Message(message))

    def _tell(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _obtain(self, plan: Plan, planned: list[PlannedRun]) -> dict[str, Lookup]:
        if plan.is_whole and planned[0] == (plan.arms[0], plan.seeds[0]):
            keeps_stale = self._selection.keep_stale or self._selection.recheck
            record_seeds(self.store, plan, keeps_stale=keeps_stale)
        lookups = self._peek(plan, planned)
        trials = distinct_trials(planned)
        Lineage(self.store, plan).record(planned)
        needed = {id_ for id_, lookup in lookups.items() if lookup.state != "ok"}
        wanted = self._selection.wanted(plan, planned, lookups)
        wanted = [trial for trial in wanted if trial.portion or trial.id not in self._ran]
        self._again |= self._selection.repeats(planned, lookups) & {trial.id for trial in wanted}
        needed |= self._again.intersection(lookups) - self._ran
        self._explain_stale(wanted, lookups, "{} will run again", "stale trial")
        if not self._runner and plan.is_whole:
            for sentence in shortcuts(plan, planned, wanted, lookups, self._jobs):
                self.say(sentence)
        chosen, deadline = self._within_budget(plan, planned, wanted)
        self._tell(LeftOut(needed - {trial.id for trial in chosen}))
        ended: list[Trial] = []
        for part in self._ration.passes(chosen, is_pilot=self._selection.pilot):
            ended += self._run(part, len(lookups) - len(needed), deadline)
            if self._runner and self._runner.halted:
                break
        else:
            self._tell_of_cuts(chosen, ended)
        if wanted:
            stored = [trial for trial in trials if trial.id not in needed]
            lookups = self.store.look_up(trials)
            self._explain_stale(
                stored + _whole(chosen, ended), lookups, "{} went stale during the run", "trial"
            )
        return lookups

    def _tell_of_cuts(self, chosen: list[Trial], ended: list[Trial]) -> None:
        if cut := {t.id for t in chosen} - {t.id for t in _whole(chosen, ended)}:
            self._tell(LeftOut(cut))
            if self._selection.caps:
                self._say_once("Stopped at the cap, with {} left.", counted(len(cut), "trial"))

    def _within_budget(
        self, plan: Plan, planned: list[PlannedRun], wanted: list[Trial]
    ) -> tuple[list[Trial], float | None]:
        """The trials that fit, and the time at which to stop whatever they turn out to take."""
        caps = self._selection.caps
        if not wanted or not caps:
            return wanted, None
        self._began = self._began or time.monotonic()
        seconds = caps.wall_seconds(plan, self._jobs)
        deadline = None if math.isinf(seconds) else self._began + seconds
        timing = self._timing(plan, planned)
        if caps.need_timing and timing.source is None and not plan.spec.examples:
            self.say("Timing one trial to fit the budget.")
            for part in self._ration.passes(wanted[:1], is_pilot=False):
                self._run(part, 0, deadline)
            timing, wanted = self._timing(plan, planned), wanted[1:]
        chosen = self._selection.fitting(plan, planned, wanted, timing, self._jobs, *self._spent())
        ids = {trial.id for trial in chosen}
        if cut := [trial.label for trial in wanted if trial.id not in ids]:
            labels = listed(dict.fromkeys(cut), 12)
            self.say(f"The budget leaves out {counted(len(cut), 'run')}, of {labels}.")
        return chosen, deadline

    def _timing(self, plan: Plan, planned: list[PlannedRun]) -> Timing:
        known = plan.first_round() + planned
        return Timing(plan, known, self.store.look_up(distinct_trials(known)))

    def _run(self, trials: list[Trial], cached: int, deadline: float | None) -> list[Trial]:
        """With the stages that they lack. Returns those of the trials that ended."""
        ended: list[Trial] = []
        if not trials or (self._runner and self._runner.halted):
            return ended
        if self._runner is None:
            from ablate.run.runner import Runner

            record_criteria(self.store, self._spec, after_results=cached > 0)
            self._runner = Runner(self._spec, self.store, self._options, has_results=cached > 0)
        if self._spec.stages:
            trials = with_stages(trials, self.store.look_up(trials), self._failed)
        self._tell(Expected(len(trials), cached, self._jobs))
        batches = [trials]
        if self._selection.shard:  # so that shards wait for each other's stages and no more
            batches = [[t for t in trials if t.stage], [t for t in trials if not t.stage]]
        for batch in filter(None, batches):
            for event in self._runner.run(batch, deadline, self._again):
                if isinstance(event, Ended):
                    self._ran.add(event.trial.id)
                    if not event.trial.stage:
                        ended.append(event.trial)
                    elif event.record.error:
                        self._failed.add(event.trial.id)
                self._tell(event)
        return ended

    def _explain_stale(
        self, trials: list[Trial], lookups: dict[str, Lookup], sentence: str, noun: str
    ) -> None:
        if reasons := [lookups[t.id].reason for t in trials if lookups[t.id].state == "stale"]:
            why = listed(dict.fromkeys(reasons), 3)
            self._say_once(f"{sentence}: {{}}", counted(len(reasons), noun), why)

    def _say_once(self, sentence: str, count: str, *causes: str) -> None:
        """Later rounds would say the same with another count."""
        if (sentence, *causes) not in self._said:
            self._said.add((sentence, *causes))
            self.say(sentence.format(count, *causes))


def _whole(chosen: list[Trial], ended: list[Trial]) -> list[Trial]:
    """Those that have ended on all their examples, if they have any."""
    done = {(t.id, t.portion and t.portion.count) for t in ended}
    return [t for t in chosen if (t.id, t.portion and t.portion.count) in done]
