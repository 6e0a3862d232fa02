"""Error rates of per-example verdicts on simulated studies, for docs/method.md.

Usage: python benchmarks/clustered_examples.py [STUDIES]
"""

import sys
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ablate.analysis.stats.examples import estimate
from ablate.analysis.stats.fixed import decide
from ablate.analysis.stats.types import Estimate, Floats

COMPONENTS = 5
EFFECT = 0.5  # on the latent scale, where an example's own noise has a std of 1
GROUP_NOISE = 0.5


@dataclass(frozen=True)
class Scenario:
    seeds: int
    seed_noise: float  # std of a shift that a seed gives all of a variant's examples
    binary: bool
    sizes: tuple[int, ...] = (5, 10, 15, 10) * 10
    layout: str = "40 of 5 to 15"

    @property
    def groups(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


SCENARIOS = [
    *(
        Scenario(seeds, seed_noise, binary)
        for binary in (False, True)
        for seeds, seed_noise in [(1, 0), (3, 0), (2, 0.1), (3, 0.1), (5, 0.1), (10, 0.1)]
    ),
    *(Scenario(seeds, 1, False) for seeds in (2, 3)),
    Scenario(1, 0, True, (40,) * 10, "10 of 40"),
    Scenario(1, 0, True, (160,) + (6,) * 40, "1 of 160, 40 of 6"),
    Scenario(1, 0, True, (40,) + (9,) * 40, "1 of 40, 40 of 9"),
    Scenario(1, 0, True, (80, 60, 40, 20) + (5,) * 40, "80, 60, 40, 20, 40 of 5"),
    Scenario(1, 0.3, True),
]


def simulate(rng: np.random.Generator, scenario: Scenario) -> Floats:
    """Latent scores, variants × seeds × examples, of variants that are all equally good."""
    variants, groups = COMPONENTS + 1, scenario.groups
    latent = (
        rng.normal(size=groups.size)
        + GROUP_NOISE * rng.normal(size=(variants, 1, len(scenario.sizes)))[..., groups]
        + rng.normal(size=(variants, 1, groups.size))
        + scenario.seed_noise * rng.normal(size=(variants, scenario.seeds, 1))
    )
    return latent + scenario.seed_noise * rng.normal(size=latent.shape)


def contrasts(latent: Floats, binary: bool) -> Floats:
    scores = (latent > 0).astype(np.float64) if binary else latent
    return scores[1:] - scores[0]


def claims(estimates: list[Estimate]) -> list[bool]:
    return [j.outcome in ("positive", "negative") for j in decide(estimates, margin=None)]


def rates(scenario: Scenario, studies: int) -> Floats:
    """Studies with a false claim, the same with independent examples, and real effects found."""
    rng, groups = np.random.default_rng(0), scenario.groups
    counts = np.zeros(3)
    for _ in range(studies):
        latent = simulate(rng, scenario)
        null = contrasts(latent, scenario.binary)
        clustered = [estimate(d, groups) for d in null]
        independent = [estimate(d.mean(axis=0, keepdims=True), None) for d in null]
        latent[1] -= EFFECT
        real = estimate(contrasts(latent[:2], scenario.binary)[0], groups)
        counts += (
            any(claims(clustered)),
            any(claims(independent)),
            claims([real, *clustered[1:]])[0],
        )
    return counts / studies


def main() -> None:
    studies = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    print("| Scores | Groups | Seeds | Seed noise | False claims | If independent | Effect found |")
    print("|---|---|---|---|---|---|---|")
    for scenario in SCENARIOS:
        kind = "0 or 1" if scenario.binary else "graded"
        figures = " | ".join(f"{rate:.1%}" for rate in rates(scenario, studies))
        print(
            f"| {kind} | {scenario.layout} | {scenario.seeds} | {scenario.seed_noise} | {figures} |"
        )

    differences = np.random.default_rng(0).normal(size=(5, 10_000))
    for label, groups in [("in 500 groups", np.arange(10_000) % 500), ("ungrouped", None)]:
        started = time.process_time()
        for _ in range(100):
            estimate(differences, groups)
        print(f"100 contrasts of 5 × 10,000, {label}: {time.process_time() - started:.2f} s")


if __name__ == "__main__":
    main()
