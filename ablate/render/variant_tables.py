"""The ablation table: variant · metric ± std · Δ."""

from collections.abc import Sequence
from itertools import groupby

from ablate.analysis.digits import Digits
from ablate.analysis.report import Interval, Report, VariantResult
from ablate.errors import counted, listed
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
    """Full first. The cells of larger designs appear as effects instead."""
    rows = [v for v in report.variants if v.dataset == dataset and v.kind in _GROUPS]
    return sorted(rows, key=lambda v: (_GROUPS[v.kind], v.kind not in ("full", "baseline")))


def _grouped(variants: list[VariantResult], rows: list[list[Cell]]) -> list[list[list[Cell]]]:
    by_group = groupby(zip(variants, rows, strict=True), key=lambda both: _GROUPS[both[0].kind])
    return [[row for _, row in group] for _, group in by_group]


class VerdictCells:
    """A single's verdict is on its component, a pair's on its interaction, any other's on Δ."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._components = {(c.dataset, c.name): c for c in report.components}
        self._pairs = {(pair.dataset, frozenset(pair.components)): pair for pair in report.pairs}

    def of(self, variant: VariantResult) -> Cell:
        if variant.kind == "full":
            return Cell()
        if not variant.n:
            return Cell("failed", "bad") if variant.failed else Cell("not run", "muted")
        dataset, about = variant.dataset, variant.subject
        if variant.kind == "single" and (component := self._components.get((dataset, about[0]))):
            mark = " †" if component.interacts_with else ""
            subject = f"{component.name} " if component.verdict in ("helps", "hurts") else ""
            cell = verdict_cell(component.verdict, component.seeds_to_settle, subject, mark)
            if component.also_off and component.gain is not None:
                return self._own(cell, variant, -self._report.metric.sign * component.gain)
            return cell
        if variant.kind == "pair" and (pair := self._pairs.get((dataset, frozenset(about)))):
            cell = verdict_cell(pair.verdict, pair.seeds_to_settle)
            if pair.also_off and pair.delta is not None:
                return self._own(cell, variant, pair.delta)
            return cell
        if variant.same_as:
            return Cell(f"same as {variant.same_as}", "muted", short="same trials")
        return verdict_cell(variant.verdict or "", None)

    def _own(self, cell: Cell, variant: VariantResult, delta: float) -> Cell:
        """Where dependents go too, the row's Δ is not the effect that the verdict is on."""
        joint = verdict_cell(variant.verdict or "")
        own = f"own Δ {self._report.digits_on(variant.dataset).signed(delta)}: {cell.short}"
        return Cell(joint.text, joint.tone, joint.text, detail=own)


def verdict_cell(verdict: str, seeds: int | None = None, subject: str = "", mark: str = "") -> Cell:
    advice = f" (≈{seeds:,} seeds)" if seeds and verdict == "inconclusive" else ""
    return Cell(f"{subject}{verdict}{advice}{mark}", TONES.get(verdict, "plain"), verdict + mark)


def _name(variant: VariantResult) -> Cell:
    brought = [name for name in variant.off or () if name not in variant.subject]
    is_removal = variant.kind in ("single", "pair") and brought
    detail = f"also off: {listed(brought)}" if is_removal else None
    return Cell(variant.name, "strong" if variant.kind == "full" else "plain", detail=detail)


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
    verdicts, ticked = VerdictCells(report), report.components_declared if ticks else []
    reach = max((abs(end) for v in variants for end in v.interval or [v.delta or 0]), default=0)
    rows = []
    secondary = [_secondary_cells(variants, name) for name in report.secondary]
    for place, variant in enumerate(variants):
        verdict = verdicts.of(variant)
        tone = verdict.tone if verdict.tone in ("good", "bad") else "plain"
        rows.append(
            [
                _name(variant),
                *_ticks(variant, ticked),
                Cell(str(variant.n), "warning" if variant.failed else "plain"),
                Cell(_mean(variant, digits), "strong" if variant.kind == "full" else "plain"),
                *(column[place] for column in secondary),
                Cell(_delta(variant, digits), tone),
                Cell(_spread_mark(variant), "muted"),
                interval_cell(variant.interval, digits),
                _bar(variant, reach, tone),
                verdict,
            ]
        )
    has_std = any(variant.std is not None for variant in variants)
    columns = [
        Column("variant", "text"),
        *(Column(name, "tick") for name in ticked),
        Column("n"),
        Column(report.metric.name + " ± std" * has_std),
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
    if hidden := len({v.name for v in report.variants if v.kind not in _GROUPS}):
        notes.append(f"The JSON and CSV formats list {counted(hidden, 'further cell')}.")
    return notes


def datasets_table(report: Report, title: str, *, ticks: bool = False) -> Table:
    """A column for each data set: mean ± std, over Δ and the verdict."""
    verdicts, ticked = VerdictCells(report), report.components_declared if ticks else []
    found = {(v.name, v.dataset): v for d in report.datasets for v in shown_variants(report, d)}
    variants = list({name: variant for (name, _), variant in found.items()}.values())
    variants.sort(key=lambda variant: _GROUPS[variant.kind])

    def cell(name: str, dataset: str | None) -> Cell:
        if (variant := found.get((name, dataset))) is None:
            return Cell()
        digits, verdict = report.digits_on(dataset), verdicts.of(variant)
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
