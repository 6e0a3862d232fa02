"""Which components are off on each side of a question, given what requires what."""

from collections.abc import Collection, Iterable, Mapping

Off = frozenset[str]


class Structure:
    """Shared by the planner, which runs these cells, and the analysis, which compares them."""

    def __init__(self, prerequisites: Mapping[str, Collection[str]]) -> None:
        self.names = list(prerequisites)
        self.everything: Off = frozenset(self.names)
        self.prerequisites = {name: frozenset(needs) for name, needs in prerequisites.items()}
        self._position = {name: index for index, name in enumerate(self.names)}
        dependents: dict[str, set[str]] = {name: set() for name in self.names}
        for name, needs in prerequisites.items():
            for need in needs:
                dependents[need].add(name)
        self.dependents = {name: frozenset(others) for name, others in dependents.items()}

    def ordered(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=self._position.__getitem__))

    def removing(self, names: Collection[str]) -> Off:
        """What is off once these go, along with all that requires them."""
        return frozenset(names).union(*(self.dependents[name] for name in names))

    def roots(self, off: Off) -> tuple[str, ...]:
        """The fewest components whose removal switches all of these off."""
        return self.ordered(name for name in off if self.prerequisites[name].isdisjoint(off))

    def removal(self, name: str) -> tuple[Off, Off]:
        """With and without a component, its dependents being off on both sides."""
        return self.dependents[name], self.dependents[name] | {name}

    def removal_cells(self, names: Iterable[str]) -> set[Off]:
        """Full, and both sides of each component's removal."""
        return {frozenset(), *(off for name in names for off in self.removal(name))}

    def addition(self, name: str) -> tuple[Off, Off]:
        """With and without a component, nothing but its prerequisites being on."""
        without = self.everything - self.prerequisites[name]
        return without - {name}, without

    def can_pair(self, a: str, b: str) -> bool:
        return a not in self.prerequisites[b] and b not in self.prerequisites[a]

    def pair_cells(self, a: str, b: str) -> tuple[Off, Off, Off, Off]:
        """With both, without a, without b, and with neither."""
        both = self.dependents[a] | self.dependents[b]
        return both, both | {a}, both | {b}, both | {a, b}
