"""Gather what `check` holds results to."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from ablate.analysis.analyse import analyse
from ablate.analysis.claims import Check, checks_on, completeness, regressions
from ablate.analysis.limits import limit_checks
from ablate.analysis.report import Report
from ablate.errors import AblateError, listed, suggest
from ablate.spec.load import load_spec
from ablate.spec.model import Claim
from ablate.store.choices import Choices
from ablate.store.contrasts import ablated
from ablate.store.results import Results
from ablate.store.sources import rechosen
from ablate.study.edits import edits_since


def hold(
    results: Results,
    file: Path,
    spec_path: Path | None,
    old: Results | None,
    choices: Choices,
    *,
    every_component: bool,
) -> tuple[Report, list[Check]]:
    spec = load_spec(spec_path, needs_entry=False) if spec_path else None
    edits = edits_since(results, file, spec)
    if spec:
        claims, metric = list(spec.claims), spec.metric
        if choices.metric in (None, metric.name):  # options win over the spec
            goal, margin = choices.goal or metric.goal, choices.margin or metric.margin
            results = rechosen(results, Choices(metric=metric.name, goal=goal, margin=margin))
    else:
        try:
            claims = [Claim.model_validate(c) for c in results.spec.get("claims", [])]
        except (ValidationError, TypeError):
            raise AblateError("The recorded claims are damaged. Give them with --spec.") from None
    if every_component:
        claims.append(Claim(every_component="helps"))
    results = replace(results, table=None)  # evidence is in the claims' own units
    report = analyse(results)
    for claim in claims:
        if claim.dataset and claim.dataset not in report.datasets:
            remedy = suggest(claim.dataset, filter(None, report.datasets))
            raise AblateError(f'The results have no data set "{claim.dataset}". {remedy}')
    checks = [completeness(report, results), *_checks(claims, results, report, old)]
    if edits:
        evidence = f"{listed(edits, 3)}: run the study again"
        checks.insert(0, Check("the results are up to date", "missing", evidence))
    if len(checks) == 1 and checks[0].status == "holds":
        raise AblateError(
            "Nothing to check. Add claims to the spec, or use --against or --every-component."
        )
    return report, checks


def _checks(
    claims: list[Claim], results: Results, report: Report, old: Results | None
) -> Iterator[Check]:
    verdicts = [claim for claim in claims if not claim.metric]
    limits = [claim for claim in claims if claim.metric]
    yield from checks_on(verdicts, report)
    for claim in limits:
        yield from limit_checks(claim, results)
    if old:
        yield from regressions(results, old, report)

    # What has been ablated at the largest scale must hold there too.
    on_full = [claim for claim in limits if not claim.component]
    earlier = [part for part in old.at_largest_scale() if ablated(part)] if old else []
    for larger in filter(ablated, results.at_largest_scale()):
        there, done = analyse(larger), ablated(larger)
        pairs = [{*pair.components} for pair in there.pairs if pair.interaction is not None]
        on_pairs = [claim for claim in verdicts if {*(claim.pair or ())} in pairs]
        yield from checks_on(on_pairs + _about(done, verdicts), there)
        for claim in on_full + _about(done, limits):
            yield from limit_checks(claim, larger)
        if before := next((part for part in earlier if part.scale == larger.scale), None):
            yield from regressions(larger, before, there)
    lapsed = {*results.lapsed}
    is_about_pairs = any(lapsed >= {*claim.pair} for claim in claims if claim.pair)
    if lapsed and (on_full or earlier or is_about_pairs or _about(lapsed, claims)):
        evidence = f"the runs of {listed(results.lapsed)} no longer hold: run ablate confirm"
        yield Check("the largest scale is up to date", "missing", evidence)


def _about(names: set[str], claims: list[Claim]) -> list[Claim]:
    return [
        claim.model_copy(update={"component": name, "every_component": None})
        for claim in claims
        for name in sorted(names)
        if claim.every_component or name == claim.component
    ]
