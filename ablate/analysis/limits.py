"""Claims that put a limit on any metric, such as latency or cost."""

from dataclasses import replace

import numpy as np

from ablate.analysis.claims import Check, CheckStatus
from ablate.analysis.digits import Digits
from ablate.analysis.families import families_of
from ablate.analysis.judge import judge, side_of
from ablate.analysis.stats.types import Floats
from ablate.errors import AblateError, at_scale, on, suggest
from ablate.spec.model import Claim
from ablate.store.results import Measure, Results
from ablate.store.sources import with_main


def limit_checks(claim: Claim, results: Results) -> list[Check]:
    """On the full method's mean, or on what a component adds to it."""
    name = claim.metric or ""
    if name == "seconds" and results.spec.get("stages"):
        raise AblateError("seconds leaves out the time of stages. Limit a metric that you return.")
    timed = [(run, {"seconds": run.seconds} if run.seconds else {}) for run in results.runs]
    runs = [replace(run, metrics=seconds | run.metrics) for run, seconds in timed]
    if name not in (known := {m: None for run in runs for m in (*run.metrics, *run.not_finite)}):
        raise AblateError(f'A claim names no metric "{name}". {suggest(name, known)}')
    score = results.metric.diverged if name == results.metric.name else None
    is_main = results.metric.per_example and name == results.metric.name
    by_example = is_main or any(name in run.other_scores for run in runs)
    metric = Measure(name, "maximize", per_example=by_example, diverged=score)
    runs = [replace(r, status="ok", error=None) if name in r.metrics else r for r in runs]
    reread = replace(
        results,
        metric=metric,
        runs=[with_main(run, metric, results.metric) for run in runs],
        least_examples=None,
        test="paired",
        least_seeds=None,
        deterministic=results.deterministic and name != "seconds",
    )
    limits = {"at least": (claim.at_least, 1), "at most": (claim.at_most, -1)}
    limits = {words: limit for words, limit in limits.items() if limit[0] is not None}
    words = f"{claim.component} changes {name} by " if claim.component else f"{name} is "
    words += " and ".join(f"{words} {limit:g}" for words, (limit, _) in limits.items())
    checks = []
    for families in families_of(reread):
        data, terms = families.data, {families.data.full: 1.0}
        if claim.dataset not in (None, data.dataset):
            continue
        if claim.component:
            single = families.singles.get(claim.component)
            terms = {row: -weight for row, weight in single.terms.items()} if single else {}
        claimed = words + on(data.dataset) + at_scale(results.scale)
        if not terms or any(data.counts[row] < len(data.runs[row]) for row in terms):
            checks.append(Check(claimed, "missing", f"some runs have no {name}"))
            continue
        (found,) = judge(data, [terms])
        doubt = 0.0
        if data.examples:
            values = data.examples.differences(terms).values
            is_fixed, doubt = found.examples > 1 and np.ptp(values) == 0, _rare_exceptions(values)
        else:
            is_fixed = found.n > 1 and not any(data.stds[row] for row in terms)
        mean = found.mean or 0.0
        bounds = (mean, mean) if is_fixed or data.is_exact else found.interval and found.bounds
        bounds = bounds and (bounds[0] - doubt, bounds[1] + doubt)
        side = min(side_of(bounds, sign * (limit or 0), sign) for limit, sign in limits.values())
        status: CheckStatus = "holds" if side > 0 else "false" if side < 0 else "inconclusive"
        digits = Digits.fitting([mean], [], [bounds[1] - bounds[0]] if bounds else [])
        shown = bounds if doubt or found.interval else None
        evidence = digits.with_interval(mean, shown).replace("+", "")
        evidence += "" if bounds else ", with no estimate of noise"
        checks.append(Check(claimed, status, evidence))
    return checks


def _rare_exceptions(values: Floats) -> float:
    """How far examples that were never drawn could move a mean, where most have one value.

    By the rule of three, none in n still allows for 3 in n.
    """
    known = values[~np.isnan(values)]
    if not known.size:
        return 0.0
    alike = np.unique(known, return_counts=True)[1].max() / known.size
    return float(3 / values.shape[1] * alike * (np.abs(known).max() or 1.0))
