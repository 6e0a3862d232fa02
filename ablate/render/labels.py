"""What rows, components, data sets and metrics are called, and the digits of their figures."""

import re

from ablate.analysis.digits import Digits
from ablate.analysis.reasoner import joined
from ablate.analysis.report import Report, VariantResult
from ablate.spec.goals import Goal, known_goal
from ablate.spec.presentation import Table

_MOST_NAMED = 3  # components in one row's name


class Labels:
    """Names stay as typed in commands, unless the spec has a `table` or they are for print."""

    def __init__(self, report: Report, *, for_print: bool = False) -> None:
        self._report = report
        self._table = report.table or Table()
        self._is_readable = for_print or report.table is not None

    def of(self, name: str | None) -> str:
        """A component or a data set."""
        plain = re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", name or "") if self._is_readable else name
        return self._table.labels.get(name or "", plain or "")

    def row(self, variant: VariantResult) -> str:
        name, parts = variant.name, [*map(self.of, variant.subject)]
        if name in self._table.labels or not self._is_readable:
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

    @property
    def full(self) -> str:
        return self.row(next(v for v in self._report.variants if v.is_reference))

    @property
    def average(self) -> str:
        usual = "% of full" if self._report.aggregate == "relative" else "Average"
        return self._table.labels.get("average", usual)

    def metric(self, name: str) -> str:
        if self._report.aggregate == "relative" and not self._report.overall:
            return self.average
        column = self._table.column(name)
        return column.label or self.of(name) + " (%)" * column.percent

    def digits(self, metric: str, dataset: str | None, rows: list[VariantResult]) -> Digits:
        if metric == self._report.metric.name:
            return self._report.digits_on(dataset)
        means = [row.mean_of(metric) for row in rows]
        if not self._is_readable:
            return Digits.fitting(means, [])
        stds = [std for row in rows if (std := row.secondary_std.get(metric))]
        is_whole = not stds and not any(mean % 1 for mean in means if mean)
        fitted = Digits(0) if is_whole else Digits.fitting(means, [], stds)
        return fitted.styled(self._table.column(metric))

    def goal(self, metric: str) -> Goal | None:
        if metric == self._report.metric.name:
            return self._report.metric.goal
        return self._table.column(metric).goal or known_goal(metric)

    @property
    def margin(self) -> str:
        metric = self._report.metric
        return f"{(metric.margin or 0) * self._report.digits[0].factor:g}"
