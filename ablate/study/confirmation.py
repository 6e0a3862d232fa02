"""Rerun the few components that matter at small scale at the largest one."""

from ablate.analysis.analyse import analyse
from ablate.errors import AblateError, listed
from ablate.spec.model import Spec
from ablate.study.executor import Executor
from ablate.study.ledger import Ledger
from ablate.study.stored import confirmation_plan, confirmed, remember_confirmation, whole_results


def require_scales(spec: Spec) -> None:
    if len(spec.scales) < 2:
        raise AblateError(
            f"{spec.path}: confirm needs two scales, the largest last. "
            "Add scales: {small: {epochs: 2}, full: {epochs: 40}} or the like."
        )


def confirm(executor: Executor, explored: Ledger, count: int) -> None:
    """Established effects come first, then open ones, each by size. Earlier picks are kept up."""
    ranked = sorted(
        (c for c in analyse(explored.results()).components if c.gain),
        key=lambda c: (c.verdict not in ("helps", "hurts"), -abs(c.gain or 0)),
    )
    names = list({c.name: None for c in ranked if c.verdict != "negligible"})[:count]
    earlier = [
        *confirmed(executor.store, explored.plan),
        *whole_results(executor.store, explored.plan).lapsed,
    ]
    names = list(dict.fromkeys(names + earlier))
    remember_confirmation(executor.store, explored.plan, names)
    if not names:
        executor.say(f"No component matters at scale {explored.plan.scale}.")
        return
    plan = confirmation_plan(explored.plan, names)
    executor.say(
        f"Confirming {listed(names)} at scale {plan.scale}, on seeds {listed(plan.seeds)}."
    )
    executor.complete(plan)
