"""Config keys that the user says can't change a result."""

from collections.abc import Iterator

from ablate.errors import suggest
from ablate.spec.components import components_of, tuned_patches
from ablate.spec.model import Spec
from ablate.spec.patch import (
    ABSENT,
    Config,
    KeyPath,
    as_patch,
    dotted,
    key_path,
    leaves,
    overlap,
    value_at,
)
from ablate.spec.problems import Problem


def ignored_keys(spec: Spec) -> list[KeyPath]:
    return [key_path(key, spec.config) for key in spec.ignore]


def varied_keys(spec: Spec) -> list[KeyPath]:
    """All that a component, a variant, a data set, a scale, tuning or the seed sets."""
    settings = [*spec.datasets.values(), *spec.scales.values(), dict.fromkeys(spec.seed_key)]
    settings += spec.variants.values()
    keys = [key for setting in settings for key in as_patch(setting, spec.config)]
    keys += {key: None for _, patch in tuned_patches(spec) for key in patch}
    return keys + [key for component in components_of(spec) for key in component.keys]


def without(config: Config, keys: list[KeyPath]) -> Config:
    """A branch that this empties goes too, so that a wholly ignored one may come and go."""
    kept = {}
    for name, value in config.items():
        inner = [key[1:] for key in keys if key[0] == name]
        if not inner or not (() in inner or isinstance(value, dict)):
            kept[name] = value
        elif () not in inner and (rest := without(value, inner)):
            kept[name] = rest
    return kept


def ignore_problems(spec: Spec) -> Iterator[Problem]:
    for index, key in enumerate(ignored_keys(spec)):
        here, name = ("ignore", index), dotted(key)
        if any(overlap(key, varied) for varied in varied_keys(spec)):
            yield Problem(here, f"the study varies {name}, so it can't be ignored. Remove it.")
        elif value_at(spec.config, key) is ABSENT:
            known = [dotted(path) for path, _ in leaves(spec.config)]
            yield Problem(here, f'ignore names no config key "{name}". {suggest(name, known)}')
