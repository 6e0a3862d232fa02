"""When an adaptive study looks at its data, and what looking repeatedly costs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from ablate.analysis.stats.types import Floats

GROWTH = 1.2  # of the number of seeds, from one look to the next
EARLIEST_PEAK = 10  # seeds; with fewer, a t test makes poor use of alpha
FEW_SEEDS = 3.0  # t statistics on df degrees of freedom drift as if 1 + this/df times as far apart


@dataclass(frozen=True)
class Looks:
    """A group-sequential design: look j tests at the nominal level `scale * shape[j]`."""

    seeds: tuple[int, ...]
    shape: Floats
    spent: Floats  # the share of the error rate that is used up by each look
    log_scales: Floats  # a grid of scales,
    log_rates: Floats  # and for each, the chance that a true null fails any look

    def repeated_p(self, nominal: Floats) -> Floats:
        """The smallest overall level that each p rejects at, for an array of rows × first looks."""
        log_scale = np.log(nominal / self.shape[: nominal.shape[1]])
        log_cost = np.interp(log_scale, self.log_scales, self.log_rates - self.log_scales)
        p: Floats = np.minimum(np.exp(log_scale + log_cost), 1.0)
        return p

    def nominal_levels(self, level: float) -> Floats:
        """Each look's nominal level, for an overall `level`."""
        log_cost = np.interp(np.log(level), self.log_rates, self.log_rates - self.log_scales)
        return self.shape * (level / float(np.exp(log_cost)))


@cache
def plan_looks(least: int, most: int) -> Looks:
    """Geometrically spaced looks, most lenient a third of the way to `most`.

    `most` is a ceiling that few contrasts reach, and the first seeds are cheap, so alpha saves
    the most runs in between.
    """
    seeds = [least]
    while seeds[-1] < most:
        following = max(seeds[-1] + 1, round(seeds[-1] * GROWTH))
        seeds.append(most if following * GROWTH**0.5 > most else following)
    counts = np.array(seeds, dtype=float)
    position = counts / max(EARLIEST_PEAK, most / 3)
    shape = position / (1 + position**2)
    shape /= shape.max()
    scales = np.concatenate([np.geomspace(1e-8, 1e-3, 6), np.geomspace(2e-3, 1, 16)])
    crossed = _first_crossings(counts, scales[:, None] * shape).cumsum(axis=1)
    rates = np.minimum(crossed[:, -1], 1.0)
    usual = crossed[np.abs(rates - 0.05).argmin()]
    return Looks(tuple(seeds), shape, usual / usual[-1], np.log(scales), np.log(rates))


def _first_crossings(counts: Floats, levels: Floats) -> Floats:
    """The chance that a null is first rejected at each look, for each row of nominal levels.

    Carries the density of the surviving z statistic from look to look, by quadrature.
    """
    nodes, weights = np.polynomial.legendre.leggauss(64)
    bounds = -special.ndtri(levels / 2)
    chances = levels.copy()
    z = bounds[:, :1] * nodes
    mass = _normal_density(z) * bounds[:, :1] * weights
    for look in range(1, len(counts)):
        before, bound = counts[look - 1], bounds[:, look, None]
        kept = (before / counts[look]) ** ((1 + FEW_SEEDS / max(before - 1, 1)) / 2)
        centre, step = kept * z, np.sqrt(1 - kept**2)
        chances[:, look] = 2 * (mass * special.ndtr((centre - bound) / step)).sum(axis=1)
        z = bound * nodes
        moves = _normal_density((z[:, :, None] - centre[:, None, :]) / step) / step
        mass = (moves * mass[:, None, :]).sum(axis=2) * bound * weights
    return chances


def _normal_density(z: Floats) -> Floats:
    density: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return density
