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


def _designs(chosen: Collection[str]) -> dict[str, DesignModule]:
    names = ["basic", *(n for n in get_args(Design) if n in chosen and n not in basic.NAMES)]
    return {name: import_module(f"{__name__}.{name}") for name in names}


@cache
def known_families() -> dict[str, Family]:
    every = _designs(get_args(Design))
    return {name: family for key in sorted(every) for name, family in every[key].FAMILIES.items()}


def families_shown_as(table: str) -> dict[str, Family]:
    return {name: family for name, family in known_families().items() if family.table == table}


def contrasts_in(chosen: Collection[str], structure: Structure) -> list[Contrast[Off]]:
    return [c for design in _designs(chosen).values() for c in design.contrasts(structure)]


def variants_of(spec: Spec, structure: Structure) -> list[Variant]:
    variants = [v for d in _designs(spec.design).values() for v in d.variants(spec, structure)]
    covered = {v.off for v in variants if not v.is_filler and not v.alternative}
    taken = {"together", *(v.name for v in variants if v.kind != "other")}
    if name := next((name for name in spec.variants if name in taken), None):
        raise AblateError(
            f'{spec.path or "spec"}: ablate has its own row called "{name}". Rename it in variants.'
        )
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
