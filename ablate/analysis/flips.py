"""The examples that a component fixes and breaks, and how many of them noise would give."""

import math

from ablate.analysis.report import ExampleChanges, Flip
from ablate.errors import AblateError, counted, suggest
from ablate.plan.design import Contrast
from ablate.store.flips import Comparison, comparison_of, readable_contrasts
from ablate.store.results import Results

_MOST_LISTED, _MOST_IN_A_REPORT = 20, 10


def changes(
    results: Results, contrast: Contrast[str], dataset: str | None, most: int = _MOST_IN_A_REPORT
) -> ExampleChanges | None:
    """The examples that get better and worse, on average over seeds."""
    found = comparison_of(results, contrast, dataset)
    if not found or not found.compared:
        return None
    fixed, broken, noise = found.flips(1), found.flips(-1), _noise(found)
    return ExampleChanges(
        fixed=len(fixed),
        broken=len(broken),
        most_fixed=[found.examples.ids[index] for index in fixed[:_MOST_LISTED]],
        most_broken=[found.examples.ids[index] for index in broken[:_MOST_LISTED]],
        compared=found.compared,
        by_noise=noise,
        note=_note(found, noise),
        fixes=[_flip(found, index, 1) for index in fixed[:most]],
        breaks=[_flip(found, index, -1) for index in broken[:most]],
    )


def changes_by(results: Results, name: str, most: int) -> dict[str | None, ExampleChanges]:
    """On each data set: what a component changes, or a variant such as a level against full."""
    if not results.metric.per_example:
        raise AblateError(
            f"{results.metric.name} isn't scored example by example. "
            "Give the spec examples, or set metric.per_example."
        )
    known = {
        c.subject[0] if c.family == "single" else c.variants[1]: c
        for c in readable_contrasts(results)
    }
    if name not in known:
        raise AblateError(f'The results have no component "{name}". {suggest(name, known)}')
    datasets = dict.fromkeys(run.dataset for run in results.runs)
    found = {d: own for d in datasets if (own := changes(results, known[name], d, most))}
    if not found:
        raise AblateError(f"No example has been scored both with and without {name}.")
    return found


def _noise(found: Comparison) -> float | None:
    """How many examples would flip each way if the change did nothing.

    Some seeds' gains minus the others' have none of the effect in them, and all of the noise.
    """
    seeds = len(found.runs)
    if seeds == 1:
        return 0.0 if found.results.deterministic else None
    half = seeds // 2
    least = found.least * seeds / math.sqrt(half * (seeds - half))  # as a mean's noise is smaller
    gaps = found.gains[:half].mean(axis=0) - found.gains[half:].mean(axis=0)
    return int((abs(gaps) > least).sum()) / 2


def _note(found: Comparison, noise: float | None) -> str:
    seeds = len(found.runs)
    if noise is None:
        remedy = "write seeds: 2, or deterministic: true if a rerun gives the same answers"
        if found.results.origin == "imported":
            remedy = "give two logs of each variant, with --seed file"
        words = f"With one run of each, how many flip by chance is unknown. To find out, {remedy}."
    elif noise:
        words = f"Noise alone would flip about {math.ceil(noise):,} each way, going by the "
        words += f"{counted(seeds, 'seed')}."
    else:
        why = "the seeds agree on every example" if seeds > 1 else "the study is deterministic"
        words = f"None flip by chance, since {why}."
    if found.is_ranking:
        words += (
            " An example's score is the share of the other class that it is ranked correctly "
            f"against, and it counts if that moves by more than {found.least:g}."
        )
    return words


def _flip(found: Comparison, index: int, way: int) -> Flip:
    place, name = found.clearest(index, way), found.examples.ids[index]
    runs, scores = found.runs[place], found.scores[place]
    return Flip(
        id=name,
        seed=runs[0].seed if len(found.runs) > 1 else None,
        variants=(runs[0].variant, runs[1].variant),
        scores=(scores[0][index] or 0.0, scores[1][index] or 0.0),
        input={
            k: v for k, v in found.examples.inputs.get(name, {}).items() if (k, v) != ("id", name)
        },
        outputs=(runs[0].outputs.get(name, {}), runs[1].outputs.get(name, {})),
    )
