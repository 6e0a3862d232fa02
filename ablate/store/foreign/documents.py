"""JSON and JSON Lines: from text to a table."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ablate.errors import AblateError
from ablate.store.foreign import words
from ablate.store.foreign.choices import Choices
from ablate.store.foreign.names import is_variant_name
from ablate.store.foreign.nesting import leaves, record_leaves
from ablate.store.foreign.nodes import Leaf, too_deep
from ablate.store.foreign.numbers import with_plain_numbers
from ablate.store.foreign.table import POSITION, Table, check_size, only_summaries, show

_SPACE = re.compile(r"\s*")


def read_json(source: str, text: str, choices: Choices) -> Table:
    documents = list(_documents(source, text))
    found: list[Leaf] = []
    for line, document in documents:
        if len(documents) > 1 and isinstance(document, dict):
            found += record_leaves(document, Leaf((source, line), (), {}))
        else:
            found += leaves(document, Leaf((source, ""), (), {}))
    if not any(text for leaf in found for name, text in leaf.fields.items() if name != POSITION):
        if re.search(r'"(?:mean|std)"', text):
            raise only_summaries(source)
        raise AblateError(
            f'{source}: there are no runs in it. Give records such as {{"variant": "full", '
            '"seed": 0, "accuracy": 0.9}, or lists such as {"full": [0.9, 0.8]}.'
        )
    columns = _levels(found, choices)
    names = dict.fromkeys(name for leaf in found for name in leaf.fields)
    check_size(source, len(found), len(names))
    for name in names:
        columns[name] = [leaf.fields.get(name, "") for leaf in found]
    return Table(source, with_plain_numbers(columns), [leaf.place for leaf in found])


def _documents(source: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its line. Numbers stay text, as they are in a CSV."""
    line = 1

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            twice = next(name for name, value in pairs if mapping.pop(name, pairs) is pairs)
            raise AblateError(
                f'{source}:{line}: the object that starts here has the key "{twice}" twice, '
                "which would hide one value. Rename or remove one."
            )
        return mapping

    decoder = json.JSONDecoder(
        parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=unique
    )
    start = end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            document, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise AblateError(
                f"{source}:{error.lineno}: this is not valid JSON ({error.msg}: column "
                f"{error.colno}). Correct it, or remove a record that was cut short."
            ) from None
        except RecursionError:
            raise too_deep((source, line)) from None
        yield line, document


def _levels(found: list[Leaf], choices: Choices) -> dict[str, Sequence[str]]:
    """A column for each level of keys, named for what its keys are."""
    depth = len(found[0].keys)
    if odd := next((leaf for leaf in found if len(leaf.keys) != depth), None):
        raise AblateError(
            f"{show(odd.place)}: this is nested differently from {found[0].place[1]}. "
            "Give every variant the same shape, and remove what is not a result."
        )
    levels = {f"level{i + 1}": [leaf.keys[i] for leaf in found] for i in range(depth)}
    flagged = {*choices.variant, choices.seed, choices.dataset}
    roles = {
        name: _role(set(keys), choices) for name, keys in levels.items() if name not in flagged
    }
    taken = {words.key(name) for name in found[0].fields}
    has_variant = bool(choices.variant or taken & words.VARIANT) or "variant" in roles.values()
    unknown = [name for name, role in roles.items() if not role]
    several = [name for name in unknown if len(set(levels[name])) > 1]
    if len(several) == 1 and not taken & (words.VARIANT | words.LABEL):
        roles[several[0]] = "dataset" if has_variant else "variant"
    columns: dict[str, Sequence[str]] = {}
    for name, keys in levels.items():
        role = roles.get(name)
        columns[role if role and role not in columns and role not in taken else name] = keys
    return columns


def _role(keys: set[str], choices: Choices) -> str | None:
    if choices.full in keys or any(map(is_variant_name, keys)):
        return "variant"
    numbered = [words.numbered(name) for name in keys]
    if all(parts and not parts[2] for parts in numbered):
        return min(parts[0] for parts in numbered if parts)
    if choices.metric in keys or any(map(words.is_metric, keys)):
        return "metric"
    return None
