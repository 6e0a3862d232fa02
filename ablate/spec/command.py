"""Command templates: split first, substitute second, and never use a shell."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ablate.spec.patch import ABSENT, Config, dotted, key_path, leaves, value_at

# The worker fills these in, since only it knows the trial's folder.
LEFT_TO_WORKER = ("trial_dir", "config_file")
WHOLE_CONFIG = ("flags", "overrides", "config_file")

_FIELD = re.compile(r"\{\{|\}\}|\{([\w.\-]+)(?:\?([^{}:]*)(?::([^{}]*))?)?\}")
_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&>"}


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str | list[str]) -> "Command":
        try:
            text = isinstance(command, str)
            words = shlex.split(re.sub(r"\\\s", " ", str(command))) if text else list(command)
        except ValueError:
            raise ValueError("has a quote that is never closed.") from None
        if text and re.search(r"(^|\s)#", re.sub(r"""'[^']*'|"[^"]*\"""", "x", str(command))):
            raise ValueError("has a comment, which would be passed on. Remove it, or quote the #.")
        if not words:
            raise ValueError("is empty. Give the program and its arguments.")
        if operator := next((word for word in words if word in _SHELL_OPERATORS), None):
            raise ValueError(f'has "{operator}", but no shell runs it. Put that in a script.')
        if re.match(r"[A-Z_][A-Z0-9_]*=", words[0]):
            raise ValueError(f'sets a variable, but no shell runs it. Write "env {words[0]} ...".')
        return cls(tuple(words))

    @property
    def fields(self) -> set[str]:
        return {match[1] for word in self.words for match in _FIELD.finditer(word) if match[1]}

    def render(self, config: Config, seed: int) -> list[str]:
        """The arguments for one trial. Raises KeyError for a field that the config lacks."""
        arguments: list[str] = []
        follows_option = False
        for word in self.words:
            field = _FIELD.fullmatch(word)
            if word == "{flags}":
                arguments += _flags(config)
            elif word == "{overrides}":
                arguments += (f"{dotted(k)}={_override(v)}" for k, v in leaves(config))
            elif field and field[1] and field[2] is None:
                value = _value(field[1], config, seed)
                if value is None and follows_option:
                    arguments.pop()  # a null leaves `--option {key}` out
                else:
                    arguments += _words(value)
            else:
                arguments += _filled(word, config, seed)
            follows_option = word.startswith("-") and not re.search("[={]", word)
        return arguments


def _value(name: str, config: Config, seed: int) -> Any:
    if name in LEFT_TO_WORKER:
        return f"{{{name}}}"
    value = seed if name == "seed" else value_at(config, key_path(name, config))
    if value is ABSENT:
        raise KeyError(name)
    return value


def _filled(word: str, config: Config, seed: int) -> list[str]:
    """A word with its fields filled in, or no word: an absent flag, or `--option={null}`."""
    values = []

    def fill(field: re.Match[str]) -> str:
        if not field[1]:
            return field[0][0]
        value = _value(field[1], config, seed)
        if field[2] is not None:
            return field[2] if value else field[3] or ""
        values.append(value)
        return _text(value)

    filled = _FIELD.sub(fill, word)
    null_option = word.startswith("-") and values == [None]
    return [] if null_option or (word and not filled) else [filled]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _words(value: Any) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _flags(config: Config) -> Iterator[str]:
    """argparse style: true is a bare flag, and false and null are left out."""
    for path, value in leaves(config):
        if value is True:
            yield f"--{dotted(path)}"
        elif isinstance(value, list | tuple):
            yield from (f"--{dotted(path)}", *_words(value))
        elif value is not False and value is not None:
            yield f"--{dotted(path)}={_text(value)}"


def _override(value: Any) -> str:
    """A value in Hydra's override grammar."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_override, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_override(inner)}" for key, inner in value.items()) + "}"
    if not isinstance(value, str):
        return _text(value)
    is_word = re.fullmatch(r"[A-Za-z_][\w./\-]*", value, re.ASCII)
    if is_word and value.lower() not in ("true", "false", "null", "inf", "nan"):
        return value
    return "'" + re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), value) + "'"
