"""The commands that help to write a spec."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ablate.cli.options import DEFAULT_SPEC
from ablate.cli.streams import emit, say
from ablate.errors import AblateError


def init(
    target: Annotated[
        str | None,
        Argument(
            metavar="[TARGET]",
            help="train.py:evaluate for a function, or train.py for a script. "
            "It is read, not run. With neither, you get a toy function to replace.",
        ),
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The spec to write.")] = DEFAULT_SPEC,
) -> None:
    """Start a spec, with the switches found in your code."""
    import shlex

    from ablate.spec.starter import starter_files

    if target and target.endswith((".yaml", ".yml")):
        out, target = Path(target), None
    files = starter_files(target, out)
    for path in files:
        if path.exists():
            raise AblateError(f"{path}: exists already. Move it, or name another with --out.")
    for path, text in files.items():
        emit(text, path)
    advice = "Fill in what is marked TODO" if "TODO" in files[out] else "Look it over"
    say(f"{advice}, then: ablate plan {shlex.quote(str(out))}")


def schema() -> None:
    """Print the spec's JSON Schema, for editors."""
    from ablate.render.to_json import as_json
    from ablate.spec.model import Spec

    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    emit(as_json(dialect | Spec.model_json_schema()))
