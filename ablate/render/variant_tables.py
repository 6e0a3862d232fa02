"""The ablation table: variant · metric ± std · Δ."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, product

from ablate.analysis.digits import Digits
from ablate.analysis.report import ComponentResult, Report, VariantResult, on
from ablate.analysis.stats.types import Interval
from ablate.errors import counted, listed
from ablate.plan.designs import families_shown_as
from ablate.render.blocks import Cell, Column, Table, Tone

TONES: dict[str, Tone] = {
    "helps": "good",
    "better": "good",
    "hurts": "bad",
    "worse": "bad",
    "redundant": "warning",
    "complementary": "warning",
    "identical": "warning",
    "inconclusive": "muted",
    "unmeasured": "muted",
}
_GROUPS = {"full": 0, "single": 0, "other": 0, "baseline": 1, "add_one": 1}
_GROUPS |= {"substitute": 2, "level": 2, "pair": 3, "support": 4}
_BAR_HALF = 10
_LEGEND = {
    "~": "~ marks a Δ inside 2·std.",
    "†": "† interacts with another component: read its pair.",
}


def title_of(report: Report) -> str:
    metric = report.metric
    parts = [f"{'higher' if metric.goal == 'maximize' else 'lower'} is better"]
    parts += [f"margin {metric.margin:g}"] if metric.margin else []
    parts += [f"scale {report.scale}"] if report.scale else []
    return f"{report.name}: {metric.name} ({', '.join(parts)})"


def shown_variants(report: Report, dataset: str | None) -> list[VariantResult]:
    """Full first. The variants of larger designs appear as effects or steps instead."""
    rows = [v for v in report.variants if v.dataset == dataset and v.kind in _GROUPS]
    return sorted(rows, key=lambda v: (_GROUPS[v.kind], v.kind not in ("full", "baseline")))


def _grouped(variants: list[VariantResult], rows: list[list[Cell]]) -> list[list[list[Cell]]]:
    by_group = groupby(zip(variants, rows, strict=True), key=lambda both: _GROUPS[both[0].kind])
    return [[row for _, row in group] for _, group in by_group]


def row_verdict(report: Report, variant: VariantResult) -> Cell:
    """A single's verdict is on its component, a pair's on its interaction, any other's on Δ."""
    if variant.is_reference:
        return Cell()
    if not variant.n:
        return _no_result(variant)
    against_full, subject = verdict_cell(variant.verdict or ""), report.subject_of(variant)
    if subject is None:
        shared = Cell(f"same as {variant.same_as}", "muted", short="same trials")
        return shared if variant.same_as else against_full
    if isinstance(subject, ComponentResult):
        mark = " †" if subject.interacts_with else ""
        cell = verdict_cell(subject.verdict, subject.seeds_to_settle, subject.name, mark)
        delta = None if subject.gain is None else -report.metric.sign * subject.gain
    else:
        cell, delta = verdict_cell(subject.verdict, subject.seeds_to_settle), subject.delta
    if not subject.also_off or delta is None:
        return cell
    # Where dependents go too, the row's Δ is not the effect that the verdict is on.
    own = f"own Δ {report.digits_on(variant.dataset).signed(delta)}: {cell.short}"
    return replace(against_full, detail=own)


def _no_result(variant: VariantResult) -> Cell:
    return Cell("failed", "bad") if variant.failed else Cell("not run", "muted")


def verdict_cell(verdict: str, seeds: int | None = None, subject: str = "", mark: str = "") -> Cell:
    advice = f" (≈{seeds:,} seeds)" if seeds and verdict == "inconclusive" else ""
    words = f"{subject} {verdict}" if subject and verdict in ("helps", "hurts") else verdict
    return Cell(words + advice + mark, TONES.get(verdict, "plain"), verdict + mark)


def _name(variant: VariantResult) -> Cell:
    brought = [name for name in variant.off or () if name not in variant.subject]
    is_removal = variant.kind in ("single", "pair") and brought
    detail = f"also off: {listed(brought)}" if is_removal else None
    return Cell(variant.name, "strong" if variant.is_reference else "plain", detail=detail)


def _mean(variant: VariantResult, digits: Digits) -> str:
    if variant.mean is None:
        return ""
    spread = "" if variant.std is None else f" ± {digits.value(variant.std)}"
    return digits.value(variant.mean) + spread


def _delta(variant: VariantResult, digits: Digits) -> str:
    return "" if variant.delta is None else digits.signed(variant.delta)


def _spread_mark(variant: VariantResult) -> str:
    return "~" if variant.within_spread else ""


def interval_cell(interval: Interval | None, digits: Digits) -> Cell:
    text = digits.interval(interval) if interval else ""
    return Cell(text, short=text.replace(" ", ""))


def _bar(variant: VariantResult, reach: float, tone: Tone) -> Cell:
    marks = [" "] * _BAR_HALF + ["│"] + [" "] * _BAR_HALF
    if variant.delta is not None and reach:
        low, middle, high = (
            _BAR_HALF + round(_BAR_HALF * max(-1, min(1, value / reach)))
            for value in sorted((variant.delta, *(variant.interval or [variant.delta] * 2)))
        )
        for place in range(low, high + 1):
            marks[place] = "┼" if place == _BAR_HALF else "─"
        marks[middle] = "●"
    return Cell("".join(marks), tone)


def _ticks(variant: VariantResult, components: Sequence[str]) -> list[Cell]:
    if variant.off is None:
        others = "✓" if variant.subject else ""  # unknown for another tool's variant
        return [Cell("altered" if name in variant.subject else others) for name in components]
    return [Cell("–" if name in variant.off else "✓") for name in components]


