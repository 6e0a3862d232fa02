"""A first spec, from the switches that a reading of the user's source turns up."""

import ast
import os
import re
from pathlib import Path

from ablate.errors import AblateError, suggest
from ablate.spec.starter.draft import Draft
from ablate.spec.starter.functions import function_draft
from ablate.spec.starter.scripts import argparse_draft, hydra_draft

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
        draft = Draft([f"entry: {toy.name}:evaluate"], switches=["attention", "augmentation"])
        return {out: draft.text(), toy: _TOY}
    file, _, function = target.rpartition(":") if re.search(r":\w+$", target) else (target, "", "")
    try:
        module = ast.parse(Path(file).read_bytes(), file)
    except OSError as error:
        raise AblateError(f"{file}: {error.strerror}. Name a Python file.") from None
    except (SyntaxError, ValueError) as error:
        raise AblateError(f"{file}: is not valid Python: {error}.") from None
    source = Path(os.path.relpath(file, out.parent)).as_posix()
    if not function and (script := hydra_draft(source, module) or argparse_draft(source, module)):
        return {out: script.text()}
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    if not function and len(functions) == 1:
        (function,) = functions
    if function not in functions:
        remedy = f"Write {file}:FUNCTION. {suggest(function, functions)}"
        raise AblateError(f'{file}: has no function "{function}" or argparse options. {remedy}')
    return {out: function_draft(source, functions[function]).text()}
