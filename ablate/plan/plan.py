"""A plan: every variant on every data set, at one scale."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

from ablate.errors import AblateError, listed, on, suggest
from ablate.plan.design import Variant
from ablate.plan.designs import basic, contrasts_in, variants_of
from ablate.plan.examples import ExampleFile, Portion
from ablate.plan.structure import FULL, Structure
from ablate.plan.trial import Precursor, Trial, TrialMaker
from ablate.spec.command import Command
from ablate.spec.components import components_of, full_config, prerequisites_of
from ablate.spec.members import removing
from ablate.spec.model import SeedRange, Spec
from ablate.spec.patch import (
    Config,
    KeyPath,
    Patch,
    canonical,
    dotted,
    key_path,
    overlap,
    patched,
    shown,
    value_at,
)
from ablate.spec.secrets import redactor_for
from ablate.spec.stages import used_keys
from ablate.spec.tuning import FIRST_SEED, Setting

MOST_TRIALS = 1_000_000


class Arm:
    """A variant on a data set. Under `tune`, it can't run until it has its settings."""

    def __init__(
        self,
        spec: Spec,
        variant: Variant,
        dataset: str | None,
        config: Config,
        setting: Setting | None = None,
        turn: int | None = None,
        portion: Portion | None = None,
    ) -> None:
        self.portion = portion
        self.variant = variant
        self.dataset = dataset
        self.setting = setting
        self.turn = turn  # among its variant's tuning runs, if it is one
        self.is_waiting = spec.tune is not None and setting is None
        self.owed: list[PlannedRun] = []  # stand-ins for the tuning runs to come, to be priced
        self.label = variant.name + on(dataset)
        self.config = self._untuned = config
        if spec.tune and setting is not None:
            self.config = patched(config, spec.tune.patch(setting, spec.config))
            if turn is not None:
                values = redactor_for(spec).tree(spec.tune.named(setting))
                self.label += " trying " + " ".join(f"{k}={shown(v)}" for k, v in values.items())
        self._spec = spec
        self._maker = TrialMaker(spec, self.label, self.config, variant.name)
        self._trials: dict[int, Trial] = {}
        self.history: str | None = None  # why any trial that the store lacks is new, once traced

    @cached_property
    def untuned_id(self) -> str:
        """Equal for arms that only tuning could set apart."""
        return canonical(self._untuned)

    def at(self, setting: Setting | None, turn: int | None = None) -> "Arm":
        return Arm(self._spec, self.variant, self.dataset, self._untuned, setting, turn)

    def over(self, count: int) -> "Arm":
        """On that many of its leading examples."""
        arm = copy(self)
        arm.portion = self.portion and replace(self.portion, least=count)
        arm._trials = {seed: replace(t, portion=arm.portion) for seed, t in self._trials.items()}
        return arm

    def owing(self, runs: int) -> "Arm":
        arm = self.at(None)
        arm.owed = [(arm, FIRST_SEED + index) for index in range(runs)]
        return arm

    def inherit(self, precursors: Mapping[int, list[Precursor]], history: str) -> None:
        self.history = history
        for seed, own in precursors.items():
            trial = self.trial(seed)
            self._trials[seed] = replace(trial, precursors=(*trial.precursors, *own))

    def trial(self, seed: int) -> Trial:
        if seed not in self._trials:
            trial = self._trials[seed] = self._maker.trial(seed)
            if self.portion:
                self._trials[seed] = replace(trial, portion=self.portion)
            if self.is_waiting:  # no stored trial may be taken for it
                id_, needs = f"untuned-{trial.id}", self._most_needed(trial)
                self._trials[seed] = Trial(id_, self.label, trial.config, seed, needs=needs)
        return self._trials[seed]

    def _most_needed(self, trial: Trial) -> tuple[Trial, ...]:
        """The runs of stages that it may need, whatever its settings turn out to be."""
        spec, needs = self._spec, trial.needs
        if not needs or not spec.tune:
            return ()
        if not spec.tune.runs and trial.seed not in spec.seed_list:  # a grid has one seed
            needs = self._maker.trial(FIRST_SEED).needs
        keys = [key_path(key, spec.config) for key in spec.tune.over]
        tuned = {
            s for s in spec.stages if any(overlap(a, b) for a in used_keys(spec, s) for b in keys)
        }
        return tuple(
            replace(run, id=f"untuned-{trial.id}-{run.stage}", needs=())
            if tuned & {own.stage for own in (run, *run.needs)}
            else run
            for run in needs
        )


PlannedRun = tuple[Arm, int]  # an arm on a seed


@dataclass(frozen=True)
class Change:
    key: str
    before: str
    after: str


