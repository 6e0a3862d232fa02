"""The runs of stages that trials wait for: which they are, and what they cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median

from ablate.errors import listed
from ablate.plan.trial import Trial
from ablate.spec.model import Spec
from ablate.store.results import Notice
from ablate.store.trials import Lookup


def stage_lookups(lookups: Mapping[str, Lookup]) -> dict[str, Lookup]:
    return {stage.id: found for lookup in lookups.values() for stage, found in lookup.stages}


class StageCosts:
    def __init__(self, lookups: Mapping[str, Lookup], otherwise: float) -> None:
        self.runs: dict[str, dict[str, Lookup]] = defaultdict(dict)  # by stage, then by id
        for stage, found in (pair for lookup in lookups.values() for pair in lookup.stages):
            self.runs[stage.stage][stage.id] = found
        self._measured = {
            name: {i: r.wall_seconds for i, f in own.items() if (r := f.record) and r.output}
            for name, own in self.runs.items()
        }
        self._typical = {n: median(own.values()) for n, own in self._measured.items() if own}
        self._otherwise = otherwise

    def lacking(self, trials: Iterable[Trial]) -> list[Trial]:
        """The runs that must come before these trials."""
        needs = {need.id: need for trial in trials for need in trial.needs}.values()
        return [n for n in needs if not (f := self.runs[n.stage].get(n.id)) or f.state != "ok"]

    def seconds(self, run: Trial) -> float:
        typical = self._typical.get(run.stage, self._otherwise)
        return self._measured.get(run.stage, {}).get(run.id, typical)


def with_stages(
    trials: list[Trial], lookups: Mapping[str, Lookup], failed: set[str]
) -> list[Trial]:
    """Each trial after the runs that it lacks, apart from those that have just failed."""
    ordered: dict[str, Trial] = {}
    for trial in trials:
        for stage, found in lookups[trial.id].stages:
            if found.state != "ok" and stage.id not in failed:
                ordered.setdefault(stage.id, stage)
        ordered.setdefault(trial.id, trial)
    return [*ordered.values()]


def in_turn(trials: list[Trial]) -> list[list[Trial]]:
    """The runs that these trials need, in groups that each need only earlier ones."""
    groups: dict[int, dict[str, Trial]] = defaultdict(dict)
    for run in (run for trial in trials for run in trial.needs):
        groups[len(run.needs)].setdefault(run.id, run)
    return [[*groups[depth].values()] for depth in sorted(groups)]


def stage_notices(spec: Spec, lookups: Mapping[str, Lookup]) -> list[Notice]:
    notices = []
    used = {stage.stage for lookup in lookups.values() for stage, _ in lookup.stages}
    shared = [name for name, stage in spec.stages.items() if name in used and not stage.seeded]
    if shared and not spec.deterministic:
        stages, whose = ("stages", "those stages'") if shared[1:] else ("stage", "that stage's")
        words = f"The {stages} {listed(shared)} ran once for all seeds"
        words += f", so the intervals leave out {whose} noise."
        notices.append(Notice("unseeded_stage", words))
    cautions = {
        (caution.kind, f"A run of the stage {stage.stage} {caution.message}."): None
        for lookup in lookups.values()
        for stage, found in lookup.stages
        if found.record and found.state == "ok"
        for caution in found.record.cautions
    }
    return notices + [Notice(*caution) for caution in cautions]
