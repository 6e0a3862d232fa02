"""Put judged contrasts into a report's words: rows, components and pairs."""

import math
from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import Literal

from ablate.analysis.evidence import Evidence
from ablate.analysis.questions import Answer, Questions
from ablate.analysis.report import (
    ComponentResult,
    ComponentVerdict,
    PairCell,
    PairResult,
    PairVerdict,
    RowVerdict,
    VariantResult,
)
from ablate.analysis.stats.types import Judgement, Outcome

_OPPOSITE: dict[Outcome, Outcome] = {"positive": "negative", "negative": "positive"}
# Keyed by the outcome once it is turned so that positive is good.
COMPONENT_VERDICTS: dict[Outcome, ComponentVerdict] = {
    "positive": "helps",
    "negative": "hurts",
    "negligible": "negligible",
    "zero": "identical",
    "inconclusive": "inconclusive",
    "unmeasured": "unmeasured",
}
_ROW_VERDICTS: dict[Outcome, RowVerdict] = {
    "positive": "better",
    "negative": "worse",
    "negligible": "negligible",
    "zero": "identical",
    "inconclusive": "inconclusive",
    "unmeasured": "unmeasured",
}
_PAIR_VERDICTS: dict[Outcome, PairVerdict] = {
    "positive": "complementary",
    "negative": "redundant",
    "negligible": "independent",
    "inconclusive": "inconclusive",
    "unmeasured": "unmeasured",
}


def turned(judgement: Judgement, sign: int) -> Judgement:
    """The judgement on the contrast times `sign`."""
    if sign > 0 or judgement.mean is None:
        return judgement
    interval = judgement.interval and (-judgement.interval[1], -judgement.interval[0])
    outcome = _OPPOSITE.get(judgement.outcome, judgement.outcome)
    return replace(judgement, outcome=outcome, mean=0.0 - judgement.mean, interval=interval)


def pair_verdict(judgement: Judgement, evidence: Evidence) -> PairVerdict:
    outcome = turned(judgement, evidence.sign).outcome
    if outcome != "zero":
        return _PAIR_VERDICTS[outcome]
    if not evidence.has_yardstick:
        return "unmeasured"
    return "independent" if evidence.margin else "inconclusive"


def other_means(evidence: Evidence) -> list[dict[str, float]]:
    """Each row's mean of every secondary metric, with its duration under "seconds"."""
    means = []
    for runs in evidence.runs:
        values = defaultdict(list)
        for run in runs.values():
            if run.status == "ok":
                if run.seconds is not None and "seconds" not in run.metrics:
                    values["seconds"].append(run.seconds)
                for name, value in run.metrics.items():
                    values[name].append(value)
        values.pop(evidence.results.metric.name, None)
        means.append({name: fmean(numbers) for name, numbers in values.items()})
    return means


def variant_results(questions: Questions, others: list[dict[str, float]]) -> list[VariantResult]:
    evidence, results = questions.evidence, []
    for variant in evidence.variants:
        row = evidence.row[variant.name]
        result = VariantResult(
            name=variant.name,
            dataset=evidence.dataset,
            kind=variant.kind,
            subject=variant.subject,
            off=variant.off,
            changes=variant.changes,
            amount=variant.amount,
            same_as=evidence.names[row] if evidence.names[row] != variant.name else None,
            n=evidence.counts[row],
            failed=sum(run.status == "failed" for run in evidence.runs[row].values()),
            mean=evidence.means[row],
            std=evidence.stds[row],
            seconds=others[row].get("seconds"),
            secondary={name: mean for name, mean in others[row].items() if name != "seconds"},
        )
        if row != evidence.full:
            _compare_with_full(result, questions.deltas[row], evidence)
        elif result.same_as and result.n:
            result.delta, result.verdict = 0.0, "identical"
        results.append(result)
    return results


def _latest(answer: Answer, evidence: Evidence) -> Judgement:
    """A verdict from the round that decided it, with figures from any seeds bought since."""
    decided = answer.judgement
    if not evidence.results.least_seeds or len(evidence.by_seed(answer.contrast)) <= decided.n:
        return decided
    (now,) = evidence.judge([answer.contrast])
    return replace(decided, n=now.n, mean=now.mean, interval=now.interval, p=now.p)


