"""The credentials that a study's outputs could hold."""

import os

from ablate.credentials import Redactor, in_tree
from ablate.spec.command import Command
from ablate.spec.model import Spec


def redactor_for(spec: Spec) -> Redactor:
    commands = [spec.command, *(stage.command for stage in spec.stages.values())]
    words = [Command.parse(command).words for command in commands if command]
    written = spec.model_dump(
        by_alias=True, exclude_unset=True, exclude={"command", "stages"}, warnings=False
    )
    return Redactor(in_tree([os.environ, written, words]))
