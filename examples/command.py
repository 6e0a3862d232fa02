"""An ordinary argparse script that knows nothing of ablate: logistic regression by SGD.

The data are synthetic, with features on very different scales.
"""

import argparse
import json
import math
import random
import statistics

SCALES = [0.01, 0.1, 1, 10, 100]


def make_data(rng, size):
    for _ in range(size):
        signals = [rng.gauss(0, 1) for _ in SCALES]
        label = sum(signals) + rng.gauss(0, 0.5) > 0
        yield [signal * scale for signal, scale in zip(signals, SCALES, strict=True)], label


def dot(first, second):
    return sum(a * b for a, b in zip(first, second, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lr", type=float, default=0.5)
    parser.add_argument("--standardize", action="store_true")
    parser.add_argument("--schedule", choices=["constant", "linear"], default="constant")
    args = parser.parse_args()

    rows = list(make_data(random.Random(args.seed), 2000))
    if args.standardize:
        spreads = [statistics.pstdev(x[i] for x, _ in rows[:1000]) for i in range(len(SCALES))]
        rows = [([v / s for v, s in zip(x, spreads, strict=True)], y) for x, y in rows]
    train, test = rows[:1000], rows[1000:]

    weights = [0.0] * len(SCALES)
    for step, (x, y) in enumerate(train):
        lr = args.lr * (1 - step / len(train) if args.schedule == "linear" else 1)
        error = (1 + math.tanh(dot(weights, x) / 2)) / 2 - y
        weights = [w - lr * error * v for w, v in zip(weights, x, strict=True)]

    accuracy = statistics.fmean((dot(weights, x) > 0) == y for x, y in test)
    print(json.dumps({"accuracy": accuracy}))


if __name__ == "__main__":
    main()
