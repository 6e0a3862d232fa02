"""Each trial's raw values, flat enough for a data frame."""

import math
from typing import Any

from ablate.store.results import Results


def run_rows(results: Results) -> list[dict[str, Any]]:
    """All have the same keys. Variants that share a trial each have a row, with one `trial`."""
    metrics = {results.metric.name: None}
    metrics |= {name: None for run in results.runs for name in (*run.metrics, *run.not_finite)}
    names = [component.name for component in results.components]
    switches = {
        v.name: {f"with_{name}": None if v.off is None else name not in v.off for name in names}
        for v in results.variants
    }
    rows = []
    for run in results.runs:
        first = {
            "variant": run.variant,
            "dataset": run.dataset,
            "seed": run.seed,
            "status": run.status,
        }
        last = {
            "seconds": run.seconds,
            "error": run.error,
            "trial": run.trial,
            **switches[run.variant],
        }
        values = dict.fromkeys(run.not_finite, math.nan) | run.metrics
        taken = first.keys() | last.keys()
        own = {f"metric_{name}" if name in taken else name: values.get(name) for name in metrics}
        rows.append(first | own | last)
    return rows
