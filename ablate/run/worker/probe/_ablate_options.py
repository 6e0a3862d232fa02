"""Holds what a script's argparse parser makes of its options to what the config intends.

It runs in a command's own Python, so it imports nothing of ablate and suits Python 3.8.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Action, ArgumentParser
    from collections.abc import Callable
    from typing import Any, NoReturn, TypedDict

    class Expectation(TypedDict):
        """How the command passes one value of a key, in this trial or another of its study."""

        key: str
        value: Any
        option: str  # empty for a positional argument
        text: str | None  # None where the option is left out
        now: bool  # whether this trial has that value
        needs_parser: bool  # whether nothing else shows that leaving it out is right
        rivals: list[str] | None  # where null may mean "the default": what that must not be


EXPECTED = "ABLATE_EXPECTED_OPTIONS"
VOUCHED, CONTRADICTED = "option_vouched", "option_contradicted"  # kinds of note


def is_off(value: object) -> bool:
    return value.lower() in ("", "0", "false", "none", "null") if type(value) is str else not value


def watch(argparse: Any, note: Callable[..., object]) -> None:
    if not (encoded := os.environ.get(EXPECTED)):
        return
    parse, convert = argparse.ArgumentParser._parse_known_args, argparse.ArgumentParser._get_value
    decoded: list[Any] = []
    given: dict[str, list[str]] = {}  # the texts that the current parse has read for each dest

    def expectations() -> list[Expectation]:
        if not decoded:
            import json  # only now, when the script has set up its import path

            names, *rows = json.loads(encoded)
            decoded.extend({name: row[at] for at, name in enumerate(names)} for row in rows)
        return decoded

    def stop(reason: str) -> NoReturn:
        note(CONTRADICTED, reason)
        raise SystemExit(f"ablate: {reason}")

    def checked_convert(parser: ArgumentParser, action: Action, text: str) -> Any:
        value = convert(parser, action, text)
        given.setdefault(action.dest, []).append(text)
        for expected in expectations() if value is True and text is not action.default else ():
            is_sent = expected["now"] and expected["text"] == text
            if is_sent and is_off(text) and is_off(expected["value"]):
                stop(_read_as_true(expected))
        return value

    def checked_parse(parser: ArgumentParser, *arguments: Any, **named: Any) -> Any:
        given.clear()
        result = parse(parser, *arguments, **named)
        if _is_launcher(parser, result[0]):
            return result
        for expected in expectations():
            action = _action_for(parser, expected)
            if action is None:
                continue
            if expected["text"] is not None:
                if is_off(expected["value"]) and _makes_any_text_true(argparse, action):
                    stop(_read_as_true(expected))
                keeps_last = type(action) is argparse._StoreAction and action.nargs in (None, "?")
                texts = given.get(action.dest, []) if keeps_last and expected["now"] else []
                if expected["text"] in texts and texts[-1] != expected["text"]:
                    stop(_overridden(texts[-1], expected))
                continue
            value = _value_when_left_out(parser, action, result[0], expected["now"])
            if _contradicts(expected, action, value):
                stop(_left_at(value, expected))
            note(VOUCHED, expected["key"])
        return result

    argparse.ArgumentParser._parse_known_args = checked_parse
    argparse.ArgumentParser._get_value = checked_convert


def _makes_any_text_true(argparse: Any, action: Action) -> bool:
    """With type=bool, or as a switch that keeps its text, which is then tested for truth."""
    keeps_text = type(action) is argparse._StoreAction and not action.type and not action.choices
    return action.type is bool or (keeps_text and type(action.default) is bool)


def _is_launcher(parser: ArgumentParser, parsed: object) -> bool:
    """Whether it hands the options on to another program, as torchrun does."""
    rests = [getattr(parsed, a.dest, None) or () for a in parser._actions if a.nargs == "..."]
    return any(str(word).startswith("--") for rest in rests for word in rest)


def _action_for(parser: ArgumentParser, expected: Expectation) -> Action | None:
    option, actions = expected["option"], parser._option_string_actions
    if option in actions or not expected["needs_parser"] or not parser.allow_abbrev:
        return actions.get(option)
    abbreviated = {action for name, action in actions.items() if name.startswith(option)}
    return abbreviated.pop() if len(abbreviated) == 1 else None


def _value_when_left_out(parser: ArgumentParser, action: Action, parsed: object, now: bool) -> Any:
    if now:
        return getattr(parsed, action.dest, None)
    defaults = (a.default for a in parser._actions if a.dest == action.dest)
    return next((default for default in defaults if default != "==SUPPRESS=="), None)


def _contradicts(expected: Expectation, action: Action, value: Any) -> bool:
    is_own = action.dest.replace("-", "_") == expected["key"].replace("-", "_")
    if is_own and type(value) is bool:
        return value == is_off(expected["value"])
    if action.const is not None:  # a flag that changes nothing
        return bool(value == action.const)
    if action.nargs == 0 and type(value) is bool:  # BooleanOptionalAction
        return value != expected["option"].startswith("--no-")
    if expected["rivals"] is not None:
        return any(_is_same(value, rival) for rival in expected["rivals"])
    return is_off(expected["value"]) and not is_off(value)


def _is_same(value: object, text: str) -> bool:
    try:
        return float(str(value)) == float(text)
    except ValueError:
        return str(list(value) if isinstance(value, tuple) else value) == text


def _read_as_true(expected: Expectation) -> str:
    key, option = expected["key"], expected["option"]
    given = f"{option} {expected['text']}".strip()
    remedy = f", or write {option}={{{key}?1}} in the command" if option else ""
    return (
        f'the script reads "{given}" as true, as type=bool does any text, so {key} is never off. '
        f"Have it parse the text{remedy}"
    )


def _overridden(last: str, expected: Expectation) -> str:
    return (
        f'the script gets "{expected["option"]} {expected["text"]}", but a later argument sets '
        f"{expected['key']} to {last}. Remove that one"
    )


def _left_at(value: object, expected: Expectation) -> str:
    key, option, wanted = expected["key"], expected["option"], expected["value"]
    if wanted is None:
        remedy = "Give the value that you mean in place of null"
    else:
        both = f"{{{key}?--{key}:--no-{key}}}"
        remedy = f"Put the script's words for both in the command, as in {both}"
    shown = "null" if wanted is None else str(wanted).lower()
    return (
        f"where {key} is {shown}, {option} is left out, but the script then has {value!r}. {remedy}"
    )
