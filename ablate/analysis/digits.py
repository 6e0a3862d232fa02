"""How many digits the noise supports."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import median_low

from ablate.spec.presentation import TableColumn

_MOST_FIXED_DECIMALS = 8
_MOST_SIGNIFICANT = 10
_MOST_NOISY_PLACES = 4  # before the point; from here on a figure gets an exponent
_ALIKE, _FAR = 3, 100  # ratios between the sizes of rows

Spread = tuple[float | None, float | None]  # a row's mean and std


@dataclass(frozen=True)
class Digits:
    decimals: int
    factor: int = 1  # 100 for percentages
    size: float | None = None  # of the rows that they were fitted to, if there may be others
    is_chosen: bool = False  # by the user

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
        if wanted and max(wanted) <= -_MOST_NOISY_PLACES:
            return cls(max(wanted))
        return cls(max(0, *(wanted or [_decimals(size, 4), *typical(deltas)])))

    @classmethod
    def of_column(
        cls, rows: list[Spread], deltas: list[Spread] | None = None, *, full: int = 0
    ) -> "Digits":
        """Fitted to full and the rows like it. `deltas` has each row's Δ and half its interval."""
        sizes = [_size(*row) for row in rows]
        size = sizes[full] or min(filter(None, sizes), default=1.0)
        alike = [at for at, own in enumerate(sizes) if own <= _ALIKE * size]
        own, gaps = [rows[at] for at in alike], [deltas[at] for at in alike] if deltas else []
        noises = ([noise for _, noise in pairs if noise] for pairs in (own, gaps))
        fitted = cls.fitting((mean for mean, _ in own), (delta for delta, _ in gaps), *noises)
        return replace(fitted, size=size)

    def of_row(self, mean: float | None, std: float | None = None) -> "Digits":
        """A row of quite another size than full has digits of its own."""
        if not self.size or not (size := _size(mean, std)):
            return self
        own = Digits.fitting([size], [], [std or 0]).styled(self._column)
        is_cut = self.decimals < min(own.decimals, _decimals(size * self.factor, 3))
        is_small = size * _ALIKE < self.size and is_cut and not self.is_chosen
        return own if is_small or size > _FAR * self.size else self

    def of_gap(self, mean: float | None, std: float | None, delta: float | None) -> "Digits":
        """For the Δ between a row and another: those of the larger."""
        other = (mean or 0) - (delta or 0)
        if _size(mean, std) * _ALIKE < abs(other):
            return self.of_row(other)
        return self.of_row(mean, std)

    @property
    def _column(self) -> TableColumn:
        return TableColumn(metric="any", percent=self.factor != 1)

    def styled(self, column: TableColumn) -> "Digits":
        fitted = self.decimals - 2 * column.percent
        fitted = fitted if self.decimals < 0 else max(0, fitted)
        decimals = fitted if column.digits is None else column.digits
        return Digits(decimals, 100 if column.percent else 1, self.size, column.digits is not None)

    def signed(self, number: float | None) -> str:
        return self.value(number, "+" if number else "")

    def interval(self, ends: tuple[float, float] | None) -> str:
        return f"[{self.signed(ends[0])}, {self.signed(ends[1])}]" if ends else ""

    def with_interval(self, number: float | None, ends: tuple[float, float] | None) -> str:
        return f"{self.signed(number)} {self.interval(ends)}".strip()

    def value(self, number: float | None, sign: str = "") -> str:
        if number is None:
            return ""
        if self.size and _FAR * self.size < abs(number) < math.inf:
            rough = Digits.fitting([number], [], [number / 10])  # three digits
            return rough.styled(self._column).value(number, sign)
        number *= self.factor if abs(number) < 1e300 else 1
        if self.decimals < 0 and not number:
            return "0"
        if 0 <= self.decimals <= _MOST_FIXED_DECIMALS and abs(number) < 1e12:
            if not round(number, self.decimals):  # a zero has no sign
                number, sign = 0.0, ""
            return f"{number + 0.0:{sign}.{self.decimals}f}"
        places = self.decimals + math.floor(math.log10(abs(number))) if number else 0
        return f"{number + 0.0:{sign}.{max(places, 0) if places < _MOST_SIGNIFICANT else 3}e}"


def _size(mean: float | None, std: float | None) -> float:
    return max(abs(mean or 0), std or 0)


def _decimals(size: float, significant: int) -> int:
    return significant - 1 - math.floor(math.log10(size))
