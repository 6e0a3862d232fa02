"""Values from the JSON objects that a command printed."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ablate.store.reading.text import NOT_FINITE, NoMetricsError, may_hold_nan, quoted
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.values import Rows

_OPENING = re.compile(r'\{\s*(?:"|\Z)')
# A line break, unless an object that is spread over several lines may go on after it.
_ENTRY_END = re.compile(r'\n(?<!\[\n)(?<!\},\n)(?![\s"}\],])')
_STRING_OR_NOT_FINITE = re.compile(rf'"[^"\\]*(?:\\.[^"\\]*)*"?|({NOT_FINITE})')
_NAME = r"(?<![\w./@-])([\w./@-]++)\\?['\"]?"
_NAMED_IN_BRACES = re.compile(rf"([{{,])\s*+\\?['\":]?{_NAME} *+[:=] *|(\n(?! ))")
_NAMED_NOT_FINITE = re.compile(rf"{_NAME}[ :=>]++(?:is |[\w.]++\()?({NOT_FINITE})")
_KEY = re.compile(r'"([^"\n]+)"\s*:')
_decode = json.JSONDecoder().raw_decode


def printed_values(text: str, examples_of: str | None) -> Attempt:
    rows, last, later, end = Rows(), None, "", 0
    fault: NoMetricsError | None = None
    while opening := _OPENING.search(text, end):
        _note_what_is_said(rows, later + text[end : opening.start()])
        ending = _ENTRY_END.search(text, opening.end())
        end = ending.start() if ending else len(text)
        entry, later, fault = text[opening.start() : end], "", None
        try:
            for last, later in _objects_in(entry):  # noqa: B007 - both are needed after the loop
                rows.add(last)
        except NoMetricsError as error:
            fault = error
            for name in _KEY.findall(entry):
                rows.doubt(name, f"is in an object that is not valid JSON: {quoted(entry, 0, 0)}")
    if fault:
        raise fault
    if last is None:
        raise NoMetricsError(
            'the command printed no JSON object, such as {"accuracy": 0.9}. '
            "Print one, or set output to a pattern, a file or tensorboard"
        )
    later += text[end:]
    _note_what_is_said(rows, later)
    return rows.ending_on(_as_updated(last, later), examples_of)


def respelled(text: str) -> str:
    """With each nan and inf as `json` spells it."""
    if not may_hold_nan(text):
        return text
    return _STRING_OR_NOT_FINITE.sub(lambda m: json.dumps(float(m[1])) if m[1] else m[0], text)


def _objects_in(entry: str) -> Iterator[tuple[dict[str, Any], str]]:
    """Each object; the last with the text after it."""
    entry = respelled(entry)
    opening = _OPENING.search(entry)
    while opening:
        try:
            found, position = _decode(entry, opening.start())
        except (ValueError, RecursionError):
            raise _not_json(entry, opening.start()) from None
        opening = _OPENING.search(entry, position)
        yield found, "" if opening else entry[position:]


def _note_what_is_said(rows: Rows, text: str) -> None:
    """A NaN that is printed between the objects, though not in JSON, belongs to the curve."""
    if len(text) > 3 and may_hold_nan(text):
        for name, value in _NAMED_NOT_FINITE.findall(text):
            if name in rows:
                rows.add({name: float(value)})


def _as_updated(found: dict[str, Any], later: str) -> dict[str, Any]:
    """Heed what is said of an object's keys after it, though not in JSON."""
    for name, value in _NAMED_NOT_FINITE.findall(later):
        if name in found:
            found[name] = float(value)
    in_braces = False
    for match in _NAMED_IN_BRACES.finditer(later):
        in_braces = match[1] == "{" or (in_braces and not match[3])
        if in_braces and match[2] in found:
            restated = repr(found[match[2]])
            if not later.startswith((f"{restated},", f"{restated}}}"), match.end()):
                raise _not_json(later, match.start())
    if (unclosed := later.rfind("{'")) > later.rfind("}"):
        raise _not_json(later, unclosed)
    return found


def _not_json(text: str, position: int) -> NoMetricsError:
    where = quoted(text, position, position)
    return NoMetricsError(f"the last object that the command printed is not valid JSON: {where}")
