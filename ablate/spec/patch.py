"""Configs, and the patches that turn one into another."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

Config = dict[Any, Any]
KeyPath = tuple[Any, ...]
Patch = dict[KeyPath, Any]

ABSENT: Any = object()
_CONTAINERS = (dict, list, tuple)
_PLAIN = {bool, int, str}
_TAGS = ("!tuple", "!map", "!float", "!object")


class Replacement(dict[Any, Any]):
    """In a patch, a mapping that takes the config's place instead of merging with it."""


def leaves(config: Mapping[Any, Any], prefix: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    for key, value in config.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, (*prefix, key))
        else:
            yield (*prefix, key), value


def key_path(key: Any, config: Any) -> KeyPath:
    """Dots reach nested keys, unless the config has a key that is spelled with the dots."""
    known = config if isinstance(config, dict) else {}
    if not isinstance(key, str) or key in known:
        return (key,)
    if key.isdecimal() and int(key) in known:
        return (int(key),)
    head, _, rest = key.partition(".")
    if not head or not rest:
        return (key,)
    (step,) = key_path(head, known)
    return (step, *key_path(rest, known.get(step)))


def as_patch(mapping: Mapping[Any, Any], config: Config) -> Patch:
    patch: Patch = {}
    for key, value in mapping.items():
        path = key_path(key, config)
        patch.update(leaves(value, path) if isinstance(value, dict) and value else [(path, value)])
    return patch


def patched(config: Config, *patches: Patch) -> Config:
    """Merge mappings deeply and replace all else. Untouched branches are shared with `config`."""
    result = dict(config)
    for patch in patches:
        for path, value in patch.items():
            branch = result
            for key in path[:-1]:
                inner = branch.get(key)
                branch[key] = inner = dict(inner) if isinstance(inner, dict) else {}
                branch = inner
            merges_nothing = isinstance(value, dict) and isinstance(branch.get(path[-1]), dict)
            if isinstance(value, Replacement):
                branch[path[-1]] = dict(value)
            elif not merges_nothing:
                branch[path[-1]] = value
    return result


def value_at(config: Any, path: KeyPath) -> Any:
    for key in path:
        if not isinstance(config, dict) or key not in config:
            return ABSENT
        config = config[key]
    return config


def dotted(path: KeyPath) -> str:
    return ".".join(map(str, path))


def overlap(first: KeyPath, second: KeyPath) -> bool:
    """Whether the paths are the same, or one lies inside the other."""
    return first[: len(second)] == second[: len(first)]


def copied(value: Any) -> Any:
    """A copy that shares no container with the original."""
    if isinstance(value, dict):
        return {k: copied(v) if isinstance(v, _CONTAINERS) else v for k, v in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(copied, value))
    return value


def tagged(value: Any) -> Any:
    """The value as strict JSON. What JSON would lose goes under `!tuple`, `!map` or `!float`."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"!float": str(value)}
    if isinstance(value, dict):
        if {*map(type, value)} <= {str} and value.keys().isdisjoint(_TAGS):
            return {k: v if type(v) in _PLAIN else tagged(v) for k, v in value.items()}
        return {"!map": [[tagged(key), tagged(inner)] for key, inner in value.items()]}
    if isinstance(value, list | tuple):
        items = [tagged(item) for item in value]
        return items if isinstance(value, list) else {"!tuple": items}
    # Only a dict spec can hold other objects, whose repr may hide a difference.
    return {"!object": f"{value!r} #{id(value)}"}


_to_sorted_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def canonical(value: Any) -> str:
    """Equal for configs that are the same but for key order. 1, 1.0 and true all differ."""
    return _to_sorted_json(tagged(value))


def shown(value: Any) -> str:
    """A value as one would type it in a spec."""
    if value is ABSENT:
        return "(default)"
    if isinstance(value, str):
        return value or '""'
    if isinstance(value, list | tuple):
        items = ", ".join(map(shown, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
