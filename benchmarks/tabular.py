"""How often each recipe for tabular data calls a group of pure noise features helpful.

python benchmarks/tabular.py [STUDIES]

Each study draws a table and ablates three things from a logistic regression, by five-fold
cross-validation: a weak feature, a group of three features that are noise, and a swap of that group
for other noise, whose true effect is exactly zero.
"""

import sys
from collections import Counter
from functools import cache

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

import ablate

ROWS, FOLDS, SEEDS = 500, 5, 10
WEIGHTS = np.array([0.8, 0.8, 0.5, 0.5, 0.6, 0, 0, 0, 0, 0, 0])


def fitted(x, y):
    """Newton's method, with scikit-learn's default penalty."""
    weights, penalty = np.zeros(x.shape[1]), np.diag([0.0] + [1.0] * (x.shape[1] - 1))
    for _ in range(6):
        p = expit(x @ weights)
        curvature = (x.T * (p * (1 - p))) @ x + penalty
        weights += np.linalg.solve(curvature, x.T @ (y - p) - penalty @ weights)
    return weights


def whole(metric, y, p):
    if metric == "auc":
        return (rankdata(p)[y].mean() - (y.sum() + 1) / 2) / (~y).sum()
    said = p > 0.5
    return np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in ((y, said), (~y, ~said))])


def verdicts(study):
    rng = np.random.default_rng(study)
    table = rng.normal(size=(ROWS, len(WEIGHTS)))
    y = rng.random(ROWS) < expit(table @ WEIGHTS - 0.8)

    @cache
    def out_of_fold(weak, noise, swap, seed):
        group = [5, 6, 7] if swap else [8, 9, 10]
        x = np.c_[np.ones(ROWS), table[:, [0, 1, 2, 3] + [4] * weak + group * noise]]
        fold, p = np.random.default_rng([study, seed]).permutation(ROWS) % FOLDS, np.empty(ROWS)
        for held in (fold == number for number in range(FOLDS)):
            p[held] = expit(x[held] @ fitted(x[~held], y[~held]))
        return p

    def rows(cfg, seed):
        both = enumerate(zip(y.tolist(), out_of_fold(**cfg, seed=seed).tolist(), strict=True))
        return [
            {"id": i, "label": a, "probability": p, "prediction": p > 0.5} for i, (a, p) in both
        ]

    for metric in ("auc", "macro_f1"):

        def mean(cfg, seed, metric=metric):
            return whole(metric, y, out_of_fold(**cfg, seed=seed))

        for recipe, function, seeds in (("folds as seeds", mean, SEEDS), ("rows", rows, 1)):
            scored = {"name": metric, "per_example": function is rows}
            spec = {"metric": scored, "components": ["weak", "noise", "swap"], "seeds": seeds}
            for own in ablate.run_inline(spec, function).components:
                yield metric, recipe, own.name, own.verdict


if __name__ == "__main__":
    studies = int(sys.argv[1]) if sys.argv[1:] else 300
    counts = Counter(found for study in range(studies) for found in verdicts(study))
    print("| Metric | Recipe | Swap has an effect | Noise `helps` | Weak feature `helps` |")
    print("|---|---|---|---|---|")
    for row in sorted({key[:2] for key in counts}):
        swap = counts[*row, "swap", "helps"] + counts[*row, "swap", "hurts"]
        found = swap, counts[*row, "noise", "helps"], counts[*row, "weak", "helps"]
        print(f"| {' | '.join([*row, *(f'{count / studies:.1%}' for count in found)])} |")
