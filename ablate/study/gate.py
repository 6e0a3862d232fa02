"""Gather what `check` holds results to."""

from pathlib import Path

from pydantic import ValidationError

from ablate.analysis.analyse import analyse
from ablate.analysis.claims import (
    Check,
    checks_at_largest_scale,
    checks_on,
    claims_about,
    completeness,
    lapsed_checks,
    regressions,
)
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
    report = analyse(results)
    for claim in claims:
        if claim.dataset and claim.dataset not in report.datasets:
            remedy = suggest(claim.dataset, filter(None, report.datasets))
            raise AblateError(f'The results have no data set "{claim.dataset}". {remedy}')
    verdicts = [claim for claim in claims if not claim.metric]
    checks = [completeness(report), *checks_on(verdicts, report)]
    checks += checks_at_largest_scale(verdicts, results)
    limits = [claim for claim in claims if claim.metric]
    checks += (check for claim in limits for check in limit_checks(claim, results))
    checks += regressions(results, old, report) if old else []
    on_full = [claim for claim in limits if not claim.component]
    earlier = old.at_largest_scale() if old else []
    for larger in (part for part in results.at_largest_scale() if ablated(part)):
        for claim in on_full + claims_about(ablated(larger), limits):
            checks += limit_checks(claim, larger)
        if before := next((p for p in earlier if p.scale == larger.scale and ablated(p)), None):
            checks += regressions(larger, before, analyse(larger))
    checks += lapsed_checks(claims, results, on_full=bool(on_full or earlier))
    if len(checks) == 1 and checks[0].status == "holds":
        raise AblateError(
            "Nothing to check. Add claims to the spec, or use --against or --every-component."
        )
    if edits:
        evidence = f"{listed(edits, 3)}: run the study again"
        checks.insert(0, Check("the results are up to date", "missing", evidence))
    return report, checks
