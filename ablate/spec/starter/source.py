"""The user's code as it is written. Nothing here runs it."""

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

UNKNOWN: Any = object()

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Source:
    """A file, and the project's modules that it imports."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.modules = [ast.parse(file.read_bytes(), str(file))]
        self._seen = {file.resolve()}
        self.follow(_imported(self.script))

    @property
    def script(self) -> ast.Module:
        return self.modules[0]

    def follow(self, names: Iterable[str]) -> None:
        """Add the modules that these dotted names lie in, less what they do as scripts."""
        for parts in (name.strip(".").split(".") for name in names):
            places = [top.joinpath(*parts) for top in (self.file.parent, Path())]
            for stem in (stem for place in places for stem in (place, place.parent)):
                for file in (Path(f"{stem}.py").resolve(), (stem / "__init__.py").resolve()):
                    if file not in self._seen and (module := _parsed(file)):
                        self._seen.add(file)
                        module.body[:] = [node for node in module.body if not is_main_guard(node)]
                        self.modules.append(module)

    def origin(self, name: ast.expr) -> str:
        """`tyro.cli`, even if it is written `cli`."""
        return self._origins.get(written := ast.unparse(name), written)

    @cached_property
    def _origins(self) -> dict[str, str]:
        nodes = (n for m in self.modules for n in ast.walk(m) if isinstance(n, ast.ImportFrom))
        return {a.asname or a.name: f"{node.module}.{a.name}" for node in nodes for a in node.names}

    def definition(self, name: ast.expr | None) -> ast.ClassDef | Function | None:
        nodes = (node for module in self.modules for node in ast.walk(module))
        found = (node for node in nodes if isinstance(node, ast.ClassDef | Function))
        return next((node for node in found if name and node.name == last_name(name)), None)


def calls_in(*trees: ast.AST, to: tuple[str, ...] = ()) -> list[ast.Call]:
    """In the order written. `to` names the function or method."""
    found = ([node for node in ast.walk(tree) if isinstance(node, ast.Call)] for tree in trees)
    calls = (call for own in found for call in sorted(own, key=lambda call: call.lineno))
    return [call for call in calls if not to or last_name(call.func) in to]


def keywords_of(call: ast.Call) -> dict[str | None, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def parameters_of(function: Function) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default."""
    own = function.args
    named = [*own.posonlyargs, *own.args]
    defaults = [*[None] * (len(named) - len(own.defaults)), *own.defaults, *own.kw_defaults]
    return list(zip(named + own.kwonlyargs, defaults, strict=True))


def last_name(node: ast.expr | None) -> str:
    return ast.unparse(node).strip("'").rpartition(".")[2] if node else ""


def literal(node: ast.expr | None) -> Any:
    try:
        return UNKNOWN if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return UNKNOWN


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)


def _imported(module: ast.Module) -> Iterator[str]:
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (f"{getattr(node, 'module', '') or ''}.{own.name}" for own in node.names)


def _parsed(file: Path) -> ast.Module | None:
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return None
