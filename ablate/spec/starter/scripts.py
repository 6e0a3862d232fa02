"""A draft for a script. It passes only what varies, so all else keeps the script's own default."""

import ast
import re
import shlex
from collections.abc import Iterator

from ablate.spec.goals import known_goal
from ablate.spec.starter.draft import OPERATIONAL, Draft, literal, returned_metric

_NUMBER = r"([^\s,;%|)]+)"


def hydra_draft(source: str, module: ast.Module) -> Draft | None:
    if not any(ast.unparse(call.func) == "hydra.main" for call in _calls(module)):
        return None
    draft = _command([shlex.quote(source), "{overrides}", "hydra.run.dir={trial_dir}"], module)
    draft.head.append("seed_key: seed       # the key that the app reads its seed from")
    draft.example = "dropout: {without: {model.dropout: 0}}"
    return draft


def argparse_draft(source: str, module: ast.Module) -> Draft | None:
    calls = [call for call in _calls(module) if getattr(call.func, "attr", "") == "add_argument"]
    words, switches, required = [shlex.quote(source)], [], []
    for call in calls:
        names = [name for name in map(literal, call.args) if isinstance(name, str)]
        flag = max(names, key=len, default="")
        keywords = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
        name, action = flag.lstrip("-").replace("-", "_"), keywords.get("action", "")
        feature = re.sub("^(no|disable|without)_", "", name)
        if re.fullmatch(r"(manual_|random_|rng_)?seed|random_state", name):
            words.append(f"{flag} {{seed}}" if flag.startswith("-") else "{seed}")
        elif keywords.get("required") == "True" or (flag[:1] != "-" and "nargs" not in keywords):
            words.append(f"{flag} {{{name}}}" if flag.startswith("-") else f"{{{name}}}")
            required.append(name)
        elif not OPERATIONAL.search(name) and (word := _switch(flag, name, feature, action)):
            words.append(word)
            switches.append(name if "Optional" in action else feature)
        elif keywords.get("type") == "bool" and not OPERATIONAL.search(name):
            words.append(f"{flag}={{{name}?1}}")  # argparse reads any text but "" as true
            switches.append(name)
    if not calls:
        return None
    draft = _command(words, module)
    draft.switches = switches
    draft.example += ", with --dropout {dropout} in the command"
    if required:
        draft.head += ["config:              # fill in what the script requires"]
        draft.head += (f"  # {name}: ..." for name in required)
    return draft


def _switch(flag: str, name: str, feature: str, action: str) -> str | None:
    if "BooleanOptionalAction" in action:
        return f"{{{name}?{flag}:--no-{flag[2:]}}}"
    if not re.search("store_(true|false)", action):
        return None
    turns_on = feature == name and "true" in action
    return f"{{{feature}?{flag}}}" if turns_on else f"{{{feature}?:{flag}}}"


def _calls(module: ast.Module) -> Iterator[ast.Call]:
    return (node for node in ast.walk(module) if isinstance(node, ast.Call))


def _command(words: list[str], module: ast.Module) -> Draft:
    head = ["command: >-", f"  python {words[0]}", *(f"  {word}" for word in words[1:])]
    prints_json = any(ast.unparse(call.func).endswith("dumps") for call in _calls(module))
    if not prints_json and (printed := _printed_metric(module)):
        label, metric = printed
        pattern = (re.sub(r"([^\w\s:=])", r"\\\1", label) + rf"\s*{_NUMBER}").replace("'", "''")
        return Draft([*head, f"output: {{pattern: '{pattern}'}}"], metric)
    head.append("# Metrics come from the last line of JSON that it prints, or else from a pattern:")
    head.append(f"# output: {{pattern: 'accuracy: {_NUMBER}'}}")
    return Draft(head, returned_metric(module) or "accuracy")


def _printed_metric(module: ast.Module) -> tuple[str, str] | None:
    """The last text in the source like "Test accuracy:", and the metric that it names."""
    texts = [
        n for n in ast.walk(module) if isinstance(n, ast.Constant) and isinstance(n.value, str)
    ]
    found = [
        (match[0].strip(), match[1].lower())
        for text in sorted(texts, key=lambda node: (node.lineno, node.col_offset))
        for match in re.finditer(r"(?:[A-Za-z]+ )?([\w/]+) ?[:=]", str(text.value))
        if known_goal(match[1])
    ]
    return found[-1] if found else None
