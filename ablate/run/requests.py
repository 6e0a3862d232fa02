"""A spec and its trials in the worker's terms, which are plain JSON."""

import os
from importlib.util import find_spec

from ablate.errors import AblateError
from ablate.plan.command_line import command_of
from ablate.plan.trial import Trial
from ablate.run.expectations import Expectations
from ablate.run.naming import named_config, variables_naming
from ablate.run.worker.messages import Calling, Request, Setup
from ablate.spec.execution import TENSORBOARD_REMEDY
from ablate.spec.model import Spec
from ablate.spec.patch import tagged
from ablate.spec.stages import stage_spec
from ablate.store.trials.versions import environment_of


def calling_for(spec: Spec) -> Calling | None:
    if not spec.examples:
        return None
    return Calling(
        metric=spec.metric.name,
        samples=spec.examples.samples,
        concurrency=spec.examples.concurrency,
        retries=spec.retries,
        timeout=spec.timeout,
    )


def setup_for(spec: Spec, fresh_interpreters: bool) -> Setup:
    hash_seed = os.environ.get("PYTHONHASHSEED", "")
    return Setup(
        folder=str(spec.folder),
        spec_file=spec.path.name if spec.path else None,
        entry=spec.entry,
        keywords=spec.call == "keywords",
        examples_of=spec.metric.name if spec.metric.per_example else None,
        calling=calling_for(spec),
        inputs=spec.inputs,
        cache=spec.cache,
        watch=spec.watch,
        environment=[*environment_of(spec)],
        timeout=spec.timeout,
        fresh=fresh_interpreters,
        hash_seed=hash_seed if hash_seed.isdecimal() else "0",
    )


class Requests:
    def __init__(self, spec: Spec) -> None:
        if spec.output and spec.output.tensorboard and not find_spec("tensorboard"):
            raise AblateError(TENSORBOARD_REMEDY)
        self._study = spec.name
        self._specs = {"": spec} | {name: stage_spec(spec, name) for name in spec.stages}
        self._commands = {
            name: (command, Expectations(own, command))
            for name, own in self._specs.items()
            if (command := command_of(own))
        }

    def of(self, trial: Trial, stages: dict[str, str]) -> Request:
        """`stages` are the attempts whose folders it gets."""
        config, variant, spec = named_config(trial), trial.variant, self._specs[trial.stage]
        request = Request(
            trial=trial.id,
            label=trial.label,
            seed=trial.seed,
            form=trial.form,
            config=tagged(config),
            names=variables_naming(trial, self._study),
        )
        if stages:
            request["stages"] = stages
        if trial.stage:
            keywords = spec.call == "keywords"
            request["stage"] = {"entry": spec.entry, "keywords": keywords, "examples_of": None}
            request["stage"]["calling"] = None
        try:
            if trial.stage in self._commands:
                template, expectations = self._commands[trial.stage]
                command = template.naming(variant, config)
                request["command"] = command.render(config, trial.seed)
                request["overrides"] = command.overrides(config, trial.seed)
                request["expected"] = expectations.of(trial.config)
            if trial.output_file:
                request["output_file"] = trial.output_file
        except KeyError as error:
            raise AblateError(f"{trial.label} has no config key {error} to fill in.") from None
        return request
