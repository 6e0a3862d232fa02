"""What pairs show, and what that does to their members' single verdicts."""

from collections.abc import Iterator

from ablate.analysis.judge import judge
from ablate.analysis.measurements import difference
from ablate.analysis.reasoner import Reasoner, Support, joined
from ablate.analysis.report import INTERACTING, UNDECIDED, PairResult, Reading
from ablate.analysis.stats.types import Judgement

_MOST_PAIRS_HINTED = 10
_OUTCOMES = {"held": "held", "refuted": "was refuted", "open": "is still open"}
# Between a pair's cells (both, no a, no b, neither): a's worth beside b and alone, b's likewise,
# and one single against the other.
_SIDES = [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]


def pair_readings(reasoner: Reasoner) -> Iterator[Reading]:
    measured = [pair for pair in reasoner.pairs if pair.cells]
    shown = [pair for pair in measured if pair.verdict in INTERACTING]
    hinted = [
        pair
        for pair in sorted(measured, key=lambda pair: -abs(pair.interaction or 0))
        if pair.verdict in UNDECIDED and abs(pair.interaction or 0) > reasoner.small
    ]
    for pair in shown + hinted[: max(0, _MOST_PAIRS_HINTED - len(shown))]:
        yield from _interaction(reasoner, pair)
    for pair in reasoner.pairs:
        if pair.hypothesis:
            because = f" ({pair.because})" if pair.because else ""
            text = f"The hypothesis that {joined(pair.components)} are {pair.expect}{because} "
            text += f"{_OUTCOMES[pair.hypothesis]}."
            yield reasoner.reading(f"hypothesis_{pair.hypothesis}", pair.components, text)


def _interaction(reasoner: Reasoner, pair: PairResult) -> Iterator[Reading]:
    sign, signed, names = reasoner.data.sign, reasoner.digits.signed, pair.components
    support: Support = "suggested" if pair.verdict in UNDECIDED else "shown"
    kind = "redundant" if sign * (pair.interaction or 0) < 0 else "complementary"
    best = next(cell.keeps for cell in pair.cells if cell.best)
    keeps = {0: "neither", 2: "both"}.get(len(best)) or f"{best[0]} alone"
    text = (
        f"{joined(names)} {'are' if support == 'shown' else 'may be'} {kind}: removing both "
        f"gives Δ {signed(pair.delta)}, where the singles add up to "
        f"{signed(pair.sum_of_singles)}. The best cell keeps {keeps}."
    )
    text += f" All four cells have {joined(pair.also_off)} off." if pair.also_off else ""
    yield reasoner.reading(kind, names, text, support)

    rows = reasoner.families.pairs[names].rows
    judged = judge(reasoner.data, [difference(rows[i], rows[j]) for i, j in _SIDES])
    *gains, singles = (judgement.times(sign) for judgement in judged)
    roles = [_role(reasoner, gain) for gain in gains]
    for name, other, at in ((*names, 0), (*names[::-1], 2)):
        (before, first), (after, second) = roles[at : at + 2]
        if before != after:
            text = (
                f"The pair overturns {name}'s single: it {before} beside {other} "
                f"({signed(gains[at].mean)}), but {after} once {other} is gone "
                f"({signed(gains[at + 1].mean)})."
            )
            yield reasoner.reading("overturns_single", [name, other], text, support, first, second)
    each_covers = kind == "redundant" and roles[1][0] == roles[3][0] == "helps"
    if each_covers and (alike := reasoner.alike(singles, pair.interaction or 0)):
        text = f"{joined(names)} are interchangeable: keep at least one; which is a choice."
        supports = support, alike, roles[1][1], roles[3][1]
        yield reasoner.reading("interchangeable", names, text, *supports)


def _role(reasoner: Reasoner, gain: Judgement) -> tuple[str, Support]:
    size = gain.mean or 0
    is_directed = gain.outcome in ("positive", "negative")
    if is_directed or abs(size) > reasoner.small:
        return "helps" if size > 0 else "hurts", "shown" if is_directed else "suggested"
    return "does little", reasoner.alike(gain, 0) or "suggested"
