"""The contrasts that a study's results can answer."""

from dataclasses import replace

from ablate.plan.design import Contrast
from ablate.plan.designs import contrasts_in
from ablate.store.results import Results


def contrasts_of(results: Results) -> list[Contrast[str]]:
    """The stored ones, or else those of the designs for which the results have the variants."""
    if results.contrasts is not None:
        return results.contrasts
    described = [(v, frozenset(v.off)) for v in reversed(results.variants) if v.off is not None]
    # Of variants with the same components off: the family's own, the baseline, or else the first.
    own = {(variant.kind, off): variant.name for variant, off in described}
    usual = {off: own.get(("baseline", off), variant.name) for variant, off in described}
    found = []
    for c in contrasts_in(results.design, results.structure()):
        if all(off in usual for off in c.variants):
            names = tuple(own.get((c.family, off), usual[off]) for off in c.variants)
            found.append(Contrast(c.family, c.subject, names, c.weights))
    reference = results.reference
    return found + [
        Contrast("together" if v.off else "alternative", v.subject, (reference, v.name))
        for v in results.variants
        if v.off is None or v.kind == "together"
    ]


def ablated(results: Results) -> set[str]:
    """The components whose single has run to its end."""
    first_round = set(results.seeds[: results.least_seeds])
    unfinished = {
        run.variant
        for run in results.runs
        if run.status in ("missing", "left_out") and run.seed in first_round
    }
    measured = {run.variant for run in results.runs if run.has_result} - unfinished
    singles = (contrast for contrast in contrasts_of(results) if contrast.family == "single")
    return {c.subject[0] for c in singles if measured >= {results.reference, *c.variants}}


def without_extras(results: Results) -> Results:
    """Only the singles, substitutes and levels."""
    kept = (c for c in contrasts_of(results) if c.family in ("single", "alternative"))
    names = {results.reference}.union(*(contrast.variants for contrast in kept))
    return replace(
        results,
        variants=[variant for variant in results.variants if variant.name in names],
        runs=[run for run in results.runs if run.variant in names and run.status != "left_out"],
        contrasts=[c for c in contrasts_of(results) if names.issuperset(c.variants)],
        pairs=[],
        untuned=None,
        confirmation=None,
        other_scales=[],
        earlier=[],
    )
