"""From Results to the Report."""

import math
from collections import Counter
from dataclasses import replace

from ablate.analysis.checklist import checklist_of
from ablate.analysis.curves import mean_curves
from ablate.analysis.digits import Digits
from ablate.analysis.effects import effects_of, steps_of, suggested_pairs
from ablate.analysis.families import Families, families_of
from ablate.analysis.measurements import Measurements
from ablate.analysis.ordering import ordering_of
from ablate.analysis.overall import add_overall, with_losses_in_all
from ablate.analysis.pooling import pooled
from ablate.analysis.presentation import add_presentation
from ablate.analysis.readings import Reader
from ablate.analysis.report import Failure, Report, TrialCounts, VariantResult
from ablate.analysis.secondary import default_secondary
from ablate.analysis.together import together_of
from ablate.analysis.tuning import add_tuning
from ablate.analysis.verdicts import component_results, pair_results, variant_results
from ablate.analysis.warnings import dataset_warnings, study_warnings
from ablate.errors import AblateError, counted, suggest
from ablate.spec.model import Test
from ablate.spec.presentation import Table, TableColumn
from ablate.store.results import Notice, Results, Run

_TESTS = {
    "moderated": "seed-paired t tests on moderated variances, corrected for multiple comparisons",
    "paired": "seed-paired t tests with Holm's correction",
    "two_std": "the 2·std rule of thumb",
}


def analyse(results: Results, test: Test | None = None, *, of: Report | None = None) -> Report:
    """`of` is the report on the data sets that these results average."""
    if test and test != results.test:
        if results.least_seeds:
            raise AblateError(
                f"These seeds were chosen in rounds by the {results.test} test, so no other test "
                "keeps its error rate on them. Leave out --test."
            )
        results = replace(results, test=test)
    judged = families_of(results)
    datasets = [families.data for families in judged]
    distinct = [run for data in datasets for runs in data.runs for run in runs.values()]
    tally = Counter(run.status for run in distinct)
    report = Report(
        name=results.name,
        metric=results.metric,
        test=results.test,
        method=_method(results, datasets),
        exact=all(data.is_exact for data in datasets),
        scale=results.scale,
        datasets=[data.dataset for data in datasets],
        components_declared=[component.name for component in results.components],
        secondary=[],
        adaptive=results.least_seeds is not None,
        digits=[],
        provenance=results.provenance,
        trials=TrialCounts(tally["ok"], tally["failed"], tally["missing"] + tally["left_out"]),
        failures=_ended_as("failed", distinct),
        diverged=_ended_as("diverged", distinct),
        warnings=list(study_warnings(results, distinct)),
        ordering=ordering_of(datasets),
        paired=results.paired,
        table=results.table,
        aggregate=None if results.datasets else results.aggregate,
        confirmation=analyse(results.confirmation, test) if results.confirmation else None,
        other_scales=[analyse(r, None if r.least_seeds else test) for r in results.other_scales],
        earlier=[analyse(r, None if r.least_seeds else test) for r in results.earlier],
    )
    for families in judged:
        _add_dataset(report, families, of)
    twins = {(v.name, v.dataset) for v in report.variants if v.same_as}
    tuning = (r for s in results.searches if (s.variant, s.dataset) not in twins for r in s.runs)
    costs = [
        cost
        for cost in (*(r.cost for r in distinct), *(r.cost for r in tuning))
        if cost is not None
    ]
    report.cost = math.fsum(costs) if costs else None
    report.together = together_of(judged, report.variants)
    if results.tuning:
        untuned = analyse(results.untuned, test) if results.untuned else None
        add_tuning(report, results.tuning, untuned)
    returned = list(
        {
            name: None
            for variant in report.variants
            for name in variant.secondary | variant.not_finite
        }
    )
    report.secondary = (
        default_secondary(returned, distinct) if results.secondary is None else results.secondary
    )
    if absent := [name for name in report.secondary if name not in [*returned, "seconds"]]:
        words = f'No trial returned "{absent[0]}", which secondary names.'
        report.warnings.append(
            Notice("unknown_secondary", f"{words} {suggest(absent[0], returned)}")
        )
    add_presentation(report, results)
    if results.aggregate and results.datasets:
        average = pooled(results)
        add_overall(report, results, analyse(average, of=report) if average else None)
    report.checklist += checklist_of(report, results)
    if results.latest_for is not None:
        _narrow(report, set(results.latest_for))
    return report


