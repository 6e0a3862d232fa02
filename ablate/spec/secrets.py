"""The credentials that a study's outputs could hold."""

import os

from ablate.credentials import Redactor, in_tree
from ablate.spec.command import Command
from ablate.spec.model import Spec


def redactor_for(spec: Spec) -> Redactor:
    words = Command.parse(spec.command).words if spec.command else ()
    written = spec.model_dump(
        by_alias=True, exclude_unset=True, exclude={"command"}, warnings=False
    )
    return Redactor(in_tree([os.environ, written, words]))
