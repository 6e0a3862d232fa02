"""A first spec, from the switches that a reading of the user's source turns up."""

import os
import re
from pathlib import Path

from ablate.errors import AblateError, suggest
from ablate.spec.starter.draft import Draft
from ablate.spec.starter.functions import function_draft
from ablate.spec.starter.scripts import command_draft, script_draft
from ablate.spec.starter.source import Function, Source, is_main_guard, parameters_of

_TOY = '''\
import random


def evaluate(cfg, seed):
    """A toy to replace with your own training and scoring."""
    noise = random.Random(f"{seed} {sorted(cfg.items())}").gauss(0, 0.002)
    return 0.8 + 0.05 * cfg["attention"] + 0.02 * cfg["augmentation"] + noise
'''


def starter_files(target: str | None, out: Path) -> dict[Path, str]:
    if target is None:
        toy = out.with_name("experiment.py")
        draft = Draft([f"entry: {toy.name}:evaluate"], "accuracy")
        draft.switches = ["attention", "augmentation"]
        return {out: draft.text(), toy: _TOY}
    file, _, function = target.rpartition(":") if re.search(r":\w+$", target) else (target, "", "")
    try:
        source = Source(Path(file))
    except OSError as error:
        raise AblateError(f"{file}: {error.strerror}. Name a Python file.") from None
    except (SyntaxError, ValueError) as error:
        raise AblateError(f"{file}: is not valid Python: {error}.") from None
    path, body = Path(os.path.relpath(file, out.parent)).as_posix(), source.script.body
    functions = {node.name: node for node in body if isinstance(node, Function)}
    if not function:
        if script := script_draft(path, source):
            return {out: script.text()}
        with_settings = [name for name, node in functions.items() if parameters_of(node)]
        if len(with_settings) == 1:
            (function,) = with_settings
        elif not with_settings or any(map(is_main_guard, body)):
            skeleton = command_draft(path, source, [], []).text()
            advice = f"no options were found. Add them to the command, or name {path}:FUNCTION"
            return {out: f"# TODO: {advice}\n{skeleton}"}
    if function not in functions:
        problem = f'has no function "{function}"' if function else "has several functions"
        remedy = f"Write {file}:FUNCTION. {suggest(function, functions)}"
        raise AblateError(f"{file}: {problem}. {remedy}")
    return {out: function_draft(path, source, functions[function]).text()}
