"""Quick, seeded runs of benchmarks/error_rates.py. Limits allow three standard errors."""

import importlib.util
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

PATH = Path(__file__).parents[3] / "benchmarks/error_rates.py"
SPEC = importlib.util.spec_from_file_location("error_rates", PATH)
bench = sys.modules["error_rates"] = importlib.util.module_from_spec(SPEC)
SPEC.loader.exec_module(bench)

GAUSSIAN = bench.World("", np.random.default_rng(0).normal(size=(9, 2000)))
NOISES = list(bench.simulated(np.random.default_rng(0)))
TRAPS = list(bench.traps(GAUSSIAN))
MIXED = GAUSSIAN.with_effects("", [5, -3, 2, 1.2, -0.8, 0.6, 0.5, 0])


def allowed(limit, studies):
    return limit + 3 * (limit * (1 - limit) / studies) ** 0.5


@pytest.mark.parametrize(
    ("worlds", "limit"), [(NOISES, 0.05), (TRAPS, 0.07)], ids=["noise", "traps"]
)
@pytest.mark.parametrize(("seeds", "count"), [(3, 300), ((3, 30), 120)], ids=["fixed", "adaptive"])
@pytest.mark.slow
def test_false_claims_are_rare(worlds, limit, seeds, count):
    rates = {
        world.name: bench.false_claims(world, bench.studies(world, seeds, "moderated", count))
        for world in worlds
    }
    assert max(rates.values()) <= allowed(0.07, count), rates
    assert np.mean(list(rates.values())) <= limit, rates


def test_moderation_doubles_the_effects_found_at_three_seeds():
    moderated, paired = (
        bench.effects_found(MIXED, bench.studies(MIXED, 3, test, 300)) for test in bench.TESTS
    )
    assert moderated > 2 * paired


def test_adaptive_seeds_decide_as_much_in_far_fewer_runs():
    world = replace(MIXED, margin=0.7 * MIXED.noise)
    size = bench.best_fixed_size(world, 100)
    results = bench.studies(world, (3, 2 * size), "moderated", 200)
    assert bench.all_decided(results) >= 0.9
    assert size * len(world.scores) > 2 * bench.mean_runs(results)


@pytest.mark.parametrize("seeds", [3, (3, 30)], ids=["fixed", "adaptive"])
def test_intervals_cover_the_truth(seeds):
    bounds = [
        [row.interval for row in rows] for rows in bench.studies(MIXED, seeds, "moderated", 400)
    ]
    (low, high), truth = np.moveaxis(bounds, 2, 0), MIXED.gains.mean(axis=1)
    missed = (truth < low) | (truth > high)
    assert missed.mean() <= 0.05
    assert missed.mean(axis=0).max() <= allowed(0.05, 400)


def test_a_table_is_paired_by_seed(tmp_path):
    path = tmp_path / "runs.csv"
    path.write_text("a,seed,loss\n1,7,1\n1,8,2\n1,9,3\n0,8,20\n0,7,10\n", encoding="utf-8")
    assert bench.read_table(path).scores.tolist() == [[1, 2], [10, 20]]
