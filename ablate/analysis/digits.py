"""How many digits the noise supports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median_low

from ablate.spec.presentation import TableColumn

_MOST_FIXED_DECIMALS = 8
_MOST_SIGNIFICANT = 10


@dataclass(frozen=True)
class Digits:
    decimals: int
    factor: int = 1  # 100 for percentages

    @classmethod
    def fitting(
        cls, means: Iterable[float | None], deltas: Iterable[float | None], *noises: list[float]
    ) -> "Digits":
        """Two digits of the finest typical noise; without noise, four of the values themselves."""
        size = median_low([abs(mean) for mean in means if mean] or [1.0])
        finest = _decimals(size, _MOST_SIGNIFICANT)

        def typical(values: Iterable[float | None]) -> list[int]:
            places = [_decimals(abs(value), 2) for value in values if value]
            places = [count for count in places if count <= finest]  # the rest is rounding error
            return [median_low(places)] if places else []

        wanted = [count for noise in noises for count in typical(noise)]
        return cls(max(0, *(wanted or [_decimals(size, 4), *typical(deltas)])))

    def styled(self, column: TableColumn) -> "Digits":
        fitted = max(0, self.decimals - 2 * column.percent)
        return Digits(
            fitted if column.digits is None else column.digits, 100 if column.percent else 1
        )

    def signed(self, number: float | None) -> str:
        return self.value(number, "+" if number else "")

    def interval(self, ends: tuple[float, float] | None) -> str:
        return f"[{self.signed(ends[0])}, {self.signed(ends[1])}]" if ends else ""

    def with_interval(self, number: float | None, ends: tuple[float, float] | None) -> str:
        return f"{self.signed(number)} {self.interval(ends)}".strip()

    def value(self, number: float | None, sign: str = "") -> str:
        if number is None:
            return ""
        number *= self.factor if abs(number) < 1e300 else 1
        if self.decimals <= _MOST_FIXED_DECIMALS and abs(number) < 1e12:
            if not round(number, self.decimals):  # a zero has no sign
                number, sign = 0.0, ""
            return f"{number + 0.0:{sign}.{self.decimals}f}"
        places = self.decimals + math.floor(math.log10(abs(number))) if number else 0
        return f"{number + 0.0:{sign}.{max(places, 0) if places < _MOST_SIGNIFICANT else 3}e}"


def _decimals(size: float, significant: int) -> int:
    return significant - 1 - math.floor(math.log10(size))
