"""Load a spec, and report all that is wrong with it at once."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ablate.errors import AblateError
from ablate.spec.aliases import copies_left_behind
from ablate.spec.checks import entry_problems, reference_problems
from ablate.spec.ignored import ignore_problems
from ablate.spec.members import members_of
from ablate.spec.model import Spec, named_components
from ablate.spec.never_applied import never_applied
from ablate.spec.patch import KeyPath, copied
from ablate.spec.presentation import Presentation
from ablate.spec.problems import Problem, shape_problems
from ablate.spec.stages import stage_problems
from ablate.spec.tuned_keys import tune_problems
from ablate.spec.yaml_document import SWITCH_WORDS, Document, read_document

SpecSource = str | os.PathLike[str] | Mapping[str, Any]

_MOST_SHOWN = 50
_STAND_INS = {"metric": {"name": "metric", "goal": "maximize", "margin": 1}}
_MAY_NAME_STAGES = ("command", "components", "config", "datasets", "scales", "tune", "variants")
_SETTINGS = ("with", "without", "levels", "substitutes")


def load_spec(source: SpecSource, *, needs_entry: bool = True) -> Spec:
    """Raises AblateError with a line for each fault: its place, cause and remedy."""
    if isinstance(source, Mapping):
        path, document = None, Document("spec", copied(dict(source)))
    else:
        path, document = Path(source), read_document(Path(source))
    if not isinstance(document.value, dict):
        raise AblateError(f"{path}:1: holds no spec. `ablate init` writes one to start from.")
    _name_listed_components(document)
    documents = [document]
    fields = ({"name": path.stem} if path else {}) | document.value
    problems = list(_repeated_seeds(fields.get("seeds"), document))
    if isinstance(fields.get("config"), str | os.PathLike):
        file = (path.parent if path else Path()) / fields.pop("config")
        try:
            documents.append(_config_document(file))
            fields["config"] = documents[-1].value
        except AblateError as error:
            problems.append(Problem(("config",), f"config: {error}"))

    if "each_of" in fields:
        problems += _add_members(fields)
    spec, malformed = _validate(fields)
    if spec is not None:
        spec._path = path
        found = [*reference_problems(spec), *never_applied(spec), *ignore_problems(spec)]
        found += tune_problems(spec)
        found += (problem for each in documents for problem in copies_left_behind(spec, each))
        found += stage_problems(spec)
        found += entry_problems(spec) if needs_entry else []
        problems += (problem for problem in found if not _follows_from(problem, malformed))
    messages = _messages(documents, malformed + problems, with_lines=path is not None)
    if messages or spec is None:
        raise AblateError("\n".join(messages))
    return spec


def load_presentation(path: Path) -> Presentation:
    """Only the keys that say how results are shown, which may be all that the file has."""
    document = read_document(path)
    given = document.value if isinstance(document.value, dict) else {}
    fields = {key: given[key] for key in Presentation.model_fields if key in given}
    if given.keys() - fields.keys() and "metric" not in given:
        fields = given  # it is no study's spec, so any other key is a slip
    try:
        found, problems = Presentation.model_validate(fields), []
    except ValidationError as error:
        found, problems = Presentation(), list(shape_problems(error, fields))
    document.switch_words = {}
    if messages := _messages([document], problems, with_lines=True):
        raise AblateError("\n".join(messages))
    return found


def _add_members(fields: dict[Any, Any]) -> list[Problem]:
    """Name them among the components, where they may be listed already for `requires` or order."""
    keys, config = fields["each_of"], fields.get("config")
    try:
        keys = map(str, keys if isinstance(keys, list | tuple) else [keys])
        members = members_of(keys, config if isinstance(config, dict) else {})
        listed = named_components(fields.get("components") or {})
    except ValueError as error:
        del fields["each_of"]
        fields.setdefault("components", ["?"])
        return [Problem(("each_of",), f"each_of: {error}")]
    if not isinstance(listed, dict):
        return []
    fields["components"] = listed | {name: None for name in members if name not in listed}
    return [
        Problem(("components", name), f'"{name}" comes from each_of, so it takes only requires.')
        for name in members
        if isinstance(own := listed.get(name), dict) and own.keys() - {"requires"}
    ]


def _config_document(file: Path) -> Document:
    document = read_document(file)
    if not isinstance(document.value, dict):
        raise AblateError(f"{file} holds no mapping of key: value.")
    _move(document, lambda at: ("config", *at))
    return document


def _move(document: Document, moved: Callable[[KeyPath], KeyPath]) -> None:
    document.lines = {moved(at): line for at, line in reversed(document.lines.items())}
    document.switch_words = {moved(at): word for at, word in document.switch_words.items()}
    document.copies = {moved(at): moved(original) for at, original in document.copies.items()}


def _name_listed_components(document: Document) -> None:
    """Let components that were written as a list be looked up by name, as in a mapping."""
    components = document.value.get("components")
    if not isinstance(components, list):
        return

    def by_name(at: KeyPath) -> KeyPath:
        if len(at) < 2 or at[0] != "components":
            return at
        item = components[at[1]]
        return (at[0], *at[2:]) if isinstance(item, dict) else (at[0], str(item))

    _move(document, by_name)


def _repeated_seeds(seeds: Any, document: Document) -> Iterator[Problem]:
    first: dict[str, int] = {}
    for index, seed in enumerate(seeds if isinstance(seeds, list | tuple) else []):
        if (earlier := first.setdefault(str(seed), index)) != index:
            line = f" on line {document.line_of(('seeds', earlier))}" if document.lines else ""
            yield Problem(("seeds", index), f"seed {seed} is already listed{line}. Remove one.")


def _validate(fields: dict[Any, Any]) -> tuple[Spec | None, list[Problem]]:
    """The spec, less its malformed parts, so that the rest can still be checked."""
    try:
        return Spec.model_validate(fields), []
    except ValidationError as error:
        problems = list(dict.fromkeys(shape_problems(error, fields)))
    rest = dict(fields)
    for path, _ in problems:
        field, inner = path[0], rest.get(path[0])
        if field == "components" and isinstance(inner, dict) and path[1:2] and path[1] in inner:
            rest[field] = inner | {path[1]: None}
        elif field in ("pairs", "claims") and isinstance(inner, list) and len(path) > 1:
            # A well-formed stand-in keeps the other entries at their places.
            stand_in = ["?", "?"] if field == "pairs" else {"every_component": "helps"}
            rest[field] = [*inner[: path[1]], stand_in, *inner[path[1] + 1 :]]
        elif field in _STAND_INS:
            rest[field] = _STAND_INS[field]
        else:
            rest.pop(field, None)
    if "config" not in rest:
        rest.pop("each_of", None)
    try:
        return Spec.model_validate(rest), problems
    except ValidationError:
        return None, problems


def _follows_from(problem: Problem, malformed: list[Problem]) -> bool:
    """Whether a problem may be only an echo of a part that had to be left out."""
    for path, _ in malformed:
        depth = 2 if path[0] in ("components", "pairs", "claims") else 1
        if problem.path[:depth] == path[:depth]:
            return True
        if "command" in problem.message and path[0] in ("command", "components", "config", "tune"):
            return True
        if path[0] == "stages" and ("command" in problem.message or "{stages." in problem.message):
            return True
        if problem.path[0] == "stages" and path[0] in _MAY_NAME_STAGES:
            return True
    return False


def _reaches_user_code(at: KeyPath) -> bool:
    if at[0] == "components":
        return len(at) > 2 and at[2] in _SETTINGS
    return at[0] in ("config", "datasets", "scales", "tune", "variants")


def _messages(documents: list[Document], problems: list[Problem], *, with_lines: bool) -> list[str]:
    found = []
    for order, document in enumerate(documents):
        found += [(order, line, message) for line, message in document.faults]
        for at, word in document.switch_words.items():
            if at and _reaches_user_code(at):
                remedy = f'Write {SWITCH_WORDS[word.lower()]}, or "{word}" in quotes.'
                message = f"{word} could be a boolean or text. {remedy}"
                found.append((order, document.line_of(at), message))
    for path, message in problems:
        order = len(documents) - 1 if path[0] == "config" else 0
        found.append((order, documents[order].line_of(path), message))
    messages = [
        f"{documents[order].file}{f':{line}' if with_lines or order else ''}: {message}"
        for order, line, message in sorted(dict.fromkeys(found), key=lambda fault: fault[:2])
    ]
    rest = len(messages) - _MOST_SHOWN
    return messages[:_MOST_SHOWN] + ([f"... and {rest:,} more."] if rest > 0 else [])
