"""The parts of a report around the ablation table."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product

from ablate.analysis.report import INTERACTING, UNDECIDED, PairResult, Report, TunedVariant
from ablate.errors import counted, listed, on
from ablate.plan.designs import families_shown_as
from ablate.render.blocks import Block, Cell, Column, Item, Items, Tabular
from ablate.render.examples import by_chance, noise_notes, slice_tables
from ablate.render.labels import Labels
from ablate.render.rows import is_many
from ablate.render.variant_tables import (
    average_table,
    interval_column,
    main_tables,
    step_tables,
    title_of,
    verdict_cell,
)
from ablate.spec.patch import shown
from ablate.spec.units import show_money

# Parts that a screen can do without.
QUESTIONS, COSTS = "a reviewer's questions", "gain against cost"
EACH_DATASET = "a table for each data set"

_MOST_FAILURES = 20
_MOST_FINDINGS = 60
_MOST_ALIKE = 3  # warnings of one kind, among very many data sets
_MOST_PAIR_TABLES = 10
_MOST_TUNED_ROWS = 60
_FEW_PAIRS = 3
_EXAMPLES_SHOWN = 5
_LEAST_SECONDS = 0.05  # shorter trials are timed too roughly to compare


def document(report: Report, *, ticks: bool = False, without: Collection[str] = ()) -> list[Block]:
    """The whole report in reading order, for the terminal and Markdown."""
    first, *each = tables(report, title_of(report), ticks=ticks)
    each = [] if EACH_DATASET in without else each
    details: list[Block] = [*pair_tables(report), *effect_tables(report)]
    details += [] if COSTS in without else trade_offs(report)
    if is_summed_up(report):
        details = [*each, *_own_tables(report), *own_findings(report), *details] if each else []
    return [
        *_leading(report, first, each),
        *slice_tables(report),
        *details,
        *related(report),
        failures(report),
        *([] if QUESTIONS in without else [checklist(report)]),
        Items("", [Item(method(report) + _total_cost(report), "muted", mark="")]),
    ]


def _total_cost(report: Report) -> str:
    return "" if report.cost is None else f" The runs report a cost of {show_money(report.cost)}."


def summary(report: Report) -> list[Block]:
    """The tables, findings and warnings that a notebook shows."""
    return _leading(report, tables(report, title_of(report))[0], [])


def _leading(report: Report, first: Tabular, each: list[Tabular]) -> list[Block]:
    own = [] if is_summed_up(report) else [*each, *_own_tables(report)]
    return [first, *average_tables(report), *own, *leading_findings(report), warnings(report)]


def _own_tables(report: Report) -> list[Tabular]:
    return [*step_tables(report), *tuning_tables(report)]


def is_summed_up(report: Report) -> bool:
    """Whether all that is about a single data set comes after what is about them all."""
    return is_many(report) or report.overall is not None


def method(report: Report) -> str:
    return (report.overall or report).method


def tables(report: Report, title: str, *, ticks: bool = False) -> list[Tabular]:
    """The main tables, of which the first has the spec's caption."""
    first, *each = main_tables(report, title, ticks=ticks)
    if table := report.table:
        first = replace(first, title=table.caption or title, anchor=table.label)
    return [first, *each]


def average_tables(report: Report) -> Iterator[Tabular]:
    if overall := report.overall:
        if not is_many(report):
            yield average_table(report, "On average", [])
        yield from step_tables(overall)
        yield from (replace(t, title=f"{t.title} on average") for t in effect_tables(overall))


def leading_findings(report: Report) -> list[Items]:
    if not is_summed_up(report):
        return [findings(report)]
    unit = ", in % of full" * (report.aggregate == "relative")
    found = [findings(report.overall, f"Findings on average{unit}")] if report.overall else []
    return [*found, Items("", [Item(report.ordering.text)] if report.ordering else [])]


def own_findings(report: Report) -> list[Items]:
    """Those that `leading_findings` leaves for later."""
    own = replace(report, ordering=None)
    return [findings(own, "Findings on each data set")] if is_summed_up(report) else []


