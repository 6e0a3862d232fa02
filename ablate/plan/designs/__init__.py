"""The designs. A new one is a module here, and its name in the spec's `Design`."""

from collections.abc import Collection, Iterable
from functools import cache
from importlib import import_module
from typing import Protocol, get_args

from ablate.errors import AblateError
from ablate.plan.design import Contrast, Family, Variant
from ablate.plan.designs import basic
from ablate.plan.structure import Off, Structure
from ablate.spec.model import Design, Spec


class DesignModule(Protocol):
    FAMILIES: dict[str, Family]

    def variants(self, spec: Spec, structure: Structure) -> Iterable[Variant]: ...

    def contrasts(self, structure: Structure) -> Iterable[Contrast[Off]]: ...


def _designs(names: Iterable[str]) -> list[DesignModule]:
    further = (name for name in names if name not in basic.NAMES)
    return [basic, *(import_module(f"{__name__}.{name}") for name in further)]


@cache
def known_families() -> dict[str, Family]:
    every = _designs(sorted(get_args(Design)))
    return {name: family for design in every for name, family in design.FAMILIES.items()}


def families_shown_as(table: str) -> dict[str, Family]:
    return {name: family for name, family in known_families().items() if family.table == table}


def contrasts_in(chosen: Collection[str], structure: Structure) -> list[Contrast[Off]]:
    designs = _designs(name for name in get_args(Design) if name in chosen)
    return [contrast for design in designs for contrast in design.contrasts(structure)]


def variants_of(spec: Spec, structure: Structure) -> list[Variant]:
    designs = _designs(name for name in get_args(Design) if name in spec.design)
    variants = [variant for design in designs for variant in design.variants(spec, structure)]
    covered = {v.off for v in variants if not v.is_filler and not v.alternative}
    kept: dict[str, Variant] = {}
    for variant in variants:
        if variant.is_filler:
            if variant.off in covered:
                continue
            covered.add(variant.off)
        first = kept.setdefault(variant.name, variant)
        if first is not variant and (first.subject or first.off != variant.off):
            raise AblateError(
                f'Two variants would be named "{variant.name}". '
                "Rename the components that have + or = in their names."
            )
    return list(kept.values())
