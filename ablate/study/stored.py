"""A study as the trial store has it now, with its provenance. Nothing here runs a trial."""

import platform
import subprocess
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import ablate
from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.spec.model import Spec
from ablate.spec.patch import tagged
from ablate.spec.secrets import redactor_for
from ablate.store.contrasts import ablated
from ablate.store.results import Provenance, Results, code_version
from ablate.store.trials import TrialStore
from ablate.study.history import (
    earlier_ablations,
    note_name,
    now,
    recorded_criteria,
    remembered_ablations,
)
from ablate.study.ledger import Ledger, gather
from ablate.study.lineage import look_up
from ablate.study.seed_history import seed_notices
from ablate.study.tuning import Memory

_HOLD_CONFIG_VALUES = {"config", "components", "datasets", "scales", "tune", "variants"}


def stored_ledger(store: TrialStore, plan: Plan) -> Ledger:
    """With adaptive seeds, this replays the rounds as far as stored trials reach."""
    source = partial(look_up, store)
    return gather(plan, source, Memory(store, source))


def whole_results(store: TrialStore, plan: Plan, left_out: Collection[str] = ()) -> Results:
    """A plan's results, along with what is stored of other scales and earlier code."""
    ledger = stored_ledger(store, plan)
    spec, results = plan.spec, _with_provenance(store, ledger, left_out)
    others = [Plan(spec, scale) for scale in spec.scales if scale != ledger.plan.scale]
    names = confirmed(store, plan)
    results = replace(
        results,
        spec=spec_as_json(spec),
        notices=[*results.notices, *seed_notices(store, ledger.plan)],
        criteria=recorded_criteria(store, spec),
        untuned=_untuned(store, plan) if spec.tune else None,
        confirmation=_if_any_ran(store, confirmation_plan(plan, names)) if names else None,
        other_scales=[found for plan in others if (found := _if_any_ran(store, plan))],
        earlier=earlier_ablations(store, results),
    )
    holding = set().union(*map(ablated, results.at_largest_scale()))
    lapsed = [name for name in tried_at_largest_scale(store, plan) if name not in holding]
    return replace(results, lapsed=lapsed)


def _untuned(store: TrialStore, plan: Plan) -> Results | None:
    try:
        ledger = stored_ledger(store, Plan(plan.spec.model_copy(update={"tune": None}), plan.scale))
    except AblateError:  # it can't run without its tuned keys
        return None
    results = ledger.results()
    has_deltas = {run.variant for run in results.runs if run.has_result} > {results.reference}
    return results if has_deltas else None


def confirmation_plan(explored: Plan, components: list[str]) -> Plan:
    """The components' singles at the largest scale, on fresh seeds."""
    variants = explored.singles_of(components)
    seeds = explored.fresh_seeds(len(explored.first_seeds))
    return Plan(explored.spec, list(explored.spec.scales)[-1], variants, seeds)


def remember_confirmation(store: TrialStore, explored: Plan, components: list[str]) -> None:
    store.write_note(note_name("confirmed", explored.spec.name, explored.scale), components)


def confirmed(store: TrialStore, explored: Plan) -> list[str]:
    """Every component that `confirm` has picked so far, so that no refutation is forgotten."""
    if len(explored.spec.scales) < 2:
        return []
    names = store.read_note(note_name("confirmed", explored.spec.name, explored.scale)) or []
    return [name for name in names if name in explored.components]


def tried_at_largest_scale(store: TrialStore, explored: Plan) -> list[str]:
    names, spec = set(confirmed(store, explored)), explored.spec
    if spec.scales and (largest := [*spec.scales][-1]) != explored.scale:
        names = names.union(*map(ablated, remembered_ablations(store, spec.name, largest)))
    return [name for name in explored.components if name in names]


def _if_any_ran(store: TrialStore, plan: Plan) -> Results | None:
    ledger = stored_ledger(store, plan)
    has_run = ledger.records.keys() & {arm.trial(seed).id for arm, seed in ledger.planned}
    return _with_provenance(store, ledger) if has_run else None


def _with_provenance(store: TrialStore, ledger: Ledger, left_out: Collection[str] = ()) -> Results:
    used = (pair for lookup in ledger.lookups.values() for pair in lookup.stages)
    stages = {(s.stage, s.id): f.record for s, f in used if f.record and f.state == "ok"}
    codes = {r.code for r in [*ledger.records.values(), *stages.values()] if r.error is None}
    versions = [store.version(code) for code in sorted(codes) if code]
    files = dict(sorted(item for version in versions for item in version.files.items()))
    packages = dict(sorted(item for version in versions for item in version.packages.items()))
    commit = _git_commit(ledger.plan.spec.folder)
    provenance = Provenance(
        created=now(),
        ablate=ablate.__version__,
        python=versions[0].python if versions else platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        git_commit=commit and commit.removesuffix("-dirty"),
        git_dirty=commit.endswith("-dirty") if commit else None,
        code=code_version(files, packages),
        files=files,
        packages=packages,
        examples={p.file.name: p.file.ordered.digest for p in ledger.plan.portions.values()},
        stages={
            f"{name} {id_}": record.output
            for (name, id_), record in stages.items()
            if not ledger.plan.spec.stages[name].seeded
        },
    )
    return replace(ledger.readable_results(left_out), provenance=provenance)


@cache
def _git_commit(folder: Path) -> str | None:
    command = ["git", "describe", "--always", "--dirty", "--abbrev=64", "--exclude=*"]
    try:
        described = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    return described.stdout.strip() or None


def spec_as_json(spec: Spec) -> dict[str, Any]:
    settings = spec.model_dump(by_alias=True, exclude_unset=True, include=_HOLD_CONFIG_VALUES)
    rest = spec.model_dump(mode="json", exclude_unset=True, exclude=_HOLD_CONFIG_VALUES)
    fields: dict[str, Any] = redactor_for(spec).tree(
        rest | {key: tagged(value) for key, value in settings.items()}
    )
    return fields
