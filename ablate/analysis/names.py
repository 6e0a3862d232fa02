"""What rows, components and data sets are called, in tables and in findings."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ablate.errors import listed
from ablate.spec.presentation import Table
from ablate.store.results import Results, StoredVariant

_MOST_NAMED = 3  # components in one row's name


def joined(names: Sequence[str]) -> str:
    if len(names) > 8 or len(names) < 2:
        return listed(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _spaced(name: str) -> str:
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name)


def confusable(names: Iterable[str]) -> set[str]:
    """Those that only their underscores tell apart."""
    spaced = {name: _spaced(name) for name in names}
    counts = Counter(spaced.values())
    return {name for name, plain in spaced.items() if counts[plain] > 1}


class Names:
    """Names stay as typed in commands, unless the spec has a `table` or they are for print."""

    def __init__(
        self, table: Table | None, as_typed: Collection[str], *, for_print: bool = False
    ) -> None:
        self._table = table or Table()
        self._as_typed = as_typed
        self._is_readable = for_print or table is not None

    def of(self, name: str | None) -> str:
        """A component or a data set."""
        name = name or ""
        plain = _spaced(name) if self._is_readable and name not in self._as_typed else name
        return self._table.labels.get(name, plain)

    def joined(self, names: Iterable[str]) -> str:
        return joined([*map(self.of, names)])

    def row(self, variant: StoredVariant) -> str:
        name, parts = variant.name, [*map(self.of, variant.subject)]
        if name in self._table.labels or not (self._is_readable or variant.kind == "cumulative"):
            return self.of(name)
        match variant.kind:
            case "together" if len(parts) > _MOST_NAMED:
                return f"w/o {len(parts)} negligible parts"
            case "single" | "pair" | "together":
                return f"w/o {joined(parts)}"
            case "add_one":
                return f"only {parts[0]}"
            case "cumulative":
                return f"+ {parts[0]}"
            case "substitute" | "level":
                value = name.removeprefix(f"{variant.subject[0]}=")
                return f"{parts[0]} = {self.of(value)}"
        return (
            name.title()
            if name in ("full", "baseline")
            else self.of(name).replace("without ", "w/o ")
        )


def names_in(results: Results) -> Names:
    named = [*(v.name for v in results.variants), *(c.name for c in results.components)]
    every = [*named, *results.datasets] if results.table else []
    return Names(results.table, confusable(every))
