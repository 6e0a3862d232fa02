"""YAML as people type it, with the line of every value.

PyYAML only parses. Values are built here, so its own loaders, which users' code shares, stay as
they are.
"""

import json
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ablate.errors import AblateError
from ablate.spec.patch import KeyPath

MOST_BYTES = 5_000_000
MOST_VALUES = 200_000  # with every alias expanded
MOST_DEPTH = 50

_INTEGER = re.compile(r"[-+]?\d+(_\d+)*", re.ASCII)
_PREFIXED_INTEGER = re.compile(r"[-+]?0(x[\da-fA-F]+|o[0-7]+|b[01]+)", re.ASCII)
_FLOAT = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_WORDS_FOR_FLOATS = {".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf, ".nan": math.nan}
_STANDARD = "tag:yaml.org,2002:"
_TUPLE_TAGS = ("!tuple", _STANDARD + "python/tuple")
_KNOWN_TAGS = {None, *_TUPLE_TAGS} | {
    _STANDARD + name for name in ("str", "int", "float", "bool", "null", "seq", "map")
}
SWITCH_WORDS = {"on": "true", "yes": "true", "off": "false", "no": "false"}
_Entries = dict[Any, yaml.Node]


@dataclass
class Document:
    file: str
    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    switch_words: dict[KeyPath, str] = field(default_factory=dict)  # unquoted on, off, yes and no
    copies: dict[KeyPath, KeyPath] = field(default_factory=dict)  # by aliases, with the original
    faults: list[tuple[int, str]] = field(default_factory=list)

    def line_of(self, path: KeyPath) -> int:
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


def read_document(path: Path) -> Document:
    """Read a YAML or JSON file. Faults that leave the rest readable are listed, not raised."""
    try:
        if path.stat().st_size > MOST_BYTES:
            raise AblateError(f"{path}: is over {MOST_BYTES:,} bytes, too large for a spec.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AblateError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise AblateError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    parse = _parse_json if path.suffix.lower() == ".json" else parse_document
    return parse(text, str(path))


def _parse_json(text: str, file: str) -> Document:
    """As `json.dump` writes it, which YAML would misread: Infinity, and surrogate pairs."""
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise AblateError(f"{file}:{error.lineno}: is not valid JSON: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise AblateError(f"{file}: is nested too deeply, or has an overlong number.") from None
    # YAML supplies the lines, the limits and the repeated keys.
    document = parse_document(re.sub(r"\\u(?=[dD][89a-fA-F])", "u", text), file)
    document.value = value
    return document


def parse_document(text: str, file: str) -> Document:
    try:
        composer = _Composer(text)
        roots = [root for root in iter(composer.get_node, None) if root.value != ""]
    except RecursionError:
        raise AblateError(f"{file}:1: is nested too deeply. Flatten it.") from None
    except yaml.MarkedYAMLError as error:
        raise AblateError(_syntax_message(error, text, file)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise AblateError(f"{file}:{line}: has a control character. Remove it.") from None
    builder = _Builder(Document(file))
    if roots[1:]:
        raise builder.refusal(roots[1], 'starts a second document. Remove the "---".')
    builder.document.value = builder.value(roots[0], ()) if roots else None
    return builder.document


def _syntax_message(error: yaml.MarkedYAMLError, text: str, file: str) -> str:
    line = error.problem_mark.line if error.problem_mark else 0
    typed = "".join(text.split("\n")[line : line + 1])
    if re.match(r" *\t", typed):
        remedy = "Indent with spaces, not tabs."
    elif typed.startswith("```"):
        remedy = "Remove the Markdown fence."
    elif "\xa0" in text:
        pasted = text[: text.index("\xa0")].count("\n") + 1
        remedy = f"Line {pasted} has a non-breaking space. Type a plain one."
    elif error.context_mark and error.context_mark.line != line:
        remedy = (
            f"Check the indentation, quotes and brackets from line {error.context_mark.line + 1}."
        )
    else:
        remedy = 'Check the indentation, and quote text that holds ": " or starts with a symbol.'
    return f"{file}:{line + 1}: is not valid YAML: {error.problem}. {remedy}"


class _Composer(yaml.composer.Composer):
    """PyYAML's composer in Python, since the one in C crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)(text)
        self.get_event()  # the stream's start

    def __getattr__(self, name: str) -> Any:
        return getattr(self.parser, name)

    def compose_node(self, parent: Any, index: Any) -> Any:
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(self.peek_event().anchor, None)  # YAML lets a name be used again
        return super().compose_node(parent, index)

    def resolve(self, *_: object) -> None:
        """A node has a tag only if one was typed."""


class _Builder:
    """An alias is its anchor's node again, so each use is built and checked on its own."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.originals: dict[yaml.Node, KeyPath] = {}
        self.count = 0

    def refusal(self, node: yaml.Node, message: str) -> AblateError:
        return AblateError(f"{self.document.file}:{node.start_mark.line + 1}: {message}")

    def fault(self, node: yaml.Node, message: str) -> None:
        self.document.faults.append((node.start_mark.line + 1, message))

    def tally(self, node: yaml.Node, depth: int) -> None:
        self.count += 1
        if depth > MOST_DEPTH:
            cause = f"refers to itself, or is nested more than {MOST_DEPTH} deep"
            raise self.refusal(node, f"{cause}. Flatten it.")
        if self.count > MOST_VALUES:
            raise self.refusal(node, f"expands to over {MOST_VALUES:,} values. Use a data file.")

    def value(self, node: yaml.Node, path: KeyPath) -> Any:
        self.tally(node, len(path))
        self.document.lines.setdefault(path, node.start_mark.line + 1)
        if (original := self.originals.setdefault(node, path)) != path:
            self.document.copies[path] = original
        if node.tag not in _KNOWN_TAGS:
            self.fault(node, f"the tag {node.tag} is unknown. Only !tuple is supported.")
        if isinstance(node, yaml.ScalarNode):
            return self.scalar(node, path)
        if isinstance(node, yaml.SequenceNode):
            items = [self.value(item, (*path, index)) for index, item in enumerate(node.value)]
            return tuple(items) if node.tag in _TUPLE_TAGS else items
        merged, own = self.entries(node, path)
        anchors_first = own | merged | own
        values = {key: self.value(inner, (*path, key)) for key, inner in anchors_first.items()}
        return {key: values[key] for key in merged | own}

    def entries(self, node: yaml.Node, path: KeyPath) -> tuple[_Entries, _Entries]:
        """Those that `<<` merges into a mapping, and its own."""
        if not isinstance(node, yaml.MappingNode):
            raise self.refusal(node, "<< merges only mappings. Point it at one.")
        merged, own = _Entries(), _Entries()
        for name, inner in node.value:
            if "<<" in path:
                self.tally(name, len(path))
            if not isinstance(name, yaml.ScalarNode):
                raise self.refusal(name, "a key must be a name. Quote text with { or [.")
            if name.value == "<<" and not name.style:
                for source in inner.value if isinstance(inner, yaml.SequenceNode) else [inner]:
                    inherited, written = self.entries(source, (*path, "<<"))
                    merged = inherited | written | merged
                continue
            key = self.scalar(name, None)
            if key in own:
                first = self.document.lines[(*path, key)]
                self.fault(name, f'"{key}" is also set on line {first}. Remove one.')
            self.document.lines[(*path, key)] = name.start_mark.line + 1
            own[key] = inner
            is_empty = inner.value == "" and not inner.style
            if is_empty and ":" in name.value and not name.style:
                self.fault(name, f'"{key}" needs a space after its colon.')
            elif is_empty and isinstance(key, int) and path[-1:] != ("datasets",):
                self.fault(name, f"{key} has no value. Write decimals with a point.")
        return merged, own

    def scalar(self, node: yaml.ScalarNode, path: KeyPath | None) -> Any:
        """The value of a scalar at `path`, or of a key where that is None."""
        text, word = node.value, node.value.lower()
        if node.tag == _STANDARD + "str" or (node.style and not node.tag):
            return text
        if node.tag in _TUPLE_TAGS:
            self.fault(node, "!tuple takes a list, as in !tuple [1, 2].")
        if word in _WORDS or word in _WORDS_FOR_FLOATS:
            return _WORDS[word] if word in _WORDS else _WORDS_FOR_FLOATS[word]
        if _PREFIXED_INTEGER.fullmatch(text):
            return int(text, 0)
        if _FLOAT.fullmatch(text):
            return self.number(node)
        if path is None:
            return text
        if text == "None":
            self.fault(node, 'None would be text in YAML. Write null, or "None" for the text.')
            return None
        if word in SWITCH_WORDS:
            self.document.switch_words[path] = text
        elif re.fullmatch(r"−[\d.]+|[“‘].*[”’]", text):  # noqa: RUF001
            self.fault(node, f'{text} has typographic signs. Type - or ", or quote it as text.')
        return text

    def number(self, node: yaml.ScalarNode) -> float:
        number = float(node.value)
        underflows = number == 0 and re.match(r"[^eE]*[1-9]", node.value)
        if math.isinf(number) or underflows:
            self.fault(node, f"{node.value[:40]} is out of a number's range. Quote it if text.")
            return 1
        is_whole = _INTEGER.fullmatch(node.value) and node.tag != _STANDARD + "float"
        return int(node.value) if is_whole else number
