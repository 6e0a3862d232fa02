"""Command templates: split first, substitute second, and never use a shell."""

import json
import math
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from ablate.spec.patch import ABSENT, Config, KeyPath, dotted, key_path, leaves, overlap, value_at
from ablate.spec.path_fields import PATH_FIELD

# The worker fills these in, since only it knows the trial's folder.
LEFT_TO_WORKER = ("trial_dir", "config_file")
WHOLE_CONFIG = ("flags", "overrides", "config_file")

_FIELD = re.compile(r"\{\{|\}\}|\{([\w.\-]+)(?:\?([^{}:]*)(?::([^{}]*))?)?\}")
_SHELL_OPERATORS = {"|", "||", "&", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&>"}
_OPTION = re.compile(r"-[^={]*")
_ASSIGNMENT = re.compile(r"([+~]*\w[\w.@/\-]*)=(.*)", re.DOTALL)
_UNCLOSED_FIELD = re.compile(r"\{[\w.\-]+\?[^{}]*\Z")
_SHELL_BREAK = re.compile(r"(?<!\\)\n|[;|&()]")
_SHELL_WORD = re.compile(r"""(?:\{[^{}]*\}|[^\s<>\\])+""")


class Passing(NamedTuple):
    """One way in which a key's value gets onto the command line."""

    option: str  # empty for a positional argument
    text: str | None  # None where the option is left out
    by_flags: bool = False


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    emptied: frozenset[KeyPath] = frozenset()  # keys at which {} removes all that the app has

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
        for word in words if text else ():
            if cut := _UNCLOSED_FIELD.search(_FIELD.sub("", word)):
                raise ValueError(
                    f'is split at spaces, which leaves "{cut[0]}" without its closing brace. '
                    "Put no spaces in braces, as in --option {key?1:0}."
                )
        return cls(tuple(words))

    @property
    def fields(self) -> set[str]:
        return {match[1] for word in self.words for match in _FIELD.finditer(word) if match[1]}

    def naming(self, variant: str, config: Config) -> "Command":
        """With `{variant}` filled in, unless that is a key of the config."""
        if "variant" in config or "variant" not in self.fields:
            return self
        escaped, words = re.sub("[{}]", r"\g<0>\g<0>", variant), list(self.words)
        for place, word in enumerate(self.words):
            words[place] = _FIELD.sub(lambda f: escaped if f[0] == "{variant}" else f[0], word)
            name, _, text = words[place].partition("=")
            if words[place] != word and place in self._hydra_places and text[:1] not in "'\"[":
                words[place] = f"{name}={_override(text)}"
        return replace(self, words=tuple(words))

    def render(self, config: Config, seed: int) -> list[str]:
        """The arguments for one trial. Raises KeyError for a field that the config lacks."""
        return [word for words in self._rendered(config, seed) for word in words]

    def overrides(self, config: Config, seed: int) -> list[str]:
        """Those of the arguments that are in Hydra's grammar."""
        rendered = self._rendered(config, seed)
        return [word for place in sorted(self._hydra_places) for word in rendered[place]]

    def passing(self, key: KeyPath, config: Config) -> Iterator[Passing]:
        """Where the key's value is an argument's text, or leaves an option out."""
        value = value_at(config, key)
        if "{flags}" in self.words and key not in self._spelled_out(config) and value is not True:
            is_left_out = value is None or value is False
            yield Passing(f"--{dotted(key)}", None if is_left_out else _text(value), True)
        for is_quoted, option, field in self._option_values:
            if key_path(field[1], config) != key:
                continue
            if field[2] is None:
                is_left_out = value is None and option != "" and not is_quoted
                yield Passing(option, None if is_left_out else _text(value))
                continue
            chosen, other = (field[2], field[3]) if value else (field[3], field[2])
            if chosen and not chosen.startswith("-"):
                yield Passing(option, chosen)
            elif not chosen and not option and _OPTION.fullmatch(other or ""):
                yield Passing(other, None)

    def overriding(self, keys: list[KeyPath], config: Config) -> str | None:
        """A word that sets again what these keys, which all have one value, are passed as.

        Any option may be one that collects its values, so only the keys' own names count.
        """
        own = {_dashed(f"--{dotted(key)}") for key in keys}
        switches = [key for key in keys if isinstance(value_at(config, key), bool | None)]
        ways = (way for key in switches for way in self.passing(key, config))
        left_out = {_dashed(way.option) for way in ways if way.text is None}
        for words in self._calls:
            options = own & left_out if words is self.words else set()
            assigned: set[tuple[str, str]] = set()  # each with the option that it follows
            option = ""
            for word, after in zip(words, (*words[1:], ""), strict=True):
                name, text = word.partition("=")[0].lstrip("+~"), word
                if word.startswith("-"):
                    option = _dashed(name)
                    text += after if "=" not in word and "?-" not in after else ""
                fields = [field for field in _FIELD.finditer(text) if field[1]]
                passes = any(overlap(key_path(f[1], config), k) for f in fields for k in keys)
                if word == "{flags}":
                    options |= own
                elif word == "{overrides}":
                    assigned |= {(option, dotted(key)) for key in keys}
                elif passes:
                    texts = [name, *(part or "" for f in fields for part in f.groups()[1:])]
                    options |= own.intersection(map(_dashed, texts))
                    assigned |= {(option, name)} if _ASSIGNMENT.fullmatch(word) else set()
                elif word.startswith("-"):
                    if options & {option, option.replace("--no-", "--", 1)}:
                        return word
                elif (option, name) in assigned and name != word:
                    return word
        return None

    def _rendered(self, config: Config, seed: int) -> list[list[str]]:
        """The arguments that each word becomes."""
        rendered: list[list[str]] = []
        for place, word in enumerate(self.words):
            field = _FIELD.fullmatch(word)
            if word == "{flags}":
                words = list(_flags(config, self._spelled_out(config)))
            elif word == "{overrides}":
                words = [w for k, v in leaves(config) for w in self._assigning(dotted(k), k, v)]
            elif place in self._hydra_places:
                words = self._own_override(word, config, seed)
            elif field and field[1] and field[2] is None:
                value = _value(field[1], config, seed)
                words = _words(value)
                option = self.words[place - 1] if place else ""
                if value is None and _OPTION.fullmatch(option):
                    words = rendered[-1] = []  # a null leaves `--option {key}` out
                elif value == -math.inf and _OPTION.fullmatch(option):
                    words, rendered[-1] = [f"{option}={words[0]}"], []  # or it is an option too
            else:
                words = _filled(word, config, seed)
            rendered.append(words)
        return rendered

    @cached_property
    def _calls(self) -> list[tuple[str, ...]]:
        """The words, and those of each command that is quoted in one, as for `bash -c`."""
        quoted = [re.sub("['\"]", "", word) for word in self.words if " " in _FIELD.sub("", word)]
        calls = (call for word in quoted for call in _SHELL_BREAK.split(word))
        return [self.words, *(words for c in calls if (words := tuple(_SHELL_WORD.findall(c))))]

    @cached_property
    def _option_values(self) -> list[tuple[bool, str, re.Match[str]]]:
        """Each field that is a whole argument: whether in a quoted command, and of what option."""
        found = []
        for words in self._calls:
            for before, word in zip(("", *words), words, strict=False):
                option, _, rest = word.partition("=") if word.startswith("-") else ("", "", word)
                if (field := _FIELD.fullmatch(rest)) and field[1]:
                    is_flag = any((text or "").startswith("-") for text in field.groups()[1:])
                    follows = not option and not is_flag and _OPTION.fullmatch(before)
                    found.append((words is not self.words, before if follows else option, field))
        return found

    def _spelled_out(self, config: Config) -> set[KeyPath]:
        """The keys for which the command has its own option, or its own flag for false."""
        return {
            key_path(field[1], config)
            for is_quoted, option, field in self._option_values
            if not is_quoted
            if (field[3] or "").startswith("-")
            or _dashed(option or field[2] or "") == _dashed(f"--{field[1]}")
        }

    @cached_property
    def _hydra_places(self) -> set[int]:
        """`{overrides}` or a `hydra.` setting, and the assignments next to it or after it."""
        places: set[int] = set()
        is_hydra = False
        for place, word in enumerate(self.words):
            if word == "{overrides}" or _ASSIGNMENT.fullmatch(word):
                places.add(place)
                is_hydra = is_hydra or word.lstrip("+").startswith(("{overrides}", "hydra."))
            elif not is_hydra:
                places.clear()
        return places if is_hydra else set()

    def _own_override(self, word: str, config: Config, seed: int) -> list[str]:
        name, _, template = word.partition("=")
        field = _FIELD.fullmatch(template)
        if field and field[1] and field[2] is None:
            value = _value(field[1], config, seed)
            if not isinstance(value, str):
                return self._assigning(name, key_path(field[1], config), value)
        text = "".join(_filled(f"_={template}", config, seed))[2:]
        is_bare_path = PATH_FIELD.match(text) or (
            PATH_FIELD.search(text) and text[0] not in "'\"[{"
        )
        return [f"{name}={_override(text) if is_bare_path else text}"]

    def _assigning(self, name: str, key: KeyPath, value: Any) -> list[str]:
        if value == {} and key in self.emptied and not name.startswith("+"):
            return [f"~{name}", f"+{name}={{}}"]  # Hydra would merge it, and so change nothing
        return [f"{name}={_override(value)}"]


def _dashed(option: str) -> str:
    return option.replace("_", "-")


def _value(name: str, config: Config, seed: int) -> Any:
    if name in LEFT_TO_WORKER or (name == "variant" and name not in config):
        return f"{{{name}}}"
    value = seed if name == "seed" else value_at(config, key_path(name, config))
    if value is ABSENT and name.startswith("stages."):
        return f"{{{name}}}"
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
        is_hydras = value in (math.inf, -math.inf) and _ASSIGNMENT.fullmatch(word)
        return _override(value) if is_hydras else _text(value)

    filled = _FIELD.sub(fill, word)
    null_option = word.startswith("-") and values == [None]
    return [] if null_option or (word and not filled) else [filled]


def _text(value: Any) -> str:
    if isinstance(value, float) and value < 0 and "e" in repr(value):
        digits = f"{Decimal(repr(value)):f}"  # argparse takes -1e-05 for an option
        return digits if "." in digits else f"{digits}.0"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _words(value: Any) -> list[str]:
    return [_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


def _flags(config: Config, skipped: set[KeyPath]) -> Iterator[str]:
    """argparse style: true is a bare flag, and false and null are left out."""
    for path, value in leaves(config):
        if path in skipped:
            continue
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
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if not isinstance(value, str):
        return _text(value)
    is_word = re.fullmatch(r"[A-Za-z_][\w./\-]*", value, re.ASCII)
    if is_word and value.lower() not in ("true", "false", "null", "inf", "nan"):
        return value
    return "'" + re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + ("\\'" if m[2] else ""), value) + "'"
