"""What `prune` shows."""

import sys
from typing import Any

import yaml

from ablate.analysis.pruning import Comparison, Pruning
from ablate.errors import at_scale, counted, listed
from ablate.render.blocks import Block, Cell, Column, Item, Items, Tabular, Verbatim
from ablate.render.variant_tables import interval_column

_VERIFIED = {
    "better": "Verified: it is better than full",
    "as_good": "Verified: it is as good as full",
    "inconclusive": "Not verified: a loss is not ruled out",
    "tied": "Not verified: it ties with full on every run, which shows nothing",
    "unstable": "Refuted, so nothing is dropped: it diverges or fails more often than full",
    "worse": "Refuted, so nothing is dropped: it is worse than full",
}
_DOUBTS = {
    "inconclusive": "Kept, since a loss from removal is not ruled out",
    "unstable": "Kept, since removal diverges or fails more often",
    "tied": "Kept, since removal changes no value at all, as if the switch weren't wired up",
}


class _ConfigDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_ConfigDumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("!tuple", items, flow_style=True)
)


def _outcome(row: Comparison) -> Cell:
    return Cell(row.standing.replace("_", " "), "good" if row.loses_nothing else "bad")


def _table(name: str, pruning: Pruning, verification: Comparison) -> Tabular:
    labels = [f"drop {listed(step.dropped)}" for step in pruning.steps]
    rows = [*(step.against_previous for step in pruning.steps), verification]
    columns = [
        Column("step", [*labels, "result against full"], "text"),
        Column("gain", [pruning.digits.signed(row.gain) for row in rows]),
        interval_column((row.interval for row in rows), pruning.digits),
        Column("outcome", [_outcome(row) for row in rows], "text"),
    ]
    note = "A positive gain is good. Each step is against the method before it."
    return Tabular(name, columns, [note], [row is verification for row in rows])


def pruning_blocks(name: str, pruning: Pruning) -> list[Block]:
    items = [Item(f"Kept: {', '.join(pruning.kept) or 'nothing'}.")]
    items.append(Item(f"Dropped: {', '.join(pruning.dropped) or 'nothing'}."))
    if pruning.verification:
        seeds = pruning.verification_seeds
        on = f"{len(seeds):,} fresh seeds ({listed(seeds, 3)})" if seeds[1:] else "one seed"
        on += f" and {counted(pruning.held_out, 'held-out example')}" if pruning.held_out else ""
        on += at_scale(pruning.scale)
        on += ", at the settings that tuning found" * pruning.is_tuned
        outcome = _VERIFIED[pruning.verification.standing]
        if pruning.unseeded and pruning.verification.loses_nothing:
            outcome = outcome.replace(":", f" only for one run of {listed(pruning.unseeded)}:")
        items.append(Item(f"{outcome}, on {on}."))
    if pruning.margin is None:
        items.append(Item("With no margin, only harmful components can be dropped."))
    for standing, words in _DOUBTS.items():
        if names := [name for name, why in pruning.kept_as.items() if why == standing]:
            items.append(Item(f"{words}: {listed(names)}.", "warning", "!"))
    if pruning.is_cut_short:
        words = "The search stopped early. With enough budget, it goes on from these trials."
        items.append(Item(words, "warning", "!"))
    if pruning.failed:
        failed = f"{counted(pruning.failed, 'trial')} failed; what they were to test is kept."
        items.append(Item(failed, "warning", "!"))
    config = yaml.dump(
        pruning.config, Dumper=_ConfigDumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    tables = [_table(name, pruning, pruning.verification)] if pruning.verification else []
    return [*tables, Items("", items), Verbatim("The simplified config", config)]
