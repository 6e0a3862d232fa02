"""Measure the false claims and the power of `aggregate`, on the noise of real runs.

    python benchmarks/aggregate.py TABLE.csv ... [--studies 1000] [--other-designs]

Tables are as for error_rates.py. A study has nine data sets, each with the table's noise and no
effect. They share a given part of its variance through their seeds. The output is Markdown.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from error_rates import read_table

from ablate.analysis.families import families_of
from ablate.analysis.pooling import pooled
from ablate.analysis.stats.types import Floats
from ablate.spec.presentation import Aggregate
from ablate.store.results import ExampleSet, Measure, Results, Run, StoredComponent, StoredVariant

TASKS = [f"task_{number}" for number in range(9)]
SHARED = (0.0, 0.5, 1.0)


def studies(
    scores: Floats, count: int, seeds: int, shared: float, how: Aggregate, gain: float = 0.0
) -> Iterator[Results]:
    """`scores` has full in row 0, and a removal in each other. The first component has `gain`."""
    random, names = np.random.default_rng(0), [f"c{row}" for row in range(1, len(scores))]
    noise = scores - scores.mean(axis=1, keepdims=True)
    truth = scores[0].mean() - gain * (np.arange(len(scores)) == 1)
    variants = [StoredVariant("full", "full", ())]
    variants += (StoredVariant(f"without_{name}", "single", (name,), (name,)) for name in names)
    units = np.logspace(0, 3 * (how == "relative"), len(TASKS))[:, None]
    for _ in range(count):
        drawn = noise[:, random.integers(noise.shape[1], size=(1 + len(TASKS), seeds))]
        mixed = shared**0.5 * drawn[:, :1] + (1 - shared) ** 0.5 * drawn[:, 1:]
        values = ((truth[:, None, None] + mixed) * units).ravel().tolist()
        places = zip(product(variants, TASKS, range(seeds)), values, strict=True)
        runs = [Run(v.name, seed, "ok", {"y": y}, task) for (v, task, seed), y in places]
        components, metric = [*map(StoredComponent, names)], Measure("y", "maximize")
        yield Results(
            "tasks",
            metric,
            components,
            variants,
            runs,
            [*range(seeds)],
            datasets=TASKS,
            aggregate=how,
        )


def by_example(results: Results, random: np.random.Generator, size: int = 100) -> Results:
    """Right or wrong answers, on questions that the data sets share as translations would."""
    ease, ids = random.beta(2, 1, size), [*map(str, range(size))]
    luck = {variant.name: random.random(size) for variant in results.variants}

    def answered(run: Run) -> Run:
        draws = np.where(random.random(size) < 0.5, luck[run.variant], random.random(size))
        scores = (draws < ease) * 1.0
        return replace(run, metrics={"y": scores.mean()}, scores=scores.tolist(), example_set=0)

    metric, runs = replace(results.metric, per_example=True), [*map(answered, results.runs)]
    return replace(results, metric=metric, runs=runs, example_sets=[ExampleSet(ids)])


def false_claims(every: Iterator[Results]) -> str:
    found = [bool({"positive", "negative"} & {*outcomes(pooled(own))[0]}) for own in every]
    return f"{np.mean(found):.1%}"


def other_designs(name: str, scores: Floats, count: int) -> None:
    adaptive = (replace(r, least_seeds=3) for r in studies(scores, count, 12, 0.5, "relative"))
    print(f"{name}, relative, 3 to 12 adaptive seeds: {false_claims(adaptive)}")
    random = np.random.default_rng(0)
    answers = (by_example(r, random) for r in studies(scores, count, 1, 0, "mean"))
    print(f"{len(scores) - 1} components, mean, 100 simulated examples: {false_claims(answers)}")


def outcomes(results: Results | None) -> list[list[str]]:
    """Of each removal, on each data set."""
    assert results
    return [[s.judgement.outcome for s in own["single"]] for own in families_of(results)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--other-designs", action="store_true", help="adaptive, and by example")
    options = parser.parse_args()
    count, columns = options.studies, " | ".join(f"{shared:.0%} shared" for shared in SHARED)
    tables = {path.stem: read_table(path).scores for path in options.tables}
    if options.other_designs:
        for name, scores in tables.items():
            other_designs(name, scores, count)
        return
    print(f"| Studies with a false claim | Seeds | {columns} |\n|---|--:|--:|--:|--:|")
    cases: list[tuple[int, Aggregate]] = [(3, "mean"), (10, "mean"), (3, "relative")]
    for (name, scores), (seeds, how) in product(tables.items(), cases):
        rates = (false_claims(studies(scores, count, seeds, shared, how)) for shared in SHARED)
        print(f"| {name}, {how} | {seeds} | {' | '.join(rates)} |")
    print(f"\n| +0.01 found: on average (on one task) | Seeds | {columns} |\n|---|--:|--:|--:|--:|")
    for (name, scores), seeds in product(tables.items(), (3, 5)):
        cells = []
        for shared in SHARED:
            own = [*studies(scores, count // 5, seeds, shared, "mean", 0.01)]
            overall = np.mean([outcomes(pooled(results))[0][0] == "negative" for results in own])
            alone = np.mean(
                [task[0] == "negative" for results in own for task in outcomes(results)]
            )
            cells.append(f"{overall:.0%} ({alone:.0%})")
        print(f"| {name} | {seeds} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
