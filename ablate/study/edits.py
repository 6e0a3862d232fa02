"""What has been edited since a results file was written, if its study is here to ask."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ablate.errors import AblateError, listed
from ablate.plan.plan import Plan
from ablate.spec.load import load_spec
from ablate.spec.model import Spec
from ablate.store.results import Results
from ablate.store.trials import TrialStore
from ablate.store.trials.digests import MISSING, Digests
from ablate.study.stages import stage_lookups
from ablate.study.stored import spec_as_json, stored_ledger


def edits_since(results: Results, file: Path, given: Spec | None = None) -> list[str]:
    """`given` is a spec that the user named. One with nothing to run only holds claims."""
    if results.origin == "imported":
        return []
    if given and (given.entry or given.command):
        return _edits(results, given, spec_as_json(given))
    edits = []
    if given and given.config and spec_as_json(given)["config"] != results.spec.get("config"):
        edits.append(f"the config in {given.path} differs")
    if path := own_spec_file(results, file):
        try:
            spec = load_spec(path, needs_entry=False)
        except AblateError:
            return [*edits, f"{path} can't be read now"]
        if spec.name == results.name:
            now, criteria = spec_as_json(spec), () if given else ("claims", "metric", "test")
            edits += (
                f"{key} in {path} changed"
                for key in criteria
                if now.get(key) != results.spec.get(key)
            )
            edits += _edits(results, spec, now)
    return [*dict.fromkeys(edits)]


def warn_of_edits(results: Results, file: Path, say: Callable[[str], object]) -> None:
    if edits := edits_since(results, file):
        say(f"Since these results, {listed(edits, 3)}. Run the study again.")


def own_spec_file(results: Results, file: Path) -> Path | None:
    places = (folder / (results.spec_path or "") for folder in (file.parent, Path()))
    return next(filter(Path.is_file, places), None)


def _edits(results: Results, spec: Spec, now: dict[str, Any]) -> list[str]:
    """`now` is the spec as results.json would hold it."""
    edits = [*_settings(results, spec, now)]
    if (results.tuning and [*results.tuning.over]) != (spec.tune and [*spec.tune.over]) or (
        results.spec.get("tune") != now.get("tune")
    ):
        return [*edits, f"tune in {spec.path} changed"]
    for part in [results, *results.at_largest_scale()]:
        edits += [*_trials(part, spec, is_whole=part is results), *_files(part, spec)]
        edits += [*_stages(part, spec), *_examples(part, spec)]
    return [*dict.fromkeys(edits)]


def _settings(results: Results, spec: Spec, now: dict[str, Any]) -> Iterator[str]:
    then = results.spec
    changed = [
        key
        for key in ("output", "deterministic", "examples")
        if _counted(then, key) != _counted(now, key)
    ]
    changed += ["metric"] * (_how_values_are_read(then) != _how_values_are_read(now))
    changed += ["seeds"] * (spec.seed_list != results.seeds)
    return (f"{key} in {spec.path} changed" for key in changed)


def _counted(spec: dict[str, Any], key: str) -> Any:
    value = spec.get(key)
    return value | {"concurrency": 1} if key == "examples" and value else value


def _how_values_are_read(spec: dict[str, Any]) -> dict[str, Any]:
    settings = spec.get("metric", {}).items()
    return {key: value for key, value in settings if key not in ("name", "goal", "margin")}


def _trials(results: Results, spec: Spec, *, is_whole: bool) -> Iterator[str]:
    if results.scale not in (spec.scales or [None]):
        yield f"the scales in {spec.path} changed"
        return
    runs = {(run.variant, run.dataset): run for run in results.runs}
    chosen = {(s.variant, s.dataset): s.chosen for s in results.searches}
    for arm in Plan(spec, results.scale).arms:
        if run := runs.get(key := (arm.variant.name, arm.dataset)):
            trial = (arm.at(chosen[key]) if chosen else arm).trial(int(run.seed))
            if run.trial not in (trial.id, *trial.former_ids, *(p.id for p in trial.precursors)):
                yield f"the config or the command in {spec.path} changed"
        elif is_whole:
            yield f"{spec.path} has further variants"


def _examples(results: Results, spec: Spec) -> Iterator[str]:
    if results.scale in (spec.scales or [None]):
        for file in (portion.file for portion in Plan(spec, results.scale).portions.values()):
            recorded = results.provenance.examples.get(file.name)
            if not recorded or (file.path.exists() and file.ordered.digest != recorded):
                yield f"{file.name} changed"


def _stages(results: Results, spec: Spec) -> Iterator[str]:
    if not spec.stages or results.scale not in (spec.scales or [None]):
        return
    store = TrialStore(spec)
    stages = stage_lookups(stored_ledger(store, Plan(spec, results.scale)).lookups).values()
    codes = {found.record.code for found in stages if found.record and found.record.output}
    yield from filter(None, map(store.edits_since, sorted(codes)))


def _files(results: Results, spec: Spec) -> Iterator[str]:
    """Away from its trial store, a study may well lack its data and packages."""
    store, digests = TrialStore(spec), Digests(str(spec.folder))
    codes = {run.code for run in results.runs if run.has_result and run.code}
    codes |= {r.code for search in results.searches for r in search.runs if r.code and not r.error}
    if all(store.version(code).python for code in codes):
        yield from filter(None, map(store.edits_since, sorted(codes)))
        if not spec.stages:  # which may have run again since
            return
    for key, recorded in results.provenance.files.items():
        digest = digests.of(key)
        if digest != recorded and (digest != MISSING or key.endswith(".py")):
            yield f"{key} changed"
