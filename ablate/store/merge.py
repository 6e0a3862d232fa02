"""Join the results of shards, provided that they come from one spec and one version of the code."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from ablate.errors import AblateError, listed
from ablate.spec.patch import ABSENT, canonical, dotted, leaves, shown
from ablate.spec.presentation import Presentation
from ablate.store.results import ExampleSet, Notice, Results, Run, code_version

# Where and how fast trials run, which changes no value.
_MACHINE_KEYS = ("name", "jobs", "gpus", "timeout", "retries", "cost", "slurm", "dask")
_IDLE_KEYS = (*_MACHINE_KEYS, *Presentation.model_fields)
_PREFERENCE = {"ok": 0, "diverged": 0, "failed": 1, "missing": 2, "left_out": 3}


def merged(parts: Mapping[Path, Results]) -> Results:
    for (one, a), (other, b) in combinations(parts.items(), 2):
        if differences := list(_differences(a, b)):
            raise AblateError(
                f"{one} and {other} can't be merged: {listed(differences, 5)}. "
                "Run every shard from the same spec and code."
            )
        theirs = b.provenance.stages
        if unlike := [k for k, own in a.provenance.stages.items() if theirs.get(k, own) != own]:
            stage = unlike[0].split()[0]
            raise AblateError(
                f"{one} and {other} can't be merged: each ran the stage {stage}, with "
                "different files, which would pass for an effect. Run the shards on one disk, or "
                "have the stage write the same files every time."
            )
    first = next(iter(parts.values()))
    metric = first.metric.name
    sets: list[ExampleSet] = []
    runs: dict[tuple[str, str | None, int | str], Run] = {}
    notices = {notice: None for part in parts.values() for notice in part.notices}
    for path, part in parts.items():
        for run in runs_among(sets, part):
            key = run.variant, run.dataset, run.seed
            rival = runs.setdefault(key, run)
            if _PREFERENCE[run.status] < _PREFERENCE[rival.status]:
                runs[key] = run
            elif run.has_result and run.metrics.get(metric) != rival.metrics.get(metric):
                words = f"{path} repeats trials with other values. The earlier file's are used."
                notices[Notice("repeated_trials", words)] = None

    files = {k: v for part in parts.values() for k, v in part.provenance.files.items()}
    packages = {k: v for part in parts.values() for k, v in part.provenance.packages.items()}
    stages = {k: v for part in parts.values() for k, v in part.provenance.stages.items()}
    code = code_version(files, packages)
    criteria = [part.criteria for part in parts.values() if part.criteria]
    return replace(
        first,
        runs=list(runs.values()),
        example_sets=sets,
        notices=list(notices),
        provenance=replace(
            first.provenance, files=files, packages=packages, stages=stages, code=code
        ),
        criteria=min(criteria, key=lambda recorded: recorded.recorded, default=None),
    )


def runs_among(sets: list[ExampleSet], results: Results) -> list[Run]:
    """The runs, pointing into `sets`, to which their own sets of examples are added."""
    places: dict[int | None, int] = {}
    for at, own in enumerate(results.example_sets):
        known = [(other.ids, other.groups, other.labels) for other in sets]
        place = places[at] = [*known, key := (own.ids, own.groups, own.labels)].index(key)
        if place == len(sets):
            sets.append(own)
        else:  # a column that differs between shards is an output
            other = sets[place]
            columns = {
                n: column for n, column in own.columns.items() if other.columns.get(n) == column
            }
            sets[place] = replace(own, columns=columns, inputs=own.inputs | other.inputs)
    return [replace(run, example_set=places.get(run.example_set)) for run in results.runs]


def _differences(a: Results, b: Results) -> Iterator[str]:
    if a.scale != b.scale:
        yield f"the scale is {a.scale} and {b.scale}"
    if a.tuning != b.tuning:
        yield "they were tuned apart"
    specs = [
        {key: value for key, value in leaves(part.spec) if key[0] not in _IDLE_KEYS}
        for part in (a, b)
    ]
    ignored = tuple(f"config.{name}." for name in a.spec.get("ignore", ()))
    for key in (key for key in specs[0] | specs[1] if not f"{dotted(key)}.".startswith(ignored)):
        values = [spec.get(key, ABSENT) for spec in specs]
        if canonical(values[0]) != canonical(values[1]):
            yield f"the spec's {dotted(key)} is {shown(values[0])} and {shown(values[1])}"
    if specs[0] == specs[1] and a.variants != b.variants:
        yield "the components are in another order"
    one, other = a.provenance, b.provenance
    for name, digest in (one.files | one.examples).items():
        if (other.files | other.examples).get(name, digest) != digest:
            yield f"{name} differs"
    for name, version in one.packages.items():
        if other.packages.get(name, version) != version:
            yield f"{name} is {version} and {other.packages[name]}"
