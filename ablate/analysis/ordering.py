"""Does the ordering of the variants hold across data sets?"""

from itertools import combinations

from ablate.analysis.judge import judge, side_of
from ablate.analysis.measurements import Measurements, difference
from ablate.analysis.names import names_in
from ablate.analysis.report import Ordering, Reversal
from ablate.errors import counted, listed

_MOST_RANKED = 250


def ordering_of(every_dataset: list[Measurements]) -> Ordering | None:
    """Compares the variants that have results on each of the data sets that have any."""
    if len(every_dataset) < 2:
        return None
    wanted = [v.name for v in every_dataset[0].results.variants if v.is_headline]
    present = {d: {n for n in wanted if n in d.row and d.counts[d.row[n]]} for d in every_dataset}
    datasets = [data for data, own in present.items() if len(own) > 1]
    names = [name for name in wanted if all(name in present[d] for d in datasets)][:_MOST_RANKED]
    if len(datasets) < 2 or len(names) < 2:
        return None
    ordering = _compared(datasets, names)
    omitted = [name for name in wanted if name not in names]
    omitted += (str(data.dataset) for data in every_dataset if data not in datasets)
    if omitted:
        ordering.text += f" Not compared: {listed(omitted)}."
    return ordering


def _compared(datasets: list[Measurements], names: list[str]) -> Ordering:
    """A reversal needs two variants to differ, in opposite directions, on two data sets."""
    worth = {
        str(d.dataset): {n: d.sign * (d.means[d.row[n]] or 0) for n in names} for d in datasets
    }
    orders = {name: sorted(names, key=lambda n: -means[n]) for name, means in worth.items()}
    pairs = list(combinations(names, 2))
    ranks = ({(m[a] > m[b]) - (m[a] < m[b]) for m in worth.values()} for a, b in pairs)
    swapped = [place for place, found in enumerate(ranks) if len(found) > 1]
    if not swapped:
        text = "The ordering holds: the means rank the same on each data set."
        return Ordering("holds", orders, [], text)
    # The family is every pair that could have swapped, not only those that did.
    judged = [judge(d, [difference(d.row[a], d.row[b]) for a, b in pairs]) for d in datasets]
    reversals = []
    for place in swapped:
        leads = {
            side_of(family[place].bounds, 0, data.sign): str(data.dataset)
            for data, family in zip(datasets, judged, strict=True)
            if family[place].outcome not in ("negligible", "zero")
        }
        if 1 in leads and -1 in leads:
            reversals.append(Reversal(*pairs[place], (leads[1], leads[-1])))
    swaps = f"{len(swapped):,} of {counted(len(pairs), 'pair')} of variants swap places or tie"
    if reversals:
        first, called = reversals[0], names_in(datasets[0].results)
        row = {name: called.row(datasets[0].variants[name]) for name in names}
        won, lost = map(called.of, first.datasets)
        text = (
            f"The ordering reverses: {row[first.ahead]} beats {row[first.behind]} on {won}, "
            f"but loses to it on {lost}."
        )
        cases = listed((f"{row[r.ahead]} with {row[r.behind]}" for r in reversals[1:]), 3)
        text += f" Also reversed: {cases}." if cases else ""
        return Ordering("reversed", orders, reversals, text)
    if any(family[i].p is not None for family in judged for i in swapped) or datasets[0].is_exact:
        text = f"No reversal is established: {swaps}, but within noise or the margin."
        return Ordering("reshuffled", orders, [], text)
    return Ordering("unmeasured", orders, [], f"{swaps}, with no estimate of noise to judge by.")