def _compare_with_full(result: VariantResult, answer: Answer, evidence: Evidence) -> None:
    judgement = _latest(answer, evidence)
    result.seed_deltas = evidence.by_seed(answer.contrast)
    result.delta, result.interval, result.p = judgement.mean, judgement.interval, judgement.p
    result.within_spread = evidence.within_spread(answer.contrast, judgement.mean)
    result.verdict = _ROW_VERDICTS[turned(judgement, evidence.sign).outcome]
    result.seeds_to_settle = judgement.seeds_to_settle


def component_results(
    questions: Questions, others: list[dict[str, float]]
) -> list[ComponentResult]:
    evidence, results = questions.evidence, []
    amounts = {part.name: part.amounts for part in evidence.results.components}
    for name, answer in questions.removals.items():
        gain = turned(_latest(answer, evidence), -evidence.sign)
        kept, removed = (others[r] for r in evidence.rows_of(evidence.structure.removal(name)))
        result = ComponentResult(
            name=name,
            dataset=evidence.dataset,
            verdict=COMPONENT_VERDICTS[gain.outcome],
            n=gain.n,
            decided_at=answer.judgement.n if answer.judgement.n < gain.n else None,
            gain=gain.mean,
            interval=gain.interval,
            p=gain.p,
            seeds_to_settle=gain.seeds_to_settle,
            also_off=evidence.structure.ordered(evidence.structure.dependents[name]),
            amounts=amounts[name],
            costs={key: mean - removed[key] for key, mean in kept.items() if key in removed},
        )
        if name in questions.additions:
            result.gain_alone = turned(questions.additions[name].judgement, evidence.sign).mean
        if evidence.examples and answer.contrast:
            weights = {row: -evidence.sign * weight for row, weight in answer.contrast.items()}
            result.examples = evidence.examples.changes(weights)
        results.append(result)
    return results


def pair_results(questions: Questions) -> list[PairResult]:
    evidence, results = questions.evidence, []
    for pair in evidence.results.pairs:
        if pair.components not in questions.interactions:
            continue
        answer = questions.interactions[pair.components]
        judgement, verdict = _latest(answer, evidence), pair_verdict(answer.judgement, evidence)
        means = _cell_means(questions.pair_rows[pair.components], judgement, evidence)
        best = max(means, key=lambda mean: evidence.sign * mean, default=None)
        a, b = pair.components
        cells = zip([(a, b), (b,), (a,), ()], means, strict=False)
        results.append(
            PairResult(
                components=pair.components,
                dataset=evidence.dataset,
                verdict=verdict,
                n=judgement.n,
                delta=means[3] - means[0] if means else None,
                sum_of_singles=means[1] + means[2] - 2 * means[0] if means else None,
                interaction=judgement.mean,
                interval=judgement.interval,
                p=judgement.p,
                seeds_to_settle=judgement.seeds_to_settle,
                cells=[PairCell(keeps, mean, mean == best) for keeps, mean in cells],
                also_off=evidence.structure.ordered(evidence.structure.pair_cells(a, b)[0]),
                expect=pair.expect,
                because=pair.because,
                hypothesis=_hypothesis(pair.expect, verdict),
            )
        )
    return results


def _cell_means(rows: list[int], judgement: Judgement, evidence: Evidence) -> list[float]:
    """Over the seeds that the interaction was judged on, so that the figures add up."""
    if judgement.mean is None:
        return []
    if not evidence.paired:
        return [evidence.means[row] or 0.0 for row in rows]
    seeds = [four for four in evidence.scores[rows].T.tolist() if math.isfinite(sum(four))]
    return [fmean(cell) for cell in zip(*seeds, strict=True)]


def _hypothesis(expect: str | None, verdict: str) -> Literal["held", "refuted", "open"] | None:
    if expect is None:
        return None
    if verdict in ("inconclusive", "unmeasured"):
        return "open"
    return "held" if verdict == expect else "refuted"
