"""JSON for programs."""

from pydantic_core import to_json


def as_json(value: object) -> str:
    """Dataclasses too. A config's infinite value becomes text, as JSON has no such number."""
    return to_json(value, indent=2, inf_nan_mode="strings").decode() + "\n"
