"""What `promptfoo eval --output` writes, as JSON or JSON Lines."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from ablate.importers.evals.log import Log, Sample, numbers

_ERROR = 2  # of failureReason. A failed assertion has an `error` too, but is a score.


def is_promptfoo(row: dict[str, Any]) -> bool:
    return row.keys() >= {"testCase", "promptIdx", "provider", "success"}


def rows_in(document: dict[str, Any]) -> Any:
    inner = document.get("results")
    return inner.get("results") if isinstance(inner, dict) else None


def read_promptfoo(path: Path, rows: list[dict[str, Any]]) -> list[Log]:
    """A log for each prompt and provider."""
    columns: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for row in rows:
        columns[row["promptIdx"]].append(row)
    logs = []
    for _, own in sorted(columns.items()):
        provider = own[0]["provider"]
        settings = {
            "prompt": own[0]["prompt"]["label"],
            "provider": provider.get("label") or provider["id"],
        }
        graded = {"pass", "score", *(name for row in own for name in row.get("namedScores", ()))}
        log = Log(path, "promptfoo", "", settings, [*map(_sample, own)], main="pass")
        log.goals.update(dict.fromkeys(graded, "maximize"), cost="minimize", latency_ms="minimize")
        logs.append(log)
    return logs


def _sample(row: dict[str, Any]) -> Sample:
    """Tests have no ids, and their places change as they are edited, so their content is one."""
    test, response = row["testCase"], row.get("response") or {}
    content = [test.get(key) for key in ("description", "vars", "assert")]
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:12]
    grading = row.get("gradingResult") or {}
    error = response.get("error") or _grader_error(grading)
    if row.get("failureReason") == _ERROR or (row.get("error") and not grading):
        error = row.get("error") or error or "error"
    scores = {"pass": row["success"], "score": row.get("score"), **row.get("namedScores", {})}
    scores |= {"cost": row.get("cost"), "latency_ms": row.get("latencyMs")}
    fields = {"description": test.get("description"), **(test.get("metadata") or {})}
    fields |= (test.get("vars") or {}) | {"output": response.get("output")}
    return Sample(digest, numbers(scores), fields | {"reason": grading.get("reason")}, error)


def _grader_error(grading: dict[str, Any]) -> str | None:
    """promptfoo scores an outage of the grading model as a failed assertion."""
    if (grading.get("metadata") or {}).get("graderError"):
        return f"the grader failed: {grading.get('reason')}"
    return next(filter(None, map(_grader_error, grading.get("componentResults") or ())), None)
