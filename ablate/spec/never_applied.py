"""Ways for a study to run happily while its ablations or seeds never reach the code."""

import difflib
import re
from collections.abc import Iterator
from itertools import product

from ablate.errors import suggest
from ablate.spec.command import WHOLE_CONFIG, Command
from ablate.spec.components import (
    Component,
    components_of,
    first_full_config,
    full_config,
    own_key_of,
    tuned_patches,
    variant_patches,
)
from ablate.spec.model import Spec
from ablate.spec.patch import (
    ABSENT,
    Config,
    KeyPath,
    Patch,
    Replacement,
    as_patch,
    canonical,
    dotted,
    key_path,
    leaves,
    overlap,
    patched,
    shown,
    value_at,
)
from ablate.spec.problems import Problem, place
from ablate.spec.stages import used_keys

Written = list[tuple[KeyPath, Patch]]  # patches, each with its place in the spec


def never_applied(spec: Spec) -> Iterator[Problem]:
    components = components_of(spec)
    settings = [
        ((field, name), as_patch(patch, spec.config))
        for field, named in (("scales", spec.scales), ("datasets", spec.datasets))
        for name, patch in named.items()
    ]
    full = first_full_config(spec, components)
    written = [patch for component in components for patch in component.patches] + settings
    written += tuned_patches(spec) + variant_patches(spec)
    yield from _idle_variants(spec, full, settings)
    for component in components:
        yield from _idle_component(component, spec, full)
    yield from _contested_keys(components, settings)
    yield from _equal_settings(settings, spec.config)
    if spec.config:
        seed_keys = [(("seed_key",), {key_path(key, spec.config): 0}) for key in spec.seed_key]
        yield from _misspelt_keys(written + seed_keys, spec.config)
    yield from _fixed_seeds(spec, written)
    if spec.command:
        yield from _unreached_by_command(spec, components, written, full)


def _changes(config: Config, patch: Patch) -> bool:
    after = patched(config, patch)
    return any(canonical(value_at(config, k)) != canonical(value_at(after, k)) for k in patch)


def _idle_variants(spec: Spec, full: Config, settings: Written) -> Iterator[Problem]:
    for where, patch in variant_patches(spec):
        if not _changes(full, patch):
            yield Problem(where, f"{place(where)} is the same as full. Make it differ.")
        for rival, own in settings + tuned_patches(spec):
            if key := next((k for k in patch if any(overlap(k, other) for other in own)), None):
                cause = f"sets {dotted(key)}, which {place(rival)} sets too"
                yield Problem(where, f"{place(where)} {cause}. Remove one of the two.")
                break


def _idle_component(component: Component, spec: Spec, full: Config) -> Iterator[Problem]:
    name, here = component.name, ("components", component.name)
    own_key = own_key_of(name, spec.config)
    current = value_at(spec.config, own_key)
    if component.member and isinstance(current, bool):
        cause = "is both a switch in the config and a member that each_of removes"
        yield Problem(("each_of",), f'"{name}" {cause}. Rename one.')
    elif component.is_bare and current is not ABSENT and not isinstance(current, bool):
        cause = f"would replace the config's {shown(current)[:40]} with true or false"
        yield Problem(here, f'"{name}" {cause}. Say what it is without: {name}: {{without: ...}}.')
    elif not component.off:
        yield Problem(here, f'"{name}" does not say what removing it means. Add "without".')
    elif not _changes(full, component.off):
        yield Problem(here, f'"{name}" is the same with and without. Make "without" differ.')
    elif current is ABSENT and _mixes_forms(component, own_key):
        keys = ", ".join(dotted(key) for key in component.keys if key != own_key)
        cause = f'patches {keys}, but a plain value of it sets the key "{name}"'
        yield Problem(here, f'"{name}" {cause}. Write each of its settings as a patch.')
    labels = set()
    for other in component.alternatives:
        where, variant = (*here, *other.written_at), f"{name}={other.label}"
        if other.label in labels:
            yield Problem(where, f"{variant} is listed twice. Remove one.")
        elif other.kind == "substitute" and not _changes(full, other.patch):
            yield Problem(where, f"{variant} is the same as full. Make the substitute differ.")
        labels.add(other.label)


def _mixes_forms(component: Component, own_key: KeyPath) -> bool:
    """Whether a plain value sets its own key, though `with` or `without` shows it isn't used."""
    patches_others = any(patch and own_key not in patch for patch in (component.on, component.off))
    return patches_others and own_key in component.plain_keys


