"""A spec in the making, and its text."""

import json
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from ablate.spec.goals import known_goal
from ablate.spec.yaml_document import SWITCH_WORDS

# Booleans that say how to run, not what the method is. They keep their defaults.
OPERATIONAL = re.compile(
    r"(^|[_.])(debug|verbose|quiet|silent|dry|eval|evaluate|test|resume|overwrite|force|save|load"
    r"|log|logger|logging|wandb|mlflow|tensorboard|progress|tqdm|plot|profile|cpu|cuda|gpu|mps"
    r"|distributed|download|help|version|track|trust|push|video|compile|deterministic|pin|print"
    r"|callbacks|extras|fast|streaming)($|[_.])|^(do_)?train$"
)


@dataclass
class Draft:
    head: list[str]
    metric: str | None = None
    seeds: str = "3"
    config: dict[str, Any] = field(default_factory=dict)
    unknown: list[str] = field(default_factory=list)  # keys whose values the user must give
    switches: list[str] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)  # booleans that are off in the config
    others: dict[str, Any] = field(default_factory=dict)  # settings that keep their defaults
    example: str = "dropout: {with: 0.2, without: 0}"

    def text(self) -> str:
        metric = self.metric or "accuracy"
        goal = known_goal(metric)
        others = (f"{key}={as_yaml(value)}" for key, value in self.others.items())
        listing = f"Other settings: {', '.join(others)}" if self.others else ""
        lines = [
            *self.head,
            "metric:",
            f"  name: {as_yaml(metric)}" + ("" if self.metric else "     # TODO: your metric"),
            f"  goal: {goal}" if goal else "  # goal:            # TODO: maximize or minimize",
            "  # margin: 0.005    # the smallest difference that would matter",
            f"seeds: {self.seeds}",
            *(["config:"] if self.config or self.unknown else []),
            *(f"  {as_yaml(key)}: {as_yaml(value)}" for key, value in self.config.items()),
            *(f"  # {as_yaml(key)}:    # TODO: its value" for key in self.unknown),
            "components:          # a bare name is true in full, and false once removed",
            *(f"  {as_yaml(name)}:" for name in self.switches),
            *([] if self.switches else ["  # TODO: the parts of your method, such as"]),
            *(f"  # {as_yaml(name)}:" for name in self.candidates),
            f"  # {self.example}",
            "# pairs: [[a, b]]    # remove two together where you suspect that they interact",
            *(f"# {line}" for line in textwrap.wrap(listing, 98, break_on_hyphens=False)),
        ]
        return "\n".join(lines) + "\n"


def as_yaml(value: Any) -> str:
    if isinstance(value, tuple):
        return f"!tuple [{', '.join(map(as_yaml, value))}]"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_][\w./]*(:\w+)?", value)
    if is_word and value.lower() not in (*SWITCH_WORDS, "true", "false", "null", "none"):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)