def variant_table(report: Report, dataset: str | None, title: str, *, ticks: bool = False) -> Table:
    variants, digits = shown_variants(report, dataset), report.digits_on(dataset)
    ticked = report.components_declared if ticks else []
    reach = max((abs(end) for v in variants for end in v.interval or [v.delta or 0]), default=0)
    rows = []
    secondary = [_secondary_cells(variants, name) for name in report.secondary]
    for place, variant in enumerate(variants):
        verdict = row_verdict(report, variant)
        tone = verdict.tone if verdict.tone in ("good", "bad") else "plain"
        rows.append(
            [
                _name(variant),
                *_ticks(variant, ticked),
                Cell(str(variant.n), "warning" if variant.failed else "plain"),
                Cell(_mean(variant, digits), "strong" if variant.is_reference else "plain"),
                *(column[place] for column in secondary),
                Cell(_delta(variant, digits), tone),
                Cell(_spread_mark(variant), "muted"),
                interval_cell(variant.interval, digits),
                _bar(variant, reach, tone),
                verdict,
            ]
        )
    columns = [
        Column("variant", "text"),
        *(Column(name, "tick") for name in ticked),
        Column("n"),
        _metric_column(report, variants),
        *(Column(name, "extra") for name in report.secondary),
        Column("Δ"),
        Column("", "mark"),
        Column("95% interval"),
        Column("", "bar"),
        Column("verdict", "text"),
    ]
    marks = "".join(row[-4].text + row[-1].text + (row[-1].detail or "") for row in rows)
    notes = _notes(report, variants, marks)
    return Table(title, columns, _grouped(variants, rows), notes).without_empty_columns()


def _secondary_cells(variants: list[VariantResult], name: str) -> list[Cell]:
    means = [v.secondary.get(name, v.seconds if name == "seconds" else None) for v in variants]
    digits = Digits.fitting(means, [])
    return [Cell("" if mean is None else digits.value(mean)) for mean in means]


def _notes(report: Report, variants: list[VariantResult], marks: str) -> list[str]:
    notes = [f"Δ is variant minus {variants[0].name}."]
    if any(variant.kind == "single" for variant in variants):
        notes.append("A removal's verdict is on the component removed.")
    notes += (words for mark, words in _LEGEND.items() if mark in marks)
    steps = {step.name for step in report.steps}
    if hidden := len({v.name for v in report.variants if v.kind not in _GROUPS} - steps):
        notes.append(f"The JSON and CSV formats list {counted(hidden, 'further variant')}.")
    return notes


def datasets_table(report: Report, title: str, *, ticks: bool = False) -> Table:
    """A column for each data set: mean ± std, over Δ and the verdict."""
    ticked = report.components_declared if ticks else []
    found = {(v.name, v.dataset): v for d in report.datasets for v in shown_variants(report, d)}
    variants = list({name: variant for (name, _), variant in found.items()}.values())
    variants.sort(key=lambda variant: _GROUPS[variant.kind])

    def cell(name: str, dataset: str | None) -> Cell:
        if (variant := found.get((name, dataset))) is None:
            return Cell()
        digits, verdict = report.digits_on(dataset), row_verdict(report, variant)
        parts = _delta(variant, digits), _spread_mark(variant), verdict.short or verdict.text
        detail = "; ".join(filter(None, [" ".join(filter(None, parts)), verdict.detail]))
        return Cell(_mean(variant, digits), verdict.tone, detail=detail or None)

    rows = [
        [_name(v), *_ticks(v, ticked), *(cell(v.name, dataset) for dataset in report.datasets)]
        for v in variants
    ]
    columns = [Column("variant", "text"), *(Column(name, "tick") for name in ticked)]
    columns += (Column(str(dataset), "extra") for dataset in report.datasets)
    marks = "".join(cell.detail or "" for row in rows for cell in row[1:])
    notes = ["Each cell has mean ± std, then Δ and the verdict.", *_notes(report, variants, marks)]
    return Table(title, columns, _grouped(variants, rows), notes)


def step_tables(report: Report) -> Iterator[Table]:
    """Variants in a design's own order, each against the row above."""
    for dataset, (kind, family) in product(report.datasets, families_shown_as("steps").items()):
        steps = [step for step in report.steps if (step.kind, step.dataset) == (kind, dataset)]
        if not steps:
            continue
        own = {v.name: v for v in report.variants if v.dataset == dataset}
        variants = [own[steps[0].above], *(own[step.name] for step in steps)]
        digits = report.digits_on(dataset)
        rows = [
            [
                Cell(v.name),
                Cell(str(v.n), "warning" if v.failed else "plain"),
                Cell(_mean(v, digits)),
            ]
            for v in variants
        ]
        rows[0] += Cell(), Cell(), Cell() if variants[0].n else _no_result(variants[0])
        for row, step, variant in zip(rows[1:], steps, variants[1:], strict=True):
            verdict = verdict_cell(step.verdict, step.seeds_to_settle, step.component)
            row.append(Cell("" if step.delta is None else digits.signed(step.delta)))
            row += (
                interval_cell(step.interval, digits),
                verdict if variant.n else _no_result(variant),
            )
        columns = [Column("variant", "text"), Column("n"), _metric_column(report, variants)]
        columns += Column("Δ"), Column("95% interval"), Column("verdict", "text")
        table = Table(family.title + on(dataset), columns, [rows], [family.note])
        yield table.without_empty_columns()


def _metric_column(report: Report, variants: list[VariantResult]) -> Column:
    return Column(report.metric.name + " ± std" * any(v.std is not None for v in variants))
