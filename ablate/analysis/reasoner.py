"""How well the data support a reading.

"≈" is established only by an equivalence test against the margin. Where the means merely point to
a pattern, its reading is marked as suggestive.
"""

from collections.abc import Sequence
from typing import Literal

from ablate.analysis.digits import Digits
from ablate.analysis.questions import Questions
from ablate.analysis.report import Reading, VariantResult
from ablate.analysis.stats.types import Judgement
from ablate.errors import listed

Support = Literal["shown", "suggested"] | None

UNDECIDED = ("inconclusive", "unmeasured")
# Without a margin, a difference suggests "≈" below this share of the effect that it is set against.
_SMALL_SHARE = 0.15


def joined(names: Sequence[str]) -> str:
    if len(names) > 8 or len(names) < 2:
        return listed(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


class Reasoner:
    def __init__(self, questions: Questions, digits: Digits, variants: list[VariantResult]) -> None:
        self.questions = questions
        self.evidence = questions.evidence
        self.digits = digits
        self.variants = variants
        sizes = [abs(v.delta or 0) for v in variants if v.kind in ("single", "pair", "baseline")]
        self.small = self.evidence.margin or _SMALL_SHARE * max(sizes, default=0)

    def reading(self, kind: str, names: Sequence[str], text: str, *parts: Support) -> Reading:
        return Reading(kind, tuple(names), "suggested" in parts, text, self.evidence.dataset)

    def alike(self, judgement: Judgement, beside: float) -> Support:
        """Support for "≈", where `beside` is the effect that the difference is small against."""
        if judgement.mean is None:
            return None
        is_inside = judgement.outcome in ("negligible", "zero")
        if is_inside and self.evidence.has_yardstick and self.evidence.margin:
            return "shown"
        small = self.evidence.margin or _SMALL_SHARE * abs(beside)
        return "suggested" if abs(judgement.mean) <= small else None
