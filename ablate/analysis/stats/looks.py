"""When an adaptive study looks at its data, and what looking repeatedly costs."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from ablate.analysis.stats.types import Floats, Indices

GROWTH = 1.05  # of the number of seeds, from one look to the next
STEEPNESS = 1.5  # of the nominal level's rise and fall around its peak
STRIDE = 0.11  # a round multiplies a contrast's seeds by this power of its p over its level,
LONGEST_STRIDE = 1.5  # up to this
EARLIEST_PEAK = 10  # seeds; with fewer, a t test makes poor use of alpha
FEW_SEEDS = 3.0  # t statistics on df degrees of freedom drift as if 1 + this/df times as far apart
NODES = 64


@dataclass(frozen=True)
class Looks:
    """A group-sequential design: look j tests at the nominal level `scale * shape[j]`."""

    seeds: tuple[int, ...]
    shape: Floats
    spent: Floats  # the share of the error rate that is used up by each look
    log_scales: Floats  # a grid of scales,
    log_rates: Floats  # and for each, the chance that a true null fails any look
    coarse: bool  # the design of 0.1.0, kept so that its results keep their verdicts

    def repeated_p(self, nominal: Floats) -> Floats:
        """The smallest overall level that each p rejects at, for an array of rows × first looks.

        It goes on past 1, to tell how far off a decision is.
        """
        log_scale = np.log(nominal / self.shape[: nominal.shape[1]])
        log_cost = np.interp(log_scale, self.log_scales, self.log_rates - self.log_scales)
        p: Floats = np.exp(log_scale + log_cost)
        return p

    def nominal_levels(self, level: float) -> Floats:
        """Each look's nominal level, for an overall `level`."""
        log_cost = np.interp(np.log(level), self.log_rates, self.log_rates - self.log_scales)
        return self.shape * (level / float(np.exp(log_cost)))

    def following(self, miss: Floats) -> Indices:
        """The look to take after each of rows × first looks, where p is `miss` times its level.

        Each look costs a round, so those at which a stop is unlikely are skipped. That can only
        lower the error rate. With no p to go by, none is.
        """
        now = np.arange(miss.shape[1])
        if self.coarse:
            return now + 1
        growth = np.where(np.isfinite(miss), np.minimum(miss**STRIDE, LONGEST_STRIDE), 1.0)
        ahead = np.searchsorted(self.seeds, np.take(self.seeds, now) * growth, side="right") - 1
        following: Indices = np.maximum(ahead, now + 1)
        return following


@cache
def plan_looks(
    least: int, most: int, coarse: bool = False, *, growth: float = GROWTH, peak: int = 0
) -> Looks:
    """Geometrically spaced looks, most lenient at `peak`, or a third of the way to `most`.

    `most` is a ceiling that few contrasts reach, and the first seeds are cheap, so alpha saves
    the most runs in between.
    """
    seeds = [least]
    growth, steepness = (1.2, 1.0) if coarse else (growth, STEEPNESS)
    while seeds[-1] < most:
        following = max(seeds[-1] + 1, round(seeds[-1] * growth))
        seeds.append(most if following * growth**0.5 > most else following)
    counts = np.array(seeds, dtype=float)
    position = (counts / max(EARLIEST_PEAK, peak or most / 3)) ** steepness
    shape = position / (1 + position**2)
    shape /= shape.max()
    scales = np.concatenate([np.geomspace(1e-8, 1e-3, 6), np.geomspace(2e-3, 1, 16)])
    crossed = _first_crossings(counts, scales[:, None] * shape).cumsum(axis=1)
    rates = np.minimum(crossed[:, -1], 1.0)
    usual = crossed[np.abs(rates - 0.05).argmin()]
    return Looks(tuple(seeds), shape, usual / usual[-1], np.log(scales), np.log(rates), coarse)


def _first_crossings(counts: Floats, levels: Floats) -> Floats:
    """The chance that a null is first rejected at each look, for each row of nominal levels.

    Carries the density of the surviving z statistic from look to look, by quadrature. It is
    symmetric, so half of it is computed.
    """
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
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
        moves = _normal_density(z[:, : NODES // 2, None] / step - centre[:, None, :] / step)
        half = np.einsum("rij,rj->ri", moves, mass) / step
        mass = np.hstack([half, half[:, ::-1]]) * bound * weights
    return chances


def _normal_density(z: Floats) -> Floats:
    density: Floats = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return density
