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
    RowKey,
    built_up,
    by_key,
    figures,
    is_many,
    metrics_shown,
    own_delta,
    shown_variants,
)
from ablate.render.sections import related_reports, tuning_tables
from ablate.render.variant_tables import OTHER_SEEDS, lost, tick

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
    only_average = report.overall is not None and is_many(report)
    metrics, blocks = metrics_shown(report), list[list[Strip]]()
    for dataset in [] if only_average else report.datasets:
        block = _strips(report, rows_on(report, dataset), keys, metrics, with_delta=is_single)
        if is_single:
            blocks += ([strip] for strip in block)
        elif len(metrics) > 1:
            blocks.append([replace(strip, heading=labels.of(dataset)) for strip in block])
        else:
            blocks.append([replace(block[0], header=labels.of(dataset))])
    if overall := report.overall:
        mean, *rest = _strips(overall, rows_on(overall, None), keys, [report.metric.name])
        if len(metrics) > 1 and not only_average:
            mean = replace(mean, header=_header(report.metric.name, labels))
            blocks.append([replace(strip, heading=labels.average) for strip in (mean, *rest)])
        else:
            blocks.append([replace(mean, header=labels.average), *rest])
    if only_average:
        wins, losses = wins_and_losses(replace(report, variants=every))
        counts = (f"{wins[n]}–{losses[n]}" if rows[k, n].delta is not None else "" for k, n in keys)
        blocks.append([Strip("Wins–losses", [*map(Entry, counts)])])
    lead = []
    if not is_single and (only_average or len(metrics) == 1):
        over = f" on {len(report.datasets):,} data sets" * only_average
        lead.append(f"Figures are {_header(report.metric.name, labels)}{over}.")
    against = "the row above" if is_build_up else labels.full
    entries = [e for strip in names + [s for b in blocks for s in b] for e in strip.entries]
    shown = rows_on(overall, None) if overall and only_average else every
    legend = " ".join([*lead, *_legend(report, shown, entries, against, labels)])
    return PaperTable(caption, label, names, blocks, [groups[key] for key in keys], legend)


def _name(row: VariantResult, labels: Labels) -> Entry:
    return Entry(
        labels.row(row), mark="†" * (row.kind == "reported"), detail=labels.brought_along(row)
    )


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

    def counts(header: str, numbers: list[int | None]) -> Strip:
        return strip(header, [Entry(f"{n:,}" if n else "") for n in numbers])

    seeds_differ = any(row.has_other_seeds for row in rows)
    examples_differ = len({row.examples for row in rows if row.n}) > 1
    deltas = [_delta(report, row) for row in rows]

    def beside_mean(row: VariantResult, delta: Entry) -> str:
        """What has no column of its own."""
        parts = [f"n = {row.n}", f"Δ {delta.text}" * bool(delta.text)] * seeds_differ
        parts += [counted(row.examples or 0, "example")] * examples_differ + [delta.detail]
        return ", ".join(filter(None, [*parts * bool(row.n and not with_delta), lost(row)]))

    for metric in metrics:
        found = figures(report, rows, metric, labels) if rows else []
        entries = [Entry(f.mean or "–", f.std, is_best=f.is_best) for f in found]
        if metric != report.metric.name:
            strips.append(strip(_header(metric, labels), entries))
            continue
        entries = [
            replace(entry, mark=delta.mark * (not with_delta), detail=beside_mean(row, delta))
            for entry, delta, row in zip(entries, deltas, rows, strict=True)
        ]
        strips.append(strip(_header(metric, labels), entries))
        if with_delta:
            strips += [counts("n", [row.n for row in rows])] * seeds_differ
            strips += [counts("Examples", [row.examples for row in rows])] * examples_differ
            strips.append(strip("Δ", deltas))
    return strips


def _delta(report: Report, row: VariantResult) -> Entry:
    is_inside = report.exact and report.metric.margin and row.verdict == "identical"
    mark = "≈" if is_inside else _MARKS.get(row.verdict or "", "")
    own, verdict = own_delta(report, row)
    text = report.delta_digits(row).signed(row.delta)
    return Entry(text, mark=mark, detail=own + _MARKS.get(verdict or "", ""))


def _range(counts: list[int], noun: str) -> str:
    least, most = min(counts), max(counts)
    return f"{least:,} to " * (least < most) + counted(most, noun)


def _legend(
    report: Report, rows: list[VariantResult], entries: list[Entry], against: str, labels: Labels
) -> Iterator[str]:
    own = [entry.detail for entry in entries if "own Δ" in entry.detail]
    marks = "".join([*own, *(entry.mark for entry in entries)])
    counts = [row.n for row in rows if row.n] or [0]
    n = _range(counts, "seed" if report.paired else "run")
    n = f"Mean ± std over {n}" if max(counts) > 1 else "One run each"
    if examples := [row.examples for row in rows if row.examples]:
        yield f"{n}, on {_range(examples, 'example')}. Tests are paired by example."
    else:
        yield "Deterministic, so one run each." if report.exact else f"{n}."
    if any(row.has_other_seeds for row in rows):
        yield OTHER_SEEDS
    if any(row.own_mean is not None for row in rows):
        yield f"A row with other examples shows the mean of {labels.full} plus its paired Δ."
    if any(row.failed_examples for row in rows):
        yield "Failed examples have no score."
    if any(entry.is_best for entry in entries):
        is_uneven = any(row.has_other_seeds or 0 < row.n < row.tried for row in rows)
        yield f"Bold is the best mean{', unless unequal seeds leave that in doubt' * is_uneven}."
    if own:
        yield "Own Δ removes just that part, with those that need it off on both sides."
    if "*" in marks:
        test = " by 2·std" if report.test == "two_std" else " (p < 0.05, corrected)"
        exact = f" by {labels.margin} or more" if report.metric.margin else ""
        yield f"*\u00a0Differs from {against}{exact if report.exact else test}."
    if "≈" in marks:
        yield f"≈\u00a0Shown to be within ±{labels.margin} of {against}."
    if "†" in marks:
        yield "†\u00a0Quoted, not rerun."
    if report.metric.at:
        yield f"Each run's value: {labels.of(report.metric.at)}."
    if report.tuning:
        yield "Each variant is tuned."
