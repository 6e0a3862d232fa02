"""What a command is started with, and whether the config reached it."""

import json
import re

from ablate.run.worker.messages import Request, filled, untagged
from ablate.run.worker.probe._ablate_options import CONTRADICTED, EXPECTED, VOUCHED
from ablate.spec.path_fields import PATH_FIELD

_STRING_OR_ODD_FLOAT = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|(?<![\d.])\d+e')
_QUOTED = re.compile(r"""(['"])((?:(?!\1)[^\\]|\\.)*)\1""", re.DOTALL)


def arguments_of(request: Request, paths: dict[str, str]) -> list[str]:
    overrides = set(request.get("overrides", ()))

    def with_paths(text: str, quote: str = "") -> str:
        def path(field: re.Match[str]) -> str:
            found = paths.get(field[0], field[0])
            return re.sub(rf"(\\*){quote}", rf"\1\1\\{quote}", found) if quote else found

        return PATH_FIELD.sub(path, text)

    def argument(word: str) -> str:
        if word in overrides:
            word = _QUOTED.sub(lambda string: with_paths(string[0], string[1]), word)
        return with_paths(word)

    return [argument(word) for word in request["command"]]


def config_text(request: Request, paths: dict[str, str]) -> str:
    """JSON that means the same to PyYAML, which would read 1e-05 as text."""

    def respelled(match: re.Match[str]) -> str:
        if match[0] == "Infinity":
            return "1.0e+999"
        return match[0] if match[0][0] == '"' else f"{match[0][:-1]}.0e"

    config = filled(untagged(request["config"]), paths)
    return _STRING_OR_ODD_FLOAT.sub(respelled, json.dumps(config, indent=2, ensure_ascii=False))


def variables_for(request: Request) -> dict[str, str]:
    """Set even if empty, so that nothing is inherited from a study that runs this one."""
    if not (expected := request.get("expected")):
        return {EXPECTED: ""}
    table = [list(expected[0]), *(list(row.values()) for row in expected)]
    return {EXPECTED: json.dumps(table, separators=(",", ":"))}  # a variable holds 128 KiB at most


def names_for(request: Request, dotenv: str) -> dict[str, str]:
    """Less those in the project's .env, whose loaders would give way to them."""
    own = re.findall(r"^\s*(?:export\s+)?(\w+)\s*=", dotenv, re.MULTILINE)
    return {name: text for name, text in request.get("names", {}).items() if name not in own}


def unapplied(request: Request, notes: dict[str, list[list[str]]], succeeded: bool) -> str | None:
    """A reason to fail this trial and stop the study."""
    if CONTRADICTED in notes:
        return notes[CONTRADICTED][0][0]
    vouched = {key for keys in notes.get(VOUCHED, ()) for key in keys}
    for expected in request.get("expected", ()) if succeeded else ():
        key, option = expected["key"], expected["option"]
        if expected["needs_parser"] and key not in vouched:
            doubt = f"no argparse parser showed what the script does without {option}"
            if expected["value"] is None:
                return (
                    f"{{flags}} leaves {key} out where it is null, and {doubt}. Give the value "
                    f"that turns it off, or add {option} {{{key}}} if leaving it out does"
                )
            return (
                f"{{flags}} leaves {key} out where it is false, and {doubt}. Add "
                f"{{{key}?{option}:--no-{option[2:]}}} to the command, in the script's own "
                f"words, or {{{key}?{option}}} if it is off by default"
            )
    return None
