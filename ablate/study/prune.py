"""Find the simplest method that is as good, one removal at a time, and verify it."""

from collections.abc import Callable, Iterable
from itertools import chain

from ablate.analysis.digits import Digits
from ablate.analysis.pruning import (
    Comparison,
    Pruning,
    Removal,
    Standing,
    compare,
    on_half_the_examples,
)
from ablate.plan.design import Variant
from ablate.plan.plan import Plan
from ablate.plan.structure import FULL, Off
from ablate.spec.components import full_config
from ablate.spec.patch import Patch, as_patch, patched
from ablate.spec.tuning import Setting
from ablate.study.ledger import Ledger

_SEEDS_IF_ADAPTIVE = 10


class Pruner:
    """Each removal is measured on the method as it then stands, so that of two components which
    cover for each other, the second is seen to help once the first is gone."""

    def __init__(
        self,
        plan: Plan,
        complete: Callable[[Plan], Ledger],
        affords: Callable[[list[Plan]], bool] = lambda _: True,
    ) -> None:
        self._plan = plan
        self._complete, self._affords = complete, affords
        self._seeds = plan.seeds[:_SEEDS_IF_ADAPTIVE] if plan.least_seeds else plan.seeds
        self._off = FULL
        self._best = FULL  # held to as well, so that small losses can't add up
        self._steps: list[Removal] = []
        self._fresh = plan.fresh_seeds(len(self._seeds))
        self._failed: set[str] = set()
        self._standings: dict[str, Standing] = {}
        self._settings: dict[Off, set[Setting | None]] = {}
        self._held_out = 0
        self._is_cut_short = False

    def prune(self) -> Pruning:
        structure = self._plan.structure
        while candidates := self._droppable(structure.names):
            # Only these are measured again after each drop; the next sweep looks at the rest.
            for name in candidates:
                if found := self._droppable([name]):
                    self._drop(name, *found[name])
            if not any(name in self._off for name in candidates):
                break
        fresh = self._fresh if self._off else []
        verification = self._compare([(self._off, FULL)], verifies=True)[0] if fresh else None
        off = FULL if verification and verification.is_refuted else self._off
        figures = [step.against_previous for step in self._steps] + [*filter(None, [verification])]
        widths = [(f.interval[1] - f.interval[0]) / 2 for f in figures if f.interval]
        spec, datasets = self._plan.spec, [*self._plan.spec.datasets.values()]
        settings = [spec.scales.get(self._plan.scale or "", {}), *(datasets * (len(datasets) == 1))]
        full = full_config(spec, [*self._plan.components.values()], *settings)
        return Pruning(
            kept=[name for name in structure.names if name not in off],
            dropped=list(structure.ordered(off)),
            steps=self._steps,
            verification=verification,
            verification_seeds=fresh,
            scale=self._plan.scale,
            margin=self._plan.spec.metric.margin,
            config=patched(full, self._plan.patch_of(self._variant(off)), self._tuned(off)),
            failed=len(self._failed),
            kept_as={name: how for name, how in self._standings.items() if name not in off},
            unseeded=[
                n for n, stage in spec.stages.items() if not (stage.seeded or spec.deterministic)
            ],
            is_tuned=spec.tune is not None,
            held_out=self._held_out,
            is_cut_short=self._is_cut_short,
            digits=Digits.fitting([figure.gain for figure in figures], [], widths),
        )

    def _tuned(self, off: Off) -> Patch:
        """The method's own settings, unless they differ from one data set to another."""
        spec, found = self._plan.spec, self._settings.get(off, set())
        setting = next(iter(found)) if len(found) == 1 else None
        if spec.tune and setting is None:
            return as_patch(dict.fromkeys(spec.tune.over, "(to be tuned)"), spec.config)
        return spec.tune.patch(setting, spec.config) if spec.tune and setting else {}

    def _droppable(self, names: list[str]) -> dict[str, tuple[Comparison, Comparison]]:
        """Those that can go, the best first, each against the current and the best method."""
        removing = self._plan.structure.removing
        simpler = {name: removing(self._off | {name}) for name in names if name not in self._off}
        if not simpler or self._is_cut_short:
            return {}
        step = self._plan_for([self._off, self._best, *simpler.values()], self._seeds)
        if not self._affords([step, self._plan_for([next(iter(simpler.values()))], self._fresh)]):
            self._is_cut_short = True  # what is left is for the verification
            return {}
        current, best = (
            self._compare([(off, reference) for off in simpler.values()])
            for reference in (self._off, self._best)
        )
        found = sorted(zip(simpler, current, best, strict=True), key=lambda f: -(f[1].gain or 0))
        self._standings |= {name: (b if a.loses_nothing else a).standing for name, a, b in found}
        return {name: (a, b) for name, a, b in found if a.loses_nothing and b.loses_nothing}

    def _drop(self, name: str, against_current: Comparison, against_best: Comparison) -> None:
        structure = self._plan.structure
        off = structure.removing(self._off | {name})
        self._steps.append(Removal(structure.ordered(off - self._off), against_current))
        self._off = off
        if (against_best.gain or 0) > 0:
            self._best = off

    def _plan_for(self, methods: Iterable[Off], seeds: list[int]) -> Plan:
        variants = [*map(self._variant, dict.fromkeys([FULL, *methods]))]
        return Plan(self._plan.spec, self._plan.scale, variants, seeds)

    def _compare(
        self, contests: list[tuple[Off, Off]], *, verifies: bool = False
    ) -> list[Comparison]:
        plan = self._plan_for(chain(*contests), self._fresh if verifies else self._seeds)
        ledger = self._complete(plan)
        results, arms = ledger.results(), ledger.plan.arms
        self._settings |= {
            v.off: {a.setting for a in arms if a.variant is v} for v in plan.variants
        }
        self._failed |= {
            str(run.trial) for run in results.runs if run.status == "failed" or run.example_errors
        }
        self._is_cut_short |= any(run.status == "missing" or run.unanswered for run in results.runs)
        if results.example_sets:
            results = on_half_the_examples(results, held_out=verifies)
            self._held_out = verifies * sum(len(half.ids) for half in results.example_sets)
        name_of = self._plan.structure.name_of
        return compare(results, [(name_of(a), name_of(b)) for a, b in contests])

    def _variant(self, off: Off) -> Variant:
        name = self._plan.structure.name_of(off)
        return Variant(name, "support" if off else "full", "singles", off)
