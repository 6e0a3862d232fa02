"""What `plan` and `status` show."""

import shlex

from ablate.errors import counted, listed, on
from ablate.plan.summary import Forecast, PlannedVariant, Spending
from ablate.render.blocks import Block, Cell, Column, Item, Items, Tabular, Tone
from ablate.spec.units import show_duration, show_money

_MOST_LISTED = 400
_MOST_CHANGES = 8


def _title(forecast: Forecast) -> str:
    names = {variant.name for variant in forecast.variants}
    datasets = {variant.dataset for variant in forecast.variants}
    factors = [counted(len(names), "variant")]
    factors += [counted(len(datasets), "data set")] if len(datasets) > 1 else []
    factors += [counted(len(forecast.seeds), "seed")]
    factors += [counted(forecast.examples, "example")] if forecast.examples else []
    title = f"{forecast.name}: {' × '.join(factors)}" + " after tuning" * bool(forecast.tuning)
    if forecast.most_seeds > len(forecast.seeds):
        title += f", then up to {forecast.most_seeds:,} where undecided"
    if forecast.least_examples:
        title += f", starting with {forecast.least_examples:,} and stopping once decided"
    return title + (f", at scale {forecast.scale}" if forecast.scale else "")


def _changes(variant: PlannedVariant) -> Cell:
    text = listed((f"{c.key}: {c.before} → {c.after}" for c in variant.changes), _MOST_CHANGES)
    if variant.same_as:
        return Cell(f"{text} (shares the trials of {variant.same_as})".strip(), "muted")
    return Cell(text)


def plan_blocks(forecast: Forecast) -> list[Block]:
    first = [v for v in forecast.variants if v.dataset == forecast.variants[0].dataset]
    shown, rest = first[:_MOST_LISTED], len(first) - _MOST_LISTED
    notes = [f"--format json lists {rest:,} more."] if rest > 0 else []
    names = Column("variant", [variant.name for variant in shown], "text")
    changes = Column("changes from full", map(_changes, shown), "text")
    tables = [Tabular(_title(forecast), [names, changes], notes, [v.tier for v in shown])]
    if commands := [shlex.join(variant.command) for variant in shown if variant.command]:
        header = f"command for seed {forecast.seeds[0]}{on(shown[0].dataset)}"
        header += ", where tuning sets its keys" if forecast.tuning else ""
        tables.append(Tabular("", [names, Column(header, commands, "text")]))
    return [*tables, _spending_table("", "kind", forecast.tiers, forecast), _remarks(forecast)]


def status_blocks(forecast: Forecast) -> list[Block]:
    own = [variant.runs for variant in forecast.variants if not variant.same_as]
    rows = own if len(own) <= _MOST_LISTED else forecast.tiers
    table = _spending_table(_title(forecast), "variant", rows, forecast, done="done")
    return [table, Items("", _stale(forecast))]


def _spending_table(
    title: str, header: str, parts: list[Spending], forecast: Forecast, done: str = "cached"
) -> Tabular:
    parts = [*filter(None, [forecast.tuning]), *parts]

    def row(spending: Spending, tone: Tone = "plain") -> list[Cell]:
        seconds, money = spending.seconds, spending.money
        return [
            Cell(spending.name, tone),
            Cell(f"{spending.total:,}", tone),
            Cell(f"{spending.cached:,}", tone),
            *(Cell(f"{n:,}" if n else "", "warning") for n in (spending.stale, spending.failed)),
            *(Cell(f"{n:,}" if n else "") for n in (spending.running, spending.queued)),
            Cell(f"{spending.to_run:,}", tone),
            Cell(f"{spending.calls:,}" if spending.calls else "", tone),
            Cell(show_duration(seconds) if seconds else "", tone),
            Cell(show_money(money) if money else "", tone),
        ]

    parts = [*forecast.stages, *parts]
    headers = ["runs", done, "stale", "failed", "running", "queued", "to run", "calls"]
    headers += [f"time at {counted(forecast.jobs, 'job')}", "cost"]
    names, *figures = zip(*map(row, parts), row(forecast.runs, "strong"), strict=True)
    columns = [Column(header, names, "text"), *map(Column, headers, figures)]
    return Tabular(title, columns, group_of_row=["part"] * len(parts) + ["total"])


def _stale(forecast: Forecast) -> list[Item]:
    return [
        Item(f"{counted(count, 'stale trial')}: {reason}", "warning", "!")
        for reason, count in forecast.stale_reasons.items()
    ]


def _priced(runs: Spending) -> str:
    time = f", about {show_duration(runs.seconds)}" if runs.seconds else ""
    money = f", costing {show_money(runs.money)}" if runs.money else ""
    return (
        (counted(runs.calls, "call") if runs.calls else counted(runs.total, "run")) + time + money
    )


def _remarks(forecast: Forecast) -> Items:
    items, pairs = _stale(forecast), forecast.all_pairs
    others = [*forecast.other_reasons.items()]
    items += (Item(f"{counted(n, 'trial')} not cached: {why}") for why, n in others[:_MOST_CHANGES])
    if forecast.can_recheck:
        items.append(
            Item("If results can't have changed, `ablate run --recheck` tests that cheaply.")
        )
    if forecast.left_out:
        items.append(
            Item(f"The budget cuts runs of {listed(forecast.left_out, 12)}.", "warning", "!")
        )
    if forecast.unstopped:
        words = "That is the next round. If nothing stops early, all that is left takes"
        items.append(Item(f"{words} {_priced(forecast.unstopped)}."))
    if forecast.together.total:
        words = "If two or more prove negligible, removing them together adds"
        items.append(Item(f"{words} {_priced(forecast.together)}."))
    if pairs.total:
        items.append(Item(f"For comparison, all pairs would take {_priced(pairs)}."))
    if forecast.detectable is not None:
        seeds = counted(forecast.most_seeds, "seed")
        words = f"find an effect of {forecast.detectable:.2g} four times in five"
        items.append(Item(f"At the noise seen so far, {seeds} would {words}."))
    if forecast.runs.to_run:
        advice = "No times yet: `ablate run --pilot` measures them, and its trials are kept."
        items.append(
            Item(f"Times come from {forecast.timed_from}." if forecast.timed_from else advice)
        )
    return Items("", items)
