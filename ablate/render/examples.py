"""Examples that flip, and slices of examples, as blocks."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from ablate.analysis.report import ComponentResult, ExampleChanges, Flip, Report
from ablate.errors import counted, on
from ablate.render.blocks import Block, Cell, Column, Item, Items, Tabular, Verbatim
from ablate.render.labels import Labels
from ablate.render.variant_tables import interval_column, verdict_cell


@dataclass(frozen=True)
class SideBySide:
    """A part of the HTML page."""

    title: str
    note: str
    metric: str
    ways: list[tuple[str, list[Flip]]]


def summary(name: str, dataset: str | None, changes: ExampleChanges) -> str:
    counts = f"fixes {changes.fixed:,} and breaks {changes.broken:,}"
    return f"{name} {counts} of {counted(changes.compared, 'example')}{on(dataset)}"


def _ways(changes: ExampleChanges) -> list[tuple[str, list[Flip]]]:
    ways = ("Fixes", changes.fixes, changes.fixed), ("Breaks", changes.breaks, changes.broken)
    return [
        (verb + f", the largest {len(flips):,} of {count:,}" * (len(flips) < count), flips)
        for verb, flips, count in ways
        if flips
    ]


def side_by_side(report: Report) -> Iterator[SideBySide]:
    of = Labels(report).of
    for c in report.components:
        if c.examples and (ways := _ways(c.examples)):
            title = summary(of(c.name), of(c.dataset), c.examples)
            yield SideBySide(title, c.examples.note, report.metric.name, ways)


def listing(name: str, metric: str, found: dict[str | None, ExampleChanges]) -> Iterator[Block]:
    """What `ablate examples` prints."""
    for dataset, changes in found.items():
        yield Items(summary(name, dataset, changes), [Item(changes.note, "muted", mark="")])
        for title, flips in _ways(changes):
            yield Verbatim(title, "\n\n".join("\n".join(_lines(flip, metric)) for flip in flips))
        if not all(flip.input or any(flip.outputs) for flip in changes.fixes + changes.breaks):
            words = (
                "Inputs and outputs are kept where trials give them, for the largest changes in "
                "the spec's own metric."
            )
            yield Items("", [Item(words, "muted", mark="")])


def _lines(flip: Flip, metric: str) -> Iterator[str]:
    yield from _field("id", flip.id + ("" if flip.seed is None else f" (seed {flip.seed})"), 0)
    for name, value in flip.input.items():
        yield from _field(name, value, 2)
    for variant, score, outputs in zip(flip.variants, flip.scores, flip.outputs, strict=True):
        yield from _field(variant, f"{metric} {score:.4g}", 2)
        for name, value in outputs.items():
            yield from _field(name, value, 4)


def _field(name: str, value: object, indent: int) -> Iterator[str]:
    """Further lines are marked, so that no text can pass for another field."""
    first, *rest = f"{name}: {value}".splitlines()
    yield " " * indent + first
    yield from (f"{' ' * indent}| {line}".rstrip() for line in rest)


def by_chance(rows: list[ComponentResult]) -> Column:
    counts = [c.examples.by_noise if c.examples else None for c in rows]
    return Column(
        "by chance", ["" if n is None or not any(counts) else f"{math.ceil(n):,}" for n in counts]
    )


def noise_notes(rows: list[ComponentResult]) -> list[str]:
    """For under a table of fixes and breaks."""
    own = [c.examples for c in rows if c.examples]
    if not any(changes.fixed or changes.broken for changes in own):
        return []
    if any(changes.by_noise for changes in own):
        return ['"By chance" is about how many of each noise alone would give.']
    return [*dict.fromkeys(changes.note for changes in own)]


def slice_tables(report: Report) -> Iterator[Tabular]:
    of = Labels(report).of
    for dataset, digits in zip(report.datasets, report.digits, strict=True):
        rows = [
            (part, c)
            for name, part in product(report.components_declared, report.slices)
            for c in part.components
            if (c.name, c.dataset) == (name, dataset)
        ]
        columns = [
            Column("component", [of(c.name) for _, c in rows], "text"),
            Column(
                report.sliced_by or "", [p.name or Cell("(none)", "muted") for p, _ in rows], "text"
            ),
            Column("examples", [f"{c.examples.compared if c.examples else 0:,}" for _, c in rows]),
            Column("gain", [digits.signed(c.gain) for _, c in rows]),
            interval_column((c.interval for _, c in rows), digits),
            Column("verdict", [verdict_cell(c.verdict) for _, c in rows], "text"),
        ]
        if rows:
            title = f"By {report.sliced_by}{on(of(dataset))}"
            yield Tabular(title, columns, [report.slices_note], [c.name for _, c in rows])
