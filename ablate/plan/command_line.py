"""A study's command, ready to be filled in for any of its variants."""

from dataclasses import replace

from ablate.spec.command import Command
from ablate.spec.components import components_of, variant_patches
from ablate.spec.model import Spec


def command_of(spec: Spec) -> Command | None:
    if not spec.command:
        return None
    patches = [patch for _, patch in variant_patches(spec)]
    for component in components_of(spec):
        patches += (component.off, *(other.patch for other in component.alternatives))
    emptied = frozenset(key for patch in patches for key, value in patch.items() if value == {})
    return replace(Command.parse(spec.command), emptied=emptied)
