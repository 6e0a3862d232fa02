"""Choose each variant's settings, in rounds of ordinary trials.

Each round follows from the scores before it, so a search can be replayed from the store. Variants
learn from each other, so a finished search is noted: it then stands for as long as its trials give
the same scores, whatever other variants come and go.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ablate.errors import AblateError, suggest
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.spec.model import Spec
from ablate.spec.patch import canonical, value_at
from ablate.spec.tuning import FIRST_SEED, Setting, Tune, spread
from ablate.store.trials import Lookup, TrialStore
from ablate.study.history import note_name
from ablate.study.numerics import load_numerics

# The runner, the store or a function.
Source = Callable[[Plan, list[PlannedRun]], Mapping[str, Lookup]]
Admit = Callable[[Plan, list[PlannedRun]], list[Arm]]  # whom to tune, given the runs so far

_RUNS_IN_A_MODEL, _VARIANTS_IN_A_MODEL = 300, 32  # its cost is cubic in each


@dataclass(eq=False)
class Search:
    """One arm's tuning runs, which arms with an equal config share."""

    arm: Arm
    runs: list[PlannedRun] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)  # of the runs that have ended
    chosen: Setting | None = None

    def add(self, setting: Setting) -> None:
        repeats = sum(arm.setting == setting for arm, _ in self.runs)
        self.runs.append((self.arm.at(setting, turn=len(self.runs)), FIRST_SEED + repeats))

    @property
    def settings(self) -> list[Setting]:
        return [arm.setting or () for arm, _ in self.runs]


@dataclass(frozen=True)
class Memory:
    """A store, as tuning uses it."""

    store: TrialStore
    peek: Source  # which starts no tuning run
    admit: Admit | None = None  # given by a command that runs trials, and so may write notes


