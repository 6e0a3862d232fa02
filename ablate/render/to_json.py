"""JSON for programs."""

import json
import math
from typing import Any


def as_json(fields: dict[str, Any]) -> str:
    return json.dumps(fields, indent=2, allow_nan=False) + "\n"


def json_config(value: Any) -> Any:
    """A config as strict JSON, in which an infinite value has to be text."""
    if isinstance(value, dict):
        return {key: json_config(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [json_config(inner) for inner in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
