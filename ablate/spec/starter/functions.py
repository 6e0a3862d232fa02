"""A draft for a function, from its keyword defaults or the config keys that it reads."""

import ast
from collections.abc import Iterator
from typing import Any

from ablate.spec.starter.draft import OPERATIONAL, Draft, as_yaml
from ablate.spec.starter.metrics import returned_metric
from ablate.spec.starter.options import fields_of
from ablate.spec.starter.source import UNKNOWN, Function, Source, last_name, literal, parameters_of


def function_draft(path: str, source: Source, function: Function) -> Draft:
    draft = Draft([f"entry: {as_yaml(f'{path}:{function.name}')}"], returned_metric(function))
    parameters = [
        (own, literal(default))
        for own, default in parameters_of(function)
        if own.arg != "seed" and (default is None or literal(default) is not UNKNOWN)
    ]
    values = {own.arg: default for own, default in parameters}
    booleans = {own.arg for own, _ in parameters if last_name(own.annotation) == "bool"}
    uses = [(n.id, n, UNKNOWN) for n in ast.walk(function) if isinstance(n, ast.Name)]
    if list(values.values()) in ([UNKNOWN], [None]) and not booleans:
        uses = list(_config_keys(function, *values))
        values = {key: UNKNOWN for key, _, _ in uses}
        values |= {key: default for key, _, default in uses if default is not UNKNOWN}
        ((config, _),) = parameters
        if fields := list(fields_of(source, config.annotation)):
            remedy = f"{config.arg} = {last_name(config.annotation)}(**{config.arg})"
            draft.head.append(f"# TODO: the function is given a dict, so start it with {remedy}")
            for key, default, _, is_required in fields:
                if "." not in key and (is_required or key == "seed" or type(default) is bool):
                    values[key] = default
        if "seed" in values:
            del values["seed"]
            draft.head.append("seed_key: seed")
    else:
        draft.head.append("call: keywords")
    tests = (n.test for n in ast.walk(function) if isinstance(n, ast.If | ast.IfExp))
    conditions = {condition for test in tests for condition in _conditions(test)}
    for key, value in values.items():
        is_only_tested = {use in conditions for own, use, _ in uses if own == key} == {True}
        value = False if value is None and is_only_tested else value
        is_switch = value is True or (value is UNKNOWN and (key in booleans or is_only_tested))
        if is_switch and not OPERATIONAL.search(key):
            draft.switches.append(key)
        elif value is UNKNOWN:
            draft.unknown.append(key)
        else:
            draft.config[key] = value
            draft.candidates += [key] if value is False and not OPERATIONAL.search(key) else []
    return draft


def _config_keys(function: Function, config: str) -> Iterator[tuple[str, Any, Any]]:
    """Each `cfg["key"]` or `cfg.get("key", default)`: its key, node and default."""
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == config:
                yield key, node, UNKNOWN
            case ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(str(key)), *rest]):
                if name == config:
                    yield key, node, literal(rest[0]) if rest else None


def _conditions(test: ast.expr) -> list[ast.expr]:
    """The parts of a test of which only the truth counts."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return _conditions(operand)
        case ast.BoolOp(_, values):
            return [condition for value in values for condition in _conditions(value)]
    return [test]
