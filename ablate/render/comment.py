"""The report as a short comment on a pull request."""

from collections.abc import Iterator, Sized
from dataclasses import replace

from ablate.analysis.report import UNDECIDED, Report
from ablate.errors import on
from ablate.render import sections
from ablate.render.blocks import Block, Column, Item, Items, Tabular
from ablate.render.examples import slice_tables
from ablate.render.labels import Labels
from ablate.render.markdown import markdown
from ablate.render.variant_tables import interval_column, main_tables, title_of, verdict_cell
from ablate.store.results import Notice

_MOST_ROWS, _MOST_WARNINGS, _LONGEST_WARNING = 15, 5, 500
_LONGEST = 60_000  # GitHub refuses a comment of over 65,536 characters


def comment(report: Report) -> str:
    text = markdown(_blocks(report))
    return text if len(text) <= _LONGEST else text[:_LONGEST].rpartition("\n")[0] + "\n\n(cut)\n"


def _blocks(report: Report) -> Iterator[Block]:
    if report.overall:
        yield replace(_verdicts(report.overall), title=f"{report.name}: the data sets together")
    yield _verdicts(report)
    decided = [
        replace(part, components=[c for c in part.components if c.verdict in ("helps", "hurts")])
        for part in report.slices
    ]
    for table in slice_tables(replace(report, slices=decided)):
        yield replace(table, notes=["Only where a component helps or hurts.", *table.notes])
    if report.slices and not any(part.components for part in decided):
        words = f"By {report.sliced_by}, no component is shown to help or hurt in any slice."
        yield Items("", [Item(words, mark="")])
    notices = [_without_errors(notice) for notice in report.warnings]
    warnings = [_short(item) for item in sections.warnings(replace(report, warnings=notices)).items]
    yield Items(
        "Warnings", [*warnings[:_MOST_WARNINGS], *map(Item, _rest(warnings, _MOST_WARNINGS))]
    )
    yield Items("", [Item(report.method, mark="")])


def _verdicts(report: Report) -> Tabular:
    """Components, and the variants that are about no one of them. Decided rows come first."""
    sign, labels = report.metric.sign, Labels(report)
    rows = [
        (labels.of(c.name), c.dataset, c.gain, c.interval, str(c.verdict), c.examples)
        for c in report.components
    ]
    for v in report.variants:
        if v.off is None and v.verdict:
            ends = v.interval and (v.interval if sign > 0 else (-v.interval[1], -v.interval[0]))
            gain = v.delta and sign * v.delta
            rows.append((labels.row(v), v.dataset, gain, ends, v.verdict, None))
    if not rows:  # as with a screening design
        return main_tables(report, title_of(report))[0]
    rows.sort(key=lambda row: row[4] in UNDECIDED)
    names, datasets, gains, intervals, verdicts, changes = zip(*rows[:_MOST_ROWS], strict=True)
    digits = max(report.digits, key=lambda own: own.decimals)
    placed = [name + on(labels.of(d)) for name, d in zip(names, datasets, strict=True)]
    columns = [
        Column("change", placed, "text"),
        Column("gain", map(digits.signed, gains)),
        interval_column(intervals, digits),
        Column("fixes", [f"{own.fixed:,}" if own else "" for own in changes]),
        Column("breaks", [f"{own.broken:,}" if own else "" for own in changes]),
        Column("verdict", map(verdict_cell, verdicts), "text"),
    ]
    full = (v for v in report.variants if v.is_reference and v.mean is not None)
    notes = [
        f"{labels.row(v)} scores {digits.value(v.mean)}{on(labels.of(v.dataset))}." for v in full
    ][:_MOST_ROWS]
    notes += ["A positive gain is good.", *_rest(rows, _MOST_ROWS)]
    return Tabular(title_of(report), columns, notes)


def _without_errors(notice: Notice) -> Notice:
    """An error may quote an example or an answer."""
    if notice.kind not in ("failed_examples", "replaced_attempts"):
        return notice
    lead = notice.message.partition(": ")[0]
    return replace(notice, message=f"{lead}: see the whole report.")


def _rest(rows: Sized, most: int) -> list[str]:
    return [f"The whole report has {len(rows) - most:,} more."] * (len(rows) > most)


def _short(item: Item) -> Item:
    is_long = len(item.text) > _LONGEST_WARNING
    return replace(item, text=f"{item.text[:_LONGEST_WARNING]}...") if is_long else item
