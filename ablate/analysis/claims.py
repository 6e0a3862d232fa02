"""Hold results to claims, and to earlier results: the CI gate."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ablate.analysis.pruning import compare
from ablate.analysis.report import Interval, Report
from ablate.errors import AblateError, ExitCode, suggest
from ablate.spec.model import Claim
from ablate.store.results import Results, StoredComponent, StoredVariant

Status = Literal["holds", "false", "inconclusive", "missing"]


@dataclass(frozen=True)
class Finding:
    claim: str
    status: Status
    evidence: str


def exit_code(findings: Sequence[Finding], *, inconclusive_passes: bool) -> ExitCode:
    statuses = {finding.status for finding in findings}
    if "missing" in statuses:
        return ExitCode.TRIALS_FAILED
    if "false" in statuses:
        return ExitCode.CLAIM_FALSE
    is_open = "inconclusive" in statuses and not inconclusive_passes
    return ExitCode.INCONCLUSIVE if is_open else ExitCode.DONE


def completeness(report: Report) -> Finding:
    counts = [part.trials for part in (report, report.confirmation) if part]
    ok, failed, missing = (
        sum(getattr(c, key) for c in counts) for key in ("ok", "failed", "missing")
    )
    evidence = f"{ok:,} ok, {failed:,} failed, {missing:,} missing"
    return Finding("every trial ran", "missing" if failed or missing else "holds", evidence)


def findings_on(claims: Sequence[Claim], report: Report) -> Iterator[Finding]:
    for claim in claims:
        if claim.dataset and claim.dataset not in report.datasets:
            remedy = suggest(claim.dataset, filter(None, report.datasets))
            raise AblateError(f'The results have no data set "{claim.dataset}". {remedy}')
        names = report.components_declared if claim.every_component else [claim.component]
        if not names:
            raise AblateError("The results name no components, so none can be checked.")
        for dataset in [claim.dataset] if claim.dataset else report.datasets:
            for name in names:
                yield _finding(claim, name, dataset, report)
                rerun = report.confirmation
                if rerun and any(component.name == name for component in rerun.components):
                    yield _finding(claim, name, dataset, rerun)


def _finding(claim: Claim, name: str | None, dataset: str | None, report: Report) -> Finding:
    words = f"{' and '.join(claim.pair)} are" if claim.pair else str(name)
    words += f" {'is ' if claim.verdict == 'negligible' else ''}{claim.verdict}"
    words += f", by at least {claim.at_least:g}" if claim.at_least else ""
    words += f" on {dataset}" if dataset else ""
    words += f" at scale {report.scale}" if report.scale else ""
    sign = report.metric.sign
    found: list[tuple[str, float | None, Interval | None]]
    if claim.pair:
        pairs = (p for p in report.pairs if {*p.components} == {*claim.pair})
        found = [(p.verdict, p.interaction, p.interval) for p in pairs if p.dataset == dataset]
        noun, direction = "interaction", -sign if claim.verdict == "redundant" else sign
    else:
        rows = (c for c in report.components if c.name == name)
        found = [(c.verdict, c.gain, c.interval) for c in rows if c.dataset == dataset]
        noun, direction = "gain", -1 if claim.verdict == "hurts" else 1
    verdict, effect, interval = found[0] if found else ("", None, None)
    if effect is None:
        return Finding(words, "missing", "the results don't have it")
    digits = report.digits_on(dataset)
    evidence = f"{verdict}: {noun} {digits.signed(effect)}"
    evidence += f" {digits.interval(interval)}" if interval else ""
    if report.exact or verdict == "identical":
        interval = effect, effect
    bounds = sorted(direction * end for end in interval) if interval else None
    return Finding(words, _status(claim, verdict, bounds, report.metric.margin), evidence)


def _status(claim: Claim, verdict: str, bounds: list[float] | None, margin: float | None) -> Status:
    """`bounds` is the interval, turned so that the claimed direction is positive."""
    if claim.verdict in ("negligible", "independent"):
        if verdict in (claim.verdict, "identical"):
            return "holds"
        is_beyond = bounds and (bounds[0] >= (margin or 0) or bounds[1] <= -(margin or 0))
        return "false" if is_beyond else "inconclusive"
    if claim.at_least:
        if bounds and bounds[0] >= claim.at_least * (1 - 1e-9):
            return "holds"
        return "false" if bounds and bounds[1] < claim.at_least else "inconclusive"
    if verdict in ("inconclusive", "unmeasured"):
        return "inconclusive"
    return "holds" if verdict == claim.verdict else "false"


def regressions(new: Results, old: Results, report: Report) -> Iterator[Finding]:
    """Whether the full method has got worse than it was, by more than the margin."""
    for what, now, then in (
        ("metrics", (new.metric.name, new.metric.goal), (old.metric.name, old.metric.goal)),
        ("scales", new.scale, old.scale),
    ):
        if now != then:
            raise AblateError(f"--against: the results have different {what}, {now} and {then}.")
    if not set(report.datasets) & {run.dataset for run in old.runs}:
        raise AblateError("--against: the results have no data set in common.")
    for dataset in dict.fromkeys(run.dataset for run in old.runs):
        words = f"{new.metric.name} has not regressed" + (f" on {dataset}" if dataset else "")
        both = _side_by_side(new, old, dataset)
        if both is None:
            yield Finding(words, "missing", "the full method has failed or missing trials")
            continue
        (change,) = compare(both, [(frozenset(["old"]), frozenset())])
        digits = report.digits_on(dataset)
        evidence = f"gain {digits.signed(change.gain or 0)}"
        evidence += f" {digits.interval(change.interval)}" if change.interval else ""
        evidence += f", margin {new.metric.margin:g}" if new.metric.margin else ", no margin"
        status: Status = "false" if change.standing == "worse" else "inconclusive"
        yield Finding(words, "holds" if change.loses_nothing else status, evidence)


def _side_by_side(new: Results, old: Results, dataset: str | None) -> Results | None:
    """Both full methods as one study, in which the new one is "without old"."""
    sets, sides = list(new.example_sets), []
    sets += (examples for examples in old.example_sets if examples not in sets)
    for name, results in (("new", new), ("old", old)):
        full = next(row.name for row in results.variants if row.kind == "full")
        places: dict[int | None, int] = dict(enumerate(map(sets.index, results.example_sets)))
        runs = [run for run in results.runs if (run.variant, run.dataset) == (full, dataset)]
        if not runs or any(run.status != "ok" for run in runs):
            return None
        sides.append(
            [
                replace(run, variant=name, trial=None, example_set=places.get(run.example_set))
                for run in runs
            ]
        )
    shared = {run.seed for run in sides[0]} & {run.seed for run in sides[1]}
    paired = new.paired and old.paired and len(shared) >= min(2, *map(len, sides))
    runs = [run for side in sides for run in side if run.seed in shared or not paired]
    return Results(
        name=new.name,
        metric=new.metric,
        components=[StoredComponent("old")],
        variants=[StoredVariant("old", "full", ()), StoredVariant("new", "single", ("old",))],
        runs=runs,
        seeds=list(dict.fromkeys(run.seed for run in runs)),
        test="paired",
        paired=paired,
        deterministic=new.deterministic and old.deterministic,
        example_sets=sets,
    )
