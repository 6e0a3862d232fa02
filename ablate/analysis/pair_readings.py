"""What pairs show, and what that does to their members' single verdicts."""

from collections.abc import Iterator

from ablate.analysis.judge import judge
from ablate.analysis.measurements import difference
from ablate.analysis.reasoner import Reasoner, Support
from ablate.analysis.report import INTERACTING, PairResult, Reading
from ablate.analysis.stats.types import Judgement

_DIRECTED = {"positive": "helps", "negative": "hurts"}
_KEEPS = {0: "neither", 2: "both"}
_OUTCOMES = {"held": "held", "refuted": "was refuted", "open": "is still open"}
# Between a pair's cells (both, no a, no b, neither): a's worth beside b and alone, b's likewise,
# one single against the other, and the worth of both.
_SIDES = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2), (0, 3)]


def pair_readings(reasoner: Reasoner) -> Iterator[Reading]:
    for pair in reasoner.pairs:
        if pair.verdict in INTERACTING:
            yield from _interaction(reasoner, pair)
    for pair in reasoner.pairs:
        if pair.hypothesis:
            because = f" ({pair.because})" if pair.because else ""
            both = reasoner.names.joined(pair.components)
            text = f"The hypothesis that {both} are {pair.expect}{because} "
            text += f"{_OUTCOMES[pair.hypothesis]}."
            yield reasoner.reading(f"hypothesis_{pair.hypothesis}", pair.components, text)


def _interaction(reasoner: Reasoner, pair: PairResult) -> Iterator[Reading]:
    signed, names, size = reasoner.digits.signed, pair.components, pair.interaction or 0
    of, both = reasoner.names.of, reasoner.names.joined(names)
    rows = reasoner.families.pairs[names].rows
    judged = judge(reasoner.data, [difference(rows[i], rows[j]) for i, j in _SIDES])
    gains = [judgement.times(reasoner.data.sign) for judgement in judged]
    text = (
        f"{both} are {pair.verdict}: removing both gives Δ {signed(pair.delta)}, "
        f"where the singles add up to {signed(pair.sum_of_singles)}."
    )
    best = next(index for index, cell in enumerate(pair.cells) if cell.best)
    if all(
        gain.outcome in _DIRECTED for gain, two in zip(gains, _SIDES, strict=True) if best in two
    ):
        keeps = pair.cells[best].keeps
        text += f" The best cell keeps {_KEEPS.get(len(keeps)) or f'{of(keeps[0])} alone'}."
    if pair.also_off:
        text += f" All four cells have {reasoner.names.joined(pair.also_off)} off."
    yield reasoner.reading(pair.verdict, names, text)

    roles = [_role(reasoner, gain, size) for gain in gains[:4]]
    for name, other, at in ((*names, 0), (*names[::-1], 2)):
        (before, first), (after, second) = roles[at : at + 2]
        if before != after and first and second:
            text = (
                f"The pair overturns {of(name)}'s single: it {before} beside {of(other)} "
                f"({signed(gains[at].mean)}), but {after} once {of(other)} is gone "
                f"({signed(gains[at + 1].mean)})."
            )
            yield reasoner.reading("overturns_single", [name, other], text, first, second)
    each_covers = pair.verdict == "redundant" and roles[1][0] == roles[3][0] == "helps"
    if each_covers and (alike := reasoner.alike(gains[4], size)):
        text = f"{both} are interchangeable: keep at least one; which is a choice."
        yield reasoner.reading("interchangeable", names, text, alike)


def _role(reasoner: Reasoner, gain: Judgement, interaction: float) -> tuple[str, Support]:
    if gain.outcome in _DIRECTED:
        return _DIRECTED[gain.outcome], "shown"
    return "does little", reasoner.alike(gain, interaction)
