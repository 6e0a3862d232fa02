"""Values from the matches of `output.pattern`."""

import re
from collections.abc import Callable

from ablate.credentials import MASK
from ablate.store.reading.text import CONTEXT, NOT_FINITE, NoMetricsError, may_hold_nan, quoted
from ablate.store.trials.attempt import BARE, Attempt
from ablate.store.trials.values import Rows

_EXPONENT = r"[eE][-+]?\d+"
_REST_OF_NUMBER = re.compile(rf"(?:(?<=\d)\.\d+)?(?:(?<=[\d.]){_EXPONENT})?")
_WRITTEN_NUMBER = re.compile(
    r"(?:(?<!\w)[-−])?"
    r"(?:\d+(?:[,_'\xa0\u202f]\d{3}(?!\d))+(?:\.\d+)?"  # 1,400.5
    r"|\d+,\d+(?!\.?\d)"  # 0,93
    r"|\d+(?:\.\d+)?|(?<![\w.])\.\d+)"
    r"(?:[eEdD][-+]?\d+|[kKMGB]\b)?"
)
_NO_NUMBER = rf"{NOT_FINITE}|\b(?:None|null|NA|N/A)\b|{re.escape(MASK)}"
_ANY_NUMBER = rf"(?<![\w.])[-+−]?\.?\d[\d,.]*+(?:{_EXPONENT})?(?![\w/])"
_WRAPPER = r"[\w.]{0,20}+[(\[]{1,4}"  # tensor([
_NOT_FINITE_WORD = r"(?i:\b(?:nan|inf(?:inity)?)(?:\d+|f|m?s)?\b)"  # also NaN32, and nanms
_HOLDING_NOT_FINITE = rf".{{0,200}}?{_NOT_FINITE_WORD}.{{0,200}}?"
# The parts of a pattern that open and close its groups, or only look as if they did.
_SYNTAX = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?(?!P<)|[()]", re.DOTALL)
_COMMA_BETWEEN_VALUES = re.compile(r",\((?!\?:)|\),(?:[(\[]|\\[dS])")
# A number with nothing around it that could belong to it.
_PLAINLY_WHOLE = re.compile(
    rf"(?:(?<=[ \t\n:=(\[])|\A)-?\d+(?:\.\d+)?(?:{_EXPONENT})?(?=[,.]?(?:[ \t\n]|\Z))"
)


def matched_values(pattern: str, printed: str, logged: Callable[[], str]) -> Attempt:
    """`printed` is standard output, and `logged` gives it together with standard error."""
    # Tried from every character, a leading .* would take quadratic time on a long line.
    compiled = re.compile(re.sub(r"^\.\*(?![?+])", "^.*", pattern), re.MULTILINE)
    text = printed if any(match.lastindex for match in compiled.finditer(printed)) else logged()
    if not (last := _last_values(compiled, text)):
        ending = text.rstrip().rpartition("\n")[2].strip()[-200:]
        found = f"It ends: {ending}" if ending else "It printed nothing"
        raise NoMetricsError(f"nothing in the command's output matches {pattern}. {found}")
    groups = {name: group for name, group in _groups(compiled).items() if name in last}
    numeric = {name: group for name, group in groups.items() if type(last[name]) is not str}
    return _every_match(compiled, numeric, text).ending_on(last, None)


def _groups(pattern: re.Pattern[str]) -> dict[str, int]:
    """Named groups are metrics of those names. Without any, the first group is the metric."""
    return dict(pattern.groupindex) or {BARE: 1}


def _every_match(pattern: re.Pattern[str], groups: dict[str, int], text: str) -> Rows:
    """A row for each match. A value that the pattern misses between them spoils its curve."""
    rows, end, has_nan = Rows(), 0, may_hold_nan(text)
    loose = _open_to_any_value(pattern, set(groups.values()))
    holding = _open_to_nan(pattern, set(groups.values()))

    def look_between(start: int, stop: int) -> None:
        missed = list(loose.finditer(text, start, stop))
        for match in missed:
            found = {name: match[group].strip() for name, group in groups.items() if match[group]}
            for name, value in found.items():
                if not re.fullmatch(NOT_FINITE, value):
                    rows.doubt(name, f"has a value that output.pattern misses: {value}")
            rows.add({n: float(v) for n, v in found.items() if re.fullmatch(NOT_FINITE, v)})
        between = text[start:stop]
        if has_nan and not missed and re.search(_NOT_FINITE_WORD, between):
            held = [m for m in holding.finditer(between) if re.search(_NOT_FINITE_WORD, m[0])]
            for name, group in groups.items():
                if any(m[group] for m in held) or _is_hidden_by_nan(loose, group, between, "0.5"):
                    rows.doubt(name, "has a value that output.pattern misses, beside a nan")

    for match in pattern.finditer(text):
        if match.start() - end > 1:
            look_between(end, match.start())
        row, end = {}, match.end()
        for name, group in groups.items():
            if match[group] is not None:
                whole = _PLAINLY_WHOLE.match(text, match.start(group))
                is_plain = whole and whole[0] == match[group] and not may_hold_nan(match[0])
                try:
                    row[name] = float(match[group]) if is_plain else _whole_value(match, group)
                except NoMetricsError as error:
                    rows.doubt(name, f"can't be read whole: {error}")
        rows.add(row)
    look_between(end, len(text))
    return rows


def _open_to_any_value(pattern: re.Pattern[str], groups: set[int]) -> re.Pattern[str]:
    loose = _loosened(pattern, groups, f"{_NO_NUMBER}|(?:{_WRAPPER})?{_ANY_NUMBER}")
    # With no text of its own, a pattern knows its number by shape alone.
    return _loosened(pattern, groups, NOT_FINITE) if loose.search("0") else loose


def _open_to_nan(pattern: re.Pattern[str], groups: set[int]) -> re.Pattern[str]:
    return _loosened(pattern, groups, f"{_HOLDING_NOT_FINITE}|{_ANY_NUMBER}")


def _last_values(pattern: re.Pattern[str], text: str) -> dict[str, float | str]:
    groups = _groups(pattern)
    last = {
        name: match
        for match in pattern.finditer(text)
        for name, group in groups.items()
        if match[group] is not None
    }
    found = {name: _whole_value(match, groups[name]) for name, match in last.items()}
    numeric = {name: group for name, group in groups.items() if type(found.get(name)) is not str}
    opened = set(numeric.values())
    loose = _open_to_any_value(pattern, opened)
    for name, group in numeric.items():
        match = last.get(name)
        later = text[match.end() :] if match else text
        missed = _last_match(loose, group, text, len(text) - len(later))
        if match and not missed and re.search(_NOT_FINITE_WORD, later):
            holding = _open_to_nan(pattern, opened)
            held = (m for m in holding.finditer(text, match.end()) if m[group])
            missed = next((m for m in held if re.search(_NOT_FINITE_WORD, m[0])), None)
        if missed and re.fullmatch(NOT_FINITE, missed[group].strip()):
            found[name] = float(missed[group])
        elif match and (missed or _is_hidden_by_nan(loose, group, later, match[group])):
            where = f": {quoted(text, *missed.span())}" if missed else ", beside a nan"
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
    pieces = re.split(NOT_FINITE, text)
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
    nan = re.compile(NOT_FINITE).search(match.string, match.start(), match.start(group))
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
    source, offset = match.re.pattern, max(0, start - CONTEXT)
    around = text[offset : end + CONTEXT]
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
