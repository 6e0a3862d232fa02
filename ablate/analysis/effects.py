"""Effects from larger designs, and the pairs that look worth running next."""

import math
from collections.abc import Iterator
from itertools import combinations

from ablate.analysis.evidence import Contrast, less, weighted
from ablate.analysis.questions import Questions
from ablate.analysis.report import Effect, EffectKind, SuggestedPair
from ablate.analysis.stats.types import LARGEST
from ablate.analysis.verdicts import COMPONENT_VERDICTS, pair_verdict, turned
from ablate.plan.designs import factorial_cells, screening_cells

_MOST_SUGGESTED = 3
_CANDIDATES = 8


class _Design:
    """A design's cells as rows of the evidence. A cell drops what has lost its prerequisites."""

    def __init__(self, questions: Questions, cells: list[tuple[str, ...]]) -> None:
        self.evidence = evidence = questions.evidence
        self.cells = [frozenset(cell) for cell in cells]
        self.rows = evidence.rows_of(map(evidence.structure.removing, cells))

    def effect(self, *names: str) -> Contrast:
        """The classical effect: the mean of the plus cells less the mean of the minus cells."""
        weight = 2 / len(self.cells)
        signs = ((-1) ** len(cell.intersection(names)) * weight for cell in self.cells)
        return weighted(zip(self.rows, signs, strict=True))

    def shapley(self, name: str) -> Contrast:
        """The component's contribution, averaged over every order of switching them on."""
        k = len(self.evidence.structure.names)
        shares = [1 / (k * math.comb(k - 1, others_off)) for others_off in range(k)]
        weights = (-shares[len(c) - 1] if name in c else shares[len(c)] for c in self.cells)
        return weighted(zip(self.rows, weights, strict=True))


def effects_of(questions: Questions) -> Iterator[Effect]:
    evidence = questions.evidence
    names, designs = evidence.structure.names, evidence.results.design
    singles: list[tuple[str, ...]] = [(name,) for name in names]
    families: list[tuple[EffectKind, int, dict[tuple[str, ...], Contrast]]] = []
    if "factorial" in designs and (design := _Design(questions, factorial_cells(names))).rows:
        size = len(design.cells)
        families += [
            ("main", size, {one: design.effect(*one) for one in singles}),
            ("interaction", size, {two: design.effect(*two) for two in combinations(names, 2)}),
            ("shapley", 0, {one: design.shapley(*one) for one in singles}),
        ]
    if "screening" in designs and (design := _Design(questions, screening_cells(names))).rows:
        families.append(("screening", 0, {one: design.effect(*one) for one in singles}))
    for kind, size, contrasts in families:
        for components, answer in questions.ask(contrasts).items():
            judgement = answer.judgement
            if judgement.mean is not None:
                verdict = COMPONENT_VERDICTS[turned(judgement, evidence.sign).outcome]
                yield Effect(
                    kind,
                    components,
                    evidence.dataset,
                    pair_verdict(judgement, evidence) if kind == "interaction" else verdict,
                    judgement.mean,
                    judgement.interval,
                    judgement.p,
                    size / 4 * judgement.mean**2
                    if size and abs(judgement.mean) < LARGEST
                    else None,
                )


def suggested_pairs(questions: Questions) -> list[SuggestedPair]:
    """A component's worth in full, less its worth alone, is the sum of its interactions.

    Two components whose gaps are large and of one sign are likely to interact with each other.
    """
    evidence = questions.evidence
    if "factorial" in evidence.results.design:
        return []
    gaps = questions.ask(
        {
            name: less({row: -w for row, w in removal.contrast.items()}, addition.contrast)
            for name, removal in questions.removals.items()
            if (addition := questions.additions.get(name))
        }
    )
    clear = {
        name: evidence.sign * gap.mean
        for name, answer in gaps.items()
        if (gap := answer.judgement).mean
        and gap.outcome not in ("zero", "negligible")
        and (gap.p is None or gap.p < 0.05)
    }
    largest = sorted(clear, key=lambda name: -abs(clear[name]))[:_CANDIDATES]
    candidates = [
        (a, b)
        for a, b in combinations(evidence.structure.ordered(largest), 2)
        if clear[a] * clear[b] > 0
        and evidence.structure.can_pair(a, b)
        and (a, b) not in questions.interactions
    ]
    candidates.sort(key=lambda pair: -clear[pair[0]] * clear[pair[1]])
    return [
        SuggestedPair((a, b), "redundant" if clear[a] < 0 else "complementary", evidence.dataset)
        for a, b in candidates[:_MOST_SUGGESTED]
    ]