def _ended_as(status: str, runs: list[Run]) -> list[Failure]:
    own = (run for run in runs if run.status == status)
    return [Failure(run.variant, run.dataset, run.seed, run.error or status) for run in own]


def _narrow(report: Report, names: set[str]) -> None:
    """Show only some components, with the verdicts that they had in their whole family."""
    report.variants = [v for v in report.variants if names.issuperset(v.subject)]
    report.components = [c for c in report.components if c.name in names]
    report.readings = [r for r in report.readings if names.issuperset(r.components)]
    report.together = report.tuning = None


def _add_dataset(report: Report, families: Families, of: Report | None) -> None:
    variants, pairs = list(variant_results(families)), list(pair_results(families))
    variants = with_losses_in_all(variants, of) if of else variants
    components, digits = list(component_results(families, pairs)), _digits(variants)
    column = (report.table or Table()).column(report.metric.name)
    if report.aggregate == "relative":  # of the two, only the average says so as yet
        column = TableColumn(
            metric="share", percent=True, digits=column.digits if column.percent else None
        )
    digits = digits.styled(column)
    report.digits.append(digits)
    report.variants += variants
    report.components += components
    report.pairs += pairs
    report.effects += effects_of(families)
    report.steps += steps_of(families)
    report.curves += mean_curves(families.data)
    report.readings += Reader(families, digits, variants, components, pairs).readings()
    report.suggested_pairs += suggested_pairs(families)
    report.warnings += dataset_warnings(families.data, variants, components)


def _digits(variants: list[VariantResult]) -> Digits:
    return Digits.of_column(
        [(v.mean, v.std) for v in variants],
        [(v.delta, v.interval and (v.interval[1] - v.interval[0]) / 2) for v in variants],
        full=next(at for at, variant in enumerate(variants) if variant.is_reference),
    )


def _method(results: Results, datasets: list[Measurements]) -> str:
    counts = [count for data in datasets for count in data.counts if count] or [0]
    least, most = min(counts), max(counts)
    noun = "seed" if results.paired else "run"
    n = counted(most, noun) if least == most else f"{least} to {counted(most, noun)}"
    if examples := datasets[0].examples:
        scored = counted(len(examples.ids), "example")
        tried = {examples.count(row) for row in range(len(datasets[0].runs))} - {0}
        if tried - {len(examples.ids)}:
            scored = f"{min(tried):,}{f' to {max(tried):,}' * (len(tried) > 1)} of {scored}"
        scored += f" in {counted(examples.group_count, 'group')}" if examples.group_count else ""
        scored += f" on {datasets[0].dataset}" if len(datasets) > 1 else ""
        covered = "the choice of examples and seeds" if most > 1 else "the choice of examples only"
        test = "t tests paired by example and seed, with Holm's correction"
        test = _TESTS["two_std"] if results.test == "two_std" else test
        if examples.stops_early(results):
            test = "t tests paired by example, corrected for their number and for stopping early"
        return f"n = {n} of {scored}. 95% intervals cover {covered}; verdicts come from {test}."
    if results.deterministic:
        return "The study is deterministic: one run each, and Δs are exact."
    if most < 2:
        return f"n = {n}, so there are no intervals or tests."
    unpaired = noun == "run" and results.test != "two_std"
    test = "unpaired Welch tests with Holm's correction" if unpaired else _TESTS[results.test]
    rounds = ", in rounds that stop once decided" if results.least_seeds else ""
    return (
        f"Mean ± sample std over n = {n}. Verdicts come from {test}{rounds}. "
        "95% intervals cover the noise between runs on this data, not new data."
    )
