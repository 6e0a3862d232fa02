"""The values that a command ended on, from what it printed or wrote."""

import json
import os
import re
from collections.abc import Callable
from typing import Any

from ablate.store.trials.attempt import BARE

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_NOT_FINITE = r"(?i:[-+]?(?<!\w)(?:nan|inf(?:inity)?)\b)"

_OPENING = re.compile(r'\{\s*(?:"|\Z)')
# A line break, unless an object that is spread over several lines may go on after it.
_ENTRY_END = re.compile(r'(?<!\[)(?<!\},)\n(?![\s"}\],])|\Z')
_STRING_OR_NOT_FINITE = re.compile(rf'"[^"\\]*(?:\\.[^"\\]*)*"?|({_NOT_FINITE})')
_NAME = r"(?<![\w./@-])([\w./@-]++)\\?['\"]?"
_NAMED_IN_BRACES = re.compile(rf"([{{,])\s*+\\?['\":]?{_NAME} *+[:=] *|(\n(?! ))")
_NAMED_NOT_FINITE = re.compile(rf"{_NAME}[ :=>]++(?:is |[\w.]++\()?({_NOT_FINITE})")

_EXPONENT = r"[eE][-+]?\d+"
_REST_OF_NUMBER = re.compile(rf"(?:(?<=\d)\.\d+)?(?:(?<=[\d.]){_EXPONENT})?")
_WRITTEN_NUMBER = re.compile(
    r"(?:(?<!\w)[-−])?"
    r"(?:\d+(?:[,_'\xa0\u202f]\d{3}(?!\d))+(?:\.\d+)?"  # 1,400.5
    r"|\d+,\d+(?!\.?\d)"  # 0,93
    r"|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eEdD][-+]?\d+|[kKMGB]\b)?"
)
_NO_NUMBER = rf"{_NOT_FINITE}|\b(?:None|null|NA|N/A)\b"
_ANY_NUMBER = rf"(?<![\w.])[-+−]?\.?\d[\d,.]*+(?:{_EXPONENT})?(?![\w/])"
_WRAPPER = r"[\w.]{0,20}+[(\[]{1,4}"  # tensor([
_NOT_FINITE_WORD = r"(?i:\b(?:nan|inf(?:inity)?)(?:\d+|f|m?s)?\b)"  # also NaN32, and nanms
_HOLDING_NOT_FINITE = rf".{{0,200}}?{_NOT_FINITE_WORD}.{{0,200}}?"
# The parts of a pattern that open and close its groups, or only look as if they did.
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?!P<)|[()]", re.DOTALL)
_COMMA_BETWEEN_VALUES = re.compile(r",\((?!\?:)|\),(?:[(\[]|\\[dS])")
_CONTEXT = 60  # characters


class NoMetricsError(Exception):
    """Why the trial has no values."""


def returned_by(
    printed: bytes, logged: Callable[[], bytes], pattern: str | None, file: str | None
) -> Any:
    """`printed` is standard output, and `logged` gives it together with standard error."""
    if file:
        return _json_in(file)
    if not pattern:
        return _last_object(_plain(printed))
    # Tried from every character, a leading .* would take quadratic time on a long line.
    compiled = re.compile(re.sub(r"^\.\*(?![?+])", "^.*", pattern), re.MULTILINE)
    text = _plain(printed)
    if not any(match.lastindex for match in compiled.finditer(text)):
        text = _plain(logged())
    if found := _last_values(compiled, text):
        return found
    raise NoMetricsError(f"nothing in the command's output matches {pattern}")


