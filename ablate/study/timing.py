"""How long trials will take, from those that have run or else from the spec's `cost`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean, median

from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.store.trials import Lookup
from ablate.study.stages import StageCosts


class Timing:
    """Stale trials count: an edit seldom changes how long a run takes."""

    def __init__(
        self, plan: Plan, planned: Iterable[PlannedRun], lookups: Mapping[str, Lookup]
    ) -> None:
        samples: dict[Arm, list[float]] = defaultdict(list)
        for arm, seed in planned:
            record = lookups[arm.trial(seed).id].record
            if record and record.error is None:
                samples[arm].append(record.wall_seconds or record.seconds)
        self._measured = {arm: median(seconds) for arm, seconds in samples.items()}
        self._by_dataset: dict[str | None, dict[str, float]] = defaultdict(dict)
        for arm, seconds in self._measured.items():
            self._by_dataset[arm.dataset][arm.variant.name] = seconds
        self._ranges = {
            dataset: (min(known.values()), fmean(known.values()), max(known.values()))
            for dataset, known in self._by_dataset.items()
        }
        self._structure = plan.structure
        per_run = plan.spec.cost.per_run
        self._declared = per_run.get(plan.scale or "") if isinstance(per_run, dict) else per_run
        self.is_measured = bool(samples)
        self.source = "stored trials" if samples else "cost.per_run" if self._declared else None
        self.stages = StageCosts(lookups, self.seconds(plan.arms[0]))

    def seconds(self, arm: Arm) -> float:
        """One trial's time, or 0 where there is no source."""
        if arm in self._measured:
            return self._measured[arm]
        if not self._measured:
            return self._declared or 0.0
        dataset = arm.dataset if arm.dataset in self._ranges else next(iter(self._ranges))
        known, (least, typical, most) = self._by_dataset[dataset], self._ranges[dataset]
        if arm.variant.name in known or not known.get("full"):
            return known.get(arm.variant.name, typical)
        # Each removal scales the time as it did in its single, within reason.
        removed, full = self._structure.roots(arm.variant.off), known["full"]
        factor = math.prod(known.get(f"without_{name}", full) / full for name in removed)
        return min(max(full * factor, least / 2), most * 2)


def wall_time(seconds: list[float], jobs: int) -> float:
    """How long trials take on `jobs` slots that are filled in whole waves."""
    if not seconds:
        return 0.0
    return max(math.ceil(len(seconds) / jobs) * fmean(seconds), *seconds)
