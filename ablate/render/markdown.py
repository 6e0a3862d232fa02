"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator

from ablate.render.blocks import Block, Cell, Item, Items, Tabular, printable

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore between letters or digits starts no emphasis, so it stays readable.
_MARKUP = re.compile(r"[\\`*\[\]|~$#@&<>]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
# GitHub links @name and #1 even where they are escaped, but not across a zero-width space.
_MENTION = re.compile(r"(?<![A-Za-z\d])\\@|\\#(?=\d)|(?<![A-Za-z\d])(?i:GH)-(?=\d)")


def _escaped(text: str) -> str:
    text = _MARKUP.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), printable(text))
    return _MENTION.sub(r"\g<0>&#8203;", text)


def markdown(blocks: Iterable[Block]) -> str:
    paragraphs = []
    for block in filter(None, blocks):
        if block.title:
            paragraphs.append(f"### {_escaped(block.title)}")
        if isinstance(block, Tabular):
            paragraphs.append("\n".join(_table(block.without_bar())))
            paragraphs += filter(None, [_escaped(" ".join(block.notes))])
        elif isinstance(block, Items):
            paragraphs.append("\n".join(map(_item, block.items)))
    return "\n\n".join(paragraphs) + "\n"


def _table(table: Tabular) -> Iterator[str]:
    rules = {"text": ":--", "tick": ":-:"}
    yield _row(_escaped(column.header) for column in table.columns)
    yield _row(rules.get(column.role, "--:") for column in table.columns)
    for row in table.rows:
        yield _row(map(_cell, row))


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell(cell: Cell) -> str:
    text = _escaped(cell.text)
    if text and cell.tone in ("strong", "good", "bad"):
        text = f"**{text.strip()}**"
    return f"{text}<br>{_escaped(cell.detail)}" if cell.detail else text


def _item(item: Item) -> str:
    # A name at the start of a line must not open a list.
    text = re.sub(r"^(\d*)([-+.)])(?=\s)", r"\1\\\2", _escaped(item.text))
    if item.command:
        fence = "`" * (1 + max(map(len, re.findall("`+", item.command)), default=0))
        text += f" {fence} {printable(item.command)} {fence}"
    return {"": "", "✓": "- [x] ", "○": "- [ ] "}.get(item.mark, "- ") + text
