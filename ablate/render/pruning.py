"""What `prune` shows."""

import sys
from typing import Any

import yaml

from ablate.analysis.pruning import Comparison, Pruning
from ablate.errors import counted, listed
from ablate.render.blocks import Block, Cell, Column, Item, Items, Table, Verbatim
from ablate.render.variant_tables import interval_cell

_VERIFIED = {
    "better": "Verified: it is better than full",
    "as_good": "Verified: it is as good as full",
    "inconclusive": "Not verified: a loss is not ruled out",
    "worse": "Refuted, so nothing is dropped: it is worse than full",
}


class _ConfigDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_ConfigDumper.add_representer(
    tuple, lambda dumper, items: dumper.represent_sequence("!tuple", items, flow_style=True)
)


def pruning_blocks(name: str, pruning: Pruning) -> list[Block]:
    digits = pruning.digits

    def row(label: str, figures: Comparison) -> list[Cell]:
        return [
            Cell(label),
            Cell("" if figures.gain is None else digits.signed(figures.gain)),
            interval_cell(figures.interval, digits),
            Cell(figures.standing.replace("_", " "), "good" if figures.loses_nothing else "bad"),
        ]

    blocks: list[Block] = []
    items = [Item(f"Kept: {', '.join(pruning.kept) or 'nothing'}.")]
    items.append(Item(f"Dropped: {', '.join(pruning.dropped) or 'nothing'}."))
    if pruning.verification:
        columns = [Column("step", "text"), Column("gain"), Column("95% interval")]
        steps = [row(f"drop {listed(s.dropped)}", s.against_previous) for s in pruning.steps]
        groups = [steps, [row("result against full", pruning.verification)]]
        note = "A positive gain is good. Each step is against the method before it."
        table = Table(name, [*columns, Column("outcome", "text")], groups, [note])
        blocks.append(table.without_empty_columns())
        seeds = pruning.verification_seeds
        on = (
            f"{counted(len(seeds), 'fresh seed')} ({listed(seeds, 3)})" if seeds[1:] else "one seed"
        )
        on += f" at scale {pruning.scale}" if pruning.scale else ""
        items.append(Item(f"{_VERIFIED[pruning.verification.standing]}, on {on}."))
    if pruning.margin is None:
        items.append(Item("With no margin, only harmful or inert components can be dropped."))
    if pruning.failed:
        failed = f"{counted(pruning.failed, 'trial')} failed; what they were to test is kept."
        items.append(Item(failed, "warning", "!"))
    config = yaml.dump(
        pruning.config, Dumper=_ConfigDumper, sort_keys=False, allow_unicode=True, width=sys.maxsize
    )
    return [*blocks, Items("", items), Verbatim("The simplified config", config)]
