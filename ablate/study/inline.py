"""Run a study in this process, for notebooks and debuggers."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ablate.errors import AblateError
from ablate.plan.plan import Plan, PlannedRun
from ablate.run.inline import InlineCaller
from ablate.spec.load import SpecSource, load_spec
from ablate.store.results import Notice
from ablate.store.trials import Lookup
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.records import LACKS
from ablate.store.trials.sheets import lookup_of
from ablate.study.ledger import distinct_trials, gather
from ablate.study.notebook import StudyReport, outside_running_loop
from ablate.study.stored import spec_as_json


def run_inline(spec: SpecSource, function: Callable[..., Any] | None = None) -> StudyReport:
    """Run the study of `spec` (a path or a dict) on `function`, or else on the spec's `entry`.

    Nothing is stored or printed, trials are not isolated, and the function's exceptions propagate.
    An interrupt gives the report on the trials that have finished.
    """
    loaded = load_spec(spec, needs_entry=function is None)
    if (function is None and loaded.entry is None) or any(
        s.command for s in loaded.stages.values()
    ):
        raise AblateError("run_inline calls a function, not a command. Use `ablate run`.")
    with outside_running_loop(), InlineCaller(loaded, function) as caller:
        done: dict[str, Lookup] = {}

        def call(_: Plan, planned: list[PlannedRun]) -> dict[str, Lookup]:
            for trial in distinct_trials(planned):
                if trial.portion:
                    done[trial.id] = lookup_of(caller.answer(trial), loaded, Attempt())
                elif trial.id not in done:
                    record = caller.call(trial)
                    if not done and (record.error or "").startswith(LACKS):
                        raise AblateError(f"{trial.label}: {record.error}")
                    stages = tuple((stage, Lookup("ok")) for stage in trial.needs)
                    done[trial.id] = Lookup(
                        "failed" if record.error else "ok", record, stages=stages
                    )
            return done

        def finished(_: Plan, planned: list[PlannedRun]) -> dict[str, Lookup]:
            return {
                trial.id: lookup_of(caller.answered(trial), loaded, Attempt())
                if trial.portion
                else done.get(trial.id, Lookup("missing"))
                for trial in distinct_trials(planned)
            }

        notices = []
        try:
            ledger = gather(Plan(loaded), call)
        except KeyboardInterrupt:
            ledger = gather(Plan(loaded), finished)
            if not ledger.records:
                raise
            notices = [Notice("interrupted", "The study was interrupted, so this is only a part.")]
            warnings.warn(notices[0].message, stacklevel=2)
    results = ledger.readable_results()
    notices += results.notices
    return StudyReport.of(replace(results, spec=spec_as_json(loaded), notices=notices))
