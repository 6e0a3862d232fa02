"""What a script's parser must make of the values that a command line can lose."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Any

from ablate.run.worker.probe._ablate_options import is_off
from ablate.spec.command import Command
from ablate.spec.components import components_of, full_config, tuned_patches, variant_patches
from ablate.spec.model import Spec
from ablate.spec.patch import ABSENT, Config, KeyPath, canonical, dotted, leaves, patched, value_at

if TYPE_CHECKING:
    from ablate.run.worker.probe._ablate_options import Expectation

LONGEST_CHECKED = 80  # characters


class Expectations:
    """Every trial carries those of the whole study, so that the first shows a fault in any."""

    def __init__(self, spec: Spec, command: Command) -> None:
        components = components_of(spec)
        settings = product(spec.scales.values() or [{}], spec.datasets.values() or [{}])
        fulls = [full_config(spec, components, *setting) for setting in settings]
        patches = [patch for component in components for _, patch in component.patches]
        patches += (patch for _, patch in variant_patches(spec))
        ablated = {key for patch in patches for key in patch}
        pairs = [pair for full in fulls for pair in leaves(full)]
        pairs += (pair for _, patch in tuned_patches(spec) for pair in patch.items())
        for key, value in (pair for patch in patches for pair in patch.items()):
            branch = value_at(fulls[0], key)
            if isinstance(branch, dict) and (value is None or value is False):
                pairs += ((inner, value) for inner, _ in leaves(branch, key))
            else:
                pairs.append((key, value))
        values: dict[KeyPath, dict[str, Any]] = {}
        for key, value in pairs:
            values.setdefault(key, {})[canonical(value)] = value
        self._all = [
            (key, expected)
            for key, own in values.items()
            for expected in _expected(command, fulls[0], key, [*own.values()], key in ablated)
        ]

    def of(self, config: Config) -> "list[Expectation]":
        return [
            {**expected, "now": now}
            for key, expected in self._all
            if (value := value_at(config, key)) is not ABSENT
            # A value that is on can be lost only to another, which its own trial shows.
            if (now := canonical(value) == canonical(expected["value"]))
            or expected["text"] is None
            or is_off(expected["value"])
        ]


def _expected(
    command: Command, full: Config, key: KeyPath, values: list[Any], is_ablated: bool
) -> "Iterator[Expectation]":
    varies = is_ablated or len(values) > 1
    for value in values:
        # All must fit in one variable, which a long prompt would not.
        is_scalar = isinstance(value, int | float | str) and len(str(value)) <= LONGEST_CHECKED
        is_lost_easily = value is True or (is_scalar and is_off(value))
        if not is_lost_easily and not (varies and (is_scalar or value is None)):
            continue
        for option, text, by_flags in command.passing(key, patched(full, {key: value})):
            if text == "" or (text is None and not is_lost_easily and value is not None):
                continue
            # Null asks for the default in full, and in a scale's or data set's `--option {key}`.
            means_off = (by_flags or is_ablated) and value_at(full, key) is not None
            is_default = value is None and not means_off
            others = [list(v) if isinstance(v, tuple) else v for v in values if v is not None]
            yield {
                "key": dotted(key),
                "value": value,
                "option": option,
                "text": text,
                "now": False,
                "needs_parser": by_flags and varies and text is None,
                "rivals": [str(other) for other in others] if is_default else None,
            }
