"""Find out whether an edit changed results, by running one stale trial of each variant again."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping

from ablate.errors import counted, listed
from ablate.plan.trial import Trial
from ablate.store.record import Record
from ablate.store.trials import Lookup, TrialStore

Run = Callable[[list[Trial]], None]
Group = tuple[str, Hashable]  # a variant's trials that are stale in just the same way


class Rechecker:
    def __init__(self, store: TrialStore, metric: str, say: Callable[[str], None]) -> None:
        self._store, self._metric, self._say = store, metric, say
        # Empty where the values differed. It holds for later rounds of seeds too.
        self._vouchers: dict[Group, list[str]] = {}
        self._unsteady: set[str] | None = None  # metrics that differ from run to run, like times

    def carry_over(
        self,
        paths: dict[str, str],
        wanted: list[Trial],
        lookups: Mapping[str, Lookup],
        run: Run,
    ) -> None:
        """`paths` has each trial's label. That of a tuning run names its settings."""
        stale = {t.id: r for t in wanted if (f := lookups[t.id]).is_keepable and (r := f.record)}
        edits = self._store.differences({record.code for record in stale.values()})
        uneven = self._used_by_only_some_seeds(paths, lookups)
        groups: dict[Group, list[Trial]] = defaultdict(list)
        for trial in (trial for trial in wanted if trial.id in stale):
            old = stale[trial.id]
            if uneven[paths[trial.id]].isdisjoint(name for name, _ in edits[old.code]):
                found = lookups[trial.id]
                # One run of a stage says nothing about another.
                rerun = frozenset(found.origins.items() - old.stages.items())
                alone = old.divergence and trial.id  # the edit may have mended just that
                how = edits[old.code], found.reason, old.form, old.cautions, rerun, alone
                groups[paths[trial.id], how].append(trial)
        probes = {group: own[0] for group, own in groups.items() if group not in self._vouchers}
        if probes:
            self._say(f"Rechecking {counted(len(probes), 'stale trial')}.")
            self._probe(probes, stale, run, self._is_coarse(wanted, stale))
        kept = [t for group, own in groups.items() if self._vouchers.get(group) for t in own]
        vouchers = {t.id: self._vouchers.get(g, []) for g, own in groups.items() for t in own}
        if count := self._store.keep(kept, vouchers):
            self._say(f"The values are as stored, so {counted(count, 'other trial')} carry over.")

    def _used_by_only_some_seeds(
        self, paths: dict[str, str], lookups: Mapping[str, Lookup]
    ) -> dict[str, set[str]]:
        """By variant: files such as one fold's data, of which another seed can say nothing."""
        used: dict[str, list[set[str]]] = defaultdict(list)
        for id_, path in paths.items():
            if (record := lookups[id_].record) and not record.error:
                used[path].append({*self._store.version(record.code).files})
        return {label: set.union(*own) - set.intersection(*own) for label, own in used.items()}

    def _probe(
        self, probes: dict[Group, Trial], stale: dict[str, Record], run: Run, is_coarse: bool
    ) -> None:
        fresh = self._fresh([*probes.values()], run)
        differing = {id_: stale[id_].differs_from(new, self._metric) for id_, new in fresh.items()}
        doubtful = (
            t
            for t in probes.values()
            if differing.get(t.id) and self._metric not in differing[t.id]
        )
        if self._unsteady is None and (trial := next(doubtful, None)):
            again = self._fresh([trial], run).get(trial.id)
            self._unsteady = fresh[trial.id].differs_from(again, self._metric) if again else set()
        unsteady = (self._unsteady or set()) - {self._metric}
        same = {g: t.id in differing and differing[t.id] <= unsteady for g, t in probes.items()}
        if changed := {label: None for (label, _), is_same in same.items() if not is_same}:
            same = {group: group[0] not in changed for group in same}
            self._say(f"Not as stored, so all their trials run again: {listed(changed)}.")
        if changed and is_coarse and any(same.values()):
            self._say("The others run again too: with so coarse a metric, they may tie by chance.")
            same = dict.fromkeys(same, False)
        for group, probe in probes.items():
            compared = [stale[probe.id].attempt, fresh[probe.id].attempt] if same[group] else []
            self._vouchers[group] = compared and compared + sorted(unsteady)

    def _fresh(self, trials: list[Trial], run: Run) -> dict[str, Record]:
        run(trials)
        lookups = self._store.look_up(trials)
        return {id_: f.record for id_, f in lookups.items() if f.record and f.state == "ok"}

    def _is_coarse(self, trials: list[Trial], stale: dict[str, Record]) -> bool:
        """Whether two seeds have ever given the same value."""
        seeds = defaultdict(set)
        for trial in trials:
            old = stale.get(trial.id)
            if old and not (old.divergence or old.examples or old.curve or old.output):
                seeds[old.metrics[self._metric]].add(trial.seed)
        return any(len(own) > 1 for own in seeds.values())
