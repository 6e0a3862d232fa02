"""Each variant's mean curve over its seeds."""

from collections.abc import Iterator

import numpy as np

from ablate.analysis.measurements import Measurements
from ablate.analysis.report import MeanCurve


def mean_curves(data: Measurements) -> Iterator[MeanCurve]:
    """Only where every seed has a value, since the seeds that last longest are a biased sample.

    Of adaptive seeds, only the first round's count, since those alone are common to all variants.
    """
    seeds = set(data.seeds[: data.results.least_seeds])
    for name, runs in zip(data.names, data.runs, strict=True):
        curves = [r.curve for seed, r in runs.items() if seed in seeds and r.has_result and r.curve]
        if not curves or len({curve.axis for curve in curves}) > 1:
            continue
        first, last = max(c.steps[0] for c in curves), min(c.steps[-1] for c in curves)
        shared = ([step for step in c.steps if first <= step <= last] for c in curves)
        if not (steps := max(shared, key=len)):
            continue
        values = np.array([np.interp(steps, c.steps, np.array(c.values, float)) for c in curves])
        with np.errstate(over="ignore", invalid="ignore"):
            means, stds = values.mean(axis=0), values.std(axis=0, ddof=len(curves) > 1)
        known = np.isfinite(stds).tolist()
        means, stds = (
            [value if is_known else None for value, is_known in zip(own, known, strict=True)]
            for own in (means.tolist(), stds.tolist())
        )
        yield MeanCurve(name, data.dataset, len(curves), curves[0].axis, steps, means, stds)