def _contested_keys(components: list[Component], settings: Written) -> Iterator[Problem]:
    owners: dict[object, list[tuple[KeyPath, str]]] = {}

    def rivals(key: KeyPath) -> Iterator[str]:
        return (name for owned, name in owners.get(key[0], []) if overlap(owned, key))

    # The members of one list share its key, so the first stands for all.
    first = {c.member.key: c for c in reversed(components) if c.member}
    for component in (c for c in components if not c.member or first[c.member.key] is c):
        for key in component.keys:
            if rival := next((name for name in rivals(key) if name != component.name), None):
                cause = f'"{rival}" and "{component.name}" both set {dotted(key)}'
                remedy = "Give each its own key, or make one a substitute of the other."
                yield Problem(("components", component.name), f"{cause}. {remedy}")
            owners.setdefault(key[0], []).append((key, component.name))
    for where, patch in settings:
        for key in patch:
            if rival := next(rivals(key), None):
                cause = f'sets {dotted(key)}, which belongs to the component "{rival}"'
                yield Problem(where, f"{place(where)} {cause}. Remove it there.")


def _equal_settings(settings: Written, config: Config) -> Iterator[Problem]:
    """Two scales must differ on every data set, and two data sets at every scale."""
    nothing: Written = [((), {})]
    scales, datasets = (
        [s for s in settings if s[0][0] == key] or nothing for key in ("scales", "datasets")
    )
    first: dict[str, tuple[KeyPath, KeyPath]] = {}
    for (scale, scale_patch), (dataset, patch) in product(scales, datasets):
        twin = first.setdefault(canonical(patched(config, scale_patch, patch)), (scale, dataset))
        where, other = (scale, twin[0]) if scale != twin[0] else (dataset, twin[1])
        if where != other:
            proviso = " once a data set's patch is applied" if where == scale and patch else ""
            cause = f"gives the same config as {place(other)}{proviso}"
            yield Problem(where, f"{place(where)} {cause}. Make them differ.")


def _misspelt_keys(written: Written, config: Config) -> Iterator[Problem]:
    by_last_step = {path[-1]: path for path, _ in leaves(config)}
    patched_keys = {key for _, patch in written for key in patch}
    seen = set()
    for where, patch in written:
        for key in patch:
            if key in seen or value_at(config, key) is not ABSENT:
                continue
            seen.add(key)
            depth = next(i for i in range(len(key)) if value_at(config, key[: i + 1]) is ABSENT)
            parent = value_at(config, key[:depth])
            if isinstance(parent, list | tuple):
                cause = f"reaches into the list {dotted(key[:depth])}"
                yield Problem(where, f"{dotted(key)} {cause}. Replace the whole list.")
                continue
            siblings = parent if isinstance(parent, dict) else {}
            near = [(*key[:depth], s, *key[depth + 1 :]) for s in siblings if _typo(key[depth], s)]
            if len(key) == 1 and (nested := by_last_step.get(key[0])):
                near += [nested] if nested not in patched_keys else []
            if near:
                remedy = f'Did you mean "{dotted(near[0])}"? If it is a new key, add it to config.'
                yield Problem(where, f'"{dotted(key)}" is not a key of the config. {remedy}')


def _typo(typed: object, known: object) -> bool:
    """Whether two keys nearly match, other than as beta1 and beta2 or top_k and top_p do."""
    a, b = (re.findall(r"[^\W\d_]+|\d+", str(key).casefold()) for key in (typed, known))
    if "".join(a) == "".join(b):
        return True
    if [w for w in a if len(w) > 1 and w.isalpha()] == [w for w in b if len(w) > 1 and w.isalpha()]:
        return False
    first, second = "".join(a), "".join(b)
    if len(first) > 3 and sorted(first) == sorted(second):
        return True
    matcher = difflib.SequenceMatcher(None, first, second)
    return matcher.quick_ratio() >= 0.85 and matcher.ratio() >= 0.85


