"""The families that have a table of their own, and the pairs that look worth running next."""

from collections.abc import Iterator
from itertools import combinations

from ablate.analysis.families import Families
from ablate.analysis.judge import judge
from ablate.analysis.measurements import weighted
from ablate.analysis.report import Effect, Step, SuggestedPair
from ablate.analysis.stats.types import LARGEST
from ablate.analysis.verdicts import component_verdict, pair_verdict
from ablate.plan.designs import families_shown_as

_MOST_SUGGESTED = 3
_CANDIDATES = 8


def effects_of(families: Families) -> Iterator[Effect]:
    data = families.data
    for kind, family in families_shown_as("effects").items():
        for judged in families[kind]:
            effect, subject = families.latest(judged), judged.contrast.subject
            if effect.mean is None:
                continue
            has_squares = family.sums_of_squares and abs(effect.mean) < LARGEST
            verdict = component_verdict(effect.times(data.sign))
            yield Effect(
                kind=kind,
                components=subject,
                dataset=data.dataset,
                verdict=pair_verdict(effect, data) if len(subject) > 1 else verdict,
                effect=effect.mean,
                interval=effect.interval,
                p=effect.p,
                sum_of_squares=len(judged.rows) / 4 * effect.mean**2 if has_squares else None,
            )


def steps_of(families: Families) -> Iterator[Step]:
    for kind in families_shown_as("steps"):
        for judged in families[kind]:
            step, (above, name) = families.latest(judged), judged.contrast.variants
            yield Step(
                kind=kind,
                name=name,
                above=above,
                component=judged.contrast.subject[0],
                dataset=families.data.dataset,
                verdict=component_verdict(step.times(families.data.sign)),
                delta=step.mean,
                interval=step.interval,
                p=step.p,
                seeds_to_settle=step.seeds_to_settle,
            )


def suggested_pairs(families: Families) -> list[SuggestedPair]:
    """A component's worth in full, less its worth alone, is the sum of its interactions.

    Two components whose gaps are large and of one sign are likely to interact with each other.
    """
    data, structure = families.data, families.data.results.structure()
    gaps = {
        name: weighted((row, -w) for row, w in [*single.terms.items(), *alone.terms.items()])
        for name, single in families.singles.items()
        if (alone := families.additions.get(name))
    }
    clear = {
        name: data.sign * gap.mean
        for name, gap in zip(gaps, judge(data, [*gaps.values()]), strict=True)
        if gap.mean and gap.outcome in ("positive", "negative")
    }
    largest = sorted(clear, key=lambda name: -abs(clear[name]))[:_CANDIDATES]
    examined = {c.subject for c in families.contrasts if c.family != "together"}
    candidates = [
        (a, b)
        for a, b in combinations(structure.ordered(largest), 2)
        if clear[a] * clear[b] > 0 and structure.can_pair(a, b) and (a, b) not in examined
    ]
    candidates.sort(key=lambda pair: -clear[pair[0]] * clear[pair[1]])
    return [
        SuggestedPair((a, b), "redundant" if clear[a] < 0 else "complementary", data.dataset)
        for a, b in candidates[:_MOST_SUGGESTED]
    ]
