"""The patterns in one data set's table, in plain sentences."""

import math
from collections.abc import Iterator, Sequence

from ablate.analysis.judge import judge
from ablate.analysis.measurements import difference
from ablate.analysis.pair_readings import pair_readings
from ablate.analysis.reasoner import Reasoner, Support, joined
from ablate.analysis.report import UNDECIDED, ComponentResult, Reading, VariantResult


def adaptive_seeds(components: Sequence[ComponentResult]) -> str:
    """The line of a spec that has a fair chance of settling these."""
    needed = max((c.seeds_to_settle or 0 for c in components), default=0)
    seeds_so_far = max((component.n for component in components), default=0)
    most = max(30, 2 * seeds_so_far, min(100, 2 * needed))
    return f"seeds: {{min: 3, max: {10 * math.ceil(most / 10)}}}"


class Reader(Reasoner):
    def readings(self) -> list[Reading]:
        return [
            *self._singles(),
            *self._against_baseline(),
            *self._substitutes(),
            *self._levels(),
            *self._others(),
            *pair_readings(self),
            *self._rule_of_thumb(),
            *self._next_seeds(),
        ]

    def _helps(self, component: ComponentResult) -> Support:
        if component.verdict == "helps":
            return "shown"
        is_large = component.verdict in UNDECIDED and (component.gain or 0) > self.small
        return "suggested" if is_large else None

    def _singles(self) -> Iterator[Reading]:
        by_name = {variant.name: variant for variant in self.variants}
        for component in sorted(self.components.values(), key=lambda c: -(c.gain or 0)):
            name, gain = component.name, component.gain or 0
            row = by_name[self.families.singles[name].contrast.variants[1]]
            size, undecided = self.digits.value(abs(gain)), component.verdict in UNDECIDED
            joint = -self.data.sign * (row.delta or 0)
            support: Support = "suggested" if undecided else "shown"
            if component.verdict == "helps":
                kind, text = "helps", f"{name} helps: removing it costs {size}."
            elif undecided and gain > self.small:
                kind, text = "helps", f"{name} may help: the mean is worse by {size} without it."
            elif component.also_off and joint > self.small:
                kind, support = "prerequisite", "shown" if row.verdict == "worse" else "suggested"
                text = (
                    f"{name} is needed by {joined(component.also_off)}: removing them together "
                    f"costs {self.digits.value(joint)}. Its own worth: {self.digits.signed(gain)}."
                )
            elif component.verdict == "hurts":
                kind, text = "harmful", f"{name} hurts: removing it gains {size}."
            elif undecided and gain < -self.small:
                kind = "harmful"
                text = f"{name} may do harm: the mean is better by {size} without it."
            elif component.verdict == "negligible":
                kind = "not_earning_its_place"
                text = f"{name} is not earning its place: its effect is inside the margin."
            elif undecided and not component.interacts_with:
                kind = "not_earning_its_place"
                text = f"{name} may not earn its place: the mean moves by {size}."
            else:
                continue
            yield self.reading(kind, [name], text + _provisos(component), support)

    def _against_baseline(self) -> Iterator[Reading]:
        families, baseline = self.families, self.families.baseline
        if baseline is None or baseline == self.data.full:
            return
        lead = families.against_full[baseline].judgement.times(-self.data.sign)
        if lead.mean is None or lead.mean <= self.small:
            return
        leads: Support = "shown" if lead.outcome == "positive" else "suggested"
        helping = {name: s for name, c in self.components.items() if (s := self._helps(c))}
        above = [difference(families.singles[name].rows[1], baseline) for name in self.components]
        remains = dict(zip(self.components, judge(self.data, above), strict=True))
        for name, helps in helping.items():
            if alike := self.alike(remains[name], lead.mean):
                text = f"{name} carries the result: without it, the method is back at the baseline."
                yield self.reading("carries_the_result", [name], text, alike, helps, leads)
        idle_alone = {
            name: alike
            for name, judged in families.additions.items()
            if name in helping and (alike := self.alike(judged.judgement, lead.mean))
        }
        groups = self._mutual_needs(list(idle_alone), lead.mean)
        for names in groups:
            text = (
                f"{joined(names)} are needed together: each alone stays at the baseline, "
                f"while full is better by {self.digits.value(lead.mean)}."
            )
            supports = [support[name] for support in (idle_alone, helping) for name in names]
            yield self.reading("needed_together", names, text, *supports, leads)
        if rest := [name for name in idle_alone if all(name not in names for names in groups)]:
            text = f"Of no use alone, but helpful beside other components: {joined(rest)}."
            supports = [support[name] for support in (idle_alone, helping) for name in rest]
            yield self.reading("needs_others", rest, text, *supports)

    def _mutual_needs(self, idle_alone: list[str], lead: float) -> list[Sequence[str]]:
        """Which of the components that do nothing alone need each other, not a third."""
        measured = [p for p in self.pairs if set(p.components) <= set(idle_alone)]
        alone = {name: component.gain_alone or 0 for name, component in self.components.items()}
        gaps = {name: (c.gain or 0) - alone[name] for name, c in self.components.items()}
        # If they need just each other, each one's removal undoes all that they add jointly.
        joint = lead - sum(alone.values())
        partners = [name for name, gap in gaps.items() if gap > 0.75 * joint]
        is_refuted = any(pair.verdict in ("independent", "redundant") for pair in measured)
        if len(idle_alone) > 1 and set(partners) >= set(idle_alone) and not is_refuted:
            return [idle_alone]
        return [pair.components for pair in measured if pair.verdict == "complementary"]

    def _substitutes(self) -> Iterator[Reading]:
        for variant in self.variants:
            judged = self.families.against_full.get(self.data.row[variant.name])
            if variant.kind != "substitute" or judged is None:
                continue
            (name,), size = variant.subject, self._size(variant)
            component = self.components.get(name)
            helps = component and self._helps(component)
            alike = component and self.alike(judged.judgement, component.gain or 0)
            if helps and alike and variant.verdict not in ("better", "worse"):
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
        reference = self.data.names[self.data.full]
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
        results, names = self.data.results, [component.name for component in open_rows]
        if self.data.examples:
            remedy = "More examples, or more groups of them, would narrow the intervals."
        elif any(judged.judgement.seeds_wanted for judged in self.families["single"]):
            remedy = "The rounds are not over: ablate run goes on with them."
        elif results.least_seeds:
            remedy = "That is where the rounds ended. A higher seeds.max makes a new, longer test."
        elif results.origin == "imported":
            remedy = "Adding seeds until something shows inflates false claims: fix n first."
        else:
            remedy = (
                f"Set {adaptive_seeds(open_rows)}, which stops once decided; adding seeds "
                "until something shows inflates false claims."
            )
        if not self.data.margin:
            remedy += " Only a margin lets an effect be shown negligible."
        labels = [
            f"{c.name} (needs about {c.seeds_to_settle:,} seeds)" if c.seeds_to_settle else c.name
            for c in open_rows
        ]
        yield self.reading("inconclusive", names, f"Not settled: {joined(labels)}. {remedy}")


def _provisos(component: ComponentResult) -> str:
    text = ""
    if component.also_off:
        text += f" That is with {joined(component.also_off)} off on both sides."
    if component.interacts_with:
        text += f" That is with {joined(component.interacts_with)} in place."
    if component.decided_at:
        text += f" The verdict came at {component.decided_at} seeds."
    return text
