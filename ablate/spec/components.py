"""Components, in whatever form they were written, as patches on the config."""

from dataclasses import dataclass
from typing import Any, Literal

from ablate.credentials import hidden_in
from ablate.spec.members import Member, members_of, removing
from ablate.spec.model import ComponentSection, Spec
from ablate.spec.patch import (
    ABSENT,
    Config,
    KeyPath,
    Patch,
    as_patch,
    dotted,
    key_path,
    patched,
    shown,
    value_at,
)


@dataclass(frozen=True)
class Alternative:
    kind: Literal["substitute", "level", "other"]
    label: str
    patch: Patch
    written_at: KeyPath  # within the component


@dataclass(frozen=True)
class Component:
    name: str
    on: Patch
    off: Patch
    alternatives: tuple[Alternative, ...]
    is_bare: bool
    plain_keys: frozenset[KeyPath]  # those set by a plain value, as opposed to a patch
    member: Member | None = None  # if `each_of` made it. Its `off` holds only for it alone.

    @property
    def patches(self) -> list[tuple[KeyPath, Patch]]:
        """Each patch with the place in the spec where it was written."""
        here = ("components", self.name)
        others = [((*here, *other.written_at), other.patch) for other in self.alternatives]
        return [((*here, "with"), self.on), ((*here, "without"), self.off), *others]

    @property
    def keys(self) -> list[KeyPath]:
        return list({key: None for _, patch in self.patches for key in patch})


def components_of(spec: Spec) -> list[Component]:
    config, members = spec.config, members_of(spec.each_of, spec.config)
    return [
        Component(name, {}, removing([member], config), (), False, frozenset(), member)
        if (member := members.get(name))
        else _component(name, section, config)
        for name, section in spec.components.items()
    ]


def variant_patches(spec: Spec) -> list[tuple[KeyPath, Patch]]:
    """Each of `variants`, with its place in the spec."""
    return [(("variants", name), as_patch(own, spec.config)) for name, own in spec.variants.items()]


def full_config(spec: Spec, components: list[Component], *settings: Config) -> Config:
    """`config`, then the patches of a scale and a data set, then each `with`.

    A tuned key that `config` lacks has its first value, until tuning sets it.
    """
    patches = [as_patch(setting, spec.config) for setting in settings]
    if spec.tune:
        first = spec.tune.patch((0,) * len(spec.tune.over), spec.config)
        patches.append({k: v for k, v in first.items() if value_at(spec.config, k) is ABSENT})
    return patched(spec.config, *patches, *(component.on for component in components))


def first_full_config(spec: Spec, components: list[Component]) -> Config:
    """At the first scale, on the first data set."""
    first = [next(iter(named.values()), {}) for named in (spec.scales, spec.datasets)]
    return full_config(spec, components, *first)


def tuned_patches(spec: Spec) -> list[tuple[KeyPath, Patch]]:
    """Each value of each tuned key, with its place in the spec."""
    values = spec.tune.values.items() if spec.tune else ()
    return [(("tune", "over", k), as_patch({k: v}, spec.config)) for k, own in values for v in own]


def own_key_of(name: str, config: Config) -> KeyPath:
    """Dots in a component's name reach into the config only where it has that branch."""
    path = key_path(name, config)
    return path if path[0] in config else (name,)


def _component(name: str, section: ComponentSection, config: Config) -> Component:
    given = section.model_fields_set
    own_key = own_key_of(name, config)
    plain_keys = set()

    def patch_of(value: Any, key: KeyPath) -> Patch:
        if isinstance(value, dict):
            return as_patch(value, config)
        plain_keys.add(key)
        return {key: value}

    is_bare = not given & {"with_", "without", "levels"}
    on = patch_of(section.with_, own_key) if "with_" in given else {}
    off = patch_of(section.without, own_key) if "without" in given else {}
    if is_bare:
        on, off = {own_key: True}, {own_key: False}
    # Plain levels of a component that patches one key are amounts of that key.
    keys = list(on | off)
    varied = keys[0] if len(keys) == 1 and value_at(config, own_key) is ABSENT else own_key
    alternatives = [
        Alternative("substitute", label, patch_of(value, varied), ("substitutes", label))
        for label, value in section.substitutes.items()
    ]
    for index, value in enumerate(section.levels):
        patch = patch_of(value, varied)
        is_amount = list(patch) == [varied]
        label = ",".join(
            ("" if is_amount else f"{dotted(k)}:") + shown(hidden_in(v, dotted(k)))
            for k, v in patch.items()
        )
        alternatives.append(Alternative("level", label, patch, ("levels", index)))
    return Component(name, on, off, tuple(alternatives), is_bare, frozenset(plain_keys))


def prerequisites_of(spec: Spec) -> dict[str, frozenset[str]]:
    """What each component requires, directly or not. One in a cycle requires itself."""
    closed = {}
    for name, section in spec.components.items():
        found: set[str] = set()
        pending = list(section.requires)
        while pending:
            if (other := pending.pop()) not in found and other in spec.components:
                found.add(other)
                pending += spec.components[other].requires
        closed[name] = frozenset(found)
    return closed
