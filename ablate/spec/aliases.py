"""Ablated values that a YAML alias has copied to where no patch reaches."""

from collections.abc import Iterator

from ablate.spec.components import components_of, own_key_of, tuned_patches, variant_patches
from ablate.spec.model import Spec
from ablate.spec.patch import KeyPath, dotted, key_path, overlap
from ablate.spec.problems import Problem
from ablate.spec.yaml_document import Document


def copies_left_behind(spec: Spec, document: Document) -> Iterator[Problem]:
    components = components_of(spec) if document.copies else []
    owners = {key: f'without "{one.name}"' for one in components for key in one.keys}
    owners |= {key: "in tuning" for _, patch in tuned_patches(spec) for key in patch}
    owners |= {key: f"in {at[1]}" for at, patch in variant_patches(spec) for key in patch}
    for place, original in document.copies.items():
        source, copy = _config_key(original, spec), _config_key(place, spec)
        if place[0] == "components" or not copy or any(overlap(copy, key) for key in owners):
            continue
        if key := next((key for key in owners if source[: len(key)] == key), None):
            yield Problem(
                place,
                f"an alias copies {dotted(source)} to {dotted(copy)}, which would stay as it "
                f"is {owners[key]}. Patch both keys, or write the value out.",
            )


def _config_key(place: KeyPath, spec: Spec) -> KeyPath:
    """The key of the full config that a place in the spec sets, if any."""
    match place:
        case ("config", *key):
            return tuple(key)
        case ("components", name, "with"):
            return own_key_of(name, spec.config)
        case ("datasets" | "scales", _, key, *inner) | ("components", _, "with", key, *inner):
            return (*key_path(key, spec.config), *inner)
    return ()
