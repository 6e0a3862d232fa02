"""A study's examples, in the fixed random order in which they run."""

import hashlib
import json
from array import array
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ablate.errors import AblateError, suggest
from ablate.plan.example_rows import rows_in
from ablate.spec.execution import Examples


def _hashed(text: str) -> int:
    """Small enough to leave room for the number of a draw."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:8]) >> 1


class Ordered(NamedTuple):
    ids: list[str]
    groups: list[str] | None
    rows: list[str]  # as JSON
    keys: "array[int]"  # a hash of each row, under which its results are stored
    ends: list[int]  # how many examples there are up to the end of each group
    digest: str


class ExampleFile:
    """An example's place depends on its id and group alone, so new ones move no others."""

    def __init__(self, folder: Path, name: str, settings: Examples) -> None:
        self.path, self.name, self.settings = folder / Path(name).expanduser(), name, settings

    @cached_property
    def ordered(self) -> Ordered:
        settings, found = self.settings, []
        places: dict[str, str] = {}
        with_sorted_keys = json.JSONEncoder(sort_keys=True).encode
        for place, row in rows_in(self.path, self.name):
            id_ = self._label(row, "id", place)
            group = self._label(row, "group", place) if settings.group else id_
            if id_ in places:
                raise AblateError(
                    f'{place}: the {settings.id} "{id_}" is also at {places[id_]}. '
                    "Give each example its own."
                )
            places[id_] = place
            key, rank = _hashed(with_sorted_keys(row)), _hashed(id_)
            group_rank = _hashed(group) if settings.group else rank
            found.append((group_rank, group, rank, id_, json.dumps(row), key))
        if not found:
            raise AblateError(f"{self.name}: holds no examples.")
        _, groups, _, ids, rows, hashes = map(list, zip(*sorted(found), strict=True))
        ends = [n for n, group in enumerate(groups, 1) if groups[n : n + 1] != [group]]
        keys = array("Q", hashes)
        digest = hashlib.sha256(keys.tobytes()).hexdigest()[:16]
        return Ordered(ids, groups if settings.group else None, rows, keys, ends, digest)

    def _label(self, row: dict[str, Any], role: str, place: str) -> str:
        column = getattr(self.settings, role)
        if column not in row:
            raise AblateError(
                f'{place}: the example has no "{column}". Add it, or name another column as '
                f"examples.{role}. {suggest(column, row)}"
            )
        value = row[column]
        if value is None or isinstance(value, dict | list) or not str(value).strip():
            raise AblateError(f'{place}: "{column}" must be a number or some text.')
        return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


@dataclass(frozen=True, eq=False)
class Portion:
    """The leading examples that a trial covers."""

    file: ExampleFile
    least: int | None  # None for all
    is_whole: bool = True  # it goes on to the end of a group

    @property
    def count(self) -> int:
        if self.least and not self.is_whole:
            return self.least
        ends = self.file.ordered.ends
        return ends[min(bisect_left(ends, self.least or ends[-1]), len(ends) - 1)]
