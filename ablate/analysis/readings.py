"""The patterns in one data set's table, in plain sentences."""

import math
from collections.abc import Iterator, Sequence

from ablate.analysis.digits import Digits
from ablate.analysis.evidence import difference
from ablate.analysis.pair_readings import PairReader
from ablate.analysis.questions import Questions
from ablate.analysis.reasoner import UNDECIDED, Reasoner, Support, joined
from ablate.analysis.report import ComponentResult, PairResult, Reading, VariantResult
from ablate.analysis.verdicts import turned


def adaptive_seeds(components: Sequence[ComponentResult]) -> str:
    """The line of a spec that has a fair chance of settling these."""
    needed = max((c.seeds_to_settle or 0 for c in components), default=0)
    seeds_so_far = max((component.n for component in components), default=0)
    most = max(30, 2 * seeds_so_far, min(100, 2 * needed))
    return f"seeds: {{min: 3, max: {10 * math.ceil(most / 10)}}}"


class Reader(Reasoner):
    def __init__(
        self,
        questions: Questions,
        digits: Digits,
        variants: list[VariantResult],
        components: list[ComponentResult],
        pairs: list[PairResult],
    ) -> None:
        super().__init__(questions, digits, variants)
        self.components = {c.name: c for c in components if c.gain is not None}
        self.pair_reader = PairReader(questions, digits, variants, pairs)

    def readings(self) -> list[Reading]:
        return [
            *self._singles(),
            *self._against_baseline(),
            *self._substitutes(),
            *self._levels(),
            *self._others(),
            *self.pair_reader.readings(),
            *self._rule_of_thumb(),
            *self._next_seeds(),
        ]

    def _helps(self, component: ComponentResult) -> Support:
        if component.verdict == "helps":
            return "shown"
        is_large = component.verdict in UNDECIDED and (component.gain or 0) > self.small
        return "suggested" if is_large else None

    def _singles(self) -> Iterator[Reading]:
        ranked = sorted(self.components.values(), key=lambda component: -(component.gain or 0))
        for component in ranked:
            name, gain = component.name, component.gain or 0
            size, undecided = self.digits.value(abs(gain)), component.verdict in UNDECIDED
            others = joined(component.interacts_with)
            proviso = f" That is with {others} in place." if others else ""
            if component.verdict == "helps":
                text = f"{name} helps: removing it costs {size}.{proviso}"
                yield self.reading("helps", [name], text)
            elif component.verdict == "hurts":
                text = f"{name} hurts: removing it gains {size}.{proviso}"
                yield self.reading("harmful", [name], text)
            elif component.verdict == "negligible":
                text = f"{name} is not earning its place: its effect is inside the margin.{proviso}"
                yield self.reading("not_earning_its_place", [name], text)
            elif undecided and gain > self.small:
                text = f"{name} may help: the mean is worse by {size} without it.{proviso}"
                yield self.reading("helps", [name], text, "suggested")
            elif undecided and gain < -self.small:
                text = f"{name} may do harm: the mean is better by {size} without it.{proviso}"
                yield self.reading("harmful", [name], text, "suggested")
            elif undecided and abs(gain) <= self.small and not others:
                text = f"{name} may not earn its place: the mean moves by {size}."
                yield self.reading("not_earning_its_place", [name], text, "suggested")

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
            if alike := self.alike(remains[name].judgement, lead.mean):
                text = f"{name} carries the result: without it, the method is back at the baseline."
                yield self.reading("carries_the_result", [name], text, alike, helps, leads)
        idle_alone = {
            name: alike
            for name, answer in questions.additions.items()
            if name in helping and (alike := self.alike(answer.judgement, lead.mean))
        }
        if len(names := list(idle_alone)) > 1:
            text = (
                f"{joined(names)} are needed together: each alone stays at the baseline, "
                f"while full is better by {self.digits.value(lead.mean)}."
            )
            parts = [*idle_alone.values(), *(helping[name] for name in names), leads]
            yield self.reading("needed_together", names, text, *parts)

    def _substitutes(self) -> Iterator[Reading]:
        for variant in self.variants:
            answer = self.questions.deltas.get(self.evidence.row[variant.name])
            if variant.kind != "substitute" or answer is None or variant.delta is None:
                continue
            (name,), size = variant.subject, self.digits.value(abs(variant.delta))
            component = self.components.get(name)
            helps = component and self._helps(component)
            alike = component and self.alike(answer.judgement, component.gain or 0)
            if helps and alike:
                text = (
                    f"{name} is no better than its substitute ({variant.name}): "
                    "something is needed there, but not this component."
                )
                yield self.reading("no_better_than_substitute", [name], text, helps, alike)
            elif variant.verdict == "worse":
                text = f"{name} beats its substitute ({variant.name}) by {size}."
                yield self.reading("beats_its_substitute", [name], text)
            elif variant.verdict == "better":
                text = f"{name} loses to its substitute ({variant.name}) by {size}."
                yield self.reading("loses_to_its_substitute", [name], text)

    def _levels(self) -> Iterator[Reading]:
        for level in self.variants:
            if level.kind == "level" and level.verdict == "better" and not level.same_as:
                text = f"{level.name} is better than full, by {self._size(level)}."
                yield self.reading("better_level", level.subject, text)

    def _others(self) -> Iterator[Reading]:
        """Another tool's variants, which say nothing of components."""
        reference = self.evidence.names[self.evidence.full]
        others = [variant for variant in self.variants if variant.kind == "other"]
        for verdict, words in (("better", "Better than"), ("worse", "Worse than")):
            if names := [f"{v.name} (by {self._size(v)})" for v in others if v.verdict == verdict]:
                yield self.reading(verdict, [], f"{words} {reference}: {joined(names)}.")
        if names := [variant.name for variant in others if variant.verdict == "negligible"]:
            text = f"Within the margin of {reference}: {joined(names)}."
            yield self.reading("negligible", [], text)

    def _size(self, variant: VariantResult) -> str:
        return self.digits.value(abs(variant.delta or 0))

    def _rule_of_thumb(self) -> Iterator[Reading]:
        singles = [v for v in self.variants if v.kind == "single" and v.within_spread]
        if names := [v.subject[0] for v in singles if v.verdict == "inconclusive"]:
            text = f"By the 2·std rule of thumb, not shown to matter: {joined(names)}."
            yield self.reading("within_spread", names, text)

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
        yield self.reading("inconclusive", names, f"Not settled: {joined(labels)}. {remedy}")
