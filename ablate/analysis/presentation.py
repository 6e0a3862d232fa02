"""Match `table` and `reported` to the results. A name that matches nothing is a warning."""

from collections.abc import Iterable

from ablate.analysis.report import Quoted, Report
from ablate.errors import suggest
from ablate.store.results import Notice, Results


def add_presentation(report: Report, results: Results) -> None:
    def is_among(name: str, known: Iterable[str], where: str, noun: str) -> bool:
        if name not in (known := list(known)):
            words = f'{where} names no {noun} "{name}". {suggest(name, known)}'
            report.warnings.append(Notice("unknown_name", words))
        return name in known

    metrics = {report.metric.name: None, "seconds": None}
    metrics |= {name: None for v in report.variants for name in v.secondary | v.not_finite}
    for name, given in results.reported.items():
        where = f"reported.{name}"
        each = given.items() if results.datasets else [(None, given)]
        for dataset, figures in each:
            if dataset and not is_among(dataset, results.datasets, where, "data set"):
                continue
            figures = figures if isinstance(figures, dict) else {report.metric.name: figures}
            known = {
                metric: figure
                for metric, figure in figures.items()
                if is_among(metric, metrics, where, "metric") and not isinstance(figure, dict)
            }
            report.reported.append(Quoted(name, dataset, known))
    if table := results.table:
        names = [v.name for v in results.variants] + report.components_declared
        names += [*results.datasets, *results.reported, "together", "average"]
        for name in table.labels:
            is_among(name, names, "table.labels", "variant, component or data set")
        if table.columns:
            wanted = dict.fromkeys(column.metric for column in table.columns)
            wanted.pop(report.metric.name, None)
            report.secondary = [
                m for m in wanted if is_among(m, metrics, "table.columns", "metric")
            ]
