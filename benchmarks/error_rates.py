"""Measure how often verdicts are false, how many effects they find, and how many runs they cost.

    python benchmarks/error_rates.py fixed [TABLE.csv ...]
    python benchmarks/error_rates.py adaptive [TABLE.csv ...]
    python benchmarks/error_rates.py savings [TABLE.csv ...]

A table has a 0/1 column for each component, then `seed`, then the metric. It needs the full method
and each single removal, on a few hundred common seeds. Its means are taken as the truth, and a
study resamples its seeds. With no table, the noise is simulated. The output is Markdown.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from scipy import special

from ablate.analysis.stats.fixed import judge
from ablate.analysis.stats.sequential import judge_in_rounds
from ablate.analysis.stats.types import ALPHA, FamilyValues, Floats, Judgement
from ablate.analysis.stats.weights import Weights
from ablate.spec.model import Test

POOL = 5000  # seeds in a simulated table
TESTS: tuple[Test, ...] = ("moderated", "paired")
Sizes = Sequence[int | tuple[int, int]]
Measure = Callable[["World", list[list[Judgement]]], float]
SIZES: dict[str, Sizes] = {"fixed": (3, 5, 10), "adaptive": ((3, 10), (3, 30), (3, 100))}


@dataclass(frozen=True)
class World:
    """Scores of the full method (row 0) and of each removal, on many seeds."""

    name: str
    scores: Floats
    margin: float | None = None

    @property
    def weights(self) -> Floats:
        count = len(self.scores) - 1
        return np.column_stack([np.ones(count), -np.eye(count)])

    @property
    def gains(self) -> Floats:
        gains: Floats = self.scores[0] - self.scores[1:]
        return gains

    @property
    def noise(self) -> float:
        return float(np.median(self.gains.std(axis=1)))

    def with_effects(self, name: str, effects: list[float], margin: float | None = None) -> "World":
        """The same noise around other effects. Both they and the margin are in units of noise."""
        centred = self.scores - self.scores.mean(axis=1, keepdims=True)
        centred[1:] -= self.noise * np.resize(effects, len(centred) - 1)[:, None]
        return World(name, centred, margin and margin * self.noise)

    def scaled(self, name: str, rows: list[int], factor: float) -> "World":
        scores = self.scores.copy()
        means = scores[rows].mean(axis=1, keepdims=True)
        scores[rows] = means + factor * (scores[rows] - means)
        return replace(self, name=name, scores=scores)


def read_table(path: Path) -> World:
    with path.open(encoding="utf-8", newline="") as file:
        header, *lines = csv.reader(file)
    runs: dict[tuple[int, ...], dict[str, float]] = defaultdict(dict)
    for *switches, seed, score in lines:
        runs[tuple(i for i, on in enumerate(switches) if not int(on))][seed] = float(score)
    variants = [runs[()], *(runs[(i,)] for i in range(len(header) - 2))]
    seeds = [seed for seed in variants[0] if all(seed in variant for variant in variants)]
    if not seeds:
        raise SystemExit(f"{path}: the full method and the single removals share no seed")
    return World(path.stem, np.array([[variant[seed] for seed in seeds] for variant in variants]))


def traps(world: World) -> Iterator[World]:
    """Worlds with the same noise, in which claims are easily false."""
    null, others = world.with_effects("no effects", [0]), len(world.scores) - 2
    yield null
    yield World("two components", null.scores[:3])
    yield null.scaled("one variant 5× noisier", [1], 5)
    yield null.scaled("full 5× noisier", [0], 5)
    inert = null.scores.copy()
    inert[1], inert[2] = inert[0], inert[0] + inert[2] / 50
    yield World("two inert components", inert)
    strong = world.with_effects("", [0.0] + [20.0] * others)
    yield strong.scaled("one noisy null among large effects", [1], 5)
    for margin in (0.8, 2):
        yield world.with_effects(f"all at a margin of {margin}σ", [margin, -margin], margin)
        effects = [0.0] + [margin] * others
        yield world.with_effects(f"one null, the rest at a margin of {margin}σ", effects, margin)
    yield world.with_effects("half null, half at a margin of 0.8σ", [0, 0.8, 0, -0.8], 0.8)


def simulated(rng: np.random.Generator) -> Iterator[World]:
    """Worlds with no effects, for each kind of noise and size of study."""
    for count in (2, 4, 8, 40):
        shape = (count + 1, POOL)
        spreads = np.exp(special.ndtri((np.arange(count) + 0.5) / count))
        coarse = rng.binomial(20, 0.8, POOL) / 20
        kinds = {
            "Gaussian": rng.normal(size=shape),
            "heavy-tailed (t, 3 df)": rng.standard_t(3, shape),
            "discrete (20 examples)": np.array([rng.permutation(coarse) for _ in range(count + 1)]),
            "unequal (log-normal, σ = 1)": rng.normal(size=shape) * np.append(1, spreads)[:, None],
        }
        for kind, scores in kinds.items():
            yield World("", scores).with_effects(f"{kind}, {count} components", [0])


def unseen(rng: np.random.Generator) -> Iterator[World]:
    """Worlds with effects, on noise that played no part in choosing the design."""
    effects, shape = [3, -1.5, 0.9, 0.5, -0.25, 0.1, 0, 0], (9, POOL)
    own, shared = rng.normal(size=shape), rng.normal(size=POOL)
    kinds = {
        "correlation 0": own,
        "correlation 0.9": own + 3 * shared,
        "unequal (0.5× to 2×)": own * rng.permutation(np.geomspace(0.5, 2, 9))[:, None],
        "heavy-tailed (t, 3 df)": rng.standard_t(3, shape),
    }
    for kind, scores in kinds.items():
        yield World("", scores).with_effects(kind, effects)
    many = World("", rng.normal(size=(25, POOL)))
    yield many.with_effects("20 idle of 24", effects[:4] + [0.0] * 20)


def diverging(rng: np.random.Generator) -> World:
    scores = rng.normal(size=(9, POOL))
    scores[1] -= 50 * (rng.random(POOL) < 0.1)
    return World("", scores).with_effects("one of 8 diverges on a tenth of seeds", [0])


def studies(
    world: World, seeds: int | tuple[int, int], test: Test, count: int
) -> list[list[Judgement]]:
    """Studies on resampled seeds: a fixed number of them, or adaptive from least to most."""
    rng, results = np.random.default_rng(0), []
    weights = Weights.of([{i: w for i, w in enumerate(row) if w} for row in world.weights])
    most = seeds if isinstance(seeds, int) else seeds[1]
    least = seeds if isinstance(seeds, int) else seeds[0]
    for _ in range(count):
        picks = rng.choice(world.scores.shape[1], most, replace=most > 10)
        family = FamilyValues.of(world.scores[:, picks], weights)
        if least == most:
            results.append(judge(family, test=test, margin=world.margin))
        else:
            done = np.full(len(weights.starts), most)
            results.append(
                judge_in_rounds(
                    family, done, least=least, most=most, test=test, margin=world.margin
                )
            )
    return results


def outcomes(results: list[list[Judgement]]) -> np.ndarray:
    return np.array([[row.outcome for row in rows] for rows in results])


def false_claims(world: World, results: list[list[Judgement]]) -> float:
    """The share of studies with any false claim."""
    said, truth, tiny = outcomes(results), world.gains.mean(axis=1), 1e-9 * world.noise
    false = ((said == "positive") & (truth < tiny)) | ((said == "negative") & (truth > -tiny))
    false |= (said == "negligible") & (np.abs(truth) > (world.margin or 0) - tiny)
    return float(false.any(axis=1).mean())


def effects_found(world: World, results: list[list[Judgement]]) -> float:
    """The share of effects of at least 0.3 of their own noise that get the right direction."""
    truth = world.gains.mean(axis=1)
    right = outcomes(results) == np.where(truth > 0, "positive", "negative")
    return float(right[:, np.abs(truth) > 0.3 * world.gains.std(axis=1)].mean())


def all_decided(results: list[list[Judgement]]) -> float:
    return float((outcomes(results) != "inconclusive").all(axis=1).mean())


def mean_runs(results: list[list[Judgement]]) -> float:
    """Each removal runs until its stop, and the full method until the last of them."""
    used = np.array([[row.n for row in rows] for rows in results])
    return float((used.sum(axis=1) + used.max(axis=1)).mean())


def best_fixed_size(world: World, count: int) -> int:
    """The fewest seeds at which paired t tests decide every component in 90% of studies."""
    low, high = 2, 2048
    while high - low > 1:
        middle = (low + high) // 2
        enough = all_decided(studies(world, middle, "paired", count)) >= 0.9
        low, high = (low, middle) if enough else (middle, high)
    return high


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def rates(measure: Measure, world: World, sizes: Sizes, test: Test, count: int) -> str:
    return " / ".join(f"{100 * measure(world, studies(world, n, test, count)):.1f}" for n in sizes)


def report_traps(tables: list[World], sizes: Sizes, count: int) -> None:
    print_header("False claims, %", *(table.name for table in tables))
    for worlds in zip(*map(traps, tables), strict=True):
        cells = (rates(false_claims, world, sizes, "moderated", count) for world in worlds)
        print_row(worlds[0].name, *cells)


def report_against_paired(tables: list[World], sizes: Sizes, count: int) -> None:
    nulls = [table.with_effects("", [0]) for table in tables]
    cells = (rates(false_claims, null, sizes, "paired", count) for null in nulls)
    print_row("no effects, `paired`", *cells)
    for test in TESTS:
        cells = (rates(effects_found, table, sizes, test, count) for table in tables)
        print_row(f"real effects found, `{test}`", *cells)


def report_simulated(sizes: Sizes, count: int) -> None:
    rng = np.random.default_rng(0)
    print_header("False claims, %", "Simulated")
    for world in [*simulated(rng), diverging(rng)]:
        print_row(world.name, rates(false_claims, world, sizes, "moderated", count))


def report_savings(worlds: Iterable[World], count: int) -> None:
    print_header("Noise", "Margin", "Fixed runs", "Adaptive runs", "Saving", "Decided", "False")
    for noise, share in product(worlds, (0.35, 0.7)):
        world = replace(noise, margin=share * noise.noise)
        size = best_fixed_size(world, count)
        results = studies(world, (3, 2 * size), "moderated", count)
        runs, fixed_runs = mean_runs(results), size * len(world.scores)
        print_row(
            world.name,
            f"{share}σ",
            fixed_runs,
            f"{runs:.0f}",
            f"{fixed_runs / runs:.2f}×",
            f"{all_decided(results):.0%}",
            f"{false_claims(world, results):.1%}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mode", choices=(*SIZES, "savings"))
    parser.add_argument("tables", nargs="*", type=Path)
    parser.add_argument("--studies", type=int, default=2000, help="studies for each figure")
    options = parser.parse_args()
    tables, count = [read_table(path) for path in options.tables], options.studies
    if options.mode == "savings":
        report_savings(tables or unseen(np.random.default_rng(0)), count)
        return
    sizes, error = SIZES[options.mode], (ALPHA * (1 - ALPHA) / count) ** 0.5
    print(
        f"Seeds: {' / '.join(map(str, sizes))}. A rate of 5% has a standard error of {error:.1%}."
    )
    if not tables:
        report_simulated(sizes, count)
        return
    report_traps(tables, sizes, count)
    if options.mode == "fixed":
        report_against_paired(tables, sizes, count)


if __name__ == "__main__":
    main()