class Tuner:
    def __init__(self, spec: Spec, tune: Tune, memory: Memory | None) -> None:
        self.lookups: dict[str, Lookup] = {}
        self._tune, self._memory = tune, memory
        self._repeats = not spec.deterministic
        self.runs_each = spec.tuning_runs
        self._is_grid = not tune.runs or (spec.deterministic and tune.runs >= tune.size)
        self._searches: dict[str, Search] = {}

    def search_of(self, arm: Arm) -> Search:
        return self._searches.setdefault(arm.untuned_id, Search(arm))

    @property
    def planned(self) -> list[PlannedRun]:
        return [run for search in self._searches.values() for run in search.runs]

    def tuned(self, plan: Plan, source: Source) -> Plan:
        """The plan with each arm at its settings, as far as the source lets them be found."""
        known = {*self._searches.values()}
        new = [s for s in dict.fromkeys(map(self.search_of, plan.arms)) if s not in known]
        memory, note = (
            self._memory,
            note_name("tuned", plan.spec.name, plan.scale, self._fingerprint()),
        )
        if memory:
            self._recall(plan, new, memory.store.read_note(note) or {}, memory.peek, source)
        searches = [search for search in new if search.chosen is None]
        if memory and memory.admit and searches:
            admitted = self._admitted(plan, searches, memory.peek, memory.admit)
            searches = [search for search in searches if search in admitted]
        self._search(plan, searches, source)
        if memory and memory.admit and (done := [s for s in new if s.chosen is not None]):
            found = {_key(plan, search.arm, plan.components): _as_note(search) for search in done}
            notes = memory.store.read_note(note) or {}
            updated = notes | found | {"components": [*plan.components]}
            if json.dumps(updated) != json.dumps(notes):
                memory.store.write_note(note, updated)
        return self._applied(plan)

    def _fingerprint(self) -> str:
        return canonical(
            [
                [*self._tune.values.items()],
                self._tune.by.model_dump(),
                self.runs_each,
                self._is_grid,
            ]
        )

    def _applied(self, plan: Plan) -> Plan:
        def now(arm: Arm) -> Arm:
            if not arm.is_waiting:
                return arm
            if (search := self.search_of(arm)).chosen is not None:
                return arm.at(search.chosen)
            left = self.runs_each - len(search.scores)
            return arm if len(arm.owed) == left else arm.owing(left)

        return plan.with_arms([*map(now, plan.arms)])

    def _recall(
        self, plan: Plan, searches: list[Search], notes: dict[str, Any], *sources: Source
    ) -> None:
        """Peek first, so that a lapsed search isn't run again. Then retry what failed."""
        # Without a new component, a variant is what it was before that was added.
        names = notes.get("components", ()), plan.components
        entries = ((s, notes.get(_key(plan, s.arm, own))) for own in names for s in searches)
        noted = {search: found for search, found in entries if found}
        for search, found in noted.items():
            for setting in found["settings"]:
                search.add(tuple(setting))
        for source in dict.fromkeys(sources):
            self._score(plan, [*noted], source)
            for lapsed in [s for s, found in noted.items() if s.scores != found["scores"]]:
                lapsed.runs, lapsed.scores = [], []
                del noted[lapsed]
        for search, found in noted.items():
            search.chosen = tuple(found["chosen"])

    def _admitted(
        self, plan: Plan, searches: list[Search], peek: Source, admit: Admit
    ) -> set[Search]:
        """A budget is asked about the runs that are left once the store's have been replayed."""
        self._search(plan, searches, peek)
        admitted = {*map(self.search_of, admit(self._applied(plan), self.planned))}
        for search in searches:
            if search in admitted or search.chosen is not None:
                admitted.add(search)
                search.runs, search.scores, search.chosen = [], [], None
        return admitted

    def _search(self, plan: Plan, searches: list[Search], source: Source) -> None:
        done = [s for s in self._searches.values() if s.chosen is not None]
        size = max(1, min(_RUNS_IN_A_MODEL // self.runs_each, _VARIANTS_IN_A_MODEL))
        groups = []  # variants that are tuned together, and finished ones that they learn from
        for dataset in plan.datasets:
            own, lenders = (
                [s for s in some if s.arm.dataset == dataset] for some in (searches, done)
            )
            count = -(-len(own) // size)
            groups += [(own[start::count], lenders[:size]) for start in range(count)]
        while groups:
            for group, lenders in groups:
                for search, settings in zip(group, self._next(group, lenders), strict=True):
                    for setting in settings:
                        search.add(setting)
            self._score(plan, [search for group, _ in groups for search in group], source)
            groups = [g for g in groups if all(len(s.scores) == len(s.runs) for s in g[0])]
            for group, lenders in groups:
                if len(group[0].runs) == self.runs_each:
                    self._choose(group, lenders)
            groups = [g for g in groups if len(g[0][0].runs) < self.runs_each]

    def _next(self, group: list[Search], lenders: list[Search]) -> list[list[Setting]]:
        """Even a grid starts with one run each, so that a wrong `by` costs no more than that."""
        axes = self._tune.axes
        if not group[0].runs and (self._is_grid or not lenders):
            opening = spread(axes, len(group))
            return [[opening[index % len(opening)]] for index in range(len(group))]
        if self._is_grid:
            grid = spread(axes, self.runs_each)
            return [[one for one in grid if one != search.runs[0][0].setting] for search in group]
        load_numerics()
        from ablate.analysis.search import next_settings

        histories = self._histories(group + lenders)
        return [[one] for one in next_settings(axes, histories, len(group), repeats=self._repeats)]

    def _choose(self, group: list[Search], lenders: list[Search]) -> None:
        histories = self._histories(group + lenders)
        if self._is_grid:  # of equals, the first from the middle on
            grid = spread(self._tune.axes, self.runs_each)
            scored = ({at: score for at, score in own if score is not None} for own in histories)
            best = [max(grid, key=lambda at: own.get(at, -float("inf"))) for own in scored]
        else:
            load_numerics()
            from ablate.analysis.search import best_settings

            best = best_settings(self._tune.axes, histories, len(group))
        for search, setting in zip(group, best, strict=False):
            states = {self.lookups[arm.trial(seed).id].state for arm, seed in search.runs}
            # One that diverges everywhere goes on, so that the table shows it.
            if states == {"ok"} or any(score is not None for score in search.scores):
                search.chosen = setting

    def _histories(self, searches: list[Search]) -> tuple[Any, ...]:
        sign = 1 if self._tune.by.goal == "maximize" else -1
        pairs = (zip(search.settings, search.scores, strict=True) for search in searches)
        return tuple(tuple((at, score and sign * score) for at, score in own) for own in pairs)

    def _score(self, plan: Plan, searches: list[Search], source: Source) -> None:
        planned = sorted(
            (run for s in searches for run in s.runs), key=lambda run: run[0].turn or 0
        )
        self.lookups.update(source(plan, planned) if planned else {})
        for search in searches:
            found = (self.lookups[arm.trial(seed).id] for arm, seed in search.runs)
            search.scores = [self.score_of(f) for f in found if f.state in ("ok", "failed")]

    def score_of(self, lookup: Lookup) -> float | None:
        record, name = lookup.record, self._tune.by.name
        if not record or record.error or record.divergence or name in record.not_finite:
            return None
        if name not in record.metrics:
            raise AblateError(
                f'tune.by names "{name}", which a trial did not return. '
                + suggest(name, record.metrics)
            )
        return record.metrics[name]


def _key(plan: Plan, arm: Arm, components: Iterable[str]) -> str:
    """What sets the arm apart from full, overlooking the removal of any other component."""
    full = plan.full_configs[arm.dataset]
    patch = plan.patch_of(
        replace(arm.variant, off=arm.variant.off.intersection(components))
    ).items()
    changes = (canonical([k, v]) for k, v in patch if canonical(v) != canonical(value_at(full, k)))
    return note_name("arm", arm.dataset, *sorted(changes))


def _as_note(search: Search) -> dict[str, Any]:
    return {"settings": search.settings, "scores": search.scores, "chosen": search.chosen}
