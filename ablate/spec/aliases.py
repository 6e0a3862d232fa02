"""Ablated values that a YAML alias has copied to where no patch reaches."""

from collections.abc import Iterator

from ablate.spec.components import Component, components_of
from ablate.spec.model import Spec
from ablate.spec.patch import ABSENT, KeyPath, dotted, key_path, overlap, value_at
from ablate.spec.problems import Problem
from ablate.spec.yaml_document import Document


def copies_left_behind(spec: Spec, document: Document) -> Iterator[Problem]:
    components = components_of(spec) if document.aliases else []
    patched_keys = [key for component in components for key in component.keys]
    for alias, anchor in document.aliases.items():
        place = alias[: alias.index("<<")] if "<<" in alias else alias
        if (target := _config_key(place, spec)) is None:
            continue
        for component in components:
            for key, inner in _ablated_within(anchor, component, spec):
                copy = (*target, *inner)
                is_overridden = place != alias and inner and (*place, inner[0]) in document.lines
                if not is_overridden and not any(overlap(copy, k) for k in patched_keys):
                    yield Problem(
                        alias,
                        f"an alias copies {dotted(key)} to {dotted(copy)}, which would stay as it "
                        f'is without "{component.name}". Patch both keys, or write the value out.',
                    )


def _config_key(place: KeyPath, spec: Spec) -> KeyPath | None:
    if place[:1] == ("config",):
        return place[1:]
    if len(place) > 2 and place[0] in ("datasets", "scales"):
        return (*key_path(place[2], spec.config), *place[3:])
    return None


def _ablated_within(
    anchor: KeyPath, component: Component, spec: Spec
) -> Iterator[tuple[KeyPath, KeyPath]]:
    """The component's keys that the anchored value holds, each with its path inside that value."""
    if anchor[:3] == ("components", component.name, "with"):
        source = (*key_path(anchor[3], spec.config), *anchor[4:]) if anchor[3:] else None
        yield from ((key, ()) for key in component.on if not source or overlap(key, source))
    elif anchor[:1] == ("config",):
        for key in component.keys:
            if overlap(key, anchor[1:]) and value_at(spec.config, key) is not ABSENT:
                yield key, key[len(anchor) - 1 :]
