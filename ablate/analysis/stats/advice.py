"""What a study of a given size can show."""

from scipy import special

from ablate.analysis.stats.types import ALPHA, Test

POWER = 0.8


def detectable_effect(noise: float, seeds: int, comparisons: int, test: Test) -> float | None:
    """The |Δ| found with 80% power, where `noise` is the typical std of paired differences."""
    if seeds < 2 or comparisons < 1 or not noise > 0:
        return None
    critical = -special.stdtrit(seeds - 1, ALPHA / 2 / comparisons)
    return float(special.nctdtrinc(seeds - 1, 1 - POWER, critical) * noise / seeds**0.5)
