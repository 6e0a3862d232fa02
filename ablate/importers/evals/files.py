"""From paths to logs, whichever of the tools wrote them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ablate.errors import AblateError
from ablate.importers.evals.harness import is_harness, read_harness
from ablate.importers.evals.inspect_logs import is_inspect, read_inspect, unpacked
from ablate.importers.evals.log import Log
from ablate.importers.evals.promptfoo import is_promptfoo, read_promptfoo, rows_in


def read_logs(paths: Sequence[Path]) -> list[Log]:
    """Empty if the files are of another kind."""
    found = {path: _logs_in(path) for path in paths}
    logs = [log for own in found.values() for log in own]
    for path, own in found.items() if logs else ():
        if not own or own[0].tool != logs[0].tool:
            raise AblateError(
                f"{path}: holds no samples from {logs[0].tool}, so it can't be read with "
                f"{logs[0].path}. Leave it out."
            )
    if logs and len({path.resolve() for path in paths}) < len(paths):
        raise AblateError("A log is given twice. Give each once.")
    return logs


def _logs_in(path: Path) -> list[Log]:
    try:
        if path.suffix.lower() == ".eval":
            return read_inspect(path, unpacked(path))
        if path.suffix.lower() not in (".json", ".jsonl"):
            return []
        text = path.read_text(encoding="utf-8-sig", errors="replace").lstrip()
        try:
            first = json.JSONDecoder().raw_decode(text)[0]
        except (ValueError, RecursionError):
            return []  # the reader of tables says where
        if not isinstance(first, dict):
            return []
        if is_inspect(first):
            return read_inspect(path, first)
        if is_harness(first) or is_promptfoo(first):
            return (read_harness if is_harness(first) else read_promptfoo)(path, _lines(path, text))
        rows = rows_in(first)
        is_row = isinstance(rows, list) and rows and isinstance(rows[0], dict)
        return read_promptfoo(path, rows) if is_row and is_promptfoo(rows[0]) else []
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise AblateError(f"{path}: is damaged, or from an unknown version ({cause}).") from None


def _lines(path: Path, text: str) -> list[dict[str, Any]]:
    rows = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            rows += [json.loads(line)] if line.strip() else []
        except ValueError:
            raise AblateError(f"{path}:{number}: is not JSON. Was the log cut short?") from None
    return rows
