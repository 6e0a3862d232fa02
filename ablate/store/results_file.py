"""Reading and writing results.json."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import count
from operator import contains
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ablate.errors import AblateError
from ablate.spec.problems import place
from ablate.store.results import ExampleSet, Results, Run
from ablate.store.trials.layout import RESULTS_FORMAT, holds_results, write_atomically

VERSION = 2  # a file of version 1 is one of these that lacks some fields and statuses
_MOST_RUNS_INDENTED = 2_000
_MOST_TERMS_STORED = 20_000  # a larger design's contrasts would outweigh its runs
_MOST_POINTS_STORED, _FEWEST_OF_A_CURVE = 20_000, 10


class DamagedResults(AblateError):
    def __init__(self, source: object, damage: object) -> None:
        super().__init__(f"{source}: is damaged ({damage}). `ablate run` writes it again.")


@cache
def _adapter() -> TypeAdapter[list[Results]]:
    # In a list, since pydantic takes a config only for a type that couldn't have its own.
    return TypeAdapter(list[Results], config=ConfigDict(allow_inf_nan=False))


def _without_bulk(results: Results) -> Results:
    """`contrasts_of` derives contrasts again, and curves are only for plots."""
    is_bulky = sum(len(c.variants) for c in results.contrasts or []) > _MOST_TERMS_STORED
    others = [*map(_without_bulk, results.other_scales)]
    most = max(_FEWEST_OF_A_CURVE, _MOST_POINTS_STORED // max(1, len(results.runs)))
    runs = [replace(r, curve=r.curve.thinned(most)) if r.curve else r for r in results.runs]
    results = replace(
        results, runs=runs, untuned=results.untuned and _without_bulk(results.untuned)
    )
    return replace(results, contrasts=None if is_bulky else results.contrasts, other_scales=others)


def to_json_types(results: Results) -> dict[str, Any]:
    fields = _adapter().dump_python([_without_bulk(results)], mode="json")[0]
    return {"format": RESULTS_FORMAT, "version": VERSION, **fields}


def from_json_types(fields: dict[str, Any], source: object) -> Results:
    version = fields.get("version")
    if isinstance(version, int) and version > VERSION:
        raise AblateError(
            f"{source}: has format version {version}, and this ablate reads up to {VERSION}. "
            "Upgrade ablate."
        )
    try:
        (results,) = _adapter().validate_python([fields])
        damage = _inconsistency(results)
    except ValidationError as error:
        first = error.errors()[0]
        damage = f"{place(first['loc'][1:])}: {first['msg']}"
    if damage:
        raise DamagedResults(source, damage)
    return results


def _inconsistency(results: Results) -> str | None:
    if sum(variant.is_reference for variant in results.variants) != 1 or not results.runs:
        return "it needs one full variant, and runs"
    components, contrasts = {c.name for c in results.components}, results.contrasts or []
    named = [pair.components for pair in results.pairs] + [p.requires for p in results.components]
    named += (contrast.subject for contrast in contrasts)
    if unknown := [name for names in named for name in names if name not in components]:
        return f'"{unknown[0]}" is no component'
    variants, seeds = {variant.name for variant in results.variants}, set(results.seeds)
    for c in contrasts:
        if not 1 < len(c.variants) == len(c.weights) or not variants.issuperset(c.variants):
            return f"the {c.family} contrast of {'+'.join(c.subject)} doesn't fit the variants"
    for run in results.runs:
        if run.variant not in variants or run.seed not in seeds:
            return f"{run.variant} on seed {run.seed} is not in the plan"
        if run.status == "ok" and results.metric.name not in run.metrics:
            return f"{run.variant} on seed {run.seed} has no {results.metric.name}"
        if run.curve and not 0 < len(run.curve.steps) == len(run.curve.values):
            return f"the curve of {run.variant} on seed {run.seed} doesn't fit its steps"
        if run.example_set is not None:
            sets = results.example_sets[run.example_set : run.example_set + 1]
            if not sets or not _fits(run, sets[0]):
                return f"the scores of {run.variant} on seed {run.seed} don't fit their examples"
    counts = Counter((run.variant, run.seed, run.dataset) for run in results.runs)
    (((variant, seed, _), times),) = counts.most_common(1)
    if times > 1:
        return f"{variant} has seed {seed} {times} times"
    if tuning := results.tuning:
        sizes = [range(len(values)) for values in tuning.over.values()]
        named_at = (at for s in tuning.searches for at in (s.chosen, *(r.setting for r in s.runs)))
        if not {(s.variant, s.dataset) for s in tuning.searches} >= {
            key[::2] for key in counts
        } or any(
            len(at) != len(sizes) or not all(map(contains, sizes, at)) for at in named_at if at
        ):
            return "the tuning runs don't fit the study"
    nested = [*results.other_scales, *results.earlier]
    nested += filter(None, [results.confirmation, results.untuned])
    return next(filter(None, map(_inconsistency, nested)), None)


def _fits(run: Run, examples: ExampleSet) -> bool:
    count, size = len(run.scores or []), len(examples.ids)
    own = [*run.other_scores.values(), *run.predictions.values()]
    shared: list[list[Any]] = [examples.groups or examples.ids, *examples.columns.values()]
    shared += [examples.labels or []] if run.predictions else []
    is_even = all(len(c) == count for c in own) and all(len(c) == size for c in shared)
    return is_even and 0 < count <= size


def read_results(path: Path) -> Results | None:
    """The results in a file, or None if the file isn't ablate's."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise AblateError(f"{path}: {error.strerror}.") from None
    try:
        fields = json.loads(content)
    except (ValueError, RecursionError) as error:
        if not holds_results(str(path)):
            return None
        raise DamagedResults(path, error) from None
    is_ours = isinstance(fields, dict) and fields.get("format") == RESULTS_FORMAT
    return from_json_types(fields, path) if is_ours else None


def write_results(results: Results, path: Path) -> None:
    is_small = len(results.runs) <= _MOST_RUNS_INDENTED and not results.example_sets
    is_small = is_small and not any(run.curve for run in results.runs)
    text = json.dumps(to_json_types(results), indent=1 if is_small else None)
    write_output(path, f"{text}\n".encode())


def write_output(path: Path, content: bytes) -> None:
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a device or a pipe, which must not be replaced
        else:
            write_atomically(str(path.resolve()), content)
    except OSError as error:
        raise AblateError(f"{path}: can't be written: {error.strerror}.") from None


def make_room(path: Path, name: str, spec_path: str | None) -> str | None:
    """Set aside another study's results, and say so. Refuse a file that isn't ablate's."""
    if path.is_dir():
        raise AblateError(f"{path}: is a folder. Name a file with --out.")
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        old = read_results(path)
    except DamagedResults:
        owner = "damaged"
    else:
        if old is None:
            raise AblateError(
                f"{path}: exists and is not ablate's, so nothing was run. "
                "Move it, or name another file with --out."
            )
        if (old.name, old.spec_path) == (name, spec_path):
            return None
        owner = old.name
    slug = re.sub(r"[^\w.-]+", "_", owner)[:80]
    names = (f"{path.stem}.{slug}{f'.{number}' if number > 1 else ''}.json" for number in count(1))
    kept = next(free for free in map(path.with_name, names) if not free.exists())
    path.rename(kept)
    return f'{path} held other results ("{owner}"). They are kept as {kept}.'