def findings(report: Report, title: str = "Findings") -> Items:
    items = [Item(report.ordering.text)] if report.ordering else []
    where: dict[tuple[bool, str], list[str | None]] = {}
    for reading in sorted(report.readings, key=lambda reading: reading.suggestive):
        where.setdefault((reading.suggestive, reading.text), []).append(reading.dataset)
    for (is_suggestive, text), datasets in where.items():
        lead = (
            f"On {listed(map(Labels(report).of, datasets))}: " if len(report.datasets) > 1 else ""
        )
        items.append(
            Item(f"{lead}{text} (suggestive)", "muted", "?") if is_suggestive else Item(lead + text)
        )
    if report.tuning and items:
        items.insert(0, Item("All of these are about the settings that tuning found.", "muted"))
    if len(items) > _MOST_FINDINGS:
        rest = f"{len(items) - _MOST_FINDINGS:,} more are in the JSON format."
        items[_MOST_FINDINGS:] = [Item(rest, "muted")]
    if pairs := {p.components: p.expect for p in report.suggested_pairs}:
        named = listed(f"[{a}, {b}] (looks {expect})" for (a, b), expect in pairs.items())
        items.append(Item(f"Pairs worth running next: {named}."))
    return Items(title, items)


def tuning_tables(report: Report, *, for_print: bool = False) -> Iterator[Tabular]:
    if not (tuning := report.tuning):
        return
    labels = Labels(report, for_print=for_print)
    for dataset in report.datasets:
        own = {row.name: row for row in tuning.variants if row.dataset == dataset}
        variants = [v for v in report.variants if v.dataset == dataset][:_MOST_TUNED_ROWS]
        rows, signed = [own[v.name] for v in variants], report.digits_on(dataset).signed
        columns = [Column("variant", map(labels.row, variants), "text")]
        columns += (
            Column(labels.of(key), [_setting(row, key) for row in rows], "text")
            for key in tuning.over
        )
        if any(row.untuned_verdict for row in rows):
            was = [
                Cell(r.untuned_verdict or "", "warning" if r.changes_verdict else "muted")
                for r in rows
            ]
            columns += [
                Column("Δ tuned", [signed(variant.delta) for variant in variants]),
                Column("Δ untuned", [signed(row.untuned_delta) for row in rows]),
                Column("verdict untuned", was, "text"),
            ]
        title = f"Settings{on(labels.of(dataset))}, by {labels.of(tuning.by.name)}"
        title += f" in {counted(tuning.runs, 'run')} each"
        rest = [f"The JSON format lists {len(own) - len(rows):,} more."] * (len(own) > len(rows))
        rest += ["Δs are against full."] * any(row.untuned_verdict for row in rows)
        yield Tabular(title, columns, rest)


def _setting(row: TunedVariant, key: str) -> Cell:
    if row.settings is None:
        return Cell("not tuned", "muted")
    text = shown(row.settings[key])
    return Cell(f"{text} (edge)", "warning") if key in row.at_edge else Cell(text)


def warnings(report: Report, title: str = "Warnings") -> Items:
    items, seen = [], Counter[str]()
    for notice in report.warnings:
        seen[notice.kind] += 1
        if seen[notice.kind] <= _MOST_ALIKE or not is_many(report):
            items.append(Item(notice.message, "warning", mark="!"))
    if rest := len(report.warnings) - len(items):
        items.append(Item(f"The JSON format has {rest:,} more of these kinds.", "muted"))
    return Items(title, items)


def interacting_pairs(report: Report) -> list[PairResult]:
    """Those that are shown to interact, and of just a few pairs the undecided ones too."""
    wanted = INTERACTING + UNDECIDED * (len(report.pairs) <= _FEW_PAIRS)
    pairs = [pair for pair in report.pairs if pair.cells and pair.verdict in wanted]
    return sorted(pairs, key=lambda pair: pair.verdict in UNDECIDED)[:_MOST_PAIR_TABLES]


def pair_tables(report: Report) -> Iterator[Tabular]:
    of = Labels(report).of
    for pair in interacting_pairs(report):
        (a, b), digits = map(of, pair.components), report.digits_on(pair.dataset)
        both, no_a, no_b, neither = (
            Cell(f"best: {digits.of_row(c.mean).value(c.mean)}", "strong")
            if c.best and pair.verdict in INTERACTING
            else Cell(digits.of_row(c.mean).value(c.mean))
            for c in pair.cells
        )
        note = f"Interaction {digits.with_interval(pair.interaction, pair.interval)}."
        note += (
            f" All four cells have {listed(map(of, pair.also_off))} off." if pair.also_off else ""
        )
        columns = [
            Column("", [f"with {a}", f"without {a}"], "text"),
            Column(f"with {b}", [both, no_a]),
            Column(f"without {b}", [no_b, neither]),
        ]
        yield Tabular(f"{a} × {b}{on(of(pair.dataset))}: {pair.verdict}", columns, [note])


