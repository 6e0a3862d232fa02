"""A draft for a function, from its keyword defaults or the config keys that it reads."""

import ast
from collections.abc import Iterator
from typing import Any

from ablate.spec.starter.draft import OPERATIONAL, UNKNOWN, Draft, as_yaml, literal, returned_metric


def function_draft(source: str, function: ast.FunctionDef) -> Draft:
    entry, arguments = as_yaml(f"{source}:{function.name}"), function.args
    draft = Draft([f"entry: {entry}"], returned_metric(function) or "accuracy")
    required = [None] * (len(arguments.args) - len(arguments.defaults))
    defaults = [*required, *arguments.defaults, *arguments.kw_defaults]
    values = {
        argument.arg: literal(default)
        for argument, default in zip(arguments.args + arguments.kwonlyargs, defaults, strict=True)
        if argument.arg != "seed" and (default is None or literal(default) is not UNKNOWN)
    }
    if list(values.values()) in ([UNKNOWN], [None]):
        values = dict(_config_keys(function, *values))
    else:
        draft.head.append("call: keywords")
    for name, value in values.items():
        if value is UNKNOWN or (value is True and not OPERATIONAL.search(name)):
            draft.switches.append(name)
        else:
            draft.config[name] = value
    return draft


def _config_keys(function: ast.FunctionDef, config: str) -> Iterator[tuple[str, Any]]:
    """The keys read as `cfg["key"]` or `cfg.get("key", default)`."""
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == config:
                yield key, UNKNOWN
            case ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(str(key)), *rest]):
                if name == config:
                    yield key, literal(rest[0]) if rest else UNKNOWN
