"""Match `table` and `reported` to the results. A name that matches nothing is a warning."""

from collections.abc import Iterable

from ablate.analysis.report import Quoted, Report
from ablate.errors import on, suggest
from ablate.store.results import Notice, Results


def _in_own_units(report: Report, quoted: Quoted) -> Quoted:
    """Without any percentage that stands among fractions, or fraction among percentages."""
    rows, kept = [v for v in report.variants if v.dataset == quoted.dataset], {}
    for metric, figure in quoted.figures.items():
        found = (v.mean if metric == report.metric.name else v.mean_of(metric) for v in rows)
        means = [abs(mean) for mean in found if mean is not None]
        low, high, size = min(means, default=0), max(means, default=0), abs(figure)
        is_percent = report.table and report.table.column(metric).percent
        if 0 < high <= 1 < size <= 100 and (is_percent or size > 30 * high):
            meant = figure / 100
        elif 0 < size <= 1 < low and high <= 100 and 0.8 * low < 100 * size < 1.25 * high:
            meant = figure * 100
        else:
            kept[metric] = figure
            continue
        words = (
            f"reported.{quoted.name}: {metric} {figure:g}{on(quoted.dataset)} is left out, since "
            f"the runs give up to {high:.3g}. Write it in their units, such as {meant:g}."
        )
        report.warnings.append(Notice("other_units", words))
    return Quoted(quoted.name, quoted.dataset, kept)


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
            report.reported.append(_in_own_units(report, Quoted(name, dataset, known)))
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
