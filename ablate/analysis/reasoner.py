"""How well the data support a reading.

A reading needs an established effect. Its "≈" is established only by an equivalence test against
the margin. If a difference is merely shown to be small beside that effect, it is suggestive.
"""

from collections.abc import Sequence
from typing import Literal

from ablate.analysis.digits import Digits
from ablate.analysis.families import Families
from ablate.analysis.names import names_in
from ablate.analysis.report import ComponentResult, PairResult, Reading, VariantResult
from ablate.analysis.stats.types import Judgement

Support = Literal["shown", "suggested"] | None

# Without a margin, a difference suggests "≈" below this share of the effect that it is set against.
_SMALL_SHARE = 0.15


class Reasoner:
    def __init__(
        self,
        families: Families,
        digits: Digits,
        variants: list[VariantResult],
        components: list[ComponentResult],
        pairs: list[PairResult],
    ) -> None:
        self.families = families
        self.data = families.data
        self.digits = digits
        self.names = names_in(self.data.results)
        self.variants = variants
        self.components = {c.name: c for c in components if c.gain is not None}
        self.pairs = pairs
        self.variant = {variant.name: variant for variant in variants}

    def reading(self, kind: str, names: Sequence[str], text: str, *supports: Support) -> Reading:
        return Reading(kind, tuple(names), "suggested" in supports, text, self.data.dataset)

    def alike(self, judgement: Judgement, beside: float) -> Support:
        """Support for "≈", where `beside` is the effect that the difference is small against."""
        if judgement.mean is None or judgement.bounds is None:
            return None
        is_inside = judgement.outcome in ("negligible", "zero")
        if is_inside and self.data.is_noise_known and self.data.margin:
            return "shown"
        if max(map(abs, judgement.interval or judgement.bounds)) >= abs(beside) / 2:
            return None
        small = self.data.margin or _SMALL_SHARE * abs(beside)
        return "suggested" if abs(judgement.mean) <= small else None

    def is_qualified(self, name: str) -> bool:
        return bool(self.components[name].also_off or self.components[name].interacts_with)

    def provisos(self, name: str) -> str:
        component, text = self.components[name], ""
        if component.also_off:
            text += f" That is with {self.names.joined(component.also_off)} off on both sides."
        if component.interacts_with:
            text += f" That is with {self.names.joined(component.interacts_with)} in place."
        if component.decided_at:
            text += f" The verdict came at {component.decided_at} seeds."
        return text
