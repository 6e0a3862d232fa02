"""The settings that a script takes, for each way of declaring them."""

import ast
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ablate.spec.patch import dotted, leaves
from ablate.spec.starter.source import (
    UNKNOWN,
    Function,
    Source,
    calls_in,
    keywords_of,
    last_name,
    literal,
    parameters_of,
)

_READS_DATACLASSES = re.compile(r"(tyro|draccus|pyrallis)\.\w+|.*HfArgumentParser")


class Option(NamedTuple):
    key: str
    default: Any  # a bool just for a switch
    word: str  # how the command passes it
    is_required: bool = False


def declared_options(source: Source) -> list[Option]:
    """The script's own, or else those of the modules that it imports."""
    for modules in (source.modules[:1], source.modules):
        calls = calls_in(*modules, to=("add_argument", "option"))
        found = [*filter(None, map(_argument, calls)), *_dataclass_options(source, modules)]
        if found := found or list(_globals(modules[0])):
            by_key: dict[str, Option] = {}
            for option in found:
                by_key[option.key] = _joined(by_key.get(option.key, option), option)
            return list(_with_set_defaults(by_key, modules))
    return []


def _with_set_defaults(options: dict[str, Option], modules: list[ast.Module]) -> Iterator[Option]:
    """A flag that is on by default, and has no negation, is no switch."""
    calls = calls_in(*modules, to=("set_defaults",))
    given = {key: literal(value) for call in calls for key, value in keywords_of(call).items()}
    for key, option in options.items():
        is_flag = "?-" in option.word and ":" not in option.word
        if not (is_flag and given.get(key) is True):
            yield option._replace(default=given.get(key, option.default))


def hydra_config(source: Source, main: ast.Call) -> tuple[Path | None, Any]:
    """Its folder and name."""
    named: dict[str | None, ast.expr] = {
        **dict(zip(("config_path", "config_name"), main.args, strict=False)),
        **keywords_of(main),
    }
    path = literal(named.get("config_path"))
    folder = (source.file.parent / path).resolve() if isinstance(path, str) else None
    return folder, literal(named.get("config_name"))


def hydra_options(source: Source, main: ast.Call) -> list[Option]:
    """Composed by Hydra itself. Empty where that needs the app to run, or Hydra is missing."""
    try:
        import hydra
        from omegaconf import OmegaConf

        folder, name = hydra_config(source, main)
        with (
            warnings.catch_warnings(action="ignore"),
            hydra.initialize_config_dir(str(folder), version_base=None),
        ):
            config: Any = OmegaConf.to_container(hydra.compose(name))
    except Exception:
        return []
    source.follow(str(value) for key, value in leaves(config) if key[-1] == "_target_")
    return [
        Option(dotted(key), value, "", value == "???")
        for key, value in leaves(config)
        if not str(key[-1]).startswith("_")
    ]


def _joined(first: Option, second: Option) -> Option:
    """`--ema` and `--no-ema` are one switch."""
    on, off = sorted((first.word, second.word), key=lambda word: "?:" in word)
    if "?-" in on and ":" not in on and "?:" in off:
        return Option(first.key, True, on[:-1] + off.partition("?")[2])
    return second


def _argument(call: ast.Call) -> Option | None:
    """argparse's `add_argument`, or click's `option`."""
    names = [name for name in map(literal, call.args) if isinstance(name, str)]
    flags = [name for name in names if name.startswith("-")]
    if not (flags if last_name(call.func) == "option" else names):
        return None
    flag, _, off = max(flags or names, key=len).partition("/")
    named = keywords_of(call)
    key, action = flag.lstrip("-").replace("-", "_"), last_name(named.get("action"))
    default, kind = literal(named.get("default")), last_name(named.get("type"))
    is_on = default is not UNKNOWN and bool(default)
    if off or action == "BooleanOptionalAction":
        return Option(key, is_on, f"{{{key}?{flag}:{off or '--no-' + flag[2:]}}}")
    if action in ("store_true", "store_false") or literal(named.get("is_flag")) is True:
        feature = re.sub("^(no|disable|without)_", "", key)
        if feature == key and action != "store_false":
            return Option(key, is_on, f"{{{key}?{flag}}}")
        return Option(feature, True, f"{{{feature}?:{flag}}}")
    if not flags:
        return Option(key, UNKNOWN, f"{{{key}}}", "nargs" not in named)
    if type(default) is bool or kind == "bool":
        is_any_text_true = kind in ("", "bool") and last_name(call.func) == "add_argument"
        return Option(key, is_on, f"{flag}={{{key}?{'1' if is_any_text_true else 'True:False'}}}")
    return Option(key, default, f"{flag} {{{key}}}", literal(named.get("required")) is True)


def _dataclass_options(source: Source, modules: list[ast.Module]) -> Iterator[Option]:
    for call in calls_in(*modules):
        if _READS_DATACLASSES.fullmatch(parser := source.origin(call.func)):
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            for function in ast.walk(modules[0]):
                if isinstance(function, Function) and call in function.decorator_list:
                    given += (own.annotation for own in function.args.args if own.annotation)
            for name in (name for own in given for name in getattr(own, "elts", [own])):
                yield from fields_of(source, name, "", parser.startswith("tyro"))


def fields_of(
    source: Source, name: ast.expr | None, prefix: str = "", is_tyro: bool = False
) -> Iterator[Option]:
    """Those of a dataclass, or a function's parameters, and of the dataclasses in them."""
    fields: list[tuple[str, ast.expr | None, ast.expr | None]] = []
    definition = source.definition(name) if prefix.count(".") < 5 else None
    if isinstance(definition, ast.ClassDef):
        for base in definition.bases:
            if source.definition(base) is not definition:
                yield from fields_of(source, base, prefix, is_tyro)
        members = (node for node in definition.body if isinstance(node, ast.AnnAssign))
        fields = [(last_name(node.target), node.annotation, node.value) for node in members]
    elif definition:
        fields = [(own.arg, own.annotation, value) for own, value in parameters_of(definition)]
    for own, kind, value in fields:
        key = prefix + own
        if inner := list(fields_of(source, kind, f"{key}.", is_tyro)):
            yield from inner
            continue
        if isinstance(value, ast.Call) and last_name(value.func).lower() == "field":
            value = keywords_of(value).get("default") or keywords_of(value).get("default_factory")
        default, flag = literal(value), f"--{key.replace('_', '-') if is_tyro else key}"
        if type(default) is not bool:
            yield Option(key, default, f"{flag} {{{key}}}", value is None)
        elif is_tyro and last_name(kind) in ("bool", ""):
            off = f"--{prefix}no-{own}".replace("_", "-")
            yield Option(key, default, f"{{{key}?{flag}:{off}}}")
        else:
            yield Option(key, default, f"{flag}={{{key}?True:False}}")


def _globals(script: ast.Module) -> Iterator[Option]:
    """Constants that a line such as `exec(open("configurator.py").read())` then overrides."""
    ends = [
        node.lineno
        for node in script.body
        if isinstance(node, ast.Expr) and calls_in(node, to=("exec",))
    ]
    for node in script.body:
        match node:
            case ast.Assign([ast.Name(key)], value) if ends and node.lineno < ends[-1]:
                spelling = "?True:False" if type(literal(value)) is bool else ""
                yield Option(key, literal(value), f"--{key}={{{key}{spelling}}}")
