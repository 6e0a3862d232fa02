"""What tuning chose, where that is in doubt, and what it did to the verdicts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ablate.analysis.names import Names
from ablate.analysis.report import (
    UNDECIDED,
    Reading,
    Report,
    TunedVariant,
    TuningResult,
    VariantResult,
)
from ablate.errors import counted, listed, on
from ablate.spec.patch import shown
from ablate.spec.tuning import is_amount
from ablate.store.results import Notice, StoredSearch, Tuning


def add_tuning(report: Report, tuning: Tuning, untuned: Report | None) -> None:
    searches = {(search.variant, search.dataset): search for search in tuning.searches}
    before = {(v.name, v.dataset): v for v in untuned.variants} if untuned else {}
    rows = []
    for index, variant in enumerate(report.variants):
        search, old = (
            searches[variant.name, variant.dataset],
            before.get((variant.name, variant.dataset)),
        )
        settings = None if search.chosen is None else tuning.named(search.chosen)
        report.variants[index] = replace(variant, tuned=settings)
        row = TunedVariant(
            name=variant.name,
            dataset=variant.dataset,
            settings=settings,
            at_edge=[*_edges(tuning, search)],
            tried=[(tuning.named(run.setting), run.score) for run in search.runs],
        )
        if untuned and old and old.verdict and old.delta is not None and old.off == variant.off:
            row.untuned_delta, row.untuned_verdict = old.delta, _verdict(untuned, old)
            now = _verdict(report, variant)
            # More seeds may settle a verdict too, which is not tuning's doing.
            is_fair = old.n >= variant.n or row.untuned_verdict not in UNDECIDED
            differs = now not in (None, "unmeasured", row.untuned_verdict)
            row.changes_verdict = differs and is_fair and old.delta != variant.delta
            if row.changes_verdict and variant.kind == "single":
                report.readings.append(_change(report, variant, row))
        rows.append(row)
    report.tuning = TuningResult(tuning.by, tuning.runs, tuning.over, rows)
    report.method += (
        f" Each variant has its own settings ({listed(tuning.over)}), chosen by {tuning.by.name} "
        f"in {counted(tuning.runs, 'run')} on other seeds. Verdicts are about the settings that "
        "were found, which may not be the best; intervals leave out the luck of tuning."
    )
    report.warnings += _warnings(report, tuning, rows, [searches[r.name, r.dataset] for r in rows])


def _verdict(report: Report, variant: VariantResult) -> str | None:
    """As in the table: a removal's is on its component."""
    subject = report.subject_of(variant) if variant.kind == "single" else None
    return subject.verdict if subject and not subject.also_off else variant.verdict


def _change(report: Report, variant: VariantResult, row: TunedVariant) -> Reading:
    signed = report.digits_on(variant.dataset).signed
    name = Names(report.table, report.confusable).row(variant)
    text = (
        f'Tuning changed the verdict on {name} from "{row.untuned_verdict}" to '
        f'"{_verdict(report, variant)}": Δ was {signed(row.untuned_delta)}, and is '
        f"{signed(variant.delta)}."
    )
    return Reading("tuning_changed_verdict", variant.subject, False, text, variant.dataset)


def _edges(tuning: Tuning, search: StoredSearch) -> Iterator[str]:
    """Of two values, each is an edge, and below 0 there is seldom anything to try."""
    for (key, values), place in zip(tuning.over.items(), search.chosen or (), strict=False):
        is_range = len(values) > 2 and all(map(is_amount, values))
        if is_range and place in (0, len(values) - 1) and values[place] != 0:
            yield key


def _warnings(
    report: Report, tuning: Tuning, rows: list[TunedVariant], searches: list[StoredSearch]
) -> Iterator[Notice]:
    if names := [row.name + on(row.dataset) for row in rows if row.settings is None]:
        yield Notice("not_tuned", f"Not tuned yet, so without results: {listed(names)}.")
    edges = defaultdict(list)
    for row in rows:
        for key in row.at_edge:
            edges[f"{key} = {shown((row.settings or {})[key])}"].append(row.name + on(row.dataset))
    for setting, names in edges.items():
        words = f"{setting} is at the edge of its range for {listed(names)}"
        yield Notice("tuned_at_edge", f"{words}. A better value may lie beyond it.")
    if errors := {s.variant + on(s.dataset): r.error for s in searches for r in s.runs if r.error}:
        words = f"Tuning runs of {listed(errors)} failed, and count as bad settings"
        yield Notice("tuning_failed", f"{words}: {listed(dict.fromkeys(errors.values()), 3)}")
    lost = (s for s in searches if s.chosen and all(run.score is None for run in s.runs))
    if names := [search.variant + on(search.dataset) for search in lost]:
        yield Notice("tuning_diverged", f"Every tuning run of {listed(names)} diverged.")
    if keys := [key for axis, key in enumerate(tuning.over) if _is_inert(axis, searches)]:
        words = f"Tuning {listed(keys)} never changed {tuning.by.name}."
        yield Notice("tuning_inert", f"{words} The setting is inert, or isn't wired up.")
    if tuning.by.name == report.metric.name:
        words = f"Settings were chosen on {tuning.by.name} itself, which flatters it."
        yield Notice("tuned_on_itself", f"{words} Set tune.by to a metric on other data.")


def _is_inert(axis: int, searches: list[StoredSearch]) -> bool:
    """Whether some runs differ in this setting alone, and all such runs tie."""
    alike = defaultdict(list)
    for index, search in enumerate(searches):
        for run in search.runs:
            alike[index, run.seed, run.setting[:axis], run.setting[axis + 1 :]].append(run.score)
    rivals = [set(scores) for scores in alike.values() if len(scores) > 1 and {*scores} != {None}]
    return len(rivals) > 1 and all(len(scores) == 1 for scores in rivals)
