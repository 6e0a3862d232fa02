"""What a study remembers beside its trials: drop criteria, start-up time, earlier ablations."""

import hashlib
from dataclasses import asdict, replace
from datetime import UTC, datetime

from ablate.spec.model import Spec
from ablate.store.contrasts import ablated, without_extras
from ablate.store.results import Criteria, Results
from ablate.store.results_file import from_json_types, to_json_types
from ablate.store.trials import TrialStore


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def note_name(topic: str, *owners: str | None) -> str:
    return f"{topic}-{hashlib.sha256(repr(owners).encode()).hexdigest()[:12]}"


def recorded_criteria(store: TrialStore, spec: Spec) -> Criteria | None:
    fields = store.read_note(note_name("criteria", spec.name))
    return Criteria(**fields) if fields else None


def record_criteria(store: TrialStore, spec: Spec, *, after_results: bool) -> None:
    """Called before a trial runs. They may be revised until the study has a result."""
    has_results = after_results or store.read_note(note_name("startup", spec.name)) is not None
    if not has_results or recorded_criteria(store, spec) is None:
        hypotheses = {"+".join(sorted(p.components)): str(p.expect) for p in spec.pairs if p.expect}
        metric = spec.metric
        criteria = Criteria(
            now(), metric.name, metric.goal, metric.margin, hypotheses, after_results, metric.point
        )
        store.write_note(note_name("criteria", spec.name), asdict(criteria))


def startup_seconds(store: TrialStore, spec: Spec) -> float:
    """How long the last run with a result took to get its first trial going."""
    return float(store.read_note(note_name("startup", spec.name)) or 0.0)


def record_startup(store: TrialStore, spec: Spec, seconds: float) -> None:
    store.write_note(note_name("startup", spec.name), round(seconds, 3))


def remembered_ablations(store: TrialStore, study: str, scale: str | None) -> list[Results]:
    snapshots = store.read_note(note_name("ablations", study, scale)) or []
    return [from_json_types(fields, store.root) for fields in snapshots]


def earlier_ablations(store: TrialStore, results: Results) -> list[Results]:
    """The latest stored ablation of each component that `results` lacks, newest first."""
    wanted = {part.name for part in results.components} - ablated(results)
    earlier = []
    for old in remembered_ablations(store, results.name, results.scale) if wanted else []:
        if names := wanted & ablated(old):
            earlier.append(replace(old, latest_for=sorted(names)))
            wanted -= names
    return earlier


def remember_ablations(store: TrialStore, results: Results) -> None:
    """Keep the singles of `results`, and those of its earlier ones, for after the code moves on."""
    if not ablated(results):
        return
    snapshots = [to_json_types(one) for one in (without_extras(results), *results.earlier)]
    store.write_note(note_name("ablations", results.name, results.scale), snapshots)
