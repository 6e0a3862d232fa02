"""What a design yields: variants to run, and named contrasts between them."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ablate.errors import AblateError
from ablate.plan.structure import FULL, Off
from ablate.spec.components import Alternative
from ablate.spec.model import Spec

MOST_VARIANTS = 50_000

Key = TypeVar("Key", Off, str)


@dataclass(frozen=True)
class Variant:
    name: str
    kind: str  # if it is run for one contrast, that contrast's family
    tier: str  # a budget takes or leaves tiers in the order in which they are yielded
    off: Off = FULL
    subject: tuple[str, ...] = ()  # the components that it is about
    alternative: Alternative | None = None
    is_filler: bool = False  # dropped where another variant has the same components off


@dataclass(frozen=True)
class Contrast(Generic[Key]):
    """A weighted sum of variants: by what is off in a design, and by name in results."""

    family: str
    subject: tuple[str, ...]
    variants: tuple[Key, ...]
    weights: tuple[float, ...] = (-1, 1)


@dataclass(frozen=True)
class Family:
    """Contrasts that share one chance of a false claim, and their table if they have their own."""

    table: Literal["effects", "steps"] | None = None
    title: str = ""
    note: str = ""
    sums_of_squares: bool = False
    steers_seeds: bool = False  # adaptive seeds go on until these are decided


def refuse_oversize(spec: Spec, design: str, count: int) -> None:
    if count > MOST_VARIANTS:
        size = f"{count:,}" if count < 2**64 else f"2^{count.bit_length() - 1}"
        raise AblateError(
            f"{spec.path or 'spec'}: design {design} on {len(spec.components)} components has "
            f"{size} variants, over the limit of {MOST_VARIANTS:,}. "
            "Use screening, or name the pairs to run."
        )