def effect_tables(report: Report) -> Iterator[Tabular]:
    for dataset, (kind, family) in product(report.datasets, families_shown_as("effects").items()):
        if effects := [e for e in report.effects if (e.kind, e.dataset) == (kind, dataset)]:
            effects.sort(key=lambda effect: -abs(effect.effect or 0))
            digits, of = report.digits_on(dataset), Labels(report).of
            columns = [
                Column("component", [" × ".join(map(of, e.components)) for e in effects], "text"),
                Column("effect", [digits.signed(e.effect) for e in effects]),
                interval_column((e.interval for e in effects), digits),
                Column("sum of squares", [_squares(e.sum_of_squares) for e in effects], "extra"),
                Column("verdict", [verdict_cell(e.verdict) for e in effects], "text"),
            ]
            yield Tabular(family.title + on(of(dataset)), columns, [family.note])


def _squares(total: float | None) -> str:
    return "" if total is None else f"{total:.2f}" if total >= 1 else f"{total:.2e}"


def trade_offs(report: Report) -> Iterator[Block]:
    """What each component gains against what it costs, and the examples that it changes."""
    labels = Labels(report)
    is_timed = any((variant.seconds or 0) >= _LEAST_SECONDS for variant in report.variants)
    for dataset in report.datasets if report.metric.per_example or report.secondary else []:
        rows = [c for c in report.components if c.dataset == dataset and c.gain is not None]
        own = [variant for variant in report.variants if variant.dataset == dataset]
        digits, where = report.digits_on(dataset), on(labels.of(dataset))
        columns = [
            Column("component", [labels.of(c.name) for c in rows], "text"),
            Column(
                f"{labels.metric(report.metric.name)} gain", [digits.signed(c.gain) for c in rows]
            ),
            Column("fixes", [f"{c.examples.fixed:,}" if c.examples else "" for c in rows]),
            Column("breaks", [f"{c.examples.broken:,}" if c.examples else "" for c in rows]),
            by_chance(rows),
        ]
        for name in dict.fromkeys(report.secondary + ["seconds"] * is_timed):
            signed = labels.digits(name, dataset, own).signed
            costs = [signed(c.costs.get(name)) for c in rows]
            columns.append(Column(labels.metric(name), costs, "extra"))
        if rows:
            note = "A positive gain is good. Other columns are with the component minus without it."
            yield Tabular(f"Gain against cost{where}", columns, [note, *noise_notes(rows)])
        changed = [
            Item(f"{labels.of(c.name)} {verb} {', '.join(ids[:_EXAMPLES_SHOWN])}{_more(count)}")
            for c in rows
            if c.examples
            for verb, count, ids in (
                ("fixes", c.examples.fixed, c.examples.most_fixed),
                ("breaks", c.examples.broken, c.examples.most_broken),
            )
            if count
        ]
        yield Items(f"Examples that change most{where}", changed)


def _more(count: int) -> str:
    return f" and {count - _EXAMPLES_SHOWN:,} more." if count > _EXAMPLES_SHOWN else "."


def related_reports(report: Report) -> Iterator[tuple[str, Report]]:
    """Other scales and earlier code, which are shown beside the report and never pooled with it."""
    if rerun := report.confirmation:
        yield f"Confirmation at scale {rerun.scale}, on fresh seeds", rerun
    for other in report.other_scales:
        yield f"At scale {other.scale}", other
    for old in report.earlier:
        made = old.provenance
        commit = f", commit {made.git_commit[:8]}" if made.git_commit else ""
        version = f"code {made.code}{commit}, {(made.created or '')[:10]}"
        yield f"Earlier ablations, against full as it was ({version})", old


def related(report: Report) -> Iterator[Block]:
    for title, other in related_reports(report):
        yield main_tables(other, title)[0]
        if other is report.confirmation:
            yield from tuning_tables(other)
            yield findings(other, "")
        yield warnings(other, "")


def failures(report: Report) -> Items:
    seeds: dict[tuple[str, str], list[int | str]] = {}
    for failure in report.failures:
        key = failure.variant + on(failure.dataset), failure.error
        seeds.setdefault(key, []).append(failure.seed)
    items = [
        Item(f"{label}, seed {listed(own)}: {error}", "bad")
        for (label, error), own in seeds.items()
    ]
    if len(items) > _MOST_FAILURES:
        items[_MOST_FAILURES:] = [Item("The JSON format lists the rest.", "muted")]
    return Items("Failures", items)


def checklist(report: Report) -> Items:
    items = [
        Item(f"{q.question} {q.answer}", mark="✓")
        if q.answered
        else Item(f"{q.question} {q.answer} Open:", "muted", "○", q.command)
        for q in report.checklist
    ]
    return Items("A reviewer's questions", items)
