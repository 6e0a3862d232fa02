"""What has been edited since a results file was written, if its study is here to ask."""

from collections.abc import Iterator
from pathlib import Path

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.spec.load import load_spec
from ablate.spec.model import Spec
from ablate.store.results import Results
from ablate.store.trials import TrialStore
from ablate.store.trials.digests import MISSING, Digests
from ablate.study.stored import spec_as_json

_CHOSEN_AFTERWARDS = ("name", "goal", "margin")  # of the metric: they change no value


def edits_since(results: Results, file: Path, given: Spec | None = None) -> list[str]:
    """`given` is a spec that the user named. One with nothing to run only holds claims."""
    if results.origin == "imported":
        return []
    if given and (given.entry or given.command):
        return _edits(results, given)
    edits = []
    if given and given.config and spec_as_json(given)["config"] != results.spec.get("config"):
        edits.append(f"the config in {given.path} differs")
    places = (folder / (results.spec_path or "") for folder in (file.parent, Path()))
    if path := next(filter(Path.is_file, places), None):
        try:
            spec = load_spec(path, needs_entry=False)
        except AblateError:
            return [*edits, f"{path} can't be read now"]
        edits += _edits(results, spec) if spec.name == results.name else []
    return edits


def _edits(results: Results, spec: Spec) -> list[str]:
    edits = [*_settings(results, spec)]
    for part in [results, *results.at_largest_scale()]:
        edits += [*_trials(part, spec, is_whole=part is results), *_files(part, spec)]
    return [*dict.fromkeys(edits)]


def _settings(results: Results, spec: Spec) -> Iterator[str]:
    then, now = dict(results.spec), spec_as_json(spec)
    for fields in (then, now):
        metric = fields.get("metric", {})
        fields["metric"] = {k: v for k, v in metric.items() if v and k not in _CHOSEN_AFTERWARDS}
    changed = [key for key in ("metric", "output") if then.get(key) != now.get(key)]
    changed += ["seeds"] * (spec.seed_list != results.seeds)
    changed += ["metric"] * (spec.metric.diverged != results.metric.diverged)
    changed += ["deterministic"] * (spec.deterministic != results.deterministic)
    return (f"{key} in {spec.path} changed" for key in changed)


def _trials(results: Results, spec: Spec, *, is_whole: bool) -> Iterator[str]:
    if results.scale not in (spec.scales or [None]):
        yield f"the scales in {spec.path} changed"
        return
    runs = {(run.variant, run.dataset): run for run in results.runs}
    for arm in Plan(spec, results.scale).arms:
        if run := runs.get((arm.variant.name, arm.dataset)):
            if run.trial != arm.trial(int(run.seed)).id:
                yield f"the config or the command in {spec.path} changed"
        elif is_whole:
            yield f"{spec.path} has further variants"


def _files(results: Results, spec: Spec) -> Iterator[str]:
    """Away from its trial store, a study may well lack its data and packages."""
    store, digests = TrialStore(spec), Digests(str(spec.folder))
    codes = {run.code for run in results.runs if run.has_result and run.code}
    if all(store.version(code).python for code in codes):
        yield from filter(None, map(store.edits_since, sorted(codes)))
        return
    for key, recorded in results.provenance.files.items():
        digest = digests.of(key)
        if digest != recorded and (digest != MISSING or key.endswith(".py")):
            yield f"{key} changed"
