"""A study's main questions as contrasts, each kind judged as one family."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from ablate.analysis.evidence import Contrast, Evidence, difference, evidence_of, weighted
from ablate.analysis.stats.types import Judgement
from ablate.store.results import Results

Key = TypeVar("Key")


@dataclass(frozen=True)
class Answer:
    contrast: Contrast
    judgement: Judgement


class Questions:
    """Each is asked in the metric's own direction, and only if the study has its variants."""

    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence

    def ask(self, contrasts: dict[Key, Contrast], *, in_rounds: bool = False) -> dict[Key, Answer]:
        judgements = self.evidence.judge([*contrasts.values()], in_rounds=in_rounds)
        answers = map(Answer, contrasts.values(), judgements)
        return dict(zip(contrasts, answers, strict=True))

    @cached_property
    def removals(self) -> dict[str, Answer]:
        """Without a component, minus with it."""
        structure = self.evidence.structure
        rows = {name: self.evidence.rows_of(structure.removal(name)) for name in structure.names}
        contrasts = {name: difference(two[1], two[0]) for name, two in rows.items() if two}
        return self.ask(contrasts, in_rounds=True)

    @cached_property
    def additions(self) -> dict[str, Answer]:
        """A component alone, minus the baseline."""
        structure = self.evidence.structure
        if not self.evidence.rows_of([structure.everything]):
            return {}
        rows = {name: self.evidence.rows_of(structure.addition(name)) for name in structure.names}
        return self.ask({name: difference(*two) for name, two in rows.items() if two})

    @cached_property
    def pair_rows(self) -> dict[tuple[str, str], list[int]]:
        """The rows with both, without the first, without the second, and with neither."""
        evidence, pairs = self.evidence, [pair.components for pair in self.evidence.results.pairs]
        rows = {pair: evidence.rows_of(evidence.structure.pair_cells(*pair)) for pair in pairs}
        return {pair: four for pair, four in rows.items() if four}

    @cached_property
    def interactions(self) -> dict[tuple[str, str], Answer]:
        """Removing both, minus the sum of the singles."""
        contrasts = {
            pair: weighted(zip(rows, (1, -1, -1, 1), strict=True))
            for pair, rows in self.pair_rows.items()
        }
        return self.ask(contrasts, in_rounds=True)

    @cached_property
    def alternatives(self) -> dict[int, Answer]:
        """By row: a substitute, a level or another tool's variant, minus full."""
        evidence = self.evidence
        elsewhere = {row for answer in self.removals.values() for row in answer.contrast}
        kinds = ("substitute", "level", "other")
        rows = [evidence.row[v.name] for v in evidence.variants if v.kind in kinds]
        contrasts = {
            row: difference(row, evidence.full)
            for row in rows
            if row not in elsewhere and row != evidence.full
        }
        return self.ask(contrasts, in_rounds=True)

    @cached_property
    def deltas(self) -> dict[int, Answer]:
        """By row: every variant minus full, reusing what the families above have judged."""
        evidence = self.evidence
        known = dict(self.alternatives)
        for answer in self.removals.values():
            if answer.contrast.get(evidence.full) == -1:
                known[next(iter(answer.contrast))] = answer
        others = [r for r in range(len(evidence.names)) if r not in known and r != evidence.full]
        return known | self.ask({row: difference(row, evidence.full) for row in others})


def seeds_wanted(results: Results) -> dict[tuple[str | None, str], int]:
    """For adaptive seeds: how many the next round needs in all, by data set and variant."""
    wanted: dict[tuple[str | None, str], int] = {}
    for evidence in evidence_of(results):
        questions = Questions(evidence)
        families = (questions.removals, questions.interactions, questions.alternatives)
        for answer in (answer for family in families for answer in family.values()):
            for row in answer.contrast if answer.judgement.seeds_wanted else ():
                key = evidence.dataset, evidence.names[row]
                wanted[key] = max(wanted.get(key, 0), answer.judgement.seeds_wanted)
    return wanted
