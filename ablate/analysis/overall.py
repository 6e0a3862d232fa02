"""The report on the data sets taken together, and each variant's wins and losses among them."""

from collections import Counter
from dataclasses import replace
from statistics import fmean

from ablate.analysis.pooling import dominant, scales_of
from ablate.analysis.report import Quoted, Report, VariantResult, losses_of
from ablate.errors import counted, listed
from ablate.store.results import Notice, Results


def wins_and_losses(report: Report) -> tuple[Counter[str], Counter[str]]:
    """By variant, the data sets on which its Δ is good and bad, whether established or not."""
    gains = [(v.name, report.metric.sign * v.delta) for v in report.variants if v.delta]
    return Counter(n for n, gain in gains if gain > 0), Counter(n for n, gain in gains if gain < 0)


def with_losses_in_all(averages: list[VariantResult], report: Report) -> list[VariantResult]:
    """One lost run costs the average a whole seed, which is not to be told as lost everywhere."""
    return [
        replace(row, losses_in_all=losses_of([v for v in report.variants if v.name == row.name]))
        if row.losses
        else row
        for row in averages
    ]


def add_overall(report: Report, results: Results, overall: Report | None) -> None:
    scales, metric = scales_of(results), report.metric.name
    if overall is None:
        cause = "It needs a seed on which full has run on each of two or more data sets."
        if results.least_examples:
            cause = (
                "Each data set stopped on its own verdicts, which biases it. Remove examples.min."
            )
        elif unscaled := [name for name in results.datasets if name not in scales]:
            cause = f"It is relative to full, which is missing or near 0 on {listed(unscaled)}."
        elif largest := dominant(results):
            cause = (
                f"The values on {largest} are over ten times those of a typical data set, and "
                "would decide it alone. Use aggregate: relative, or give them the same units."
            )
        report.warnings.append(Notice("no_average", f"There is no average. {cause}"))
        return
    report.overall = overall
    report.aggregate = results.aggregate
    overall.warnings = [w for w in overall.warnings if w.kind != "unknown_name"]
    report.warnings += (w for w in overall.warnings if w.kind == "not_averaged")
    wins, losses = wins_and_losses(report)
    overall.variants = [
        v if v.delta is None else replace(v, better_on=wins[v.name], worse_on=losses[v.name])
        for v in overall.variants
    ]
    for name in dict.fromkeys(quoted.name for quoted in report.reported):
        own = [q for q in report.reported if q.name == name and metric in q.figures]
        if len(own) == len(scales):
            mean = fmean(scales[quoted.dataset].of(quoted.figures[metric]) for quoted in own)
            overall.reported.append(Quoted(name, None, {metric: mean}))
    overall.method += (
        f" The average is over these {counted(len(scales), 'data set')}, seed by seed, "
        "and says nothing of others."
    )
