"""YAML as people type it, with the line of every value.

PyYAML only parses. Values are built here, so its own loaders, which users' code shares, stay as
they are.
"""

import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from ablate.errors import AblateError
from ablate.spec.patch import KeyPath, copied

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
_KNOWN_TAGS = {None, "!", *_TUPLE_TAGS} | {
    _STANDARD + name for name in ("str", "int", "float", "bool", "null", "seq", "map")
}
SWITCH_WORDS = {"on": "true", "yes": "true", "off": "false", "no": "false"}


@dataclass
class Document:
    file: str
    value: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    switch_words: dict[KeyPath, str] = field(default_factory=dict)  # unquoted on, off, yes and no
    aliases: dict[KeyPath, KeyPath] = field(default_factory=dict)  # each with its anchor's place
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
    document = Document(file)
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        _Builder(document, events).build()
    except yaml.MarkedYAMLError as error:
        raise AblateError(_syntax_message(error, text, file)) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise AblateError(f"{file}:{line}: has a control character. Remove it.") from None
    return document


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


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, document: Document, events: Iterator[yaml.Event]) -> None:
        self.document = document
        self.events = events
        self.anchors: dict[str, tuple[Any, dict[KeyPath, str], KeyPath]] = {}
        self.count = 0

    def build(self) -> None:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                value = self.node(event, ())
                if value is not None and self.document.value is not None:
                    raise self.refusal(event, 'starts a second document. Remove the "---".')
                if value is not None:
                    self.document.value = value

    def refusal(self, event: yaml.Event, message: str) -> AblateError:
        return AblateError(f"{self.document.file}:{_line(event)}: {message}")

    def fault(self, event: yaml.Event, message: str) -> None:
        self.document.faults.append((_line(event), message))

    def tally(self, event: yaml.Event, depth: int) -> None:
        self.count += 1
        if depth > MOST_DEPTH:
            raise self.refusal(event, f"is nested more than {MOST_DEPTH} deep. Flatten it.")
        if self.count > MOST_VALUES:
            raise self.refusal(event, f"expands to over {MOST_VALUES:,} values. Use a data file.")

    def node(self, event: yaml.NodeEvent, path: KeyPath) -> Any:
        self.tally(event, len(path))
        self.document.lines.setdefault(path, _line(event))
        if isinstance(event, yaml.AliasEvent):
            return self.alias(event, path)
        if (tag := getattr(event, "tag", None)) not in _KNOWN_TAGS:
            self.fault(event, f"the tag {tag} is unknown. Only !tuple is supported.")
        words = self.document.switch_words
        words_before = len(words)
        if isinstance(event, yaml.ScalarEvent):
            value = self.scalar(event, path)
        elif isinstance(event, yaml.SequenceStartEvent):
            items = [self.node(item, (*path, i)) for i, item in enumerate(self.children())]
            value = tuple(items) if tag in _TUPLE_TAGS else items
        else:
            value = self.mapping(path)
        if event.anchor:
            inside = list(words.items())[words_before:]
            self.anchors[event.anchor] = value, {at[len(path) :]: w for at, w in inside}, path
        return value

    def children(self) -> Iterator[yaml.NodeEvent]:
        while isinstance(event := next(self.events), yaml.NodeEvent):
            yield event

    def alias(self, event: yaml.AliasEvent, path: KeyPath) -> Any:
        if event.anchor not in self.anchors:
            raise self.refusal(
                event, f"*{event.anchor} refers to itself or to no anchor. Define it above."
            )
        value, words, self.document.aliases[path] = self.anchors[event.anchor]
        pending = [(value, len(path))]
        while pending:
            inner, depth = pending.pop()
            self.tally(event, depth)
            if isinstance(inner, dict | list | tuple):
                items = inner.values() if isinstance(inner, dict) else inner
                pending += ((item, depth + 1) for item in items)
        self.document.switch_words.update({(*path, *at): word for at, word in words.items()})
        return copied(value)

    def mapping(self, path: KeyPath) -> dict[Any, Any]:
        merged: dict[Any, Any] = {}
        own: dict[Any, Any] = {}
        for key_event in self.children():
            if not isinstance(key_event, yaml.ScalarEvent):
                raise self.refusal(key_event, "a key must be a name. Quote text with { or [.")
            event = next(self.children())
            if key_event.value == "<<" and not key_event.style:
                merged = self.merge(event, path) | merged
                continue
            key = self.scalar(key_event, None)
            if key in own:
                first = self.document.lines[(*path, key)]
                self.fault(key_event, f'"{key}" is also set on line {first}. Remove one.')
            self.document.lines[(*path, key)] = _line(key_event)
            own[key] = self.node(event, (*path, key))
            is_empty = isinstance(event, yaml.ScalarEvent) and not event.value and not event.style
            if is_empty and ":" in key_event.value and not key_event.style:
                self.fault(key_event, f'"{key}" needs a space after its colon.')
            elif is_empty and isinstance(key, int) and path[-1:] != ("datasets",):
                self.fault(key_event, f"{key} has no value. Write decimals with a point.")
        return merged | own

    def merge(self, event: yaml.NodeEvent, path: KeyPath) -> dict[Any, Any]:
        value = self.node(event, (*path, "<<"))
        merged: dict[Any, Any] = {}
        for source in value if isinstance(value, list) else [value]:
            if not isinstance(source, dict):
                raise self.refusal(event, "<< merges only mappings. Point it at one.")
            merged = source | merged
        return merged

    def scalar(self, event: yaml.ScalarEvent, path: KeyPath | None) -> Any:
        """The value of a scalar at `path`, or of a key where that is None."""
        text, word = event.value, event.value.lower()
        if event.tag in (_STANDARD + "str", "!") or (event.style and not event.tag):
            return text
        if event.tag in _TUPLE_TAGS:
            self.fault(event, "!tuple takes a list, as in !tuple [1, 2].")
        if word in _WORDS or word in _WORDS_FOR_FLOATS:
            return _WORDS[word] if word in _WORDS else _WORDS_FOR_FLOATS[word]
        if _PREFIXED_INTEGER.fullmatch(text):
            return int(text, 0)
        if _FLOAT.fullmatch(text):
            return self.number(event)
        if path is None:
            return text
        if text == "None":
            self.fault(event, 'None would be text in YAML. Write null, or "None" for the text.')
            return None
        if word in SWITCH_WORDS:
            self.document.switch_words[path] = text
        elif re.fullmatch(r"−[\d.]+|[“‘].*[”’]", text):  # noqa: RUF001
            self.fault(event, f'{text} has typographic signs. Type - or ", or quote it as text.')
        return text

    def number(self, event: yaml.ScalarEvent) -> float:
        number = float(event.value)
        underflows = number == 0 and re.match(r"[^eE]*[1-9]", event.value)
        if math.isinf(number) or underflows:
            self.fault(event, f"{event.value[:40]} is out of a number's range. Quote it if text.")
            return 1
        is_whole = _INTEGER.fullmatch(event.value) and event.tag != _STANDARD + "float"
        return int(event.value) if is_whole else number
