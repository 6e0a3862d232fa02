"""What rows, components, data sets and metrics are called, and the digits of their figures."""

from ablate.analysis.digits import Digits
from ablate.analysis.names import Names
from ablate.analysis.report import Report, VariantResult
from ablate.errors import listed
from ablate.spec.goals import Goal, known_goal


class Labels(Names):
    def __init__(self, report: Report, *, for_print: bool = False) -> None:
        super().__init__(report.table, report.confusable, for_print=for_print)
        self._report = report

    def named(self, name: str) -> str:
        """The row of that variant."""
        return next((self.row(v) for v in self._report.variants if v.name == name), name)

    def brought_along(self, row: VariantResult) -> str:
        """What `requires` switches besides the components in the row's name."""
        off = row.off or ()
        on = (name for name in self._report.components_declared if name not in off)
        state, names = ("on", on) if row.kind == "add_one" else ("off", off)
        if row.kind not in ("single", "pair", "add_one"):
            return ""
        brought = [self.of(name) for name in names if name not in row.subject]
        return f"also {state}: {listed(brought)}" if brought else ""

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
        stds = [row.secondary_std.get(metric) if self._is_readable else None for row in rows]
        full = next((at for at, row in enumerate(rows) if row.is_reference), 0)
        fitted = Digits.of_column([*zip(means, stds, strict=True)], full=full)
        if self._is_readable and not any(stds) and not any(mean % 1 for mean in means if mean):
            fitted = Digits(0)
        return fitted.styled(self._table.column(metric))

    def goal(self, metric: str) -> Goal | None:
        if metric == self._report.metric.name:
            return self._report.metric.goal
        return self._table.column(metric).goal or known_goal(metric)

    @property
    def margin(self) -> str:
        metric = self._report.metric
        return f"{(metric.margin or 0) * self._report.digits[0].factor:g}"
