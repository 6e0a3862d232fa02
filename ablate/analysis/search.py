"""Which settings to try next, and which to choose. Pure functions of the scores so far.

One Gaussian process models all variants: a curve that they share, plus each one's own offset and
curve. How much each one shares is estimated from the runs. Each next run is the one that is
expected to improve all the final choices most (the knowledge gradient).

The best setting often lies next to one that collapses, and no smooth curve has such a cliff. So
collapses stay out of the model, and only rule out their surroundings.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize

from ablate.spec.tuning import Axes, Setting, spread

Floats = NDArray[np.float64]
Points = NDArray[np.int64]  # a row for each: the variant, then the setting
History = tuple[tuple[Setting, float | None], ...]  # higher is better; None diverged or failed

_MOST_CANDIDATES = 512
_SHORTLIST = 24  # of each variant's candidates
# Log-normal priors, on scores of unit variance and ranges of unit length.
_VARIANCES = (1.0, 0.25, 0.25, 0.1)  # the shared curve, own offsets, own curves, noise
_LENGTH = 0.5
_VARIANCE_DOUBT, _LENGTH_DOUBT = 2.0, 0.7
_ODDNESS_DOUBT = 1.5  # in how many times the typical variance one variant's own curve has
_COLLAPSE = 50  # a run is as good as diverged if this many times as far behind as the good ones
_CAUTION = 10  # a choice lies this many times nearer to a sound run than to a collapse
_OUTCOMES, _ODDS = np.polynomial.hermite_e.hermegauss(15)


@lru_cache(maxsize=4096)  # every interim report replays the search
def next_settings(
    axes: Axes, histories: tuple[History, ...], count: int, *, repeats: bool
) -> list[Setting]:
    """One for each of the first `count` variants. The others only lend their runs."""
    model = _Model(axes, histories)
    shortlists = []
    for variant, history in enumerate(histories[:count]):
        barred = {setting for setting, score in history if score is None or not repeats}
        points = model.clear_of_collapses(model.candidates(variant, barred), 1)
        mean, explained = model.posterior(points)
        doubt = np.sqrt(
            np.maximum(model.kernel(points[:1], points[:1])[0] - (explained**2).sum(axis=0), 0)
        )
        shortlists.append(
            points[np.argsort(-_rounded(mean + 2 * doubt), kind="stable")][:_SHORTLIST]
        )
    points = np.concatenate(shortlists)
    starts = np.cumsum([0, *map(len, shortlists)])
    mean, explained = model.posterior(points)
    covariance = model.kernel(points, points) - explained.T @ explained
    picks = []
    for start, end in pairwise(starts):
        spreads = np.sqrt(np.maximum(covariance.diagonal()[start:end], 0) + model.variances[3])
        slopes = covariance[:, start:end] / spreads
        means = mean[:, None, None] + slopes[:, :, None] * _OUTCOMES
        pick = _rounded(np.maximum.reduceat(means, starts[:-1]).sum(axis=0) @ _ODDS).argmax()
        covariance -= np.outer(slopes[:, pick], slopes[:, pick])  # as if that run were in
        picks.append(tuple(points[start + pick, 1:].tolist()))
    return picks


@lru_cache(maxsize=256)
def best_settings(axes: Axes, histories: tuple[History, ...], count: int) -> list[Setting]:
    """For each of the first `count` variants, the best expected score where it didn't diverge."""
    model, chosen = _Model(axes, histories), []
    for variant, history in enumerate(histories[:count]):
        points = model.candidates(variant, {setting for setting, score in history if score is None})
        points = model.clear_of_collapses(points, _CAUTION)
        chosen.append(tuple(points[_rounded(model.posterior(points)[0]).argmax(), 1:].tolist()))
    return chosen


def _rounded(values: Floats) -> Floats:
    """So that rounding error breaks no tie."""
    return np.round(values, 6)


def _is_sound(scores: Floats, variants: Points) -> NDArray[np.bool_]:
    """False where a run diverged, or fell far behind the best of its own variant."""
    best = np.full(variants.max() + 1, np.nan)
    np.fmax.at(best, variants, scores)
    gaps = best[variants] / 2 - scores / 2
    usual = np.quantile(gaps[gaps > 0], 0.25, method="higher") if (gaps > 0).any() else 0.0
    return np.asarray(gaps / _COLLAPSE <= usual)


def _compressed(scores: Floats) -> Floats:
    """Standardised, on a log scale from the top so that poor runs don't drown what is near it."""
    gaps = np.nan_to_num(scores.max() / 2 - scores / 2)
    unit = np.median(gaps[gaps > 0]) if (gaps > 0).any() else 1.0
    logs = -np.log1p(np.minimum(gaps, 100 * unit) / unit)
    return np.asarray((logs - logs.mean()) / (logs.std() or 1))


