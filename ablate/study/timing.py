"""What trials will take and cost, from those that have run or else from the spec's `cost`."""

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
        prices: dict[Arm, list[float]] = defaultdict(list)
        lacking: dict[Arm, list[int]] = defaultdict(list)
        price, examples = plan.spec.cost.metric or "", plan.spec.examples
        for arm, seed in planned:
            found = lookups[arm.trial(seed).id]
            if found.sheet:
                known = found.sheet if found.sheet.has_scores else found.former or found.sheet
                samples[arm] += [known.pace] if known.has_scores else []
                prices[arm] += [] if (paid := known.price(price)) is None else [paid]
                lacking[arm] += filter(None, [found.sheet.calls_within(found.sheet.count)])
            elif found.record and found.record.error is None:
                samples[arm].append(found.record.wall_seconds or found.record.seconds)
                prices[arm] += (
                    [found.record.metrics[price]] if price in found.record.metrics else []
                )
        samples = {arm: own for arm, own in samples.items() if own}
        self._prices = {arm: fmean(own) for arm, own in prices.items() if own}
        self._usual_price = fmean(self._prices.values()) if self._prices else None
        self._calls = {arm: fmean(own) for arm, own in lacking.items() if own}
        self._samples, self._at_once = (
            (examples.samples, examples.concurrency) if examples else (1, 1)
        )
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

    def calls(self, arm: Arm) -> float:
        """Those that one of its unfinished trials still takes."""
        return self._calls.get(arm) or (arm.portion.count * self._samples if arm.portion else 1)

    def money(self, arm: Arm) -> float | None:
        """One trial's, going by `cost.metric`."""
        price = self._prices.get(arm, self._usual_price)
        return None if price is None else price * self.calls(arm)

    def seconds(self, arm: Arm) -> float:
        """One trial's time, or 0 where there is no source."""
        return self._one_call(arm) * max(1, self.calls(arm) / self._at_once)

    def _one_call(self, arm: Arm) -> float:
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
