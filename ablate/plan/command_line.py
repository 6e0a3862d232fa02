"""A study's command, ready to be filled in for any of its variants."""

from dataclasses import replace

from ablate.spec.command import Command
from ablate.spec.components import components_of
from ablate.spec.model import Spec


def command_of(spec: Spec) -> Command | None:
    if not spec.command:
        return None
    emptied = frozenset(
        key
        for component in components_of(spec)
        for patch in (component.off, *(other.patch for other in component.alternatives))
        for key, value in patch.items()
        if value == {}
    )
    return replace(Command.parse(spec.command), emptied=emptied)
