"""The ablation table: variant · metric ± std · Δ."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from ablate.analysis.digits import Digits
from ablate.analysis.overall import wins_and_losses
from ablate.analysis.report import ComponentResult, Report, VariantResult
from ablate.analysis.stats.types import Interval
from ablate.errors import counted, listed, on
from ablate.plan.designs import families_shown_as
from ablate.render.blocks import Cell, Column, Tabular, Tone
from ablate.render.labels import Labels
from ablate.render.rows import (
    GROUPS,
    Figure,
    by_key,
    figures,
    is_many,
    metrics_shown,
    shown_variants,
)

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
OTHER_SEEDS = (
    "Rows differ in their seeds (n). Δ and its test use only the seeds that two rows share, "
    "so go by Δ, not by the means."
)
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
    parts += [f"margin {Labels(report).margin}"] if metric.margin else []
    parts += [f"scale {report.scale}"] if report.scale else []
    return f"{report.name}: {Labels(report).metric(metric.name)} ({', '.join(parts)})"


def row_verdict(report: Report, variant: VariantResult) -> Cell:
    """A single's verdict is on its component, a pair's on its interaction, any other's on Δ."""
    if variant.is_reference:
        return Cell(variant.losses, "warning")
    if variant.kind == "reported":
        return Cell("quoted, not tested", "muted", "quoted")
    against_full, subject = verdict_cell(variant.verdict or ""), report.subject_of(variant)
    if subject is None:
        twin = variant.same_as and Labels(report).named(variant.same_as)
        shared = Cell(f"same as {twin}", "muted", short="same trials")
        return _if_measured(
            variant, shared if variant.same_as and variant.kind != "together" else against_full
        )
    if isinstance(subject, ComponentResult):
        mark = " †" if subject.interacts_with else ""
        cell = verdict_cell(
            subject.verdict, subject.price_to_settle, Labels(report).of(subject.name), mark
        )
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
    return Cell(lost(variant), "bad" if variant.tried > variant.missing else "muted")


def lost(variant: VariantResult) -> str:
    has_run = variant.tried > variant.missing or variant.losses_in_all or variant.kind == "reported"
    return variant.losses if has_run else "not run"


def verdict_cell(
    verdict: str, needs: int | str | None = None, subject: str = "", mark: str = ""
) -> Cell:
    needs = f"{needs:,} seeds" if isinstance(needs, int) else needs
    advice = f" (≈{needs})" if needs and verdict == "inconclusive" else ""
    words = f"{subject} {verdict}" if subject and verdict in ("helps", "hurts") else verdict
    return Cell(words + advice + mark, _TONES.get(verdict, "plain"), verdict + mark)


def tick(variant: VariantResult, component: str) -> str:
    if variant.off is None:  # unknown for another method, which has no subject
        return "altered" if component in variant.subject else "✓" * bool(variant.subject)
    return "–" if component in variant.off else "✓"


def _name_columns(report: Report, variants: list[VariantResult], ticked: list[str]) -> list[Column]:
    labels = Labels(report)
    names = (Cell(labels.row(v), detail=labels.brought_along(v) or None) for v in variants)
    ticks = (Column(labels.of(name), [tick(v, name) for v in variants], "tick") for name in ticked)
    return [Column("variant", names, "text"), *ticks]


def _metric_columns(
    report: Report, variants: list[VariantResult], names: list[str]
) -> list[Column]:
    """n, and each metric. Further metrics have their ± only if `table` names them."""
    labels, named = Labels(report), metrics_shown(report)
    counts = [
        Cell(str(v.n) * (v.kind != "reported"), "warning" if v.losses else "plain")
        for v in variants
    ]
    columns = [Column("n", counts)]
    if any(v.examples for v in variants):
        tried = [f"{v.examples or 0:,}" * (v.kind != "reported") for v in variants]
        columns = [*columns * any(v.n > 1 for v in variants), Column("examples", tried)]
    for name in names:
        own = figures(report, variants, name, labels)
        own = own if name in named else [Figure(f.mean, "", False) for f in own]
        cells = (
            Cell(str(f), "warning" if name in v.not_finite else "strong" if f.is_best else "plain")
            for f, v in zip(own, variants, strict=True)
        )
        header = labels.metric(name) + " ± std" * any(f.std for f in own)
        columns.append(Column(header, cells, "number" if name == report.metric.name else "extra"))
    return columns


