"""Builds the Results that ablate's own runs would give."""

from ablate.store.results import (
    Hypothesis,
    Measure,
    Notice,
    Results,
    Run,
    StoredComponent,
    StoredVariant,
)

_SHOWN_SECONDARY = 3


def imported_results(
    name: str,
    metric: Measure,
    components: list[str],
    variants: list[StoredVariant],
    runs: list[Run],
    *,
    paired: bool,
    notices: list[Notice],
) -> Results:
    settings = {variant.off for variant in variants if variant.off is not None}
    is_factorial = len(components) > 1 and len(settings) == 2 ** len(components)
    others = dict.fromkeys(other for run in runs for other in run.metrics if other != metric.name)
    return Results(
        name=name,
        metric=metric,
        components=[StoredComponent(component) for component in components],
        variants=variants,
        runs=runs,
        seeds=sorted({run.seed for run in runs}, key=lambda seed: (isinstance(seed, str), seed)),
        pairs=[Hypothesis((v.subject[0], v.subject[1])) for v in variants if v.kind == "pair"],
        datasets=list(dict.fromkeys(run.dataset for run in runs if run.dataset)),
        design=["factorial"] if is_factorial else [],
        paired=paired,
        origin="imported",
        secondary=list(others)[:_SHOWN_SECONDARY],
        notices=list(dict.fromkeys(notices)),
    )
