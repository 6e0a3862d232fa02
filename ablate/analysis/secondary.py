"""Which further metrics a table shows when the spec names none."""

import re

from ablate.store.results import Run

_SHOWN = 3
# Counters and clocks differ between trials as metrics do, so only their names give them away.
_BOOKKEEPING = re.compile(
    r"(.*[/.])?(epoch|step|global_step|iter|iteration|seed)|(.*[/._])?(runtime|per_second)",
    re.IGNORECASE,
)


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