def interval_column(ends: Iterable[Interval | None], digits: Digits) -> Column:
    return _intervals(map(digits.interval, ends))


def _intervals(texts: Iterable[str]) -> Column:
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
    """The table that sums the study up, and then one for each of several data sets."""
    ticked = report.components_declared if ticks else []
    if len(report.datasets) == 1:
        return [_variant_table(report, report.datasets[0], title, ticked)]
    of = Labels(report).of
    each = [_variant_table(report, name, f"On {of(name)}", []) for name in report.datasets]
    if not is_many(report):
        return [_datasets_table(report, title, ticked), *each]
    return [average_table(report, title, ticked), *each]


def average_table(report: Report, title: str, ticked: list[str]) -> Tabular:
    """The average over the data sets, if there is one, and each variant's wins and losses."""
    count, (wins, losses) = len(report.datasets), wins_and_losses(report)
    if overall := report.overall:
        variants, table = (
            shown_variants(overall, None),
            _variant_table(overall, None, title, ticked),
        )
        how = ", each as a share of full" * (report.aggregate == "relative")
        note = f"Figures are averages over {count:,} data sets{how}."
    else:
        variants = [v for v in _across_datasets(report) if v.kind != "reported"]
        table = Tabular(title, _name_columns(report, variants, ticked))
        note = f"Set aggregate for one verdict across the {count:,} data sets."
    shown = Counter((v.name, str(v.verdict)) for v in report.variants)

    def counts(header: str, own: Counter[str], verdict: str) -> Column:
        cells = (
            f"{own[v.name]} ({shown[v.name, verdict]})" * (v.kind not in ("full", "reported"))
            for v in variants
        )
        return Column(header, cells)

    columns = [
        *table.without_bar().columns,
        counts("wins", wins, "better"),
        counts("losses", losses, "worse"),
    ]
    legend = "A row wins or loses a data set by the sign of its Δ. Those established are in ( )."
    return replace(table, columns=columns, notes=[note, *table.notes, legend])


def _across_datasets(report: Report) -> list[VariantResult]:
    rows = by_key([v for dataset in report.datasets for v in shown_variants(report, dataset)])
    return sorted(rows.values(), key=lambda variant: GROUPS[variant.kind])


def _variant_table(report: Report, dataset: str | None, title: str, ticked: list[str]) -> Tabular:
    variants, digits = shown_variants(report, dataset), report.delta_digits
    reach = max((abs(end) for v in variants for end in v.interval or [v.delta or 0]), default=0)
    verdicts = [row_verdict(report, variant) for variant in variants]
    tones: list[Tone] = [c.tone if c.tone in ("good", "bad") else "plain" for c in verdicts]
    toned = list(zip(variants, tones, strict=True))
    marks = [Cell("~" * bool(variant.within_spread), "muted") for variant in variants]
    columns = [
        *_name_columns(report, variants, ticked),
        *_metric_columns(
            report, variants, [*dict.fromkeys(metrics_shown(report) + report.secondary)]
        ),
        Column("Δ", [Cell(digits(v).signed(v.delta), tone) for v, tone in toned]),
        Column("", marks, "mark"),
        _intervals(digits(v).interval(v.interval) for v in variants),
        Column("", [_bar(variant, reach, tone) for variant, tone in toned], "bar"),
        Column("verdict", verdicts, "text"),
    ]
    notes = _notes(report, variants, marks + verdicts)
    return Tabular(title, columns, notes, [GROUPS[variant.kind] for variant in variants])


