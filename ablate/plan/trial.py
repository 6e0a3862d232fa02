"""One call of the user's code, and what identifies it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from ablate.errors import AblateError
from ablate.plan.command_line import command_of
from ablate.plan.examples import Portion
from ablate.spec.command import Command
from ablate.spec.ignored import ignored_keys, without
from ablate.spec.model import Spec
from ablate.spec.patch import Config, canonical, key_path, patched
from ablate.spec.stages import only, stage_spec, stages_in_command, stages_named, used_keys


class Precursor(NamedTuple):
    """A trial of the spec as it was, whose result may stand for a present one."""

    id: str
    addition: str | None  # what the present one has more; None if `ignore` covers all of it
    form: str = ""  # what its form must be, if that is known


@dataclass(frozen=True, slots=True)
class Trial:
    id: str  # a hash of what is called and how, the config and the seed; never of a name
    label: str  # the variant, with its data set and scale, for people
    config: Config  # shared between trials: copy it before user code sees it
    seed: int
    form: str = ""  # a hash of what the id overlooks: the order of keys, or the command's words
    former_ids: tuple[str, ...] = ()  # under which the store may also have it
    output_file: str | None = None  # where its metrics are, which is no part of what it is
    precursors: tuple[Precursor, ...] = ()
    variant: str = ""  # its name alone
    stage: str = ""  # if it is a run of one
    needs: tuple["Trial", ...] = ()  # runs of stages, each after those that it needs itself
    portion: Portion | None = None  # its examples, which are no part of its id


class TrialMaker:
    """Makes the trials of one config, hashing the config once for all its seeds."""

    def __init__(
        self, spec: Spec, label: str, config: Config, variant: str = "", stage: str = ""
    ) -> None:
        """For a stage, `spec` is its own, and `label` and `config` are of a trial that needs it."""
        whole, config = config, only(config, used_keys(spec, stage)) if stage else config
        named_stages = spec.stages and stages_named(config) | stages_in_command(spec.command)
        self._needs = [
            TrialMaker(stage_spec(spec, name), label, whole, name, name)
            for name in sorted(spec.stages.keys() & named_stages)
        ]
        self._stage, self._is_seeded = stage, not stage or spec.stages[stage].seeded
        ignored = ignored_keys(spec)
        # The same trial, as it was stored before its keys were ignored.
        self._unignored = ignored and TrialMaker(
            spec.model_copy(update={"ignore": []}), label, whole, variant, stage
        )
        counted = without(config, ignored) if ignored else config
        words = Command.parse(spec.command).words if spec.command else None
        output = spec.output and [spec.output.pattern, spec.output.file]
        # Release 0.1 stored a command's values as its `output` read them, so that was in the id.
        called = [spec.entry, spec.call, words, *(["stage", stage] if stage else [])]
        called += ["examples"] if spec.examples and not stage else []
        self._digests = [
            hashlib.sha256(canonical([*called, read, sorted(spec.seed_key), counted]).encode())
            for read in (["unread", output] if words else [None])
        ]
        # Only a trial's own files are read, so whatever name it ran under will do.
        path = spec.output and spec.output.path
        self._output = Command((path,)).naming("*", config) if path else None
        self._seed_paths = [key_path(key, config) for key in spec.seed_key]
        self._label, self._variant = (
            f"stage {stage} for {label}" if stage else label,
            variant or label,
        )
        command, arguments = command_of(spec), []
        with suppress(KeyError):  # which the runner reports
            named = (key_path(name, config) for name in command.fields) if command else ()
            blanks = [key for key in named if any(key[: len(top)] == top for top in ignored)]
            seeded = patched(counted, dict.fromkeys([*blanks, *self._seed_paths], 0))
            arguments = command.render(seeded, 0) if command else []
        sees_order = not command or "config_file" in command.fields
        form = repr([arguments, _key_order(counted) if sees_order else None])
        self._form = hashlib.sha256(form.encode()).hexdigest()[:12]
        self._config = config

    def trial(self, seed: int) -> Trial:
        ids, config, file, seed = [], self._config, None, seed if self._is_seeded else 0
        direct = [maker.trial(seed) for maker in self._needs]
        needs = {run.stage: run for last in direct for run in (*last.needs, last)}
        for digest in self._digests:
            digest = digest.copy()
            digest.update(b"%d" % seed)
            for run in direct:
                digest.update(f" {run.stage} {run.id}".encode())
            ids.append(digest.hexdigest()[:20])
        if self._seed_paths:
            config = patched(config, dict.fromkeys(self._seed_paths, seed))
        if self._output:
            try:
                file = "".join(self._output.render(config, seed))
            except KeyError as error:
                raise AblateError(f"{self._label} has no config key {error} to fill in.") from None
        precursors: tuple[Precursor, ...] = ()
        if self._unignored and (old := self._unignored.trial(seed)):
            precursors = tuple(Precursor(id_, None, old.form) for id_ in (old.id, *old.former_ids))
        return Trial(
            ids[0],
            self._label,
            config,
            seed,
            self._form,
            tuple(ids[1:]),
            file,
            precursors,
            self._variant,
            self._stage,
            tuple(needs.values()),
        )


def _key_order(value: Any) -> Any:
    if isinstance(value, dict):
        return [(key, _key_order(inner)) for key, inner in value.items()]
    return [_key_order(item) for item in value] if isinstance(value, list | tuple) else None
