"""`each_of`: the members of a list or mapping in the config, as components."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from ablate.errors import suggest
from ablate.spec.patch import (
    ABSENT,
    Config,
    KeyPath,
    Patch,
    Replacement,
    dotted,
    key_path,
    leaves,
    shown,
    value_at,
)

_LONGEST_NAME = 40


class Member(NamedTuple):
    key: KeyPath  # of the list or mapping
    place: Any  # its index or key there


def members_of(keys: Iterable[str], config: Config) -> dict[str, Member]:
    """By name. Raises ValueError for a key that has none, or has one twice."""
    found = []
    for key in dict.fromkeys(key_path(key, config) for key in keys):
        whole = value_at(config, key)
        if whole is ABSENT:
            known = {dotted(path[:end]): None for path, _ in leaves(config) for end in (None, -1)}
            remedy = suggest(dotted(key), filter(None, known))
            raise ValueError(f'the config has no key "{dotted(key)}". {remedy}')
        if not whole or not isinstance(whole, dict | list | tuple):
            raise ValueError(f"{dotted(key)} is {shown(whole)[:40]}. Make it a list or a mapping.")
        named = zip(whole, whole, strict=True) if isinstance(whole, dict) else enumerate(whole)
        found += [(_name(key, place, item), Member(key, place)) for place, item in named]
    counts, members = Counter(name for name, _ in found), {}
    for name, member in found:
        unique = name if counts[name] == 1 else f"{dotted(member.key)}.{name}"
        if unique in members:
            raise ValueError(f'{dotted(member.key)} has "{name}" twice. Give each its own name.')
        members[unique] = member
    return members


def _name(key: KeyPath, place: Any, item: Any) -> str:
    """Its own if it has a short one, and otherwise its position from 1."""
    own = item.get("name") if isinstance(item, dict) else item
    if isinstance(own, str | int | float) and 0 < len(name := str(own).strip()) <= _LONGEST_NAME:
        return " ".join(name.split())
    return f"{dotted(key)}_{place + 1 if isinstance(place, int) else place}"


def removing(members: Collection[Member], config: Config) -> Patch:
    """Each list or mapping, without these of its members."""
    patch: Patch = {}
    for key in dict.fromkeys(member.key for member in members):
        whole, gone = value_at(config, key), {m.place for m in members if m.key == key}
        if isinstance(whole, dict):
            patch[key] = Replacement({k: v for k, v in whole.items() if k not in gone})
        else:
            patch[key] = type(whole)(v for index, v in enumerate(whole) if index not in gone)
    return patch