def _notes(report: Report, variants: list[VariantResult], cells: list[Cell]) -> list[str]:
    marks = "".join(cell.text + (cell.detail or "") for cell in cells)
    labels, main = Labels(report), report.metric.name
    what = f", in {labels.metric(main)}" * (metrics_shown(report)[-1] != main)
    notes = [f"Δ is variant minus {labels.full}{what}."]
    if any(variant.kind == "single" for variant in variants):
        notes.append("A removal's verdict is on the component removed.")
    notes += (words for mark, words in _LEGEND.items() if mark in marks)
    notes += [OTHER_SEEDS] * any(variant.has_other_seeds for variant in variants)
    if any(variant.own_mean is not None for variant in variants):
        notes.append("A row with other examples than full shows full's mean plus its paired Δ.")
    if together := next((v.subject for v in variants if v.kind == "together"), None):
        who = "One row" if report.table else "together"
        notes.append(
            f"{who} lacks all that are negligible alone: {listed(map(labels.of, together))}."
        )
    steps = {step.name for step in report.steps}
    if hidden := len({v.name for v in report.variants if v.kind not in GROUPS} - steps):
        notes.append(f"The JSON and CSV formats list {counted(hidden, 'further variant')}.")
    return notes


def _datasets_table(report: Report, title: str, ticked: list[str]) -> Tabular:
    """A column for each data set and their average: mean ± std, over Δ and the verdict."""
    variants, labels = _across_datasets(report), Labels(report)

    def column(header: str, part: Report, dataset: str | None) -> Column:
        rows, cells = shown_variants(part, dataset), {}
        for row, figure in zip(
            rows, figures(part, rows, part.metric.name, Labels(part)), strict=True
        ):
            verdict, mark = row_verdict(part, row), "~" * bool(row.within_spread)
            words = part.delta_digits(row).signed(row.delta), mark, verdict.short or verdict.text
            n = f"n = {row.n}" * row.has_other_seeds
            detail = "; ".join(filter(None, [" ".join(filter(None, words)), n, verdict.detail]))
            tone = "plain" if row.is_reference else verdict.tone
            cells[row.kind, row.name] = Cell(str(figure), tone, detail=detail or None)
        return Column(header, [cells.get(key, Cell()) for key in by_key(variants)], "extra")

    each = [column(labels.of(dataset), report, dataset) for dataset in report.datasets]
    each += [column(labels.average, report.overall, None)] if report.overall else []
    columns = _name_columns(report, variants, ticked) + each
    notes = ["Each cell has mean ± std, then Δ and the verdict."]
    every = [*variants, *(v for v in report.variants if v.kind in GROUPS)]
    notes += _notes(report, every, [cell for column in each for cell in column.cells])
    return Tabular(title, columns, notes, [GROUPS[variant.kind] for variant in variants])


def step_tables(report: Report) -> Iterator[Tabular]:
    """Variants in a design's own order, each against the row above."""
    for dataset, (kind, family) in product(report.datasets, families_shown_as("steps").items()):
        if steps := [step for step in report.steps if (step.kind, step.dataset) == (kind, dataset)]:
            own = {v.name: v for v in report.variants if v.dataset == dataset}
            variants = [own[steps[0].above], *(own[step.name] for step in steps)]
            of = Labels(report).of
            verdicts = [verdict_cell(s.verdict, s.seeds_to_settle, of(s.component)) for s in steps]
            gains = [(own[step.name], step) for step in steps]
            column = report.digits_on(dataset)
            digits = [(column.of_gap(v.mean, v.std, step.delta), step) for v, step in gains]
            columns = [
                *_name_columns(report, variants, []),
                *_metric_columns(report, variants, metrics_shown(report)),
                Column("Δ", ["", *(d.signed(step.delta) for d, step in digits)]),
                _intervals(["", *(d.interval(step.interval) for d, step in digits)]),
                Column("verdict", map(_if_measured, variants, [Cell(), *verdicts]), "text"),
            ]
            where = " on average" if report.aggregate and not dataset else on(of(dataset))
            notes = [family.note] + [OTHER_SEEDS] * any(v.has_other_seeds for v in variants)
            yield Tabular(family.title + where, columns, notes)
