"""Find the output of the trials that a user asks about."""

from collections.abc import Iterator
from typing import NamedTuple

from ablate.errors import AblateError, suggest
from ablate.plan.plan import Plan
from ablate.plan.trial import Trial
from ablate.store.trials import TrialStore
from ablate.study.activity import active_trials
from ablate.study.ledger import distinct_trials
from ablate.study.stages import stage_lookups
from ablate.study.stored import stored_ledger


class Started(NamedTuple):
    trial: Trial
    state: str
    error: str | None

    @property
    def heading(self) -> str:
        outcome = self.error if self.state == "failed" else self.state
        return f"{self.trial.label}, seed {self.trial.seed}: {outcome}"


def started_trials(
    plan: Plan, variant: str | None, seed: int | None, dataset: str | None, *, so_far: bool = False
) -> list[Started]:
    store = TrialStore(plan.spec)
    ledger = stored_ledger(store, plan)
    for noun, name, known in (
        ("variant", variant, [*(v.name for v in ledger.plan.variants), *plan.spec.stages]),
        ("data set", dataset, list(plan.spec.datasets)),
    ):
        if name is not None and name not in known:
            raise AblateError(f'The study has no {noun} "{name}". {suggest(name, known)}')
    lookups = ledger.lookups | stage_lookups(ledger.lookups)
    is_stage = variant in plan.spec.stages
    states: dict[str, str] = {id_: lookup.state for id_, lookup in lookups.items()}
    states |= {i: "unfinished" for i, f in lookups.items() if f.record and f.state == "missing"}
    states |= {id_: state for id_, state in active_trials(store).items() if state == "running"}
    # Tuning runs are meant by their seed, or with `so_far` until the variant has other trials.
    begun = {a.variant.name for a, s in ledger.planned if states[a.trial(s).id] != "missing"}
    tuning = [
        (a, s) for a, s in ledger.tuning if s == seed or (so_far and a.variant.name not in begun)
    ]
    trials = distinct_trials(
        (arm, own_seed)
        for arm, own_seed in [*tuning, *ledger.planned]
        if (is_stage or variant in (None, arm.variant.name))
        and seed in (None, own_seed)
        and dataset in (None, arm.dataset)
    )
    found: dict[str, Trial] = {}
    for trial in trials:
        # A trial that waits for a stage, or that failed with it, has no log of its own.
        blocking = [need for need in trial.needs if states[need.id] in ("failed", "running")][:1]
        for own in (
            [n for n in trial.needs if n.stage == variant] if is_stage else blocking or [trial]
        ):
            found.setdefault(own.id, own)
    trials = [trial for trial in found.values() if states[trial.id] != "missing"]
    if not trials:
        raise AblateError("No such trial has started. `ablate status` shows those that have.")
    return [Started(trial, states[trial.id], lookups[trial.id].reason) for trial in trials]


def find_logs(
    plan: Plan, variant: str | None, seed: int | None, dataset: str | None
) -> Iterator[tuple[str, bytes]]:
    """Headings and logs. With no variant named, just the trial that is most likely meant."""
    trials, store = started_trials(plan, variant, seed, dataset, so_far=True), TrialStore(plan.spec)
    if variant is None:
        urgent = [own for state in ("failed", "running") for own in trials if own.state == state]
        trials = urgent[:1] or trials[-1:]
    for started in trials:
        log = store.log_of(started.trial)
        content = log.read_bytes() if log else b""
        yield started.heading + ("" if content else ", no output"), content
