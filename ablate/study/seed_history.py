"""Whether a study's seeds were chosen before its results could be seen."""

from collections.abc import Iterator

from ablate.errors import counted, listed
from ablate.plan.plan import Plan
from ablate.store.results import Notice
from ablate.store.trials import TrialStore
from ablate.study.history import note_name
from ablate.study.lineage import look_up


def _note(plan: Plan) -> str:
    return note_name("seeds", plan.spec.name, plan.scale)


def _described(first: list[int], most: int) -> str:
    if most > len(first):
        return f"{len(first):,} to {most:,} adaptive seeds from {first[0]}"
    is_usual = first == list(range(most))
    return counted(most, "seed") if is_usual else f"the seeds {listed(first)}"


def record_seeds(store: TrialStore, plan: Plan, *, keeps_stale: bool) -> None:
    """Before trials run. The record stands for as long as results on its seeds do."""
    now, then = [plan.first_seeds, len(plan.seeds)], store.read_note(_note(plan))
    if now != then and not (then and _could_be_tested(store, plan, then[0], keeps_stale)):
        store.write_note(_note(plan), now)


def _could_be_tested(
    store: TrialStore, plan: Plan, seeds: list[int], if_stale: bool = False
) -> bool:
    if plan.arms[0].is_waiting:
        return False
    lookups = look_up(store, plan, [(plan.arms[0], seed) for seed in seeds]).values()
    return sum(found.state == "ok" or (if_stale and found.is_keepable) for found in lookups) > 1


def seed_notices(store: TrialStore, plan: Plan) -> Iterator[Notice]:
    first, most = store.read_note(_note(plan)) or ([], 0)
    is_changed = bool(first) and (set(first), most) != (set(plan.first_seeds), len(plan.seeds))
    if is_changed and _could_be_tested(store, plan, first):
        yield Notice(
            "seeds_changed",
            f"The seeds were changed after results existed, from {_described(first, most)} to "
            f"{_described(plan.first_seeds, len(plan.seeds))}. If those results led to the "
            "change, false claims are likelier than 5%.",
        )
