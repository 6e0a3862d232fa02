"""From logs to Results: which variant each is, and its scores paired by example."""

import json
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from ablate.credentials import Redactor, in_tree
from ablate.errors import AblateError, counted, listed, on, suggest
from ablate.importers.evals.files import read_logs
from ablate.importers.evals.log import Log, Sample
from ablate.importers.questions import Questions, as_flags
from ablate.importers.reader import variants_in
from ablate.importers.runs import labels
from ablate.importers.table import FILE, Row, Table
from ablate.importers.variants import references
from ablate.spec.goals import known_goal
from ablate.store.choices import Choices
from ablate.store.fields import Columns, with_fields
from ablate.store.results import ExampleSet, Hypothesis, Measure, Results, Run, StoredComponent
from ablate.store.trials.tables import NO_SCORE, first_line, mean_of, tally

_TASK, _FOLDER, _SEED = "task", "folder", "seed"


def import_logs(paths: Sequence[Path], choices: Choices) -> tuple[Results, str] | None:
    """The results, and a line on how they were read. None if the files are no such logs."""
    if not (logs := read_logs(paths)):
        return None
    redact = Redactor(in_tree([os.environ, *(log.settings for log in logs)]))
    questions = Questions(choices)
    metric = _metric(logs, listed(paths, 3), questions)
    logs, table = _table(logs, metric.name, redact)
    variant, dataset = _roles(table, questions)
    components, variants, names = variants_in(table, variant, questions)
    questions.stop_if_any(table.source)
    datasets = [name or None for name in labels(table, dataset)]
    seeds = _seeds(table, [*zip(names, datasets, strict=True)], choices)
    tries = [_by_id(log) for log in logs]
    sets = {
        name: _paired(
            [(logs[i], tries[i]) for i, d in enumerate(datasets) if d == name], metric, table
        )
        for name in dict.fromkeys(datasets)
    }
    runs, fields = [], dict[int, Columns]()
    for log, own, name, task, seed in zip(logs, tries, names, datasets, seeds, strict=True):
        run = Run(name, seed, dataset=task, example_set=[*sets].index(task))
        gap = Sample("", {}, {}, log.unfinished)
        samples = [own.get(example, [gap]) for example in sets[task].ids]
        runs.append(run := _scored(run, samples, metric.name, redact))
        keys = {key: None for first, *_ in samples for key in first.fields}
        fields[id(run)] = {key: [first.fields.get(key) for first, *_ in samples] for key in keys}
    results = Results(
        name=logs[0].task
        if len({log.task for log in logs}) == 1 and logs[0].task
        else logs[0].tool,
        metric=metric,
        components=[*map(StoredComponent, components)],
        variants=variants,
        runs=runs,
        seeds=sorted({*seeds}),
        pairs=[Hypothesis((v.subject[0], v.subject[1])) for v in variants if v.kind == "pair"],
        datasets=[name for name in sets if name],
        example_sets=[*sets.values()],
        origin="imported",
        notices=[*dict.fromkeys(table.notices)],
    )
    flags = as_flags("variant", variant) + as_flags("dataset", dataset)
    flags += ["--metric", metric.name, "--goal", metric.goal, "--full", results.reference]
    how = f"Read {counted(len(logs), 'run')} of {logs[0].tool} as {shlex.join(flags)}"
    return with_fields(results, lambda run: fields[id(run)], redact), how


def _table(logs: list[Log], metric: str, redact: Redactor) -> tuple[list[Log], Table]:
    """The logs that have the metric, with their settings. `folder` is where their paths part."""
    tasks = {log.task for log in logs for s in log.samples if s.error or metric in s.scores}
    others = listed(sorted({log.task for log in logs} - tasks))
    logs = [log for log in logs if log.task in tasks]
    folders = [log.path.resolve().parent for log in logs]
    top = os.path.commonpath(folders)
    table = Table(listed(dict.fromkeys(log.path for log in logs), 3), [], [])
    if others:
        table.warn("skipped_rows", f"Left out the tasks that have no {metric}: {others}.")
    for log, folder in zip(logs, folders, strict=True):
        places = {_FOLDER: (folder.relative_to(top).parts or ("",))[0], FILE: log.path.stem}
        cells = redact.tree(log.settings) | {_TASK: log.task} | places
        table.rows.append(Row(str(log.path), {name: _text(own) for name, own in cells.items()}))
        for note in log.notes:
            table.warn("read_differently", note)
    for name in (name for name, values in table.columns.items() if values):
        for row in table.rows:
            row[name] = row[name] or "default"
    return logs, table


def _text(value: Any) -> str:
    return (
        value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    )


