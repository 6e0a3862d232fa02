"""Finding the user's function, and the convention for calling it."""

import dis
import importlib.machinery
import importlib.util
import inspect
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import AsyncGeneratorType, CoroutineType, GeneratorType, ModuleType
from typing import Any

from ablate.errors import suggest
from ablate.run.worker.epochs import Epochs
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.values import sorting_for, values_of

MOST_WRAPPERS = 8


class BrokenEntryError(Exception):
    """The entry names nothing that can be called."""


class Entry:
    def __init__(self, function: Callable[..., Any], keywords: bool) -> None:
        self._function = function
        self._keywords = keywords
        self._signature = _signature_of(function)
        self._takes_seed = _takes_seed(function, keywords, MOST_WRAPPERS)

    def start(self, config: dict[Any, Any], seed: int, *example: Any) -> Any:
        positional, named = self._arguments(config, seed, example)
        return self._function(*positional, **named)

    def call(self, config: dict[Any, Any], seed: int) -> Any:
        returned = self.start(config, seed)
        if type(returned) is CoroutineType:
            import asyncio

            return asyncio.run(returned)
        return returned

    def values(
        self, config: Any, seed: int, examples_of: str | None, *, shows_progress: bool = False
    ) -> Attempt:
        began = time.perf_counter()
        returned = self.call(config, seed)
        yields = type(returned) in (GeneratorType, AsyncGeneratorType)
        epochs = Epochs(returned, shows_progress) if yields else None
        seconds = time.perf_counter() - began
        found = epochs.values(examples_of) if epochs else values_of(returned, examples_of)
        found.seconds, found.sorted_as = seconds, sorting_for(examples_of)
        return found

    def mismatch(self, config: dict[Any, Any], seed: int, *example: Any) -> str | None:
        """Why the function can't take these arguments, if it can't."""
        positional, named = self._arguments(config, seed, example)
        try:
            if self._signature:
                self._signature.bind(*positional, **named)
        except TypeError as error:
            name = getattr(self._function, "__name__", "function")
            given = ["**cfg" if self._keywords else "cfg"]
            given += ["example=example" if self._keywords else "example"] * len(example)
            call = f"{name}({', '.join(given)}{', seed=seed' * self._takes_seed})"
            remedy = (
                "Match its parameters to the config's keys, or remove call: keywords"
                if self._keywords
                else "If it takes the config's keys as parameters, set call: keywords"
            )
            return f"{name}{self._signature} can't be called as {call}: {error}. {remedy}"
        return None

    def _arguments(
        self, config: Any, seed: int, example: tuple[Any, ...]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        named = {"seed": seed} if self._takes_seed else {}
        if self._keywords:
            return (), {**config, **dict(zip(["example"], example, strict=False)), **named}
        return (config, *example), named


def _signature_of(function: Callable[..., Any]) -> inspect.Signature | None:
    """Its own if that names the seed, and otherwise that of what it says it wraps."""
    with suppress(TypeError, ValueError):
        own = inspect.signature(function, follow_wrapped=False)
        if "seed" in own.parameters or _pops_seed(function, own):
            return own
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _pops_seed(function: Callable[..., Any], signature: inspect.Signature) -> bool:
    """Whether its own code has `kwargs.pop("seed"`, and so keeps the seed from what it wraps."""
    names = [p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD]
    if not names or not (code := getattr(function, "__code__", None)):
        return False
    # One instruction may name two variables, of which it loads the last.
    steps = [step.argval for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    steps = [step[-1] if type(step) is tuple and step else step for step in steps]
    return any(steps[at : at + 3] == [*names, "pop", "seed"] for at in range(len(steps)))


def _takes_seed(function: Callable[..., Any], keywords: bool, depth: int) -> bool:
    """Whether it names the seed, or hands its arguments on to something that does."""
    signature = _signature_of(function)
    if signature and ("seed" in signature.parameters or _pops_seed(function, signature)):
        return True
    kinds = {parameter.kind for parameter in signature.parameters.values()} if signature else set()
    any_positional = inspect.Parameter.VAR_POSITIONAL in kinds
    any_named = inspect.Parameter.VAR_KEYWORD in kinds
    wraps = hasattr(function, "__wrapped__") or (type(function) is partial and not function.args)
    if not depth or not (any_positional or any_named or wraps):
        return False
    if held := _held_by(function):
        return any(_takes_seed(inner, keywords, depth - 1) for inner in held)
    # Under call: keywords, a lone **cfg is the config, and may go on to something strict.
    return any_named and (any_positional or not keywords)


def _held_by(function: Any) -> list[Callable[..., Any]]:
    """What a decorator may be wrapping: the functions in its closure or its attributes."""
    if isinstance(function, partial):
        return [function.func]
    if hasattr(function, "__wrapped__"):
        return [function.__wrapped__]
    held = list(getattr(function, "__dict__", {}).values())
    for cell in getattr(function, "__closure__", None) or ():
        with suppress(ValueError):  # not yet assigned
            held.append(cell.cell_contents)
    held = [inner for inner in held if callable(inner) and inner is not function]
    return [inner for inner in held if not inspect.isbuiltin(inner) and not inspect.isclass(inner)]


def entry_file(entry: str, folder: str) -> str | None:
    """The file of `file.py:function`; None for `package.module:function`."""
    place = entry.rpartition(":")[0]
    if not place.endswith(".py") and "/" not in place:
        return None
    return os.path.normpath(os.path.join(folder, os.path.expanduser(place)))


def extend_import_path(entry: str, folder: str) -> None:
    """Let the user's code import its siblings, its package, and what lies beside the spec."""
    file = entry_file(entry, folder)
    folders = [os.path.dirname(file), _package_of(file)[0], folder] if file else [folder]
    if any(os.path.exists(f"{own}/random.py") for own in folders):
        importlib.import_module("random")  # the one that is seeded
    sys.path[:] = dict.fromkeys([*folders, *sys.path])


def import_entry(entry: str, folder: str) -> Callable[..., Any]:
    place, _, name = entry.rpartition(":")
    extend_import_path(entry, folder)
    file = entry_file(entry, folder)
    if file and not os.path.isfile(file):
        raise BrokenEntryError(f"entry: there is no file {place} in {folder}")
    found: Any = _import_file(file) if file else importlib.import_module(place)
    for part in name.split("."):
        if not hasattr(found, part):
            own = [key for key, value in vars(found).items() if inspect.isfunction(value)]
            raise BrokenEntryError(f'entry: {place} has no function "{part}". {suggest(part, own)}')
        found = getattr(found, part)
    if not callable(found):
        raise BrokenEntryError(f"entry: {name} in {place} is not a function")
    return found  # type: ignore[no-any-return]


def _package_of(file: str) -> tuple[str, list[str]]:
    """The folder that holds the file's outermost package, and the packages down from there."""
    top = os.path.dirname(file)
    packages: list[str] = []
    while os.path.isfile(f"{top}/__init__.py") and os.path.basename(top).isidentifier():
        top, package = os.path.split(top)
        packages.insert(0, package)
    return top, packages


def _import_file(file: str) -> ModuleType:
    packages = _package_of(file)[1]
    name = ".".join([*packages, os.path.basename(file).removesuffix(".py").replace(".", "_")])
    if name.partition(".")[0] in sys.stdlib_module_names:
        name = f"_entry_{name.replace('.', '_')}"
    elif packages:
        importlib.import_module(".".join(packages))
        if name in sys.modules:
            return sys.modules[name]
    loader = importlib.machinery.SourceFileLoader(name, file)
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module
