"""How well the data support a reading.

"≈" is established only by an equivalence test against the margin. Where the means merely point to
a pattern, its reading is marked as suggestive.
"""

from collections.abc import Sequence
from typing import Literal

from ablate.analysis.digits import Digits
from ablate.analysis.families import Families
from ablate.analysis.report import ComponentResult, PairResult, Reading, VariantResult
from ablate.analysis.stats.types import Judgement
from ablate.errors import listed

Support = Literal["shown", "suggested"] | None

# Without a margin, a difference suggests "≈" below this share of the effect that it is set against.
_SMALL_SHARE = 0.15


def joined(names: Sequence[str]) -> str:
    if len(names) > 8 or len(names) < 2:
        return listed(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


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
        self.variants = variants
        self.components = {c.name: c for c in components if c.gain is not None}
        self.pairs = pairs
        sizes = [abs(v.delta or 0) for v in variants if v.kind in ("single", "pair", "baseline")]
        self.small = self.data.margin or _SMALL_SHARE * max(sizes, default=0)

    def reading(self, kind: str, names: Sequence[str], text: str, *supports: Support) -> Reading:
        return Reading(kind, tuple(names), "suggested" in supports, text, self.data.dataset)

    def alike(self, judgement: Judgement, beside: float) -> Support:
        """Support for "≈", where `beside` is the effect that the difference is small against."""
        if judgement.mean is None:
            return None
        is_inside = judgement.outcome in ("negligible", "zero")
        if is_inside and self.data.is_noise_known and self.data.margin:
            return "shown"
        small = self.data.margin or _SMALL_SHARE * abs(beside)
        return "suggested" if abs(judgement.mean) <= small else None
