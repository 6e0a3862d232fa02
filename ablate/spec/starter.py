"""A first spec, from the switches that a reading of the user's source turns up."""

import ast
import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ablate.errors import AblateError, suggest
from ablate.spec.goals import known_goal
from ablate.spec.yaml_document import SWITCH_WORDS

_TOY = '''\
import random


def evaluate(cfg, seed):
    """A toy to replace with your own training and scoring."""
    noise = random.Random(f"{seed} {sorted(cfg.items())}").gauss(0, 0.002)
    return 0.8 + 0.05 * cfg["attention"] + 0.02 * cfg["augmentation"] + noise
'''
_FURTHER = """
# A component that is an amount:  dropout: {with: 0.2, without: 0}
# pairs: [[a, b]]                 # remove two together where you suspect that they interact
"""
_UNKNOWN: Any = object()


def starter_files(target: str | None, out: Path) -> dict[Path, str]:
    if target is None:
        toy = out.with_name("experiment.py")
        body = ["components:", "  attention:", "  augmentation:"]
        return {out: _spec([f"entry: {toy.name}:evaluate"], None, body), toy: _TOY}
    file, _, function = target.rpartition(":") if re.search(r":\w+$", target) else (target, "", "")
    try:
        module = ast.parse(Path(file).read_bytes(), file)
    except OSError as error:
        raise AblateError(f"{file}: {error.strerror}. Name a Python file.") from None
    except (SyntaxError, ValueError) as error:
        raise AblateError(f"{file}: is not valid Python: {error}.") from None
    source = Path(os.path.relpath(file, out.parent)).as_posix()
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    options = list(_argparse_options(module))
    if not function and options:
        return {out: _for_script(source, options, module)}
    if not function and len(functions) == 1:
        (function,) = functions
    if function not in functions:
        remedy = f"Write {file}:FUNCTION. {suggest(function, functions)}"
        raise AblateError(f'{file}: has no function "{function}" or argparse options. {remedy}')
    return {out: _for_function(source, functions[function])}


def _spec(head: list[str], code: ast.AST | None, body: list[str]) -> str:
    keys = (
        key
        for node in ast.walk(code or ast.Pass())
        if isinstance(node, ast.Dict)
        for key in node.keys
    )
    names = [name for key in keys if isinstance(name := _literal(key), str) and known_goal(name)]
    metric = min(names, key=lambda name: "train" in name, default="accuracy")
    lines = [
        *head,
        "metric:",
        f"  name: {_yaml(metric)}",
        f"  goal: {known_goal(metric)}",
        "  # margin: 0.005                 # the smallest difference that would matter",
        "seeds: 3",
    ]
    return "\n".join(lines + body) + "\n" + _FURTHER


def _for_function(source: str, function: ast.FunctionDef) -> str:
    head, arguments = [f"entry: {_yaml(f'{source}:{function.name}')}"], function.args
    given = [None] * (len(arguments.args) - len(arguments.defaults)) + [*arguments.defaults]
    pairs = zip(
        [*arguments.args, *arguments.kwonlyargs], given + arguments.kw_defaults, strict=True
    )
    values = {
        argument.arg: _literal(default)
        for argument, default in pairs
        if argument.arg != "seed" and (default is None or _literal(default) is not _UNKNOWN)
    }
    first = next(iter(values), None)
    if first and len(values) == 1 and values[first] in (_UNKNOWN, None):
        values = dict(_config_keys(function, first))
    else:
        head.append("call: keywords")
    switches = [name for name, value in values.items() if value is True or value is _UNKNOWN]
    rest = {name: value for name, value in values.items() if name not in switches}
    return _spec(head, function, _body(rest, switches))


def _config_keys(function: ast.FunctionDef, config: str) -> Iterator[tuple[str, Any]]:
    """The keys read as `cfg["key"]` or `cfg.get("key", default)`."""
    for node in ast.walk(function):
        match node:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key))) if name == config:
                yield key, _UNKNOWN
            case ast.Call(ast.Attribute(ast.Name(name), "get"), [ast.Constant(str(key)), *rest]):
                if name == config:
                    default = _literal(rest[0]) if rest else _UNKNOWN
                    yield key, _UNKNOWN if isinstance(default, bool) else default


def _argparse_options(module: ast.Module) -> Iterator[tuple[str, dict[str | None, ast.expr]]]:
    for node in ast.walk(module):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) == "add_argument":
            flags = [f for f in map(_literal, node.args) if isinstance(f, str) and f[:2] == "--"]
            if flags:
                yield flags[0], {keyword.arg: keyword.value for keyword in node.keywords}


def _for_script(
    source: str, options: list[tuple[str, dict[str | None, ast.expr]]], module: ast.Module
) -> str:
    words, switches, config = ["python", shlex.quote(source)], [], {}
    for flag, keywords in options:
        name = flag[2:].replace("-", "_")
        action = ast.unparse(keywords.get("action", ast.Constant("")))
        default = _literal(keywords.get("default"))
        if name in ("seed", "random_seed", "random_state"):
            words.append(f"{flag} {{seed}}")
        elif "BooleanOptionalAction" in action:
            switches.append(name)
            words.append(f"{{{name}?{flag}:--no-{flag[2:]}}}")
        elif re.search("store_(true|false)", action):
            feature = re.sub("^(no|disable|without)_", "", name)
            switches.append(feature)
            words.append(f"{{{feature}?{flag}}}" if feature == name else f"{{{feature}?:{flag}}}")
        elif default not in (_UNKNOWN, None):
            config[name] = default
            words.append(f"{flag} {{{name}}}")
    head = [
        "# Metrics come from the last line of JSON that it prints, or else from a pattern:",
        r"# output: {pattern: 'accuracy[:= ]+([\d.]+)'}",
        "command: >-",
        f"  {' '.join(words[:2])}",
        *(f"  {word}" for word in words[2:]),
    ]
    return _spec(head, module, _body(config, switches))


def _body(config: dict[str, Any], switches: list[str]) -> list[str]:
    settings = [f"  {_yaml(name)}: {_yaml(value)}" for name, value in config.items()]
    components = [f"  {_yaml(name)}:" for name in dict.fromkeys(switches)] or [
        "  # name the parts of your method"
    ]
    remark = "components:                       # each is true in full, and false once removed"
    return [*(["config:", *settings] if settings else []), remark, *components]


def _literal(node: ast.expr | None) -> Any:
    try:
        return _UNKNOWN if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return _UNKNOWN


def _yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"!tuple [{', '.join(map(_yaml, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./]*(:\w+)?", value)
    if is_word and value.lower() not in (*SWITCH_WORDS, "true", "false", "null", "none"):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
