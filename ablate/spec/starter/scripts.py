"""A draft for a script. It passes only what varies, so all else keeps the script's own default."""

import ast
import re
import shlex
from importlib.util import find_spec

from ablate.spec.starter.draft import OPERATIONAL, Draft
from ablate.spec.starter.metrics import Reading, script_metric
from ablate.spec.starter.options import Option, declared_options, hydra_config, hydra_options
from ablate.spec.starter.source import Source, calls_in, last_name

_SEED = re.compile(r"(.*\.)?((manual_|random_|rng_)?seed|random_state)")


def script_draft(path: str, source: Source) -> Draft | None:
    """None if it shows no way to take settings."""
    for call in calls_in(source.script):
        if ast.unparse(call.func) == "hydra.main":
            return _hydra_draft(path, source, call)
    options = declared_options(source)
    parsers = calls_in(*source.modules, to=("HfArgumentParser",))
    names = (node for call in parsers for node in ast.walk(call) if isinstance(node, ast.expr))
    if any(last_name(name).endswith("TrainingArguments") for name in names):
        fixed = ["--output_dir {trial_dir}", "--run_name {variant}-{seed}", "--do_train --do_eval"]
        options = [Option("seed", 42, "--seed {seed}"), *options]
        if not find_spec("tensorboard"):
            return command_draft(path, source, options, fixed)
        # Unlike trainer_state.json, the events include the evaluation after training.
        fixed.append("--eval_strategy epoch --report_to tensorboard")
        events = "eval/loss", ['output: {tensorboard: "{trial_dir}"}']
        return command_draft(path, source, options, fixed, events)
    return command_draft(path, source, options, []) if options else None


def command_draft(
    path: str,
    source: Source,
    options: list[Option],
    fixed: list[str],
    reading: Reading | None = None,
) -> Draft:
    draft, seed = _sorted_out(options)
    passed = {*draft.switches, *draft.candidates, *draft.unknown}
    words = [option.word for option in options if option.key in passed]
    if seed:
        words.insert(0, seed.word.replace(f"{{{seed.key}}}", "{seed}"))
    else:
        draft.seeds = "1             # TODO: no seed option was found, so seeds can't reach it"
    flag = "--dropout=" if any("=" in word for word in words) else "--dropout "
    draft.example += f"    # with {flag}{{dropout}} in the command"
    return _with_command(draft, path, [*fixed, *words], reading or script_metric(source))


def _hydra_draft(path: str, source: Source, main: ast.Call) -> Draft:
    draft, seed = _sorted_out(options := hydra_options(source, main))
    draft.head = [
        f"seed_key: {seed.key}" if seed else "seed_key: seed       # TODO: its seed's key"
    ]
    # Nested, so that a component's dotted name reaches into it.
    flat = dict.fromkeys(draft.switches, True) | draft.config
    draft.config = {}
    for key, value in flat.items():
        *outer, last = key.split(".")
        branch = draft.config
        for step in outer:
            branch = branch.setdefault(step, {})
        branch[last] = value
    draft.example = "dropout: {without: {model.dropout: 0}}"
    words = ["{overrides}", "hydra.run.dir={trial_dir}"]
    folder, _ = hydra_config(source, main)
    files = sorted(folder.glob("logger/*.yaml")) if folder and options else []
    tables = [file for file in files if b".CSVLogger" in file.read_bytes()]
    words[:0] = [shlex.quote(f"logger={file.stem}") for file in tables[:1]]
    return _with_command(
        draft, path, words, script_metric(source, "{trial_dir}" if tables else None)
    )


def _sorted_out(options: list[Option]) -> tuple[Draft, Option | None]:
    """Full is the script as it runs by default, unless that leaves nothing to remove."""
    seeds = (own for own in options if _SEED.fullmatch(own.key) and type(own.default) is not bool)
    seed = min(seeds, key=lambda own: own.key.count("."), default=None)
    options = [option for option in options if option is not seed]
    booleans = [o for o in options if type(o.default) is bool and not OPERATIONAL.search(o.key)]
    on, off = ([o.key for o in booleans if o.default is state] for state in (True, False))
    draft = Draft([], switches=on or off, candidates=off if on else [])
    draft.config = dict.fromkeys(draft.candidates, False)
    draft.unknown = [option.key for option in options if option.is_required]
    rest = (option for option in options if option not in booleans)
    draft.others = {o.key: o.default for o in rest if isinstance(o.default, int | float)}
    if seed and seed.default is None:
        draft.seeds = "[1, 2, 3]     # not 0, which `if seed:` takes for no seed"
    return draft, seed


def _with_command(draft: Draft, path: str, words: list[str], reading: Reading) -> Draft:
    draft.metric, output = reading
    command = (f"  {word}" for word in [f"python {shlex.quote(path)}", *words])
    draft.head = ["command: >-", *command, *draft.head, *output]
    return draft
