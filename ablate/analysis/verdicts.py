"""Put judged contrasts into a report's words: variants, components and pairs."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean
from typing import Literal, TypeVar

from ablate.analysis.families import Families
from ablate.analysis.flips import changes
from ablate.analysis.measurements import Measurements, difference
from ablate.analysis.report import (
    INTERACTING,
    UNDECIDED,
    ComponentResult,
    ComponentVerdict,
    PairCell,
    PairResult,
    PairVerdict,
    RowVerdict,
    SharedVerdict,
    VariantResult,
)
from ablate.analysis.secondary import secondary_stds
from ablate.analysis.stats.types import Judgement

Word = TypeVar("Word", bound=str)


def _worded(gain: Judgement, good: Word, bad: Word) -> Word | SharedVerdict:
    if gain.outcome == "positive" or gain.outcome == "negative":
        return good if gain.outcome == "positive" else bad
    return "identical" if gain.outcome == "zero" else gain.outcome


def component_verdict(gain: Judgement) -> ComponentVerdict:
    return _worded(gain, "helps", "hurts")


def _row_verdict(gain: Judgement) -> RowVerdict:
    return _worded(gain, "better", "worse")


def pair_verdict(interaction: Judgement, data: Measurements) -> PairVerdict:
    verdict: PairVerdict | SharedVerdict
    verdict = _worded(interaction.times(data.sign), "complementary", "redundant")
    if verdict != "identical":
        return "independent" if verdict == "negligible" else verdict
    if not data.is_noise_known:
        return "unmeasured"
    return "independent" if data.margin else "inconclusive"


def variant_results(families: Families) -> Iterator[VariantResult]:
    data = families.data
    for name, variant in data.variants.items():
        row = data.row[name]
        secondary = dict(data.secondary[row])
        ended = (run for run in data.runs[row].values() if run.has_ended)
        tally = Counter(
            run.status if run.has_result or run.status == "missing" else "failed" for run in ended
        )
        result = VariantResult(
            **vars(variant),
            dataset=data.dataset,
            same_as=data.names[row] if data.names[row] != name else None,
            n=data.counts[row],
            failed=tally["failed"],
            diverged=tally["diverged"],
            missing=tally["missing"],
            replaced=data.replaced_losses[row],
            tried=tally.total(),
            mean=data.means[row],
            std=data.stds[row],
            seconds=secondary.pop("seconds", None),
            secondary=secondary,
            secondary_std=secondary_stds(data, row),
            not_finite=dict(data.not_finite[row]),
        )
        if data.has_other_seeds(row):
            gaps = data.by_seed(difference(row, data.full))
            paired = (data.means[data.full] or 0) + fmean(gaps) if gaps else None
            result = replace(result, has_other_seeds=True, paired_mean=paired)
        if (examples := data.examples) and result.n:
            own = fmean(
                r.metrics[data.results.metric.name] for r in data.runs[row].values() if r.scores
            )
            is_adjusted = any(
                examples.comparable(row, data.full, seed, None) is not None for seed in data.seeds
            )
            result = replace(
                result,
                examples=examples.count(row),
                failed_examples=examples.failures(row),
                own_mean=own if is_adjusted else None,
            )
        if judged := families.against_full.get(row):
            delta = families.latest(judged)
            yield replace(
                result,
                delta=delta.mean,
                interval=delta.interval,
                p=delta.p,
                within_spread=data.within_spread(judged.terms, delta.mean),
                verdict=_row_verdict(delta.times(data.sign)),
                seeds_to_settle=delta.seeds_to_settle,
                seed_deltas=data.by_seed(judged.terms),
            )
        elif result.same_as and result.n:
            yield replace(result, delta=0.0, verdict="identical")
        else:
            yield result


def component_results(families: Families, pairs: list[PairResult]) -> Iterator[ComponentResult]:
    data = families.data
    amounts = {component.name: component.amounts for component in data.results.components}
    interacting = [pair.components for pair in pairs if pair.verdict in INTERACTING]
    for name, single in families.singles.items():
        gain, alone = families.latest(single).times(-data.sign), families.additions.get(name)
        kept, removed = (data.secondary[row] for row in single.rows)
        per_seed = kept.get("seconds", 0) + removed.get("seconds", 0)
        is_scored = data.examples and single.terms
        yield ComponentResult(
            name=name,
            dataset=data.dataset,
            verdict=component_verdict(gain),
            n=gain.n,
            decided_at=single.judgement.n if single.judgement.n < gain.n else None,
            gain=gain.mean,
            interval=gain.interval,
            bounds=gain.bounds,
            p=gain.p,
            seeds_to_settle=gain.seeds_to_settle,
            seconds_to_settle=gain.seeds_to_settle and (gain.seeds_to_settle - gain.n) * per_seed,
            also_off=data.variants[single.contrast.variants[0]].off or (),
            amounts=amounts[name],
            costs={key: mean - removed[key] for key, mean in kept.items() if key in removed},
            examples=changes(data.results, single.contrast, data.dataset) if is_scored else None,
            gain_alone=alone.judgement.times(data.sign).mean if alone else None,
            interacts_with=[b if a == name else a for a, b in interacting if name in (a, b)],
            more_examples=gain.examples_to_settle
            and _rounded(gain.examples_to_settle - gain.examples),
        )


def _rounded(count: int) -> int:
    """Up, to two digits."""
    unit = 10 ** max(len(str(count)) - 2, 0)
    return max(math.ceil(count / unit) * int(unit), 1)


def pair_results(families: Families) -> Iterator[PairResult]:
    data = families.data
    for pair in data.results.pairs:
        if not (judged := families.pairs.get(pair.components)):
            continue
        interaction, verdict = families.latest(judged), pair_verdict(judged.judgement, data)
        a, b = pair.components
        if verdict == "independent" and "zero" in {
            families.singles[n].judgement.outcome for n in (a, b) if n in families.singles
        }:
            verdict = "inconclusive"  # a switch that changes nothing interacts with nothing
        means = [] if interaction.mean is None else _cell_means(judged.rows, data)
        best = max(means, key=lambda mean: data.sign * mean, default=None)
        cells = zip([(a, b), (b,), (a,), ()], means, strict=False)
        yield PairResult(
            **vars(pair),
            dataset=data.dataset,
            verdict=verdict,
            n=interaction.n,
            delta=means[3] - means[0] if means else None,
            sum_of_singles=means[1] + means[2] - 2 * means[0] if means else None,
            interaction=interaction.mean,
            interval=interaction.interval,
            bounds=interaction.bounds,
            p=interaction.p,
            seeds_to_settle=interaction.seeds_to_settle,
            cells=[PairCell(keeps, mean, mean == best) for keeps, mean in cells],
            also_off=data.variants[judged.contrast.variants[0]].off or (),
            hypothesis=_hypothesis(pair.expect, verdict) if pair.expect else None,
        )


def _cell_means(rows: list[int], data: Measurements) -> list[float]:
    """Over the seeds that the interaction was judged on, so that the figures add up."""
    if not data.results.paired:
        return [data.means[row] or 0.0 for row in rows]
    seeds = [four for four in data.scores[rows].T.tolist() if math.isfinite(sum(four))]
    return [fmean(cell) for cell in zip(*seeds, strict=True)]


def _hypothesis(expect: str, verdict: str) -> Literal["held", "refuted", "open"]:
    return "open" if verdict in UNDECIDED else "held" if verdict == expect else "refuted"
