"""The ablation table: variant · metric ± std · Δ."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from ablate.analysis.digits import Digits
from ablate.analysis.report import ComponentResult, Report, VariantResult
from ablate.analysis.stats.types import Interval
from ablate.errors import counted, listed, on
from ablate.plan.designs import families_shown_as
from ablate.render.blocks import Cell, Column, Tabular, Tone

_TONES: dict[str, Tone] = {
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
_GROUPS: dict[str, float] = {
    "full": 0,
    "single": 0,
    "other": 0,
    "together": 0.5,
    "baseline": 1,
    "add_one": 1,
}
_GROUPS |= {"substitute": 2, "level": 2, "pair": 3, "support": 4}
_BAR_HALF = 10
_LEGEND = {
    "~": "~ marks a Δ inside 2·std.",
    "†": "† interacts with another component: read its pair.",
}


def title_of(report: Report) -> str:
    metric = report.metric
    parts = [f"{'higher' if metric.goal == 'maximize' else 'lower'} is better"]
    parts += [metric.at] if metric.at else []
    parts += ["each variant tuned"] if report.tuning else []
    parts += [f"margin {metric.margin:g}"] if metric.margin else []
    parts += [f"scale {report.scale}"] if report.scale else []
    return f"{report.name}: {metric.name} ({', '.join(parts)})"


def shown_variants(report: Report, dataset: str | None) -> list[VariantResult]:
    """Full first. The variants of larger designs appear as effects or steps instead."""
    rows = [v for v in report.variants if v.dataset == dataset and v.kind in _GROUPS]
    return sorted(rows, key=lambda v: (_GROUPS[v.kind], v.kind not in ("full", "baseline")))


def row_verdict(report: Report, variant: VariantResult) -> Cell:
    """A single's verdict is on its component, a pair's on its interaction, any other's on Δ."""
    if variant.is_reference:
        return Cell(variant.losses, "warning")
    against_full, subject = verdict_cell(variant.verdict or ""), report.subject_of(variant)
    if subject is None:
        shared = Cell(f"same as {variant.same_as}", "muted", short="same trials")
        return _if_measured(
            variant, shared if variant.same_as and variant.kind != "together" else against_full
        )
    if isinstance(subject, ComponentResult):
        mark = " †" if subject.interacts_with else ""
        cell = verdict_cell(subject.verdict, subject.price_to_settle, subject.name, mark)
        delta = None if subject.gain is None else -report.metric.sign * subject.gain
    else:
        cell, delta = verdict_cell(subject.verdict, subject.seeds_to_settle), subject.delta
    if not subject.also_off or delta is None:
        return _if_measured(variant, cell)
    # Where dependents go too, the row's Δ is not the effect that the verdict is on.
    own = f"own Δ {report.digits_on(variant.dataset).signed(delta)}: {cell.short}"
    return _if_measured(variant, replace(against_full, detail=own))


def _if_measured(variant: VariantResult, verdict: Cell) -> Cell:
    if variant.n:
        return replace(verdict, detail="; ".join(filter(None, [verdict.detail, variant.losses])))
    return Cell(variant.losses, "bad") if variant.tried else Cell("not run", "muted")


def verdict_cell(
    verdict: str, needs: int | str | None = None, subject: str = "", mark: str = ""
) -> Cell:
    needs = f"{needs:,} seeds" if isinstance(needs, int) else needs
    advice = f" (≈{needs})" if needs and verdict == "inconclusive" else ""
    words = f"{subject} {verdict}" if subject and verdict in ("helps", "hurts") else verdict
    return Cell(words + advice + mark, _TONES.get(verdict, "plain"), verdict + mark)


def _name(variant: VariantResult) -> Cell:
    brought = [name for name in variant.off or () if name not in variant.subject]
    is_removal = variant.kind in ("single", "pair") and brought
    detail = f"also off: {listed(brought)}" if is_removal else None
    return Cell(variant.name, "strong" if variant.is_reference else "plain", detail=detail)


def _tick(variant: VariantResult, component: str) -> str:
    if variant.off is None:  # unknown for another tool's variant, which has no subject
        return "altered" if component in variant.subject else "✓" * bool(variant.subject)
    return "–" if component in variant.off else "✓"


def _name_columns(variants: list[VariantResult], ticked: list[str]) -> list[Column]:
    ticks = (Column(name, [_tick(v, name) for v in variants], "tick") for name in ticked)
    return [Column("variant", map(_name, variants), "text"), *ticks]


def _mean(variant: VariantResult, digits: Digits) -> str:
    return " ± ".join(digits.value(x) for x in (variant.mean, variant.std) if x is not None)


def _mean_columns(report: Report, variants: list[VariantResult], digits: Digits) -> list[Column]:
    header = report.metric.name + " ± std" * any(v.std is not None for v in variants)
    means = [Cell(_mean(v, digits), "strong" if v.is_reference else "plain") for v in variants]
    counts = [Cell(str(v.n), "warning" if v.losses else "plain") for v in variants]
    if len({v.examples for v in variants if v.n}) < 2:
        return [Column("n", counts), Column(header, means)]
    examples = Column("examples", [f"{v.examples or 0:,}" for v in variants])
    return [
        *[Column("n", counts)] * any(v.n > 1 for v in variants),
        examples,
        Column(header, means),
    ]


