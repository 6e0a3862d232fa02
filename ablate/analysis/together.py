"""Components that are negligible one by one may not be so all at once."""

from collections.abc import Collection, Iterator

from ablate.analysis.families import Families, families_of
from ablate.analysis.reasoner import Reasoner
from ablate.analysis.report import Reading, Together, VariantResult
from ablate.store.results import Results

_WORST_FIRST = ["worse", "unmeasured", "inconclusive", "identical", "negligible", "better"]


def negligible_in(judged: list[Families]) -> tuple[str, ...]:
    """Those that are negligible on every data set, as is all that requires them."""
    structure = judged[0].data.results.structure()
    idle = set(structure.names).intersection(
        *(
            (name for name, s in families.singles.items() if s.judgement.outcome == "negligible")
            for families in judged
        )
    )
    return structure.ordered(name for name in idle if structure.dependents[name] <= idle)


def to_remove_together(results: Results) -> tuple[str, ...]:
    names = negligible_in(families_of(results))
    return names if len(names) > 1 else ()


def _without(names: Collection[str], variants: list[VariantResult]) -> list[VariantResult]:
    """On each data set, the row in which just these are off."""
    fitting = (v for v in variants if v.off and set(v.off) == set(names) and v.verdict)
    return [*{v.dataset: v for v in fitting}.values()]


def together_of(judged: list[Families], variants: list[VariantResult]) -> Together | None:
    if len(names := negligible_in(judged)) < 2:
        return None
    if len(rows := _without(names, variants)) < len(judged):
        return Together(names, None, "unmeasured")
    worst = min(rows, key=lambda row: _WORST_FIRST.index(row.verdict or ""))
    return Together(
        names, worst.dataset, worst.verdict or "unmeasured", worst.delta, worst.interval
    )


def idle_readings(reasoner: Reasoner) -> Iterator[Reading]:
    idle, joined = negligible_in([reasoner.families]), reasoner.names.joined
    if len(idle) == 1:
        text = f"{joined(idle)} is not earning its place: its effect is inside the margin."
        yield reasoner.reading("not_earning_its_place", idle, text + reasoner.provisos(idle[0]))
        return
    tried = [v.subject for v in reasoner.variants if v.kind == "together"]
    rows = (_without(names, reasoner.variants) for names in [idle, *tried] if {*names} <= {*idle})
    row = next((found[0] for found in rows if found and found[0].tried), None)
    if row:
        yield _outcome(reasoner, row)
    if rest := [name for name in idle if not row or name not in (row.off or ())]:
        who = f"Each of {joined(rest)}" if len(rest) > 1 else joined(rest)
        text = f"{who} can go alone. Removing them all at once has not been tried."
        yield reasoner.reading("each_can_go_alone", rest, text)


def _outcome(reasoner: Reasoner, row: VariantResult) -> Reading:
    joined = reasoner.names.joined
    names, size = row.off or (), reasoner.digits.value(abs(row.delta or 0))
    if row.verdict in ("negligible", "better"):
        effect = "stays inside the margin" if row.verdict == "negligible" else f"gains {size}"
        text = f"{joined(names)} are not earning their place: removing all at once {effect}."
        return reasoner.reading("not_earning_its_place", names, text)
    alone = f"Each of {joined(names)} can go alone"
    if row.verdict == "worse":
        text = f"{alone}, but not all: that costs {size}. ablate prune finds which can go together."
        return reasoner.reading("cannot_all_go", names, text)
    delta = row.losses or f"Δ {reasoner.digits.with_interval(row.delta, row.interval)}"
    text = f"{alone}. Whether all can go at once is not settled: {delta}."
    return reasoner.reading("each_can_go_alone", names, text)
