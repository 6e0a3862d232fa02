"""A position in a JSON document, and the shapes of the values found there."""

from typing import Any, NamedTuple

from ablate.errors import AblateError
from ablate.store.foreign.numbers import ABSENT, number
from ablate.store.foreign.table import Place, show

MAX_DEPTH = 20


class Leaf(NamedTuple):
    """A row to be, or on the way down, all that its ancestors say about it."""

    place: Place
    keys: tuple[str, ...]
    fields: dict[str, str]
    seeds: list[str] | None = None
    depth: int = 0

    def into(self, step: str, *, level: bool = False) -> "Leaf":
        source, spot = self.place
        if self.depth >= MAX_DEPTH:
            raise too_deep(self.place)
        place = self.place if isinstance(spot, int) else (source, f"{spot}/{step}")
        keys = (*self.keys, step.strip()) if level else self.keys
        return Leaf(place, keys, self.fields, self.seeds, self.depth + 1)

    def having(self, fields: dict[str, str]) -> "Leaf":
        return Leaf(self.place, self.keys, self.fields | fields, self.seeds, self.depth)


def too_deep(place: Place) -> AblateError:
    return AblateError(
        f"{show(place)}: the JSON is nested more than {MAX_DEPTH} deep. Give a list of records."
    )


def is_id(value: Any) -> bool:
    return isinstance(value, str) and "." not in value.removesuffix(".0")


def is_scalar(value: Any) -> bool:
    return not isinstance(value, dict | list)


def is_values(items: list[Any]) -> bool:
    return all(map(is_scalar, items))


def is_names(items: Any) -> bool:
    """A list of words, such as the names of the variants."""
    return isinstance(items, list) and bool(items) and all(map(_is_word, items))


def _is_word(value: Any) -> bool:
    text = as_text(value)
    return text[:1].isalpha() and number(text) is None and text.casefold() not in ABSENT


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(value).lower() if isinstance(value, bool) else ""
