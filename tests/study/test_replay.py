"""Real training runs of a network on MNIST, whose true effects are known from 300 seeds."""

import csv
import random
from collections import defaultdict
from statistics import fmean

import pytest
from planted import completer, plan_of, report_of

from ablate.study.prune import Pruner

TRUE_INTERACTIONS = {
    ("layer_norm", "momentum"): "redundant",
    ("cosine_schedule", "momentum"): "complementary",
    ("augmentation", "momentum"): "complementary",
}


class Replay:
    def __init__(self, path):
        with path.open() as file:
            header, *rows = csv.reader(file)
        self.names, self.scores = header[:-2], defaultdict(list)
        for *switches, _, score in rows:
            self.scores[tuple(switch == "1" for switch in switches)].append(float(score))

    def column(self, cfg):
        return self.scores[tuple(cfg[name] for name in self.names)]

    def draw(self, number):
        picks = random.Random(number).sample(range(300), 20)
        return lambda cfg, seed: self.column(cfg)[picks[seed]]


@pytest.fixture(scope="module")
def replay(shared_data):
    return Replay(shared_data / "replay/mnist_mlp.csv")


def test_pairs_and_the_factorial_recover_the_true_interactions(replay):
    report = report_of(
        replay.names, replay.draw(0), seeds=10, margin=None, design=["all_pairs", "factorial"]
    )
    pairs = {pair.components: pair.verdict for pair in report.pairs}
    factorial = {e.components: e.verdict for e in report.effects if e.kind == "interaction"}
    assert pairs.items() >= TRUE_INTERACTIONS.items()
    assert factorial.items() >= TRUE_INTERACTIONS.items()


@pytest.mark.parametrize("margin", [0.002, 0.005])
@pytest.mark.slow
def test_prune_ends_at_a_simpler_and_better_method(replay, margin):
    plan = plan_of(replay.names, seeds=10, margin=margin)
    ends = [Pruner(plan, completer(replay.draw(number))).prune() for number in range(20)]
    assert sum(fmean(replay.column(end.config)) >= 0.947 for end in ends) >= 18
