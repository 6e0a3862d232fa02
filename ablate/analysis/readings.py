"""The patterns in one data set's table, in plain sentences. Each rests on an established effect."""

from collections.abc import Iterator, Sequence

from ablate.analysis.judge import judge
from ablate.analysis.measurements import difference
from ablate.analysis.names import joined
from ablate.analysis.pair_readings import pair_readings
from ablate.analysis.reasoner import Reasoner
from ablate.analysis.report import Reading, VariantResult
from ablate.analysis.together import idle_readings
from ablate.analysis.unsettled import unsettled_readings

_MOST_APART = 2  # more findings of one kind than this share a sentence
_DIRECTIONS = {"helps": ("helps", "help", "costs"), "hurts": ("harmful", "hurt", "gains")}


class Reader(Reasoner):
    def readings(self) -> list[Reading]:
        return [
            *self._singles(),
            *self._against_baseline(),
            *idle_readings(self),
            *self._substitutes(),
            *self._levels(),
            *self._others(),
            *pair_readings(self),
            *unsettled_readings(self),
        ]

    def _singles(self) -> Iterator[Reading]:
        needed = [*self._prerequisites()]
        for verdict, (kind, verb, effect) in _DIRECTIONS.items():
            found = (c for c in self.components.values() if c.verdict == verdict)
            sizes = {
                c.name: self.digits.value(abs(c.gain or 0))
                for c in sorted(found, key=lambda c: -abs(c.gain or 0))
                if all(c.name not in reading.components for reading in needed)
            }
            plain = [name for name in sizes if not self.is_qualified(name)]
            if len(plain) > _MOST_APART:
                each = joined([f"{self.names.of(name)} {sizes.pop(name)}" for name in plain])
                text = f"{len(plain):,} components {verb}. What removing each {effect}: {each}."
                yield self.reading(kind, plain, text)
            for name, size in sizes.items():
                text = f"{self.names.of(name)} {verdict}: removing it {effect} {size}."
                yield self.reading(kind, [name], text + self.provisos(name))
        yield from needed

    def _prerequisites(self) -> Iterator[Reading]:
        for name, component in self.components.items():
            row = self.variant[self.families.singles[name].contrast.variants[1]]
            if component.also_off and component.verdict != "helps" and row.verdict == "worse":
                needing = self.names.joined(component.also_off)
                text = (
                    f"{self.names.of(name)} is needed by {needing}: removing them together "
                    f"costs {self._size(row)}. Its own worth: {self.digits.signed(component.gain)}."
                )
                yield self.reading("prerequisite", [name], text + self.provisos(name))

    def _against_baseline(self) -> Iterator[Reading]:
        families, baseline = self.families, self.families.baseline
        if baseline is None or baseline == self.data.full:
            return
        lead = families.against_full[baseline].judgement.times(-self.data.sign)
        helping = [name for name, c in self.components.items() if c.verdict == "helps"]
        if lead.outcome != "positive" or lead.mean is None or not helping:
            return
        above = [difference(families.singles[name].rows[1], baseline) for name in self.components]
        remains = dict(zip(self.components, judge(self.data, above), strict=True))
        carriers = {n: alike for n in helping if (alike := self.alike(remains[n], lead.mean))}
        if len(names := list(carriers)) == 1:
            text = f"{self.names.of(names[0])} carries the result: "
            text += "without it, the method is back at the baseline."
            yield self.reading("carries_the_result", names, text, *carriers.values())
        elif names:
            text = f"Without any one of {self.names.joined(names)}, "
            text += "the method is back at the baseline."
            yield self.reading("carries_the_result", names, text, *carriers.values())
        # Doing nothing alone is news only against what the component does in full.
        idle_alone = {
            name: alike
            for name, judged in families.additions.items()
            if name in helping
            and (alike := self.alike(judged.judgement, self.components[name].gain or 0))
            and abs(judged.judgement.mean or 0) < (self.components[name].gain or 0) / 2
        }
        groups = self._mutual_needs(list(idle_alone), lead.mean)
        for group in groups:
            text = (
                f"{self.names.joined(group)} are needed together: each alone stays at the "
                f"baseline, while full is better by {self.digits.value(lead.mean)}."
            )
            yield self.reading("needed_together", group, text, *map(idle_alone.get, group))
        if rest := [name for name in idle_alone if all(name not in group for group in groups)]:
            text = (
                f"Of no use alone, but helpful beside other components: {self.names.joined(rest)}."
            )
            yield self.reading("needs_others", rest, text, *map(idle_alone.get, rest))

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
            own, other = self.names.of(name), self.names.row(variant)
            component = self.components.get(name)
            helps = component and component.verdict == "helps"
            alike = component and self.alike(judged.judgement, component.gain or 0)
            if helps and alike and variant.verdict not in ("better", "worse"):
                text = (
                    f"{own} is no better than its substitute ({other}): "
                    "something is needed there, but not this component."
                )
                yield self.reading("no_better_than_substitute", [name], text, alike)
            elif variant.verdict == "worse":
                text = f"{own} beats its substitute ({other}) by {size}."
                yield self.reading("beats_its_substitute", [name], text)
            elif variant.verdict == "better":
                text = f"{own} loses to its substitute ({other}) by {size}."
                yield self.reading("loses_to_its_substitute", [name], text)

    def _levels(self) -> Iterator[Reading]:
        for level in self.variants:
            if level.kind == "level" and level.verdict == "better" and not level.same_as:
                text = f"{self.names.row(level)} is better than full, by {self._size(level)}."
                yield self.reading("better_level", level.subject, text)

    def _others(self) -> Iterator[Reading]:
        """Other methods, which say nothing of components."""
        row = self.names.row
        reference = row(self.variant[self.data.names[self.data.full]])
        others = [variant for variant in self.variants if variant.kind == "other"]
        for verdict, words in (("better", "Better than"), ("worse", "Worse than")):
            if names := [f"{row(v)} (by {self._size(v)})" for v in others if v.verdict == verdict]:
                yield self.reading(verdict, [], f"{words} {reference}: {joined(names)}.")
        if names := [row(variant) for variant in others if variant.verdict == "negligible"]:
            text = f"Within the margin of {reference}: {joined(names)}."
            yield self.reading("negligible", [], text)

    def _size(self, variant: VariantResult) -> str:
        return self.digits.value(abs(variant.delta or 0))
