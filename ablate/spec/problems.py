"""What is wrong with a spec, in the user's terms."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ablate.credentials import hidden_in
from ablate.errors import suggest
from ablate.spec import execution, model, presentation, tuning
from ablate.spec.patch import KeyPath, shown


class Problem(NamedTuple):
    path: KeyPath
    message: str


_SECTIONS: dict[str, type[execution.Section]] = {
    "metric": model.Metric,
    "seeds": model.SeedRange,
    "components": model.ComponentSection,
    "stages": model.Stage,
    "pairs": model.Pair,
    "claims": model.Claim,
    "tune": tuning.Tune,
    "table": presentation.Table,
    "output": execution.Output,
    "examples": execution.Examples,
    "cost": execution.Cost,
    "slurm": execution.Slurm,
    "dask": execution.Dask,
}
_EXAMPLES = {
    "metric": "metric: accuracy",
    "components": "components: [dropout, warmup]",
    "name": "name: accuracy",
    "max": "max: 30",
    "file": "file: questions.jsonl",
    "over": "over: {lr: [0.01, 0.1, 1.0]}",
    "by": "by: val_accuracy",
}
_EITHER_OR = {
    "seeds": "a count, a list of whole numbers from 0, or {min: 3, max: 30}",
    "jobs": "a number from 1, or auto",
    "command": "a command line, or a list of its words",
    "per_run": "a duration such as 90s, or one for each scale",
}
_EXPECTED = {
    "dict_type": "a mapping of key: value",
    "model_type": "a mapping of key: value",
    "list_type": "a list",
    "tuple_type": "a list",
    "string_type": "text",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


def place(path: KeyPath) -> str:
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in path).lstrip(".")


def shape_problems(error: ValidationError, fields: dict[Any, Any]) -> Iterator[Problem]:
    for details in error.errors():
        location = details["loc"]
        either = next((i for i, step in enumerate(location[:2]) if step in _EITHER_OR), None)
        if location[0] == "stages" and location[2:3] == ("command",) and location[3:]:
            yield Problem(location[:3], f"{place(location[:3])} must be {_EITHER_OR['command']}.")
        elif either is None or location[0] in (
            "components",
            "datasets",
            "scales",
            "stages",
            "tune",
            "variants",
            "reported",
            "table",
        ):
            yield _problem(location, details)
        elif location[0] == "seeds" and isinstance(fields["seeds"], dict):
            if "SeedRange" in str(location[1]):
                yield _problem(("seeds", *location[2:]), details)
        elif details["type"] == "value_error" and location == ("command",):
            yield _problem(location, details)
        else:
            path = location[: either + 1]
            yield Problem(path, f"{place(path)} must be {_EITHER_OR[str(path[-1])]}.")


def _problem(path: KeyPath, details: ErrorDetails) -> Problem:
    kind, where, given = details["type"], place(path), hidden_in(details["input"], place(path))
    if kind in ("extra_forbidden", "invalid_key"):
        section = _SECTIONS[path[0]] if len(path) > 1 else model.Spec
        section = tuning.Criterion if path[:-1] == ("tune", "by") else section
        section = presentation.TableColumn if path[:2] == ("table", "columns") else section
        known = [field.alias or name for name, field in section.model_fields.items()]
        inside = f" in {place(path[:-1])}" if len(path) > 1 else ""
        return Problem(path, f'unknown key "{path[-1]}"{inside}. {suggest(path[-1], known)}')
    if path[0] == "pairs" and kind in ("missing", "too_long", "model_type"):
        return Problem(path[:2], "a pair names exactly two components, as in - [a, b].")
    if kind == "missing" or (path == ("components",) and given is None):
        example = f', as in "{_EXAMPLES[path[-1]]}"' if path[-1] in _EXAMPLES else ""
        return Problem(path, f"{where} is missing. Add it{example}.")
    if kind == "value_error":
        return Problem(path, f"{where}: {details['ctx']['error']}")
    if kind == "literal_error":
        options = details["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return Problem(path, f'{where} cannot be "{shown(given)}". {suggest(given, options)}')
    if kind in ("too_short", "string_too_short"):
        return Problem(path, f"{where} is empty. Fill it in.")
    if kind == "model_type" and path[0] == "components":
        form = f"{path[1]}: {{with: {shown(given)}, without: ...}}"
        return Problem(path, f"{where} needs both its settings. Write {form}, or nothing at all.")
    expected = _EXPECTED.get(kind) or details["msg"].removeprefix("Input should be ")
    quoted = f'"{given[:60]}"' if isinstance(given, str) else shown(given)[:60]
    return Problem(path, f"{where} must be {expected}, not {quoted}.")