def _fixed_seeds(spec: Spec, written: Written) -> Iterator[Problem]:
    driven = [key_path(key, spec.config) for key in spec.seed_key]
    for where, patch in written:
        for key in patch:
            if key == ("seed",) or any(overlap(key, seed_key) for seed_key in driven):
                message = f"{place(where[:2])} sets {dotted(key)}, which is the trial's seed."
                yield Problem(where[:2], f"{message} Use another key.")
    if len(spec.seed_list) < 2:
        return
    fixed = [
        (key, value)
        for key, value in leaves(spec.config)
        if key[-1] == "seed" and value is not None and key not in driven
    ]
    # Beside a seed that is driven, a nested one (of the data split, say) is fixed on purpose.
    drives_one = any(value_at(spec.config, key) is not ABSENT for key in driven)
    for key, value in fixed:
        if not drives_one or len(key) == 1:
            cause = f"config fixes {dotted(key)} at {shown(value)}, so all seeds would be alike"
            yield Problem(
                ("config", *key), f'{cause}. Remove it, or add "seed_key: {dotted(key)}".'
            )


def _unreached_by_command(
    spec: Spec, components: list[Component], written: Written, full: Config
) -> Iterator[Problem]:
    command = Command.parse(spec.command or [])
    seed_paths = [key_path(key, full) for key in spec.seed_key]
    full = patched(full, dict.fromkeys(seed_paths, 0))
    staged = [key for name in spec.stages for key in used_keys(spec, name)]
    reached = [key_path(field, full) for field in command.fields] + staged

    def reaches(key: KeyPath) -> bool:
        takes_all = not command.fields.isdisjoint(WHOLE_CONFIG)
        return takes_all or any(overlap(key, field) for field in reached)

    mappings = {k for _, patch in written for k, v in patch.items() if isinstance(v, Replacement)}
    merges = any(
        w.lstrip("+").startswith(("{flags}", "{overrides}", "hydra.")) for w in command.words
    )
    for key in mappings if merges else ():
        cause = f"a key left out of {dotted(key)} would only get the script's default"
        yield Problem(("each_of",), f"{cause}. Make it a list, or pass {{config_file}} alone.")

    is_seeded = "seed" in command.fields or any(map(reaches, seed_paths))
    is_seeded |= any(stage.seeded for stage in spec.stages.values())
    if len(spec.seed_list) > 1 and not is_seeded:
        remedy = "Add {seed} to it, or set seeds: 1 if the script takes none."
        yield Problem(("command",), f"the seed never reaches the command. {remedy}")
    unreached = {key: where for where, patch in written for key in patch if not reaches(key)}
    for key, where in unreached.items():
        message = f"{dotted(key)} never reaches the command. Add {{{dotted(key)}}} to it."
        yield Problem(where, message)
    varied = [([key], patched(full, patch)) for _, patch in written for key in patch]
    if len(spec.seed_list) > 1:
        varied.append(([("seed",), *seed_paths], full))
    overridden = {command.overriding(keys, config): keys[0] for keys, config in varied}
    for word, key in overridden.items():
        if word:
            message = f'the command\'s "{word}" overrides {dotted(key)}, which the study varies.'
            yield Problem(("command",), f"{message} Remove it.")
    try:
        arguments = command.render(full, 0)
        for where, patch in [p for c in components for p in c.patches] + variant_patches(spec):
            same = command.render(patched(full, patch), 0) == arguments
            seen = "config_file" in command.fields or unreached.keys() & patch.keys()
            is_staged = any(overlap(key, used) for key in patch for used in staged)
            if same and not (seen or is_staged) and _changes(full, patch):
                cause = "gives the same command line as full"
                yield Problem(where, f"{place(where)} {cause}. Pass its value in the command.")
        lines: dict[tuple[object, ...], Patch] = {}
        for where, patch in tuned_patches(spec):
            twin = lines.setdefault((where, *command.render(patched(full, patch), 0)), patch)
            is_staged = any(overlap(key, used) for key in patch for used in staged)
            if twin is not patch and not (
                "config_file" in command.fields or unreached or is_staged
            ):
                cause = "has two values that give the same command line"
                yield Problem(where, f"{place(where)} {cause}. Pass its value in the command.")
        for scale in spec.scales.values() or [{}]:
            for dataset in spec.datasets.values() or [{}]:
                config = full_config(spec, components, scale, dataset)
                command.render(patched(config, dict.fromkeys(seed_paths, 0)), 0)
    except KeyError as error:
        name = error.args[0]
        remedy = "Set it in config, or remove it. " + suggest(
            name, [dotted(key) for key, _ in leaves(full)]
        )
        yield Problem(("command",), f"the command's {{{name}}} has no value. {remedy}")