class _Model:
    def __init__(self, axes: Axes, histories: Sequence[History]) -> None:
        self._axes = axes
        runs = [((v, *setting), score) for v, own in enumerate(histories) for setting, score in own]
        self._tried = np.array([point for point, _ in runs])
        scores = np.array([score for _, score in runs], float)
        self._is_sound = _is_sound(scores, self._tried[:, 0])
        modelled = self._is_sound | ~self._is_sound.any()
        self._points, self._scores = self._tried[modelled], _compressed(scores[modelled])
        self._squares = self._squared_distances(self._points, self._points)
        counts = [1, 1, 1, 1, len(axes), len(histories)]
        self._prior = np.log([*_VARIANCES, _LENGTH * math.sqrt(len(axes)), 1]).repeat(counts)
        self._doubts = np.repeat([*[_VARIANCE_DOUBT] * 4, _LENGTH_DOUBT, _ODDNESS_DOUBT], counts)
        bounds = [(mean - 9, mean + 5) for mean in self._prior]
        fit = optimize.minimize(self._misfit, self._prior, jac=True, bounds=bounds, tol=1e-5)
        self.variances, self._lengths, self._oddness = self._unpacked(fit.x.round(2))
        noise = self.variances[3] * np.eye(len(self._points))
        self._root = linalg.cholesky(self.kernel(self._points, self._points) + noise, lower=True)
        self._whitened = linalg.solve_triangular(self._root, self._scores, lower=True)

    def candidates(self, variant: int, barred: set[Setting]) -> Points:
        """The grid, or if that is large a sample of it, and the surroundings of the best runs."""
        settings = dict.fromkeys(spread(self._axes, _MOST_CANDIDATES))
        if len(settings) < math.prod(size for size, _ in self._axes):
            is_own = self._points[:, 0] == variant
            leaders = [
                *np.argsort(-self._scores)[:2],
                np.where(is_own, self._scores, -1e9).argmax(),
            ]
            settings |= dict.fromkeys(map(tuple, self._points[:, 1:].tolist()))
            for leader, (axis, (size, _)) in product(leaders, enumerate(self._axes)):
                at = self._points[leader, 1:].tolist()
                settings |= {(*at[:axis], place, *at[axis + 1 :]): None for place in range(size)}
        allowed = [setting for setting in settings if setting not in barred] or settings
        return np.array([(variant, *setting) for setting in allowed])

    def clear_of_collapses(self, points: Points, caution: float) -> Points:
        """Those this many times nearer to a sound run of their variant, or else the farthest."""
        is_own = self._tried[:, 0] == points[0, 0]
        squares = self._squared_distances(points, self._tried).sum(axis=2)
        sound, lost = (
            squares[:, is_own & some].min(axis=1, initial=np.inf)
            for some in (self._is_sound, ~self._is_sound)
        )
        is_clear = sound * caution**2 < lost
        is_far = lost >= np.quantile(lost, 0.9, method="lower")
        return np.asarray(points[is_clear if is_clear.any() else is_far])

    def posterior(self, points: Points) -> tuple[Floats, Floats]:
        """The means, and the root of the covariance that the runs explain."""
        between = self.kernel(self._points, points)
        explained = linalg.solve_triangular(self._root, between, lower=True)
        return explained.T @ self._whitened, explained

    def kernel(self, a: Points, b: Points) -> Floats:
        curve, _ = _matern(self._squared_distances(a, b) @ self._lengths**-2)
        shared, offset, typical, _ = self.variances
        own = typical * self._oddness[a[:, :1]]
        return np.asarray(1 + shared * curve + (a[:, :1] == b[:, 0]) * (offset + own * curve))

    def _squared_distances(self, a: Points, b: Points) -> Floats:
        sizes, is_ordered = np.array(self._axes).T
        steps = a[:, None, 1:] - b[None, :, 1:]
        return np.asarray(np.where(is_ordered, steps / (sizes - 1), steps != 0) ** 2)

    def _unpacked(self, logs: Floats) -> list[Floats]:
        return np.split(np.exp(logs), [4, 4 + len(self._axes)])

    def _misfit(self, logs: Floats) -> tuple[float, Floats]:
        """Minus the log posterior of the variances and lengths, and its gradient."""
        (shared, offset, typical, noise), lengths, oddness = self._unpacked(logs)
        own = typical * oddness[self._points[:, :1]]
        curve, slope = _matern(self._squares @ lengths**-2)
        same, identity = self._points[:, :1] == self._points[:, 0], np.eye(len(curve))
        parts = [shared * curve, offset * same, own * same * curve, noise * identity]
        root = linalg.cho_factor(1 + np.sum(parts, axis=0))
        inverse = linalg.cho_solve(root, identity)
        weights = inverse @ self._scores
        pull = (inverse - np.outer(weights, weights)) / 2
        by_length = np.tensordot(pull * (shared + own * same) * slope, self._squares) / lengths**2
        by_oddness = np.bincount(self._points[:, 0], (pull * parts[2]).sum(axis=1), len(oddness))
        gradient = np.array([*((pull * part).sum() for part in parts), *by_length, *by_oddness])
        strain = (logs - self._prior) / self._doubts
        misfit = weights @ self._scores / 2 + np.log(root[0].diagonal()).sum() + strain @ strain / 2
        return misfit, gradient + strain / self._doubts


def _matern(squares: Floats) -> tuple[Floats, Floats]:
    """The Matérn 5/2 correlation, and -2 times its derivative by the squared distance."""
    r = np.sqrt(5 * squares)
    decay = np.exp(-r)
    return (1 + r + r**2 / 3) * decay, 5 / 3 * (1 + r) * decay
