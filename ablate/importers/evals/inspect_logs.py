"""Inspect's logs, as .eval or JSON."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ablate.errors import AblateError
from ablate.importers.evals.log import Log, Sample, numbers

_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_ANSWERS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def unpacked(path: Path) -> dict[str, Any]:
    """An .eval file as the JSON log that it stands for."""
    try:
        read = import_module("inspect_ai.log").read_eval_log
    except ImportError:
        raise AblateError(
            f"{path}: needs inspect-ai, which the inspect extra installs. Or give the log as JSON: "
            "inspect log convert --to json --output-dir FOLDER LOG"
        ) from None
    try:
        log = read(str(path.resolve()), exclude_fields={"events", "store", "attachments"})
    except Exception as error:  # whatever its zip, zstd or validation layers raise
        cause = str(error).partition("\n")[0]
        raise AblateError(f"{path}: Inspect can't read it ({cause}).") from None
    document: dict[str, Any] = log.model_dump(exclude_none=True)
    return document


def is_inspect(document: dict[str, Any]) -> bool:
    return isinstance(run := document.get("eval"), dict) and run.keys() >= {"task", "model"}


def read_inspect(path: Path, document: dict[str, Any]) -> list[Log]:
    run, samples, status = document["eval"], document.get("samples"), document.get("status")
    if not samples:
        raise AblateError(f"{path}: has no samples. Leave it out, or run Inspect with them logged.")
    settings = {"model": run["model"], "solver": run.get("solver")}
    for part in ("model_generate_config", "model_args", "solver_args", "task_args"):
        settings |= run.get(part) or {}
    grades = (item for sample in samples for item in _values(sample).items())
    reducers = {*(run.get("config", {}).get("epochs_reducer") or ())} - {"mean"}
    log = Log(
        path,
        "Inspect",
        run["task"],
        settings,
        [*map(_sample, samples)],
        goals={name: "maximize" for name, value in grades if value in ("C", "I")},
        unfinished=None if status == "success" else f"the log's status is {status}",
        notes=[f"Epochs are averaged, not reduced by {name}." for name in sorted(reducers)],
    )
    return [log]


def _values(sample: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for scorer, score in (sample.get("scores") or {}).items():
        own = score.get("value")
        values |= {f"{scorer}.{k}": own[k] for k in own} if isinstance(own, dict) else {scorer: own}
    return values


def _as_number(value: Any) -> Any:
    """By Inspect's own rule."""
    if isinstance(value, str):
        with suppress(ValueError):
            return float(value)
        return _GRADES.get(value, _ANSWERS.get(value.lower()))
    return value


def _sample(sample: dict[str, Any]) -> Sample:
    error = (sample.get("error") or {}).get("message")
    asked = sample["input"]
    if not isinstance(asked, str):
        asked = "\n".join(f"{message['role']}: {_text(message)}" for message in asked)
    output = sample.get("output") or {}
    first = (_text(choice["message"]) for choice in output.get("choices", ()))
    fields = {"input": asked, "choices": sample.get("choices"), "target": sample.get("target")}
    fields["output"] = output.get("completion") or next(first, None)
    return Sample(
        str(sample["id"]),
        numbers({name: _as_number(value) for name, value in _values(sample).items()}),
        fields | {k: v for k, v in (sample.get("metadata") or {}).items() if k not in fields},
        error or ("invalidated" if sample.get("invalidation") else None),
        # Shuffling the choices moves the target's letter.
        identity=sorted(sample["choices"]) if sample.get("choices") else sample.get("target"),
    )


def _text(message: dict[str, Any]) -> str:
    content = message.get("content", "")
    return content if isinstance(content, str) else "\n".join(p.get("text", "") for p in content)