class Plan:
    """By default the spec's own variants and seeds; `confirm` and `prune` bring theirs."""

    def __init__(
        self,
        spec: Spec,
        scale: str | None = None,
        variants: list[Variant] | None = None,
        seeds: list[int] | None = None,
    ) -> None:
        if scale is not None and scale not in spec.scales:
            raise AblateError(f'The spec has no scale "{scale}". {suggest(scale, spec.scales)}')
        self.spec = spec
        self.scale = scale or next(iter(spec.scales), None)
        self.components = {component.name: component for component in components_of(spec)}
        pairs, all_pairs = [pair.components for pair in spec.pairs], "all_pairs" in spec.design
        self.structure = Structure(prerequisites_of(spec), pairs, all_pairs=all_pairs)
        self.is_whole = not variants  # the study itself
        self.design = [] if variants else spec.design
        self.variants = variants or variants_of(spec, self.structure)
        self.seeds = seeds or spec.seed_list
        is_adaptive = isinstance(spec.seeds, SeedRange) and seeds is None
        self.least_seeds = getattr(spec.seeds, "min", None) if is_adaptive else None
        self.least_examples = spec.examples.min if spec.examples and self.is_whole else None
        can_be_negligible = spec.metric.margin is not None and len(self.components) > 1
        self.awaits_together = spec.together and can_be_negligible and self.is_whole
        self.datasets: list[str | None] = [*spec.datasets] or [None]
        count = len(self.variants) * len(self.datasets) * len(self.first_seeds)
        if count > MOST_TRIALS:
            raise AblateError(
                f"{spec.path or 'spec'}: the plan has {count:,} trials, over the limit of "
                f"{MOST_TRIALS:,}. Use fewer seeds or a smaller design."
            )

    @property
    def first_seeds(self) -> list[int]:
        """The seeds that every variant gets: all of them, unless they are adaptive."""
        return self.seeds[: self.least_seeds]

    @cached_property
    def full_configs(self) -> dict[str | None, Config]:
        spec, components = self.spec, [*self.components.values()]
        scale = spec.scales.get(self.scale or "", {})
        return {
            dataset: full_config(spec, components, scale, spec.datasets.get(dataset or "", {}))
            for dataset in self.datasets
        }

    @cached_property
    def arms(self) -> list[Arm]:
        return self.arms_of(self.variants)

    def arms_of(self, variants: list[Variant]) -> list[Arm]:
        return [
            Arm(self.spec, variant, dataset, config, portion=self.portions.get(dataset))
            for dataset, full in self.full_configs.items()
            for variant in variants
            for config in [patched(full, self.patch_of(variant))]
        ]

    @cached_property
    def portions(self) -> dict[str | None, Portion]:
        """The first round's examples. A config key in the file's name gives each its own."""
        if not (examples := self.spec.examples):
            return {}
        portions = {}
        for dataset, full in self.full_configs.items():
            try:
                name = "".join(Command((examples.file,)).render(full, 0))
            except KeyError as error:
                raise AblateError(f"examples.file names no config key {error}.") from None
            file = ExampleFile(self.spec.folder, name, examples)
            portions[dataset] = Portion(file, self.least_examples)
        return portions

    def with_together(self, names: tuple[str, ...]) -> "Plan":
        """With a further variant that lacks all of these, or with no such variant to come."""
        added = [Variant("together", "together", "together", frozenset(names), names)] * bool(names)
        plan = copy(self)
        plan.variants, plan.awaits_together = self.variants + added, False
        plan.arms = self.arms + self.arms_of(added)
        return plan

    def with_arms(self, arms: list[Arm]) -> "Plan":
        plan = copy(self)
        plan.arms = arms
        return plan

    @property
    def owed(self) -> list[PlannedRun]:
        return [run for arm in self.arms for run in arm.owed]

    def first_round(self) -> list[PlannedRun]:
        """Seed by seed, so that a study which is cut short is balanced."""
        return [(arm, seed) for seed in self.first_seeds for arm in self.arms]

    @property
    def tiers(self) -> list[str]:
        """In the order in which compute is spent."""
        return list(dict.fromkeys(variant.tier for variant in self.variants))

    def variants_about(self, components: Collection[str]) -> list[Variant]:
        """Full, the components' own variants, and the other sides of their contrasts."""
        own = {(v.kind, v.subject) for v in self.variants if set(components) & set(v.subject)}
        contrasts = contrasts_in(self.design, self.structure)
        sides = {FULL}.union(*(c.variants for c in contrasts if (c.family, c.subject) in own))
        return [
            v
            for v in self.variants
            if (v.kind, v.subject) in own or (v.off in sides and not v.alternative)
        ]

    def singles_of(self, components: Collection[str]) -> list[Variant]:
        """Full, and both sides of each component's removal."""
        sides = {FULL}.union(*(basic.removal(self.structure, name) for name in components))
        first = {v.off: v for v in reversed(self.variants) if not v.alternative}
        return [v for v in self.variants if v.off in sides and first[v.off] is v]

    def patch_of(self, variant: Variant) -> Patch:
        patch: Patch = {}
        off = [self.components[name] for name in self.structure.ordered(variant.off)]
        for component in off:
            patch |= component.off
        patch |= removing([c.member for c in off if c.member], self.spec.config)
        return patch | variant.alternative.patch if variant.alternative else patch

    def changes(self, variant: Variant) -> list[Change]:
        """What a variant changes from full."""
        full = self.full_configs[self.datasets[0]]
        gone: dict[KeyPath, list[str]] = {}
        for name in self.structure.ordered(variant.off):
            if member := self.components[name].member:
                gone.setdefault(member.key, []).append(name)
        changes = (
            Change(dotted(key), "all", f"all but {listed(gone[key])}")
            if key in gone
            else Change(dotted(key), shown(value_at(full, key)), shown(value))
            for key, value in self.patch_of(variant).items()
        )
        return [change for change in changes if change.before != change.after]

    def fresh_seeds(self, count: int) -> list[int]:
        """Seeds that no choice based on this spec's own trials has seen."""
        if self.spec.deterministic:
            return self.spec.seed_list
        used = set(self.spec.seed_list)
        following = (
            seed % 2**32 for seed in range(max(used) + 1, max(used) + 1 + count + len(used))
        )
        return [seed for seed in following if seed not in used][:count]
