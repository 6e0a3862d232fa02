"""The questions that a reviewer asks, answered from the data or marked open."""

import shlex
from collections.abc import Iterator
from statistics import median_low

from ablate.analysis.report import UNDECIDED, Question, Report
from ablate.analysis.unsettled import adaptive_seeds
from ablate.analysis.warnings import criteria_changes
from ablate.errors import counted, listed
from ablate.store.results import Results

_NO_REASON, _NOT_ALL, _UNSETTLED = "No reason found for", "Not all can go of", "Not settled"


def checklist_of(report: Report, results: Results) -> Iterator[Question]:
    spec = shlex.quote(results.spec_path or "study.yaml")
    criteria = _criteria(results, spec)
    answers = {
        "Was each component ablated?": _coverage(report, spec),
        "How much noise is there on each Δ?": _noise(report, spec),
        "Does the ordering survive on another data set?": _ordering(report, spec),
        "What happens when two are removed together?": _pairs(report, spec),
        "Why keep a component that costs next to nothing to remove?": _idle(report, spec),
        "What would have led to dropping it, and was that fixed in advance?": criteria,
        "Was each variant tuned alike?": _tuning(report, results, spec),
    }
    for question, (answer, command) in answers.items():
        if command and results.origin == "imported":  # only a new study can add to such runs
            command = "start a study with ablate init"
        yield Question(question, command is None, answer, command)


Answer = tuple[str, str | None]  # the text, and the command if the question is open


def _coverage(report: Report, spec: str) -> Answer:
    declared = report.components_declared
    if not declared:
        return "The variants' names don't say which components they lack.", "ablate init"
    now = {c.name for c in report.components if c.gain is not None}
    now |= {v.subject[0] for v in report.variants if v.kind == "single" and v.diverged}
    before = {c.name for old in report.earlier for c in old.components if c.gain is not None} - now
    answer = f"{len(now | before)} of {len(declared)}"
    answer += f", {len(before)} of them on earlier code" if before else ""
    if untested := [name for name in declared if name not in now | before]:
        return f"{answer}; not {listed(untested)}.", f"ablate run {spec}"
    return f"Yes, {answer}.", None


def _noise(report: Report, spec: str) -> Answer:
    if report.exact:
        return "None: the study is declared deterministic.", None
    rows = [v for v in report.variants if v.interval and v.is_headline]
    if not rows:
        return "Not measured.", f"set seeds: 3, then ablate run {spec}"
    widths = [(v.interval[1] - v.interval[0]) / 2 for v in rows if v.interval]
    digits = report.digits_on(rows[0].dataset)
    typical, widest = digits.value(median_low(widths)), digits.value(max(widths))
    return f"The 95% intervals are typically ±{typical}, and at most ±{widest}.", None


def _tuning(report: Report, results: Results, spec: str) -> Answer:
    if not (tuning := report.tuning):
        unknown = results.origin == "imported"
        answer = "That is not recorded." if unknown else "No: all have the settings of full."
        return answer, f"add tune, then ablate run {spec}"
    if waiting := {row.name: None for row in tuning.variants if row.settings is None}:
        return f"Not yet: {listed(waiting)} had too few runs.", f"ablate run {spec}"
    answer = f"Yes: {counted(tuning.runs, 'run')} each over {listed(tuning.over)}"
    answer += f", judged by {tuning.by.name} on seeds that the table doesn't use."
    if keys := {key: None for row in tuning.variants for key in row.at_edge}:
        return answer, f"widen the range of {listed(keys)}, then ablate run {spec}"
    return answer, None


def _ordering(report: Report, spec: str) -> Answer:
    if report.ordering is None:
        return "Only one data set has results.", f"add datasets, then ablate run {spec}"
    is_open = report.ordering.verdict == "unmeasured"
    return report.ordering.text, f"set seeds: 3, then ablate run {spec}" if is_open else None


def _pairs(report: Report, spec: str) -> Answer:
    verdicts: list[str] = [pair.verdict for pair in report.pairs if pair.interaction is not None]
    verdicts = verdicts or [e.verdict for e in report.effects if len(e.components) == 2]
    if not verdicts and (both := report.together) and both.delta is not None:
        return f"The {len(both.components):,} negligible ones at once: {both.verdict}.", None
    if not verdicts:
        named = report.suggested_pairs[0].components if report.suggested_pairs else ("a", "b")
        return "No pair has run.", f"add pairs: [[{', '.join(named)}]], then ablate run {spec}"
    tally = ", ".join(f"{verdicts.count(v)} {v}" for v in dict.fromkeys(verdicts))
    answer = f"{counted(len(verdicts), 'pair')} measured: {tally}."
    return answer, _more_evidence(report, spec) if set(verdicts) <= {*UNDECIDED} else None


def _idle(report: Report, spec: str) -> Answer:
    verdicts: dict[str, set[str]] = {}
    for component in report.components:
        if component.gain is not None:
            verdicts.setdefault(component.name, set()).add(component.verdict)
    if not verdicts:
        return "No component has been measured.", f"ablate run {spec}"
    covering = {name for p in report.pairs if p.verdict == "redundant" for name in p.components}
    needed = {r.components[0] for r in report.readings if r.kind == "prerequisite"}
    groups: dict[str, list[str]] = {}
    for name, found in verdicts.items():
        if "helps" in found:
            reason = "Shown to help on only some data sets" if len(found) > 1 else ""
        elif name in needed:
            reason = "Needed by another"
        elif name in covering and "hurts" not in found:
            reason = "Covers for another"
        elif report.together and report.together.verdict == "worse" and found == {"negligible"}:
            reason = _NOT_ALL
        else:
            reason = _UNSETTLED if found & {*UNDECIDED} else _NO_REASON
        if reason:
            groups.setdefault(reason, []).append(name)
    answer = " ".join(f"{reason}: {listed(names)}." for reason, names in groups.items())
    if _NO_REASON in groups or _NOT_ALL in groups:
        return answer, f"ablate prune {spec}"
    if _UNSETTLED in groups:
        return answer, _more_evidence(report, spec)
    return answer or "There is none: each component helps.", None


def _more_evidence(report: Report, spec: str) -> str:
    steps = [] if report.metric.margin else ["set metric.margin"]
    if report.metric.per_example:
        steps.append("add examples")
    elif not report.exact and not (report.adaptive and report.trials.missing):
        steps.append(f"set {adaptive_seeds(report.components, report.variants)}")
    return f"{' and '.join(steps)}, then ablate run {spec}" if steps else f"ablate run {spec}"


def _criteria(results: Results, spec: str) -> Answer:
    margin, first = results.metric.margin, results.criteria
    if margin is None:
        return "No margin is set.", f"set metric.margin, then ablate run {spec}"
    answer = f"An effect inside ±{margin:g}."
    if first is None:
        return f"{answer} When that was fixed is not recorded.", f"ablate run {spec}"
    if changes := criteria_changes(results):
        return f"{answer} No: {'; '.join(changes)}.", None
    if first.after_results:
        return f"{answer} No: some trials had run before it was recorded.", None
    return f"{answer} Yes, it was recorded before the first trial, on {first.recorded[:10]}.", None
