"""The report for a terminal: about a screen, with the rest behind `--all`."""

from dataclasses import replace

from ablate.analysis.report import Report
from ablate.errors import listed
from ablate.render import sections
from ablate.render.blocks import Block, Item, Items, Tabular
from ablate.render.terminal import as_text

_ALONE = "each component alone"
_LINES, _COLUMNS = 45, 120
_SURELY_LONG = 100  # variants, so that a huge table isn't typeset only to be measured


def document(report: Report, *, ticks: bool = False, whole: bool = False) -> list[Block]:
    """Parts go, the least important first, until it fits. No warning ever does."""
    blocks, left_out = sections.document(report, ticks=ticks), list[str]()
    costs = [] if report.metric.per_example else [sections.COSTS]  # there, it has the examples
    for part in [] if whole else [sections.QUESTIONS, _ALONE, *costs, sections.EACH_DATASET]:
        if not _is_long(report, blocks):
            break
        if part == _ALONE:
            report = _without_add_one(report)
        fewer = sections.document(report, ticks=ticks, without=[*left_out, part])
        left_out += [part] * (_size(fewer) < _size(blocks))
        blocks = fewer
    if left_out:
        words = f"ablate report --all also shows {listed(left_out)}."
        blocks.append(Items("", [Item(words, "muted", mark="")]))
    return blocks


def _without_add_one(report: Report) -> Report:
    """A row that lost runs stays, on every data set."""
    lossy = {variant.name for variant in report.variants if variant.losses}
    shown = [v for v in report.variants if v.kind != "add_one" or v.name in lossy]
    overall = report.overall and _without_add_one(report.overall)
    return replace(report, variants=shown, overall=overall)


def _size(blocks: list[Block]) -> int:
    tables = (len(block.columns[0].cells) for block in blocks if isinstance(block, Tabular))
    return sum(tables) + sum(map(bool, blocks))


def _is_long(report: Report, blocks: list[Block]) -> bool:
    return len(report.variants) > _SURELY_LONG or as_text(blocks, _COLUMNS).count("\n") > _LINES
