"""Further metrics: their spread, and which a table shows when the spec names none."""

import math
import re

from ablate.analysis.measurements import Measurements
from ablate.analysis.stats.types import LARGEST, ROUNDING
from ablate.store.results import Run

_SHOWN = 3
# Counters and clocks differ between trials as metrics do, so only their names give them away.
_BOOKKEEPING = re.compile(
    r"(.*[/.])?(epoch|step|global_step|iter|iteration|seed)|(.*[/._])?(runtime|per_second)",
    re.IGNORECASE,
)


def secondary_stds(data: Measurements, row: int) -> dict[str, float]:
    runs = (run for run in data.runs[row].values() if run.is_scored(data.results.metric))
    scored = [{"seconds": run.seconds} | run.metrics for run in runs]
    stds = {}
    for name in data.secondary[row] if len(scored) > 1 else ():
        if len(values := [value for own in scored if (value := own.get(name)) is not None]) > 1:
            mean = math.fsum(values) / len(values)
            std = math.hypot(*(value - mean for value in values)) / math.sqrt(len(values) - 1)
            stds[name] = min(std, LARGEST) if std > ROUNDING * abs(mean) else 0.0
    return stds


def default_secondary(returned: list[str], runs: list[Run]) -> list[str]:
    sound = [run for run in runs if run.status == "ok"]
    shown = []
    for name in returned:
        varies = any(run.metrics.get(name) != sound[0].metrics.get(name) for run in sound)
        is_telling = varies or len(sound) < 2 or name in sound[0].not_finite
        shown += [name] if is_telling and not _BOOKKEEPING.fullmatch(name) else []
        if len(shown) == _SHOWN:
            break
    return shown