def interval_column(ends: Iterable[Interval | None], digits: Digits) -> Column:
    texts = map(digits.interval, ends)
    return Column("95% interval", [Cell(text, short=text.replace(" ", "")) for text in texts])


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


def main_tables(report: Report, title: str, *, ticks: bool = False) -> list[Tabular]:
    ticked = report.components_declared if ticks else []
    if len(report.datasets) == 1:
        return [_variant_table(report, report.datasets[0], title, ticked)]
    each = [_variant_table(report, dataset, f"On {dataset}", []) for dataset in report.datasets]
    return [_datasets_table(report, title, ticked), *each]


def _variant_table(report: Report, dataset: str | None, title: str, ticked: list[str]) -> Tabular:
    variants, digits = shown_variants(report, dataset), report.digits_on(dataset)
    reach = max((abs(end) for v in variants for end in v.interval or [v.delta or 0]), default=0)
    verdicts = [row_verdict(report, variant) for variant in variants]
    tones: list[Tone] = [c.tone if c.tone in ("good", "bad") else "plain" for c in verdicts]
    toned = list(zip(variants, tones, strict=True))
    marks = [Cell("~" * bool(variant.within_spread), "muted") for variant in variants]
    columns = [
        *_name_columns(variants, ticked),
        *_mean_columns(report, variants, digits),
        *(_secondary_column(variants, name) for name in report.secondary),
        Column("Δ", [Cell(digits.signed(variant.delta), tone) for variant, tone in toned]),
        Column("", marks, "mark"),
        interval_column((variant.interval for variant in variants), digits),
        Column("", [_bar(variant, reach, tone) for variant, tone in toned], "bar"),
        Column("verdict", verdicts, "text"),
    ]
    notes = _notes(report, variants, marks + verdicts)
    return Tabular(title, columns, notes, [_GROUPS[variant.kind] for variant in variants])


def _secondary_column(variants: list[VariantResult], name: str) -> Column:
    means = [variant.mean_of(name) for variant in variants]
    value = Digits.fitting(means, []).value
    cells = (
        Cell(f"NaN in {v.not_finite[name]}", "warning") if name in v.not_finite else value(mean)
        for v, mean in zip(variants, means, strict=True)
    )
    return Column(name, cells, "extra")


def _notes(report: Report, variants: list[VariantResult], cells: list[Cell]) -> list[str]:
    marks = "".join(cell.text + (cell.detail or "") for cell in cells)
    notes = [f"Δ is variant minus {variants[0].name}."]
    if any(variant.kind == "single" for variant in variants):
        notes.append("A removal's verdict is on the component removed.")
    notes += (words for mark, words in _LEGEND.items() if mark in marks)
    if any(variant.own_mean is not None for variant in variants):
        notes.append("A row with other examples than full shows full's mean plus its paired Δ.")
    if together := next((v.subject for v in variants if v.kind == "together"), None):
        notes.append(f"together lacks all that are negligible alone: {listed(together)}.")
    steps = {step.name for step in report.steps}
    if hidden := len({v.name for v in report.variants if v.kind not in _GROUPS} - steps):
        notes.append(f"The JSON and CSV formats list {counted(hidden, 'further variant')}.")
    return notes


def _datasets_table(report: Report, title: str, ticked: list[str]) -> Tabular:
    """A column for each data set: mean ± std, over Δ and the verdict."""
    found = {(v.name, v.dataset): v for d in report.datasets for v in shown_variants(report, d)}
    variants = list({name: variant for (name, _), variant in found.items()}.values())
    variants.sort(key=lambda variant: _GROUPS[variant.kind])

    def cell(name: str, dataset: str | None) -> Cell:
        if (variant := found.get((name, dataset))) is None:
            return Cell()
        digits, verdict = report.digits_on(dataset), row_verdict(report, variant)
        mark = "~" * bool(variant.within_spread)
        parts = digits.signed(variant.delta), mark, verdict.short or verdict.text
        detail = "; ".join(filter(None, [" ".join(filter(None, parts)), verdict.detail]))
        return Cell(_mean(variant, digits), verdict.tone, detail=detail or None)

    each = [Column(str(d), [cell(v.name, d) for v in variants], "extra") for d in report.datasets]
    columns = _name_columns(variants, ticked) + each
    notes = ["Each cell has mean ± std, then Δ and the verdict."]
    notes += _notes(report, variants, [cell for column in each for cell in column.cells])
    return Tabular(title, columns, notes, [_GROUPS[variant.kind] for variant in variants])


def step_tables(report: Report) -> Iterator[Tabular]:
    """Variants in a design's own order, each against the row above."""
    for dataset, (kind, family) in product(report.datasets, families_shown_as("steps").items()):
        if steps := [step for step in report.steps if (step.kind, step.dataset) == (kind, dataset)]:
            own = {v.name: v for v in report.variants if v.dataset == dataset}
            variants = [own[steps[0].above], *(own[step.name] for step in steps)]
            verdicts = [verdict_cell(s.verdict, s.seeds_to_settle, s.component) for s in steps]
            digits = report.digits_on(dataset)
            columns = [
                *_name_columns(variants, []),
                *_mean_columns(report, variants, digits),
                Column("Δ", ["", *(digits.signed(step.delta) for step in steps)]),
                interval_column([None, *(step.interval for step in steps)], digits),
                Column("verdict", map(_if_measured, variants, [Cell(), *verdicts]), "text"),
            ]
            yield Tabular(family.title + on(dataset), columns, [family.note])
