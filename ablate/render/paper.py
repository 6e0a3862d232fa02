"""The tables of a paper: variant · metric ± std · Δ, with a mark on what is established."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from ablate.analysis.overall import wins_and_losses
from ablate.analysis.report import Report, VariantResult
from ablate.errors import counted
from ablate.render.blocks import Tabular
from ablate.render.labels import Labels
from ablate.render.rows import (
    GROUPS,
    MOST_SIDE_BY_SIDE,
    RowKey,
    built_up,
    by_key,
    figures,
    metrics_shown,
    shown_variants,
)
from ablate.render.sections import related_reports, tuning_tables
from ablate.render.variant_tables import also_off, tick

_MARKS = {"better": "*", "worse": "*", "negligible": "≈"}
_ARROWS = {"maximize": " ↑", "minimize": " ↓", None: ""}

RowsOn = Callable[[Report, str | None], list[VariantResult]]


@dataclass(frozen=True)
class Entry:
    text: str = ""
    std: str = ""
    mark: str = ""
    is_best: bool = False
    detail: str = ""  # in small print below


@dataclass(frozen=True)
class Strip:
    """A column. Neighbours with one `heading` stand under it together."""

    header: str
    entries: list[Entry]
    align: Literal["l", "c", "r"] = "r"
    heading: str = ""


@dataclass(frozen=True)
class PaperTable:
    caption: str
    label: str
    names: list[Strip]  # which every part repeats, if the table has to be split
    blocks: list[list[Strip]]  # each stays together
    groups: list[object] = field(default_factory=list)  # a rule comes wherever this changes
    legend: str = ""


def paper_tables(report: Report, *, ticks: bool = False) -> Iterator[PaperTable]:
    table = report.table
    label = (table and table.label) or "tab:" + re.sub(r"[^a-zA-Z0-9]+", "-", report.name)
    yield _table(
        report, shown_variants, (table and table.caption) or "Ablation study.", label, ticks
    )
    if report.steps:
        caption = "Build-up. Each gain is over the row above, and gains depend on the order."
        yield _table(report, built_up, caption, f"{label}-build-up", ticks)
    for number, settings in enumerate(tuning_tables(report, for_print=True), 1):
        yield _plain(settings, f"{label}-settings-{number}")
    for number, (title, other) in enumerate(related_reports(report), 2):
        yield _table(other, shown_variants, f"{title}.", f"{label}-{number}", ticks)


def _plain(table: Tabular, label: str) -> PaperTable:
    first, *rest = (
        Strip(c.header, [Entry(cell.text) for cell in c.cells], "l" if c.role == "text" else "r")
        for c in table.columns
    )
    first = replace(first, header="Variant")
    return PaperTable(
        f"{table.title}.", label, [first], [[s] for s in rest], [], " ".join(table.notes)
    )


def _table(report: Report, rows_on: RowsOn, caption: str, label: str, ticks: bool) -> PaperTable:
    labels, is_build_up = Labels(report, for_print=True), rows_on is built_up
    every = [row for dataset in report.datasets for row in rows_on(report, dataset)]
    rows = by_key(every)
    groups = {key: 0 if is_build_up else GROUPS[key[0]] + 4.5 * (key[0] == "other") for key in rows}
    keys = sorted(rows, key=groups.__getitem__)
    names = [Strip("Variant", [_name(rows[key], labels) for key in keys], "l")]
    for name in report.components_declared if ticks else []:
        names.append(Strip(labels.of(name), [Entry(tick(rows[key], name)) for key in keys], "c"))
    is_single = len(report.datasets) == 1
    is_many = report.overall is not None and len(report.datasets) > MOST_SIDE_BY_SIDE
    metrics, blocks = metrics_shown(report), list[list[Strip]]()
    for dataset in [] if is_many else report.datasets:
        block = _strips(report, rows_on(report, dataset), keys, metrics, with_delta=is_single)
        if is_single:
            blocks += ([strip] for strip in block)
        elif len(metrics) > 1:
            blocks.append([replace(strip, heading=labels.of(dataset)) for strip in block])
        else:
            blocks.append([replace(block[0], header=labels.of(dataset))])
    if overall := report.overall:
        mean, delta = _strips(overall, rows_on(overall, None), keys, metrics=[report.metric.name])
        if len(metrics) > 1 and not is_many:
            header = _header(report.metric.name, labels)
            blocks.append(
                [replace(s, heading=labels.average) for s in (replace(mean, header=header), delta)]
            )
        else:
            blocks.append([replace(mean, header=labels.average), delta])
    if is_many:
        wins, losses = wins_and_losses(replace(report, variants=every))
        counts = (f"{wins[n]}–{losses[n]}" if rows[k, n].delta is not None else "" for k, n in keys)
        blocks.append([Strip("Wins–losses", [*map(Entry, counts)])])
    lead = []
    if not is_single and (is_many or len(metrics) == 1):
        over = f" on {len(report.datasets):,} data sets" * is_many
        lead.append(f"Figures are {_header(report.metric.name, labels)}{over}.")
    against = "the row above" if is_build_up else labels.full
    marks = {e.mark for strip in names + [s for b in blocks for s in b] for e in strip.entries}
    legend = " ".join([*lead, *_legend(report, every, marks, against, labels)])
    return PaperTable(caption, label, names, blocks, [groups[key] for key in keys], legend)


def _name(row: VariantResult, labels: Labels) -> Entry:
    return Entry(labels.row(row), mark="†" * (row.kind == "reported"), detail=also_off(row, labels))


def _header(metric: str, labels: Labels) -> str:
    return labels.metric(metric) + _ARROWS[labels.goal(metric)]


def _strips(
    report: Report,
    rows: list[VariantResult],
    keys: list[RowKey],
    metrics: list[str],
    *,
    with_delta: bool = True,
) -> list[Strip]:
    """One data set's columns. Δ follows its metric, which takes the mark if there is no Δ."""
    labels, strips = Labels(report, for_print=True), []

    def strip(header: str, entries: list[Entry]) -> Strip:
        own = dict(zip(by_key(rows), entries, strict=True))
        return Strip(header, [own.get(key, Entry("–")) for key in keys])

    marks = ["" if report.exact else _MARKS.get(row.verdict or "", "") for row in rows]
    for metric in metrics:
        found = figures(report, rows, metric, labels) if rows else []
        entries = [Entry(f.mean or "–", f.std, is_best=f.is_best) for f in found]
        if metric != report.metric.name:
            strips.append(strip(_header(metric, labels), entries))
            continue
        entries = [
            replace(entry, mark=mark * (not with_delta), detail=row.losses)
            for entry, mark, row in zip(entries, marks, rows, strict=True)
        ]
        strips.append(strip(_header(metric, labels), entries))
        if with_delta:
            deltas = (report.digits_on(row.dataset).signed(row.delta) for row in rows)
            strips.append(
                strip("Δ", [Entry(d, mark=m) for d, m in zip(deltas, marks, strict=True)])
            )
    return strips


def _legend(
    report: Report, rows: list[VariantResult], marks: set[str], against: str, labels: Labels
) -> Iterator[str]:
    counts = sorted(row.n for row in rows if row.n) or [0]
    n = counted(counts[-1], "seed" if report.paired else "run")
    n = n if counts[0] == counts[-1] else f"{counts[0]} to {n}"
    yield f"Mean ± std over {n}." if counts[-1] > 1 else "One run each."
    if report.metric.per_example:
        yield "Tests are paired by example."
    if any(row.own_mean is not None for row in rows):
        yield f"A row with other examples shows the mean of {labels.full} plus its paired Δ."
    yield "Bold is the best mean."
    if "*" in marks:
        test = "by 2·std" if report.test == "two_std" else "(p < 0.05, corrected)"
        yield f"*\u00a0Differs from {against} {test}."
    if "≈" in marks:
        yield f"≈\u00a0Shown to be within ±{labels.margin} of {against}."
    if "†" in marks:
        yield "†\u00a0Quoted, not rerun."
    if report.metric.at:
        yield f"Each run's value: {labels.of(report.metric.at)}."
    if report.tuning:
        yield "Each variant is tuned."
