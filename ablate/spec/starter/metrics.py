"""The metric that code reports, and where to read it."""

import ast
import re
from collections.abc import Iterable

from ablate.spec.goals import known_goal
from ablate.spec.starter.source import Source, calls_in, literal

_NUMBER = r"([^\s,;%|)]+)"


def returned_metric(code: ast.AST) -> str | None:
    """A well-known metric among the keys of the code's dicts."""
    keys = (key for node in ast.walk(code) if isinstance(node, ast.Dict) for key in node.keys)
    return _best_of(map(literal, keys))


def script_metric(source: Source) -> tuple[str | None, list[str]]:
    """The metric's name, and the spec's lines on `output`."""
    if calls_in(source.script, to=("save_metrics",)):  # Hugging Face's Trainer
        return "eval_loss", ['output: {file: "{trial_dir}/all_results.json"}']
    prints_json = bool(calls_in(source.script, to=("dumps",)))
    if not prints_json and (printed := _printed(source.script)):
        label, metric = printed
        pattern = (re.sub(r"([^\w\s:=])", r"\\\1", label) + rf"\s*{_NUMBER}").replace("'", "''")
        return metric, [f"output: {{pattern: '{pattern}'}}"]
    for method, output in (
        ("add_scalar", '{tensorboard: "runs"}      # TODO: its folder of events'),
        ("log", '{file: "{trial_dir}/**/metrics.csv"}      # TODO: have a CSV logger write this'),
    ):
        calls = [] if prints_json else calls_in(*source.modules, to=(method,))
        tags = [literal(call.args[0]) for call in calls if len(call.args) > 1]
        if tags := [tag for tag in tags if isinstance(tag, str)]:
            return _best_of(tags) or tags[0], [f"# output: {output}"]
    todo = "" if prints_json else "TODO: "
    return returned_metric(source.script), [
        f"# {todo}Metrics come from the last JSON that it prints, or else from a pattern:",
        f"# output: {{pattern: 'accuracy: {_NUMBER}'}}",
    ]


def _best_of(names: Iterable[object]) -> str | None:
    known = (name for name in names if isinstance(name, str) and known_goal(name))
    return max(known, key=lambda name: (_held_out(name), "loss" not in name), default=None)


def _held_out(text: str) -> int:
    splits = {"test": 2, "val": 1, "train": -1}
    return next((rank for split, rank in splits.items() if split in text.lower()), 0)


def _printed(script: ast.Module) -> tuple[str, str] | None:
    """The last text like "Test accuracy:" or "val loss {", and the metric that it names."""
    texts = [n for n in ast.walk(script) if isinstance(n, ast.Constant) and type(n.value) is str]
    found = [
        (match[0].strip(), match[1].lower())
        for text in sorted(texts, key=lambda node: (node.lineno, node.col_offset), reverse=True)
        for match in re.finditer(r"(?:[A-Za-z]+ )?([\w/]+)( ?[:=]| \Z| (?=[{%]))", str(text.value))
        if known_goal(match[1])
    ]
    return max(found, key=lambda own: (_held_out(own[0]), own[1] != "loss"), default=None)
