"""Does the ordering of the variants hold across data sets?"""

from itertools import combinations

from ablate.analysis.evidence import Evidence, difference
from ablate.analysis.report import Ordering, Reversal
from ablate.analysis.stats.types import ALPHA, Judgement
from ablate.errors import counted, listed

_MOST_RANKED = 250


def ordering_of(every_dataset: list[Evidence]) -> Ordering | None:
    """Compares the variants that have results on each of the data sets that have any."""
    kinds = ("full", "single", "other")
    wanted = [row.name for row in every_dataset[0].results.variants if row.kind in kinds]
    present = [{n for n in wanted if n in e.row and e.counts[e.row[n]]} for e in every_dataset]
    datasets = [e for e, own in zip(every_dataset, present, strict=True) if len(own) > 1]
    names = [n for n in wanted if all(n in own for own in present if len(own) > 1)][:_MOST_RANKED]
    if len(datasets) < 2 or len(names) < 2:
        return None
    ordering = _compared(datasets, names)
    omitted = [name for name in wanted if name not in names]
    omitted += (str(evidence.dataset) for evidence in every_dataset if evidence not in datasets)
    if omitted:
        ordering.text += f" Not compared: {listed(omitted)}."
    return ordering


def _compared(datasets: list[Evidence], names: list[str]) -> Ordering:
    """A reversal needs two variants to differ, in opposite directions, on two data sets."""
    worth = [{n: e.sign * (e.means[e.row[n]] or 0) for n in names} for e in datasets]
    pairs = list(combinations(names, 2))
    swapped = [(a, b) for a, b in pairs if len({(m[a] > m[b]) - (m[a] < m[b]) for m in worth}) > 1]
    # Corrected for every pair that could have swapped, not only for those that did.
    level = ALPHA / (len(pairs) * (len(datasets) - 1))
    judged = [e.judge([difference(e.row[a], e.row[b]) for a, b in swapped]) for e in datasets]
    reversals = []
    for (a, b), judgements in zip(swapped, zip(*judged, strict=True), strict=True):
        leads = {
            _lead(j, e, level): str(e.dataset) for j, e in zip(judgements, datasets, strict=True)
        }
        if 1 in leads and -1 in leads:
            reversals.append(Reversal(a, b, (leads[1], leads[-1])))

    orders = {
        str(evidence.dataset): sorted(names, key=lambda name: -means[name])
        for evidence, means in zip(datasets, worth, strict=True)
    }
    swaps = f"{len(swapped):,} of {counted(len(pairs), 'pair')} of variants swap places or tie"
    if reversals:
        first = reversals[0]
        text = (
            f"The ordering reverses: {first.ahead} beats {first.behind} on {first.datasets[0]}, "
            f"but loses to it on {first.datasets[1]}."
        )
        cases = listed((f"{r.ahead} with {r.behind}" for r in reversals[1:]), 3)
        text += f" Also reversed: {cases}." if cases else ""
        return Ordering("reversed", orders, reversals, text)
    if not swapped:
        text = "The ordering holds: the means rank the same on each data set."
        return Ordering("holds", orders, [], text)
    if any(j.p is not None for found in judged for j in found) or datasets[0].is_exact:
        text = f"No reversal is established: {swaps}, but within noise or the margin."
        return Ordering("reshuffled", orders, [], text)
    return Ordering("unmeasured", orders, [], f"{swaps}, with no estimate of noise to judge by.")


def _lead(judgement: Judgement, evidence: Evidence, level: float) -> int:
    """1 or -1 where the first or the second variant is shown to be ahead, and otherwise 0."""
    is_shown = evidence.is_exact or (judgement.p is not None and judgement.p < level)
    if not is_shown or not judgement.mean or judgement.outcome in ("negligible", "zero"):
        return 0
    return 1 if evidence.sign * judgement.mean > 0 else -1
