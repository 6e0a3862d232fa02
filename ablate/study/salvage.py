"""Saving stale trials with --keep-stale or --recheck, and saying when that would pay."""

from collections.abc import Callable, Iterator, Mapping

from ablate.errors import counted, listed
from ablate.plan.plan import Plan, PlannedRun
from ablate.plan.trial import Trial
from ablate.spec.units import show_duration
from ablate.store.trials import Lookup, TrialStore
from ablate.study.ledger import distinct_trials
from ablate.study.lineage import CONFIG_CHANGED, look_up
from ablate.study.recheck import Rechecker, Run
from ablate.study.selection import Selection
from ablate.study.stages import in_turn
from ablate.study.timing import Timing, wall_time

_WORTH_AVOIDING = 30.0  # seconds


def shortcuts(
    plan: Plan,
    planned: list[PlannedRun],
    wanted: list[Trial],
    lookups: Mapping[str, Lookup],
    jobs: int,
) -> Iterator[str]:
    """What would avoid a long rerun."""
    arms = {arm.trial(seed).id: arm for arm, seed in planned}
    stale = [t for t in wanted if lookups[t.id].is_keepable or _has_keepable_stage(lookups[t.id])]
    seconds = 0.0
    if stale:
        timing = Timing(plan, planned, lookups)
        stages = map(timing.stages.seconds, timing.stages.lacking(stale))
        seconds = wall_time([*stages, *(timing.seconds(arms[t.id]) for t in stale)], jobs)
    if seconds >= _WORTH_AVOIDING:
        tested = "--recheck tests that on one trial of each variant, and " * (
            not plan.spec.examples
        )
        yield (
            f"That takes about {show_duration(seconds)}. If results can't have changed, {tested}"
            "--keep-stale takes your word for it."
        )
    missing = {arms[trial.id].history for trial in wanted if lookups[trial.id].state == "missing"}
    if len(missing) == 1 and (why := missing.pop() or "").startswith(CONFIG_CHANGED):
        yield f"Trials run again, since {why}. If that can't change a result, list it under ignore."


def _has_keepable_stage(lookup: Lookup) -> bool:
    return lookup.state == "stale" and any(found.is_keepable for _, found in lookup.stages)


class Salvager:
    def __init__(
        self, store: TrialStore, selection: Selection, metric: str, say: Callable[[str], None]
    ) -> None:
        self._store, self._selection, self._say = store, selection, say
        self._rechecker = Rechecker(store, metric, say)

    def look_up(self, plan: Plan, planned: list[PlannedRun], run: Run) -> dict[str, Lookup]:
        """The lookups, once what can be saved has been. Stages come before their trials."""
        lookups = look_up(self._store, plan, planned)
        if not (self._selection.recheck or self._selection.keep_stale):
            return lookups
        wanted = self._selection.wanted(plan, planned, lookups)
        trials, needed = distinct_trials(planned), {s.id for trial in wanted for s in trial.needs}
        for stages in in_turn(trials):
            labels = {stage.id: stage.label for stage in stages}
            self._save(stages, [stage for stage in stages if stage.id in needed], labels, run)
        paths = {arm.trial(seed).id: arm.label for arm, seed in reversed(planned)}
        self._save(trials, wanted, paths, run)
        return look_up(self._store, plan, planned)

    def _save(
        self, trials: list[Trial], wanted: list[Trial], paths: dict[str, str], run: Run
    ) -> None:
        found = self._store.look_up(trials)
        if self._selection.recheck:
            self._rechecker.carry_over(paths, wanted, found, run)
        elif kept := self._store.keep(trials):
            why = listed({f.reason: None for f in found.values() if f.is_keepable}, 3)
            self._say(
                f"Keeping {counted(kept, 'stale trial')}, though {why}. The report will say so."
            )
