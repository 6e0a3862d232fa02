"""The patterns in one data set's table, in plain sentences.

"≈" is established only by an equivalence test against the margin. Where the means merely point to
a pattern, its reading is marked as suggestive.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

from ablate.analysis.digits import Digits
from ablate.analysis.evidence import difference
from ablate.analysis.questions import Questions
from ablate.analysis.report import ComponentResult, PairResult, Reading, VariantResult
from ablate.analysis.stats.types import Judgement
from ablate.analysis.verdicts import turned
from ablate.errors import listed

Support = Literal["shown", "suggested"] | None

# Without a margin, a difference suggests "≈" below this share of the effect that it is set against.
_SMALL_SHARE = 0.15
_MOST_PAIRS_READ = 10
_UNDECIDED = ("inconclusive", "unmeasured")


def joined(names: Sequence[str]) -> str:
    if len(names) > 8 or len(names) < 2:
        return listed(names)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def adaptive_seeds(components: Sequence[ComponentResult]) -> str:
    """The line of a spec that has a fair chance of settling these."""
    needed = max((c.seeds_to_settle or 0 for c in components), default=0)
    seeds_so_far = max((component.n for component in components), default=0)
    most = max(30, 2 * seeds_so_far, min(100, 2 * needed))
    return f"seeds: {{min: 3, max: {10 * math.ceil(most / 10)}}}"


class Reader:
    def __init__(
        self,
        questions: Questions,
        digits: Digits,
        variants: list[VariantResult],
        components: list[ComponentResult],
        pairs: list[PairResult],
    ) -> None:
        self.questions = questions
        self.evidence = questions.evidence
        self.digits = digits
        self.variants = variants
        self.components = {c.name: c for c in components if c.gain is not None}
        self.pairs = pairs
        sizes = [abs(v.delta or 0) for v in variants if v.kind in ("single", "pair", "baseline")]
        self.small = self.evidence.margin or _SMALL_SHARE * max(sizes, default=0)

    def readings(self) -> list[Reading]:
        return [
            *self._singles(),
            *self._against_baseline(),
            *self._substitutes(),
            *self._levels(),
            *self._others(),
            *self._pairs(),
            *self._rule_of_thumb(),
            *self._next_seeds(),
        ]

    def _reading(self, kind: str, names: Sequence[str], text: str, *parts: Support) -> Reading:
        return Reading(kind, tuple(names), "suggested" in parts, text, self.evidence.dataset)

    def _alike(self, judgement: Judgement, beside: float) -> Support:
        """Support for "≈", where `beside` is the effect that the difference is small against."""
        if judgement.mean is None:
            return None
        has_noise = self.evidence.is_exact or self.evidence.examples or any(self.evidence.stds)
        if judgement.outcome in ("negligible", "zero") and has_noise and self.evidence.margin:
            return "shown"
        small = self.evidence.margin or _SMALL_SHARE * abs(beside)
        return "suggested" if abs(judgement.mean) <= small else None

    def _helps(self, component: ComponentResult) -> Support:
        if component.verdict == "helps":
            return "shown"
        is_large = component.verdict in _UNDECIDED and (component.gain or 0) > self.small
        return "suggested" if is_large else None

    def _singles(self) -> Iterator[Reading]:
        ranked = sorted(self.components.values(), key=lambda component: -(component.gain or 0))
        for component in ranked:
            name, gain = component.name, component.gain or 0
            size, undecided = self.digits.value(abs(gain)), component.verdict in _UNDECIDED
            others = joined(component.interacts_with)
            proviso = f" That is with {others} in place." if others else ""
            if component.verdict == "helps":
                text = f"{name} helps: removing it costs {size}.{proviso}"
                yield self._reading("helps", [name], text)
            elif component.verdict == "hurts":
                text = f"{name} hurts: removing it gains {size}.{proviso}"
                yield self._reading("harmful", [name], text)
            elif component.verdict == "negligible":
                text = f"{name} is not earning its place: its effect is inside the margin.{proviso}"
                yield self._reading("not_earning_its_place", [name], text)
            elif undecided and gain < -self.small:
                text = f"{name} may do harm: the mean is better by {size} without it.{proviso}"
                yield self._reading("harmful", [name], text, "suggested")
            elif undecided and abs(gain) <= self.small and not others:
                text = f"{name} may not earn its place: the mean moves by {size}."
                yield self._reading("not_earning_its_place", [name], text, "suggested")

    def _against_baseline(self) -> Iterator[Reading]:
        evidence, questions = self.evidence, self.questions
        rows = evidence.rows_of([evidence.structure.everything])
        if not rows or rows[0] == evidence.full:
            return
        lead = turned(questions.deltas[rows[0]].judgement, -evidence.sign)
        if lead.mean is None or lead.mean <= self.small:
            return
        leads: Support = "shown" if lead.outcome == "positive" else "suggested"
        helping = {name: s for name, c in self.components.items() if (s := self._helps(c))}
        remains = questions.ask(
            {
                name: difference(evidence.rows_of(evidence.structure.removal(name))[1], rows[0])
                for name in self.components
            }
        )
        for name, helps in helping.items():
            if alike := self._alike(remains[name].judgement, lead.mean):
                text = f"{name} carries the result: without it, the method is back at the baseline."
                yield self._reading("carries_the_result", [name], text, alike, helps, leads)
        idle_alone = {
            name: alike
            for name, answer in questions.additions.items()
            if name in helping and (alike := self._alike(answer.judgement, lead.mean))
        }
        if len(names := list(idle_alone)) > 1:
            text = (
                f"{joined(names)} are needed together: each alone stays at the baseline, "
                f"while full is better by {self.digits.value(lead.mean)}."
            )
            parts = [*idle_alone.values(), *(helping[name] for name in names), leads]
            yield self._reading("needed_together", names, text, *parts)

    def _substitutes(self) -> Iterator[Reading]:
        for variant in self.variants:
            answer = self.questions.deltas.get(self.evidence.row[variant.name])
            if variant.kind != "substitute" or answer is None or variant.delta is None:
                continue
            (name,), size = variant.subject, self.digits.value(abs(variant.delta))
            component = self.components.get(name)
            helps = component and self._helps(component)
            alike = component and self._alike(answer.judgement, component.gain or 0)
            if helps and alike:
                text = (
                    f"{name} is no better than its substitute ({variant.name}): "
                    "something is needed there, but not this component."
                )
                yield self._reading("no_better_than_substitute", [name], text, helps, alike)
            elif variant.verdict == "worse":
                text = f"{name} beats its substitute ({variant.name}) by {size}."
                yield self._reading("beats_its_substitute", [name], text)
            elif variant.verdict == "better":
                text = f"{name} loses to its substitute ({variant.name}) by {size}."
                yield self._reading("loses_to_its_substitute", [name], text)

    def _levels(self) -> Iterator[Reading]:
        for level in self.variants:
            if level.kind == "level" and level.verdict == "better" and not level.same_as:
                text = f"{level.name} is better than full, by {self._size(level)}."
                yield self._reading("better_level", level.subject, text)

    def _others(self) -> Iterator[Reading]:
        """Another tool's variants, which say nothing of components."""
        reference = self.evidence.names[self.evidence.full]
        others = [variant for variant in self.variants if variant.kind == "other"]
        for verdict, words in (("better", "Better than"), ("worse", "Worse than")):
            if names := [f"{v.name} (by {self._size(v)})" for v in others if v.verdict == verdict]:
                yield self._reading(verdict, [], f"{words} {reference}: {joined(names)}.")
        if names := [variant.name for variant in others if variant.verdict == "negligible"]:
            text = f"Within the margin of {reference}: {joined(names)}."
            yield self._reading("negligible", [], text)

    def _size(self, variant: VariantResult) -> str:
        return self.digits.value(abs(variant.delta or 0))

    def _pairs(self) -> Iterator[Reading]:
        measured = [pair for pair in self.pairs if pair.cells]
        hinted = [
            pair
            for pair in sorted(measured, key=lambda pair: -abs(pair.interaction or 0))
            if pair.verdict in _UNDECIDED and abs(pair.interaction or 0) > self.small
        ]
        shown = [pair for pair in measured if pair.verdict in ("redundant", "complementary")]
        read = shown + hinted[: max(0, _MOST_PAIRS_READ - len(shown))]
        rows = self.questions.pair_rows
        singles = self.questions.ask(
            {pair.components: difference(*rows[pair.components][1:3]) for pair in read}
        )
        for pair in read:
            yield from self._interaction(pair, singles[pair.components].judgement)
        for pair in self.pairs:
            if pair.hypothesis:
                outcome = {"held": "held", "refuted": "was refuted", "open": "is still open"}
                because = f" ({pair.because})" if pair.because else ""
                text = (
                    f"The hypothesis that {joined(pair.components)} are {pair.expect}{because} "
                    f"{outcome[pair.hypothesis]}."
                )
                yield self._reading(f"hypothesis_{pair.hypothesis}", pair.components, text)

    def _interaction(self, pair: PairResult, singles: Judgement) -> Iterator[Reading]:
        sign, signed, names = self.evidence.sign, self.digits.signed, pair.components
        support: Support = "suggested" if pair.verdict in _UNDECIDED else "shown"
        kind = "redundant" if sign * (pair.interaction or 0) < 0 else "complementary"
        best = next(cell.keeps for cell in pair.cells if cell.best)
        keeps = {0: "neither", 2: "both"}.get(len(best)) or f"{best[0]} alone"
        text = (
            f"{joined(names)} {'are' if support == 'shown' else 'may be'} {kind}: removing both "
            f"gives Δ {signed(pair.delta or 0)}, where the singles add up to "
            f"{signed(pair.sum_of_singles or 0)}. The best cell keeps {keeps}."
        )
        yield self._reading(kind, names, text, support)

        both, no_a, no_b, neither = (sign * (cell.mean or 0) for cell in pair.cells)
        gains = [(both - no_a, no_b - neither), (both - no_b, no_a - neither)]
        small = self.evidence.margin or _SMALL_SHARE * abs(pair.interaction or 0)
        for name, other, (beside, alone) in zip(names, reversed(names), gains, strict=True):
            before, after = (_role(gain, small) for gain in (beside, alone))
            if before != after:
                text = (
                    f"The pair overturns {name}'s single: it {before} beside {other} "
                    f"({signed(beside)}), but {after} once {other} is gone ({signed(alone)})."
                )
                yield self._reading("overturns_single", [name, other], text, support)
        each_covers = kind == "redundant" and all(alone > small for _, alone in gains)
        if each_covers and (alike := self._alike(singles, pair.interaction or 0)):
            text = f"{joined(names)} are interchangeable: keep at least one; which is a choice."
            yield self._reading("interchangeable", names, text, support, alike)

    def _rule_of_thumb(self) -> Iterator[Reading]:
        singles = [v for v in self.variants if v.kind == "single" and v.within_spread]
        if names := [v.subject[0] for v in singles if v.verdict == "inconclusive"]:
            text = f"By the 2·std rule of thumb, not shown to matter: {joined(names)}."
            yield self._reading("within_spread", names, text)

    def _next_seeds(self) -> Iterator[Reading]:
        open_rows = [c for c in self.components.values() if c.verdict == "inconclusive"]
        if not open_rows:
            return
        results, names = self.evidence.results, [component.name for component in open_rows]
        if self.evidence.examples:
            remedy = "More examples, or more groups of them, would narrow the intervals."
        elif results.least_seeds:
            remedy = "That is where the rounds ended. A higher seeds.max makes a new, longer test."
        elif results.spec is None:
            remedy = "Adding seeds until something shows inflates false claims: fix n first."
        else:
            remedy = (
                f"Set {adaptive_seeds(open_rows)}, which stops once decided; adding seeds "
                "until something shows inflates false claims."
            )
        if not self.evidence.margin:
            remedy += " Only a margin lets an effect be shown negligible."
        labels = [
            f"{c.name} (needs about {c.seeds_to_settle:,} seeds)" if c.seeds_to_settle else c.name
            for c in open_rows
        ]
        yield self._reading("inconclusive", names, f"Not settled: {joined(labels)}. {remedy}")


def _role(gain: float, small: float) -> str:
    return "helps" if gain > small else "hurts" if gain < -small else "does little"
