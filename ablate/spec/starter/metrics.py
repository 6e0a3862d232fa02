"""The metric that code reports, and where to read it."""

import ast
import re
from collections.abc import Iterable, Iterator

from ablate.spec.goals import known_goal
from ablate.spec.starter.draft import as_yaml
from ablate.spec.starter.source import Source, calls_in, literal

Reading = tuple[str | None, list[str]]  # the metric's name, and the spec's lines on `output`

_NUMBER = r"[^\s,;%|)]+"
_LABEL = re.compile(r"(?:[A-Za-z]+ )?([\w/]+)( ?[:=]| \Z| (?=[{%]))")
_STEP = re.compile(r"(?i)\b(step|iter|iteration|epoch) ?[:=]? ?(?=[{%])")


def returned_metric(code: ast.AST) -> str | None:
    """A well-known metric among the keys of the code's dicts."""
    keys = (key for node in ast.walk(code) if isinstance(node, ast.Dict) for key in node.keys)
    return _best_of(map(literal, keys))


def script_metric(source: Source, folder_of_csv: str | None = None) -> Reading:
    if calls_in(source.script, to=("save_metrics",)):  # Hugging Face's Trainer
        return "eval_loss", ['output: {file: "{trial_dir}/all_results.json"}']
    prints_json = bool(calls_in(source.script, to=("dumps",)))
    if not prints_json and (printed := _printed(source.script)):
        metric, pattern = printed
        return metric, [f"output: {{pattern: '{pattern}'}}"]
    for method in () if prints_json else ("add_scalar", "log"):
        calls = calls_in(*source.modules, to=(method,))
        tags = [literal(call.args[0]) for call in calls if len(call.args) > 1]
        if tags := [tag for tag in tags if isinstance(tag, str)]:
            metric = _best_of(tags) or tags[0]
            lines = [_logged_output(source, method, folder_of_csv)]
            curve = _best_of(tag for tag in tags if "test" not in tag.lower())
            if method == "log" and curve and curve != metric:
                lines.append(f"# If {metric} is measured once, name {as_yaml(curve)} for a curve.")
            return metric, lines
    todo = "" if prints_json else "TODO: "
    return returned_metric(source.script), [
        f"# {todo}Metrics come from the last JSON that it prints, or else from a pattern:",
        f"# output: {{pattern: 'accuracy: ({_NUMBER})'}}",
    ]


def _logged_output(source: Source, method: str, folder_of_csv: str | None) -> str:
    """Where `SummaryWriter.add_scalar` or Lightning's `log` leaves its values."""
    if tables := calls_in(*source.modules, to=("CSVLogger",)):
        folder_of_csv = _folder_of(tables[0])
    if method == "log" and folder_of_csv:
        return f"output: {{file: {as_yaml(f'{folder_of_csv}/**/metrics.csv')}}}"
    if writers := calls_in(*source.modules, to=("SummaryWriter", "TensorBoardLogger")):
        return f"output: {{tensorboard: {as_yaml(_folder_of(writers[0]))}}}"
    if method == "add_scalar":
        return 'output: {tensorboard: "."}'
    return '# output: {file: "**/metrics.csv"}      # TODO: have a CSV logger write this'


def _folder_of(writer: ast.Call) -> str:
    """The folder that its path starts with, or else the whole project."""
    named = [own.value for own in writer.keywords if str(own.arg).endswith("dir")]
    match [*writer.args, *named]:
        case []:
            return "runs"
        case [ast.Constant(str(folder)), *_]:
            return folder.rstrip("/") or "."
        case [ast.JoinedStr([ast.Constant(str(start)), *_]), *_]:
            return start.rpartition("/")[0] or "."
    return "."


def _best_of(names: Iterable[object]) -> str | None:
    known = (name for name in names if isinstance(name, str) and known_goal(name))
    return max(known, key=lambda name: (_held_out(name), "loss" not in name), default=None)


def _held_out(text: str) -> int:
    splits = {"test": 2, "val": 1, "train": -1}
    return next((rank for split, rank in splits.items() if split in text.lower()), 0)


def _printed(script: ast.Module) -> tuple[str, str] | None:
    """The metric in the last text like "Test accuracy:" or "val loss {", and its pattern."""
    texts = [text for _, text in sorted(_texts(script), reverse=True)]
    labels = [match for text in texts for match in _LABEL.finditer(text) if known_goal(match[1])]
    if not labels:
        return None
    found = max(labels, key=lambda own: (_held_out(own[0]), own[1].lower() != "loss"))
    label = found[0].strip()
    name = re.sub(r"\W+", "_", label.lower()).strip("_")
    name = name if known_goal(name) else re.sub(r"\W", "_", found[1].lower())
    pattern = re.sub(r"([^\w\s:=])", r"\\\1", label) + rf"\s*(?P<{name}>{_NUMBER})"
    step = _STEP.search(found.string[: found.start()].rpartition("\n")[2])
    # Asking for the step would skip any other line with this label, such as a final score.
    if step and sum(label in text for text in texts) == 1:
        pattern = rf"{step[0].strip()}\s*(?P<{step[1].lower()}>[-\w.]+).*{pattern}"
    return name, pattern


def _texts(node: ast.AST) -> Iterator[tuple[tuple[int, int], str]]:
    """Each with its position. An f-string is one text, with {} for its fields."""
    if isinstance(node, ast.JoinedStr):
        parts = (str(own.value) if isinstance(own, ast.Constant) else "{}" for own in node.values)
        yield (node.lineno, node.col_offset), "".join(parts)
    elif isinstance(node, ast.Constant) and type(node.value) is str:
        yield (node.lineno, node.col_offset), node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)
