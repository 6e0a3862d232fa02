"""A spec in the making, and its text."""

import ast
import json
import re
from dataclasses import dataclass, field
from typing import Any

from ablate.spec.goals import known_goal
from ablate.spec.yaml_document import SWITCH_WORDS

UNKNOWN: Any = object()

# Switches that say how to run, not what the method is. They keep their defaults.
OPERATIONAL = re.compile(
    r"(^|_)(debug|verbose|quiet|silent|dry|eval|evaluate|test|resume|overwrite|force|save|load|log"
    r"|logging|wandb|mlflow|tensorboard|progress|tqdm|plot|profile|cpu|cuda|gpu|mps|distributed"
    r"|download|help|version)($|_)"
)


@dataclass
class Draft:
    head: list[str]
    metric: str = "accuracy"
    config: dict[str, Any] = field(default_factory=dict)
    switches: list[str] = field(default_factory=list)
    example: str = "dropout: {with: 0.2, without: 0}"

    def text(self) -> str:
        settings = [f"  {as_yaml(name)}: {as_yaml(value)}" for name, value in self.config.items()]
        lines = [
            *self.head,
            "metric:",
            f"  name: {as_yaml(self.metric)}",
            f"  goal: {known_goal(self.metric)}",
            "  # margin: 0.005    # the smallest difference that would matter",
            "seeds: 3",
            *(["config:", *settings] if settings else []),
            "components:          # a bare name is true in full, and false once removed",
            *(f"  {as_yaml(name)}:" for name in dict.fromkeys(self.switches)),
            f"  # {self.example}",
            "# pairs: [[a, b]]    # remove two together where you suspect that they interact",
        ]
        return "\n".join(lines) + "\n"


def returned_metric(code: ast.AST) -> str | None:
    """A well-known metric among the keys of the code's dicts."""
    keys = (key for node in ast.walk(code) if isinstance(node, ast.Dict) for key in node.keys)
    names = [name for key in keys if isinstance(name := literal(key), str) and known_goal(name)]
    return min(names, key=lambda name: "train" in name, default=None)


def literal(node: ast.expr | None) -> Any:
    try:
        return UNKNOWN if node is None else ast.literal_eval(node)
    except (ValueError, TypeError):
        return UNKNOWN


def as_yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"!tuple [{', '.join(map(as_yaml, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./]*(:\w+)?", value)
    if is_word and value.lower() not in (*SWITCH_WORDS, "true", "false", "null", "none"):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
