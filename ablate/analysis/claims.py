"""Hold results to claims, and to earlier results: the CI gate."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Literal

from ablate.analysis.judge import side_of
from ablate.analysis.pruning import compare
from ablate.analysis.report import UNDECIDED, Report, Subject
from ablate.analysis.stats.types import Interval
from ablate.errors import AblateError, ExitCode, at_scale, listed, on
from ablate.spec.model import Claim
from ablate.store.merge import runs_among
from ablate.store.narrowing import narrowed
from ablate.store.results import ExampleSet, Results, StoredVariant

CheckStatus = Literal["holds", "false", "inconclusive", "missing"]


@dataclass(frozen=True)
class Check:
    claim: str
    status: CheckStatus
    evidence: str


def exit_code(checks: Sequence[Check], *, inconclusive_passes: bool) -> ExitCode:
    statuses = {check.status for check in checks}
    if "missing" in statuses:
        return ExitCode.TRIALS_FAILED
    if "false" in statuses:
        return ExitCode.CLAIM_FALSE
    is_open = "inconclusive" in statuses and not inconclusive_passes
    return ExitCode.INCONCLUSIVE if is_open else ExitCode.DONE


def completeness(report: Report, results: Results) -> Check:
    counts = [astuple(one.trials) for one in (report, report.confirmation) if one]
    ok, failed, missing = map(sum, zip(*counts, strict=True))
    failed += sum(part.failed_in_tuning for part in (results, results.confirmation) if part)
    evidence = f"{ok:,} ok, {failed:,} failed, {missing:,} missing"
    evidence += f", {len(report.diverged):,} diverged" if report.diverged else ""
    lacking = len({run.trial or id(run) for run in results.runs if run.lacks_examples})
    evidence += f", {lacking:,} with examples that failed or didn't run" if lacking else ""
    return Check(
        "every trial ran", "missing" if failed or missing or lacking else "holds", evidence
    )


def checks_on(claims: Sequence[Claim], report: Report) -> Iterator[Check]:
    for claim in claims:
        names = report.components_declared if claim.every_component else [claim.component]
        if not names:
            raise AblateError("The results name no components, so none can be checked.")
        for dataset in [claim.dataset] if claim.dataset else report.datasets:
            yield from (_check(claim, name, dataset, report) for name in names)


def _check(claim: Claim, name: str | None, dataset: str | None, report: Report) -> Check:
    words = f"{' and '.join(claim.pair)} are" if claim.pair else str(name)
    words += f" {'is ' if claim.verdict == 'negligible' else ''}{claim.verdict}"
    words += f", by at least {claim.at_least:g}" if claim.at_least else ""
    words += on(dataset) + at_scale(report.scale)
    sign = -1 if claim.verdict in ("hurts", "redundant") else 1
    found: list[tuple[Subject, float | None]]
    if claim.pair:
        found = [(p, p.interaction) for p in report.pairs if {*p.components} == {*claim.pair}]
        noun, sign = "interaction", sign * report.metric.sign
    else:
        found, noun = [(c, c.gain) for c in report.components if c.name == name], "gain"
    subject, effect = next((one for one in found if one[0].dataset == dataset), (None, None))
    rows = (v for v in report.variants if v.dataset == dataset and not v.n and v.diverged)
    if subject and effect is None and (lost := [f"{v.name} {v.losses}" for v in rows]):
        return Check(words, "inconclusive", f"{listed(lost, 3)}; metric.diverged would score them")
    if subject is None or effect is None:
        return Check(words, "missing", "the results don't have it")
    digits, interval, bounds = report.digits_on(dataset), subject.interval, subject.bounds
    evidence = f"{subject.verdict}: {noun} {digits.with_interval(effect, interval)}"
    if claim.at_least and interval and bounds != interval:
        evidence += f", corrected {digits.interval(bounds)}"
    if subject.verdict == "identical":
        evidence += ", which a switch that isn't wired up would give too"
    status = _status(claim, subject.verdict, bounds, sign, report.metric.margin or 0)
    return Check(words, status, evidence)


def _status(
    claim: Claim, verdict: str, bounds: Interval | None, sign: int, margin: float
) -> CheckStatus:
    """`sign` makes the claimed direction positive."""
    if claim.verdict in ("negligible", "independent"):
        if verdict == claim.verdict:
            return "holds"
        is_beyond = bounds != (0, 0) and 1 in (side_of(bounds, margin, s) for s in (1, -1))
        return "false" if is_beyond else "inconclusive"
    side = side_of(bounds, claim.at_least, sign) if claim.at_least else None
    if side == -1 and verdict != "unmeasured":
        return "false"
    if side == 0 or verdict in UNDECIDED:
        return "inconclusive"
    return "holds" if verdict == claim.verdict else "false"


def regressions(new: Results, old: Results, report: Report) -> Iterator[Check]:
    """Whether the full method has got worse than it was, by more than the margin."""
    for what, now, then in (
        ("metrics", (new.metric.name, new.metric.goal), (old.metric.name, old.metric.goal)),
        ("points of the curve", new.metric.at or "the last", old.metric.at or "the last"),
        ("scales", new.scale, old.scale),
    ):
        if now != then:
            raise AblateError(f"--against: the results have different {what}, {now} and {then}.")
    if not set(report.datasets) & {run.dataset for run in old.runs}:
        raise AblateError("--against: the results have no data set in common.")
    for dataset in dict.fromkeys(run.dataset for run in old.runs):
        words = f"{new.metric.name} has not regressed{on(dataset)}{at_scale(new.scale)}"
        both = _side_by_side(new, old, dataset)
        if both is None:
            yield Check(words, "missing", "the full method has failed or missing trials")
            continue
        both, shared = _on_shared_examples(both)
        (change,) = compare(both, [("new", "old")])
        evidence = f"gain {report.digits_on(dataset).with_interval(change.gain, change.interval)}"
        evidence += f", margin {new.metric.margin:g}" if new.metric.margin else ", no margin"
        evidence += shared
        evidence += ", but it lost more runs" * (change.standing == "unstable")
        status: CheckStatus = "false" if change.is_refuted else "inconclusive"
        holds = change.loses_nothing or change.standing == "tied"
        if not holds and status == "inconclusive" and (new.least_examples or old.least_examples):
            evidence += ". Full stopped with its components: remove examples.min on both sides"
        yield Check(words, "holds" if holds else status, evidence)


def _on_shared_examples(both: Results) -> tuple[Results, str]:
    """On the examples that every run has tried, with words on that if it isn't all of them."""
    runs = [run for run in both.runs if run.scores]
    tried = [both.example_sets[r.example_set or 0].ids[: len(r.scores or [])] for r in runs]
    if not tried or not both.metric.per_example:
        return both, ""
    shared, count = sorted(set(tried[0]).intersection(*tried)), len(set().union(*tried))
    if not shared:
        raise AblateError("--against: the results have no example in common.")
    places = [{name: index for index, name in enumerate(own.ids)} for own in both.example_sets]
    both = narrowed(both, [[own[name] for name in shared if name in own] for own in places])
    grouped = runs[0].example_set  # as the new results group them
    runs = [replace(run, example_set=grouped) if run.scores else run for run in both.runs]
    words = f", on the {len(shared):,} of {count:,} examples that both have"
    return replace(both, runs=runs), words * (len(shared) < count)


def _side_by_side(new: Results, old: Results, dataset: str | None) -> Results | None:
    """Both full methods as the variants of one study."""
    sets: list[ExampleSet] = []
    sides = []
    for name, results in (("new", new), ("old", old)):
        wanted = results.reference, dataset
        runs = [run for run in runs_among(sets, results) if (run.variant, run.dataset) == wanted]
        if not runs or not all(run.has_result for run in runs):
            return None
        sides.append([replace(run, variant=name, trial=None) for run in runs])
    shared = {run.seed for run in sides[0]} & {run.seed for run in sides[1]}
    paired = new.paired and old.paired and len(shared) >= min(2, *map(len, sides))
    runs = [run for side in sides for run in side if run.seed in shared or not paired]
    return Results(
        name=new.name,
        metric=new.metric,
        components=[],
        variants=[StoredVariant("old", "full", ()), StoredVariant("new", "other", None)],
        runs=runs,
        seeds=list(dict.fromkeys(run.seed for run in runs)),
        test="paired",
        paired=paired,
        deterministic=new.deterministic and old.deterministic,
        example_sets=sets,
    )
