"""What each stage sees, which stages a config names, and what can be wrong with them."""

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ablate.errors import suggest
from ablate.spec.command import WHOLE_CONFIG, Command
from ablate.spec.components import components_of, first_full_config, tuned_patches, variant_patches
from ablate.spec.model import Spec
from ablate.spec.patch import (
    ABSENT,
    Config,
    KeyPath,
    as_patch,
    dotted,
    key_path,
    leaves,
    overlap,
    patched,
    value_at,
)
from ablate.spec.path_fields import PATH_FIELD
from ablate.spec.problems import Problem

Setting = tuple[KeyPath, KeyPath, Any]  # a place in the spec, a config key, and its value there


def used_keys(spec: Spec, name: str) -> list[KeyPath]:
    return [key_path(key, spec.config) for key in spec.stages[name].uses]


def stage_spec(spec: Spec, name: str) -> Spec:
    """The spec with the stage in its entry's place."""
    stage, keys = spec.stages[name], used_keys(spec, name)
    seed_key = [s for s in spec.seed_key if any(overlap(key_path(s, spec.config), k) for k in keys)]
    called = {"entry": stage.entry, "command": stage.command, "call": stage.call or spec.call}
    return spec.model_copy(update={**called, "output": None, "seed_key": seed_key})


def only(config: Config, keys: list[KeyPath]) -> Config:
    kept = {}
    for name, value in config.items():
        inner = [key[1:] for key in keys if key[0] == name]
        if () in inner or (inner and not isinstance(value, dict)):
            kept[name] = value
        elif inner:
            kept[name] = only(value, inner)
    return kept


def stages_named(value: Any) -> set[str]:
    if isinstance(value, str):
        return _stages_among(PATH_FIELD.findall(value))
    inner = value.values() if isinstance(value, dict) else value
    return set().union(*map(stages_named, inner)) if type(value) in (dict, list, tuple) else set()


def stages_in_command(command: str | list[str] | None) -> set[str]:
    fields = Command.parse(command).fields if command else ()
    return _stages_among(fields)


def _stages_among(fields: Iterable[str]) -> set[str]:
    return {field.removeprefix("stages.") for field in fields if field.startswith("stages.")}


def stage_problems(spec: Spec) -> Iterator[Problem]:
    settings = [*_settings(spec)] if spec.stages or spec.command else []
    naming = [(where, stages_named(value)) for where, _, value in settings if spec.stages]
    commands = [(("stages", name, "command"), s.command) for name, s in spec.stages.items()]
    for here, command in [(("command",), spec.command), *commands]:
        names = stages_in_command(command)
        keys = {n for n in names if _exists(key_path(f"stages.{n}", spec.config), settings)}
        naming.append((here, names - keys))
    for where, names in naming:
        for name in sorted(names - spec.stages.keys()):
            yield Problem(where, f"{{stages.{name}}} names no stage. {suggest(name, spec.stages)}")
    needs = {}
    for name, stage in spec.stages.items():
        here, own = ("stages", name), used_keys(spec, name)
        seen = [value for _, key, value in settings if any(overlap(key, used) for used in own)]
        needs[name] = (stages_named(seen) | stages_in_command(stage.command)) & spec.stages.keys()
        if not any(name in names for _, names in naming):
            yield Problem(here, f'nothing uses "{name}". Put {{stages.{name}}} in a config value.')
        if _exists(here, settings):
            yield Problem(here, f"stages.{name} is also a key of the config. Rename one.")
        for other in sorted(needs[name]):
            if spec.stages[other].seeded and not stage.seeded:
                cause = f'"{name}" needs "{other}", which differs by seed'
                yield Problem((*here, "seeded"), f"{cause}. Make both seeded, or neither.")
        if absent := [(i, key) for i, key in enumerate(own) if not _exists(key, settings)]:
            known = [dotted(key) for _, key, _ in settings]
            for index, key in absent:
                cause = f'"{name}" uses no config key "{dotted(key)}"'
                yield Problem((*here, "uses", index), f"{cause}. {suggest(dotted(key), known)}")
        elif stage.command:
            yield from (Problem((*here, "command"), m) for m in _command_faults(spec, name))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        message = f"stages need each other's folders: {' → '.join(cycle)}. Break the cycle."
        yield Problem(("stages", cycle[0], "uses"), message)


def _settings(spec: Spec) -> Iterator[Setting]:
    yield from ((("config", *key), key, value) for key, value in leaves(spec.config))
    written = [patch for component in components_of(spec) for patch in component.patches]
    for field, named in (("scales", spec.scales), ("datasets", spec.datasets)):
        written += (((field, name), as_patch(patch, spec.config)) for name, patch in named.items())
    written += tuned_patches(spec) + variant_patches(spec)
    written.append((("seed_key",), as_patch(dict.fromkeys(spec.seed_key), spec.config)))
    yield from ((where, key, value) for where, patch in written for key, value in patch.items())


def _exists(key: KeyPath, settings: list[Setting]) -> bool:
    return any(
        own[: len(key)] == key
        or (overlap(own, key) and value_at(value, key[len(own) :]) is not ABSENT)
        for _, own, value in settings
    )


def _command_faults(spec: Spec, name: str) -> Iterator[str]:
    own, keys = stage_spec(spec, name), used_keys(spec, name)
    command = Command.parse(own.command or [])
    reached = [key_path(field, spec.config) for field in command.fields]
    if command.fields.isdisjoint(WHOLE_CONFIG):
        for key in (k for k in keys if not any(overlap(k, field) for field in reached)):
            yield f"{dotted(key)} never reaches the stage's command. Add {{{dotted(key)}}} to it."
    gets_seed = "seed" in command.fields or own.seed_key
    if spec.stages[name].seeded and len(spec.seed_list) > 1 and not gets_seed:
        yield "the seed never reaches the stage's command. Add {seed}, or set seeded: false."
    seeds = as_patch(dict.fromkeys(own.seed_key, 0), spec.config)
    config = only(patched(first_full_config(spec, components_of(spec)), seeds), keys)
    for key in [*keys, *([("seed",)] if "seed" in command.fields else [])]:
        if word := command.overriding([key], config):
            yield f'the stage\'s "{word}" overrides {dotted(key)}. Remove it.'
    try:
        command.render(patched(config, {k: 0 for k in keys if value_at(config, k) is ABSENT}), 0)
    except KeyError as error:
        yield f"the stage's {{{error.args[0]}}} has no value. Add it to uses, or remove it."
