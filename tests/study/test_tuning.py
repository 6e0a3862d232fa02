import math
import random
from collections import Counter

import pytest

import ablate
from ablate.spec.load import load_spec

SPEC = {
    "metric": {"name": "loss", "margin": 0.1},
    "components": ["a", "b"],
    "design": "leave_one_out",
}


def noisy(cfg, seed, loss):
    rng = random.Random(f"{seed} {cfg}")
    return {name: loss + rng.gauss(0, 0.01) for name in ("loss", "val_loss")}


def test_every_variant_gets_the_same_runs_on_seeds_of_their_own():
    calls = []

    def train(cfg, seed):
        calls.append((cfg["a"], cfg["b"], cfg["best"], seed))
        return noisy(cfg, seed, math.log10(cfg["optimizer"]["lr"] / cfg["best"]) ** 2)

    spec = SPEC | {
        "seeds": {"min": 3, "max": 12},
        "datasets": {"x": {"best": 0.01}, "y": {"best": 0.1}},
        "tune": {"over": {"optimizer.lr": [0.001, 0.01, 0.1, 1]}, "by": "val_loss", "runs": 3},
    }
    report = ablate.run_inline(spec, train)
    assert "together" in [variant.name for variant in report.variants]
    assert [*Counter(call[:3] for call in calls if call[3] >= 900_000).values()] == [3] * 8
    found = {(v.dataset, v.tuned["optimizer.lr"]) for v in report.variants}
    assert found == {("x", 0.01), ("y", 0.1)}
    assert "Verdicts are about the settings that were found" in report.method


def test_five_settings():
    def train(cfg, seed):
        loss = math.log10(cfg["lr"] / 0.003) ** 2 + 0.3 * math.log10(cfg["decay"] / 0.1) ** 2
        loss += 0.5 * (cfg["optimizer"] != "adam") + 0.1 * math.log2(cfg["batch"] / 32) ** 2
        return noisy(cfg, seed, math.nan if cfg["lr"] > 0.1 else loss)

    over = {
        "lr": {"log": [1e-5, 1]},
        "decay": {"log": [1e-4, 1]},
        "batch": {"log": [8, 512]},
        "optimizer": ["sgd", "adam", "lion"],
        "betas": [(0.9, 0.99), (0.9, 0.999)],
    }
    spec = SPEC | {"together": False, "tune": {"over": over, "by": "val_loss", "runs": 15}}
    variants = ablate.run_inline(spec, train).variants
    assert max(variant.mean for variant in variants) < 0.2  # a random setting's median is over 3
    assert {type(variant.tuned["batch"]) for variant in variants} == {int}


def test_doubts_are_said():
    def kinds(train, by):
        spec = SPEC | {"tune": {"over": {"lr": [1, 2, 3]}, "by": by}}
        return {notice.kind for notice in ablate.run_inline(spec, train).warnings}

    assert {"tuning_inert", "tuned_on_itself"} <= kinds(lambda cfg, seed: seed % 7, "loss")
    assert "tuning_diverged" in kinds(
        lambda cfg, seed: noisy(cfg, seed, cfg["a"] or math.nan), "val_loss"
    )
    with pytest.raises(ablate.AblateError, match='Did you mean "val_loss"'):
        kinds(lambda cfg, seed: noisy(cfg, seed, 1), "valid_loss")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("over: {lr: [1, 2]}\n  rnus: 3", ':8: unknown key "rnus" in tune. Did you mean "runs"'),
        ("over: {a: [1, 2]}", ':7: a can\'t be tuned, since the component "a" sets it'),
        ("over: {lr: [1, 2]}\nscales: {s: {lr: 1}}", ":7: lr can't be tuned, since the scale"),
        ("over: {lr: [1, 2]}\nignore: lr", ":8: the study varies lr"),
        ("over: {lr: [1, 2]}\nseeds: [900001]", ":8: tuning uses the seeds"),
        ("over: {lr: [1, 2], dekay: [1, 2], LR: [1, 2]}", ':7: "LR" is not a key of the config'),
        ("over: {lr: [1, 2], decay: [1, 2]}", ":7: decay never reaches the command"),
        ("over: {seed: [1, 2]}", "which is the trial's seed"),
        ("over: {lr: [1, 1]}", ":7: tune.over.lr: needs two or more values"),
        ("over: {lr: 3}", ":7: tune.over.lr: must be a list"),
        ("over: {lr: {log: [0, 1]}}", ":7: tune.over.lr: log needs two numbers above 0"),
        ("over: {lr: {log: [0.1, 1]}}", ":5: tune: a log range has no whole grid"),
        ("runs: 3", ":5: tune.over is missing"),
    ],
)
def test_a_bad_block_is_refused_with_its_line(workspace, lines, message):
    head = "command: t {a} {lr} {seed}\nmetric: loss\nconfig: {lr: 1}\ncomponents: [a]\n"
    with pytest.raises(ablate.AblateError) as refusal:
        load_spec(workspace.write("s.yaml", f"{head}tune:\n  by: val_loss\n  {lines}\n"))
    assert message in str(refusal.value)


@pytest.mark.parametrize("collapse", [math.nan, 50, 1e9])
def test_the_best_setting_may_lie_beside_a_collapse(collapse):
    def train(cfg, seed):
        distance = math.log10(cfg["lr"]) - (-2 if cfg["a"] else -3)
        loss = 0.1 * distance**2 + 0.05 * (cfg["optimizer"] == "sgd")
        rng = random.Random(f"{seed} {cfg}")
        return {"loss": loss, "val_loss": collapse if distance > 0.2 else rng.gauss(loss, 0.002)}

    over = {"lr": {"log": [1e-5, 1]}, "optimizer": ["sgd", "adam"]}
    report = ablate.run_inline(SPEC | {"tune": {"over": over, "by": "val_loss", "runs": 10}}, train)
    assert max(variant.mean for variant in report.variants) < 0.06