def _roles(table: Table, questions: Questions) -> tuple[list[str], list[str]]:
    """The variant is the column that names the full method, or else the settings that differ."""
    given = questions.given
    dataset = [table.require(name, "dataset") for name in given.dataset]
    variant = [table.require(name, "variant") for name in given.variant]
    differing = [
        name
        for name in table.columns
        if table.groups([name]) > 1 and name not in (_SEED, *dataset, *given.seed)
    ]
    if not variant and not differing:
        raise AblateError(f"{table.source}: has only one variant. Add the other variants' logs.")
    variant = variant or [name for name in differing if references(table.columns[name])][:1]
    variant = variant or [name for name in differing if name not in (_TASK, _FOLDER, FILE)]
    variant = variant or [questions.choose("What names the variants?", "variant", differing)]
    return variant, dataset + [_TASK] * (_TASK in differing and _TASK not in variant)


def _metric(logs: list[Log], source: str, questions: Questions) -> Measure:
    given, name = questions.given, questions.given.metric or logs[0].main
    names = [*{key: None for log in logs for s in log.samples if not s.error for key in s.scores}]
    if not names:
        why = [sample.error for log in logs for sample in log.samples if sample.error][:1]
        raise AblateError(" ".join([f"{source}: no example has a score.", *why, *logs[0].notes]))
    if name and name not in names:
        notes = dict.fromkeys(note for log in logs for note in log.notes)
        words = f'{source}: no example is scored by "{name}". {suggest(name, names)}'
        raise AblateError(" ".join([words, *notes]))
    if not name:
        name = questions.choose("Which metric?", "metric", names) if names[1:] else names[0]
    stated = (log.goals[name] for log in logs if name in log.goals)
    if not (goal := given.goal or next(stated, None) or known_goal(name.partition(",")[0])):
        questions.choose(f"Is a higher {name} better?", "goal", ["maximize", "minimize"])
    return Measure(name, goal or "maximize", given.margin, per_example=True)


def _seeds(table: Table, arms: list[tuple[str, str | None]], given: Choices) -> list[int]:
    """A variant's logs are numbered in the order of what tells them apart."""
    columns = [table.require(name, "seed") for name in given.seed] or [_SEED]
    keys = [row.of(columns) for row in table.rows]
    seen: dict[object, dict[tuple[str, ...], Row]] = defaultdict(dict)
    for arm, key, row in zip(arms, keys, table.rows, strict=True):
        if (first := seen[arm].setdefault(key, row)) is not row:
            differing = listed(name for name in table.columns if first[name] != row[name])
            differing = differing or "nothing does, so give each a label"
            raise AblateError(
                f"{first.place} and {row.place}: both are {arm[0]}{on(arm[1])}. Leave one out, or "
                f"give --variant, --dataset or --seed what tells them apart: {differing}."
            )
    return [sorted(seen[arm]).index(key) for arm, key in zip(arms, keys, strict=True)]


def _by_id(log: Log) -> dict[str, list[Sample]]:
    tries = defaultdict(list)
    for sample in log.samples:
        tries[sample.id].append(sample)
    return tries


def _paired(
    logs: list[tuple[Log, dict[str, list[Sample]]]], metric: Measure, table: Table
) -> ExampleSet:
    """The examples that every finished log has. What an unfinished one lacks has failed."""
    first: dict[str, tuple[Log, object]] = {}
    for log, sample in ((own, sample) for own, _ in logs for sample in own.samples):
        other, identity = first.setdefault(sample.id, (log, sample.identity))
        if identity != sample.identity:
            raise AblateError(
                f'{other.path} and {log.path}: the id "{sample.id}" stands for different examples, '
                "so they can't be paired. Give logs of the same data, with an id for each example."
            )
    shared = {*first}.intersection(*(own for log, own in logs if not log.unfinished))
    if not shared:
        raise AblateError(f"{table.source}: no example is in every log, so none can be paired.")
    if lone := len(first) - len(shared):
        words = f"Left out {counted(lone, 'example')} of {len(first):,}, which some logs lack."
        table.warn("unpaired_examples", words)
    graded = {s.id for log, _ in logs for s in log.samples if s.error or metric.name in s.scores}
    return ExampleSet(sorted(shared & graded or shared, key=lambda name: (len(name), name)))


def _scored(run: Run, examples: list[list[Sample]], metric: str, redact: Redactor) -> Run:
    """An example's tries are averaged, and it has failed if any of them has."""

    def score(tries: list[Sample], name: str) -> float | None:
        is_whole = all(name in own.scores and not own.error for own in tries)
        return fmean(own.scores[name] for own in tries) if is_whole else None

    names = {name: None for tries in examples for own in tries for name in own.scores}
    columns = {name: [score(tries, name) for tries in examples] for name in {metric: None} | names}
    means = {name: mean for name, own in columns.items() if (mean := mean_of(own)) is not None}
    scores = columns.pop(metric)
    causes = (
        next((str(own.error) for own in tries if own.error), NO_SCORE)
        for tries, own_score in zip(examples, scores, strict=True)
        if own_score is None
    )
    errors = tally((first_line(redact(cause)), 1) for cause in causes)
    if metric not in means:
        error = f"no example has a score for {metric}: {listed(errors, 2)}"
        return replace(run, status="failed", error=error, example_set=None)
    others = {name: own for name, own in columns.items() if name in means}
    return replace(
        run, metrics=means, scores=scores, other_scores=others, example_errors=dict(errors)
    )
