"""The report for a terminal: about a screen, with the rest behind `--all`."""

from dataclasses import replace

from ablate.analysis.report import Report
from ablate.errors import listed
from ablate.render import sections
from ablate.render.blocks import Block, Item, Items
from ablate.render.terminal import as_text

_LINES, _COLUMNS = 45, 120
_SURELY_LONG = 100  # variants, so that a huge table isn't typeset only to be measured


def document(report: Report, *, ticks: bool = False, whole: bool = False) -> list[Block]:
    """Parts go, the least important first, until it fits. No finding or warning ever does."""
    left_out: list[str] = []
    alone = [v for v in report.variants if v.kind == "add_one" and not v.losses]
    blocks = sections.document(report, ticks=ticks)
    if not whole and _is_long(report, blocks):
        report = replace(report, checklist=[])
        blocks = sections.document(report, ticks=ticks)
        left_out.append("a reviewer's questions")
    if not whole and alone and _is_long(report, blocks):
        shown = [v for v in report.variants if v.kind != "add_one" or v.losses]
        blocks = sections.document(replace(report, variants=shown), ticks=ticks)
        left_out.append("the rows of each component alone")
    if left_out:
        words = f"ablate report --all also shows {listed(left_out)}."
        blocks.append(Items("", [Item(words, "muted", mark="")]))
    return blocks


def _is_long(report: Report, blocks: list[Block]) -> bool:
    return len(report.variants) > _SURELY_LONG or as_text(blocks, _COLUMNS).count("\n") > _LINES
