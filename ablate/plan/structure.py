"""A study's components, with what requires what and the pairs to examine."""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

Off = frozenset[str]  # the components that a variant lacks

FULL: Off = frozenset()


class Structure:
    def __init__(
        self,
        prerequisites: Mapping[str, Collection[str]],
        pairs: Iterable[Collection[str]],
        *,
        all_pairs: bool = False,
    ) -> None:
        self.names = list(prerequisites)
        self.everything: Off = frozenset(self.names)
        self.prerequisites = {name: frozenset(needs) for name, needs in prerequisites.items()}
        self._position = {name: index for index, name in enumerate(self.names)}
        self.dependents: dict[str, Off] = {
            name: frozenset(other for other, needs in self.prerequisites.items() if name in needs)
            for name in self.names
        }
        further = combinations(self.names if all_pairs else [], 2)
        named = [*map(self.ordered, pairs), *(two for two in further if self.can_pair(*two))]
        self.pairs = list(dict.fromkeys(named))

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self._position.__getitem__))

    def removing(self, names: Collection[str]) -> Off:
        """What is off once these go, along with all that requires them."""
        return frozenset(names).union(*(self.dependents[name] for name in names))

    def roots(self, off: Off) -> tuple[str, ...]:
        """The fewest components whose removal switches all of these off."""
        return self.ordered(name for name in off if self.prerequisites[name].isdisjoint(off))

    def name_of(self, off: Off) -> str:
        return "without_" + "+".join(self.roots(off)) if off else "full"

    def can_pair(self, a: str, b: str) -> bool:
        return a not in self.prerequisites[b] and b not in self.prerequisites[a]
