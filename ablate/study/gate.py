"""Gather what `check` holds results to."""

from pathlib import Path

from pydantic import ValidationError

from ablate.analysis.analyse import analyse
from ablate.analysis.claims import Check, checks_on, completeness, regressions
from ablate.analysis.report import Report
from ablate.errors import AblateError
from ablate.spec.load import load_spec
from ablate.spec.model import Claim
from ablate.store.choices import Choices
from ablate.store.results import Results
from ablate.store.sources import rechosen


def hold(
    results: Results,
    spec_path: Path | None,
    old: Results | None,
    choices: Choices,
    *,
    every_component: bool,
) -> tuple[Report, list[Check]]:
    if spec_path:
        spec = load_spec(spec_path, needs_entry=False)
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
    checks = [completeness(report), *checks_on(claims, report)]
    if old:
        checks += regressions(results, old, report)
    if len(checks) == 1 and checks[0].status == "holds":
        raise AblateError(
            "Nothing to check. Add claims to the spec, or use --against or --every-component."
        )
    return report, checks
