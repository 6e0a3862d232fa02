"""Which stored trials a variant's descend from, once the spec has grown.

A trial's id is a hash, so the study notes what went into each: hashes again, since a config may
hold credentials.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from ablate.errors import AblateError, listed
from ablate.plan.plan import Arm, Plan, PlannedRun
from ablate.plan.trial import Precursor
from ablate.spec.command import Command
from ablate.spec.components import tuned_patches
from ablate.spec.ignored import ignored_keys, varied_keys
from ablate.spec.patch import ABSENT, KeyPath, canonical, dotted, leaves, overlap, value_at
from ablate.spec.secrets import redactor_for
from ablate.store.trials import Lookup, TrialStore
from ablate.store.trials.digests import hashed
from ablate.study.history import note_name
from ablate.study.ledger import distinct_trials

CONFIG_CHANGED = "the config changed in"
_MOST_ENTRIES = 100_000  # settings and trials in the note; the oldest variants give way


@dataclass
class _Noted:
    """An arm as it was."""

    label: str
    call: str
    words: list[str]  # of the command
    output: str
    settings: dict[str, str]  # by key, in the config's order
    ids: dict[str, list[str]] = field(default_factory=dict)  # by seed: its id, and former ones

    @property
    def size(self) -> int:
        return len(self.settings) + len(self.ids)


def look_up(store: TrialStore, plan: Plan, planned: list[PlannedRun]) -> dict[str, Lookup]:
    lookups = store.look_up(distinct_trials(planned))
    lacking = {a: None for a, s in planned if lookups[a.trial(s).id].state in ("missing", "stale")}
    if untraced := [arm for arm in lacking if arm.history is None]:
        lineage = Lineage(store, plan)
        if any([lineage.trace(arm) for arm in untraced]):  # noqa: C419 - each must be traced
            return store.look_up(distinct_trials(planned))
    return lookups


class Lineage:
    def __init__(self, store: TrialStore, plan: Plan) -> None:
        spec = plan.spec
        self._store, self._plan, self._note = store, plan, note_name("arms", spec.name)
        self._noted = {k: _Noted(**v) for k, v in (store.read_note(self._note) or {}).items()}
        self._words = Command.parse(spec.command).words if spec.command else ()
        self._ignored = [dotted(key) for key in ignored_keys(spec)]
        self._hashes: dict[int, str] = {}  # by the identity of a value, which arms share
        self._by_keys: dict[tuple[str, ...], dict[tuple[str, ...], list[_Noted]]] = {}

    def record(self, planned: list[PlannedRun]) -> None:
        seeds: dict[Arm, list[int]] = defaultdict(list)
        for arm, seed in planned:
            seeds[arm].append(seed)
        if len(planned) + len(seeds) * len([*leaves(planned[0][0].config)]) > _MOST_ENTRIES:
            return
        noted, has_news = self._noted, False
        for arm, own in seeds.items():
            now = self._described(arm)
            key = _digest([now.call, now.words, now.output, [*now.settings.items()]])
            now = noted[key] = noted.pop(key, now)
            for trial in map(arm.trial, own):
                has_news |= str(trial.seed) not in now.ids
                now.ids.setdefault(str(trial.seed), [trial.id, *trial.former_ids])
        size = sum(old.size for old in noted.values())
        while size > _MOST_ENTRIES:
            size -= noted.pop(next(iter(noted))).size
        with suppress(AblateError):  # the runner reports a full disk
            if has_news:
                self._store.write_note(self._note, {key: vars(old) for key, old in noted.items()})

    def trace(self, arm: Arm) -> bool:
        """Tell the arm of its history. Returns whether it has precursors."""
        if not self._noted:
            arm.inherit({}, "")
            return False
        now = self._described(arm)
        precursors: dict[int, list[Precursor]] = defaultdict(list)
        matches = {id(old): reason for old, reason in self._grown_from(arm, now)}
        is_overtaken = False  # by a later form of the variant, which this one changes
        for old in reversed(self._noted.values()):
            is_overtaken |= old.label == now.label and id(old) not in matches
            if id(old) not in matches or ((reason := matches[id(old)]) and is_overtaken):
                continue
            for seed, ids in old.ids.items():
                own = arm.trial(int(seed))
                usable = set(ids if old.output == now.output else ids[:1])
                new = usable - {own.id, *own.former_ids, *(p.id for p in own.precursors)}
                precursors[int(seed)] += [Precursor(id_, reason) for id_ in sorted(new)]
        arm.inherit(precursors, self._why_missing(now))
        return any(precursors.values())

    def _described(self, arm: Arm) -> _Noted:
        spec, settings = self._plan.spec, {}
        for key, value in leaves(arm.config):
            if id(value) not in self._hashes:
                self._hashes[id(value)] = _digest(value)
            settings[dotted(key)] = self._hashes[id(value)]
        needs = arm.trial(self._plan.seeds[0]).needs if spec.stages else ()
        stages = [spec.stages[need.stage].model_dump() for need in needs]
        return _Noted(
            label=f"{arm.label} {self._plan.scale}",
            call=_digest([spec.entry, spec.call, sorted(spec.seed_key), *stages]),
            words=[*map(_digest, self._words)],
            output=_digest(spec.output and [spec.output.pattern, spec.output.file]),
            settings=settings,
        )

    def _counted(self, settings: dict[str, str]) -> dict[str, str]:
        prefixes = tuple(f"{key}." for key in self._ignored)
        return {key: v for key, v in settings.items() if not f"{key}.".startswith(prefixes)}

    def _grown_from(self, arm: Arm, now: _Noted) -> Iterable[tuple[_Noted, str | None]]:
        """Each arm that this one only adds to, with what it adds, or None if nothing counts."""
        if not self._by_keys:
            for old in self._noted.values():
                own = self._counted(old.settings)
                alike = self._by_keys.setdefault(tuple(own), defaultdict(list))
                alike[tuple(own.values())].append(old)
        settings = self._counted(now.settings)
        for keys, by_values in self._by_keys.items():
            if tuple(key for key in settings if key in keys) != keys:
                continue
            for old in by_values.get(tuple(settings[key] for key in keys), []):
                added = [
                    key for key, _ in leaves(arm.config) if dotted(key) in settings.keys() - keys
                ]
                gains, words = self._gains(arm, added), self._added_words(old, now)
                if old.call == now.call and gains is not None and words is not None:
                    yield old, listed(gains + words) or None

    def _gains(self, arm: Arm, added: list[KeyPath]) -> list[str] | None:
        """In words, if these keys are just new settings, and new components that are off."""
        plan, gains = self._plan, []
        full, left = plan.full_configs[arm.dataset], set(added)
        for name in plan.structure.ordered(arm.variant.off):
            if plan.components[name].member:  # the other members are new too
                continue
            keys = plan.components[name].off.keys()
            # Where full lacks such a key, the arm that lacks it is still in the study.
            if keys <= left and all(value_at(full, key) is not ABSENT for key in keys):
                gains.append(f"the new component {name} is off")
                left -= keys
        if any(overlap(key, varied) for key in left for varied in varied_keys(plan.spec)):
            return None
        return gains + [f"the setting {dotted(key)} is new" for key in added if key in left]

    def _added_words(self, old: _Noted, now: _Noted) -> list[str] | None:
        """In words, unless the command has changed in another way too."""
        awaited, added = old.words[::-1], []
        for word, digest in zip(self._words, now.words, strict=True):
            if awaited[-1:] == [digest]:
                awaited.pop()
            else:
                added.append(word)
        words = redactor_for(self._plan.spec)(f"the command gained {' '.join(added)}")
        return None if awaited else [words] * bool(added)

    def _why_missing(self, now: _Noted) -> str:
        settings, namesakes = self._counted(now.settings), [*self._noted.values()][::-1]
        tuned = {dotted(key) for _, patch in tuned_patches(self._plan.spec) for key in patch}
        for old in (old for old in namesakes if old.label == now.label):
            if (old.call, old.words) != (now.call, now.words):
                return (
                    f"the entry{', a stage' * bool(self._plan.spec.stages)} or the command changed"
                )
            before = self._counted(old.settings)
            keys = [key for key in before | settings if before.get(key) != settings.get(key)]
            if tuned.intersection(keys):
                return "tuning chose other settings"
            if keys:
                return f"{CONFIG_CHANGED} {listed(keys, 3)}"
        return "not run before"


def _digest(value: object) -> str:
    return hashed(canonical(value).encode())[:10]