def _plain(output: bytes) -> str:
    text = _COLOUR.sub("", output.decode(errors="replace"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _quoted(text: str, start: int, end: int) -> str:
    """The part of a line around a span."""
    before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
    after = text[end : end + _CONTEXT].partition("\n")[0]
    return " ".join(f"{before}{text[start:end][: 2 * _CONTEXT]}{after}".split())


def _json_in(path: str) -> Any:
    name = os.path.basename(path)
    try:
        with open(path, encoding="utf-8-sig") as file:
            return json.loads(_respelled(file.read()))
    except FileNotFoundError:
        raise NoMetricsError(f"the command did not write {name}") from None
    except (OSError, ValueError, RecursionError) as error:
        raise NoMetricsError(f"{name} is not JSON: {error}") from None


def _respelled(text: str) -> str:
    """With each nan and inf as `json` spells it."""
    return _STRING_OR_NOT_FINITE.sub(lambda m: json.dumps(float(m[1])) if m[1] else m[0], text)


def _last_object(text: str) -> dict[str, Any]:
    entry, end = "", 0
    while opening := _OPENING.search(text, end):
        ending = _ENTRY_END.search(text, opening.end())
        assert ending
        entry, end = text[opening.start() : ending.start()], ending.start()
    if not entry:
        raise NoMetricsError(
            'the command printed no JSON object, such as {"accuracy": 0.9}. '
            "Print one, or set output.pattern or output.file"
        )
    decode, entry, position = json.JSONDecoder().raw_decode, _respelled(entry), 0
    found: dict[str, Any] = {}
    while opening := _OPENING.search(entry, position):
        try:
            found, position = decode(entry, opening.start())
        except (ValueError, RecursionError):
            raise _not_json(entry, opening.start()) from None
    return _as_updated(found, entry[position:] + text[end:])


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
    quoted = _quoted(text, position, position)
    return NoMetricsError(f"the last object that the command printed is not valid JSON: {quoted}")


def _last_values(pattern: re.Pattern[str], text: str) -> dict[str, float | str]:
    """Named groups are metrics of those names. Without any, the first group is the metric."""
    groups = dict(pattern.groupindex) or {BARE: 1}
    last = {
        name: match
        for match in pattern.finditer(text)
        for name, group in groups.items()
        if match[group] is not None
    }
    found = {name: _whole_value(match, groups[name]) for name, match in last.items()}
    numeric = {name: group for name, group in groups.items() if type(found.get(name)) is not str}
    opened = set(numeric.values())
    loose = _loosened(pattern, opened, f"{_NO_NUMBER}|(?:{_WRAPPER})?{_ANY_NUMBER}")
    if loose.search("0"):  # with no text of its own, a pattern knows its number by shape alone
        loose = _loosened(pattern, opened, _NOT_FINITE)
    for name, group in numeric.items():
        match = last.get(name)
        later = text[match.end() :] if match else text
        missed = _last_match(loose, group, text, len(text) - len(later))
        if match and not missed and re.search(_NOT_FINITE_WORD, later):
            holding = _loosened(pattern, opened, f"{_HOLDING_NOT_FINITE}|{_ANY_NUMBER}")
            held = (m for m in holding.finditer(text, match.end()) if m[group])
            missed = next((m for m in held if re.search(_NOT_FINITE_WORD, m[0])), None)
        if missed and re.fullmatch(_NOT_FINITE, missed[group].strip()):
            found[name] = float(missed[group])
        elif match and (missed or _is_hidden_by_nan(loose, group, later, match[group])):
            where = f": {_quoted(text, *missed.span())}" if missed else ", beside a nan"
            raise NoMetricsError(
                f"output.pattern matches an earlier value but misses the last{where}. "
                r"Write \S+ for each number"
            )
    return found


def _last_match(
    pattern: re.Pattern[str], group: int, text: str, start: int
) -> re.Match[str] | None:
    last = None
    for match in pattern.finditer(text, start):
        last = match if match[group] else last
    return last


def _is_hidden_by_nan(pattern: re.Pattern[str], group: int, text: str, number: str) -> bool:
    """Whether the pattern would match if each nan were a number, in a group or outside one."""
    pieces = re.split(_NOT_FINITE, text)
    stand_ins = ("0", "0.0", number) if len(pieces) > 1 else ()
    return any(_last_match(pattern, group, digits.join(pieces), 0) for digits in stand_ins)


def _loosened(pattern: re.Pattern[str], groups: set[int], values: str) -> re.Pattern[str]:
    """The pattern with these groups open to more values, to find the occurrences that it misses."""
    count, unclosed = 0, []

    def rewritten(token: re.Match[str]) -> str:
        nonlocal count
        if token[0][0] == "(":
            count += token[0] == "("
            unclosed.append(token[0] == "(" and count in groups)
        elif token[0] == ")" and unclosed and unclosed.pop():
            return f"|[ ]{{0,20}}(?:{values}))"
        return token[0]

    try:
        return re.compile(_SYNTAX.sub(rewritten, pattern.pattern), pattern.flags)
    except re.error:  # a group in a look-behind can't vary in width
        return pattern


def _nan_skipped_by(match: re.Match[str], group: int) -> str | None:
    """A nan in the group's place, which a wildcard passed over on its way to some other number."""
    nan = re.compile(_NOT_FINITE).search(match.string, match.start(), match.start(group))
    if not nan:
        return None
    before, after = match.string[match.start() : nan.start()], match.string[nan.end() : match.end()]
    again = match.re.match(before + match[group] + after)
    return nan[0] if again and again.start(group) == len(before) else None


def _whole_value(match: re.Match[str], group: int) -> float | str:
    text, (start, end) = match.string, match.span(group)
    rest = _REST_OF_NUMBER.match(text, end)
    captured = match[group] + (rest[0] if rest and match[group] else "")
    try:
        value = float(digits := captured.strip().rstrip(".,;%"))
    except ValueError:
        return captured
    if skipped := _nan_skipped_by(match, group):
        return float(skipped)
    start += captured.index(digits)
    end = start + len(digits)
    # What the pattern spells out beside a group is a separator or a unit.
    source, offset = match.re.pattern, max(0, start - _CONTEXT)
    around = text[offset : end + _CONTEXT]
    if _COMMA_BETWEEN_VALUES.search(source):
        around = around.replace(",", " ")
    for written in _WRITTEN_NUMBER.finditer(around):
        first, last = written.start() + offset, written.end() + offset
        before, after = text[first:start], text[end:last]
        is_cut = (before and f"{before}(" not in source) or (after and f"){after}" not in source)
        if first < end and last > start and is_cut:
            raise NoMetricsError(
                f"output.pattern reads only {digits} of {written[0]}. "
                "Print a plain number, and capture all of it"
            )
    return value
