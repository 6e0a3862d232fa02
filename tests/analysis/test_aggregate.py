import itertools
import math
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from planted import noisy, report_of, results_of, row, verdicts, warning_kinds
from scipy import stats

from ablate.analysis.analyse import analyse
from ablate.analysis.pooling import pooled
from ablate.render import screen, terminal


def tasks(count):
    return {f"task_{number}": {"task": number} for number in range(count)}


def study(function, count=9, **fields):
    fields = {"datasets": tasks(count), "aggregate": "mean", "design": [], "margin": None} | fields
    return report_of(["a", "b"], function, **fields)


def test_the_average_is_a_paired_test_of_each_seeds_mean():
    function = noisy(lambda cfg: 0.01 * cfg["a"] + 0.05 * cfg["task"], noise=0.01)
    report = study(function, test="paired")
    means = [
        [np.mean([function({"task": t, "a": a, "b": True}, s) for t in range(9)]) for s in range(6)]
        for a in (False, True)
    ]
    expected, found = stats.ttest_rel(*means), row(report.overall, "without_a")
    assert (found.p, *found.interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert verdicts(report.overall) == {"a": "helps", "b": "inconclusive"}
    assert [c.verdict for c in report.components].count("helps") < 3
    assert report.to_dict()["overall"]["variants"][1]["worse_on"] == 9


def test_relative_gives_unlike_scales_the_same_weight():
    share = noisy(lambda cfg: 1 + (0.1 if cfg["task"] else -0.02) * (not cfg["a"]))
    report = study(
        lambda c, seed: share(c, seed) * [1000, -1][c["task"]], 2, aggregate="relative", margin=5
    )
    assert row(report.overall, "full").mean == pytest.approx(1)
    assert row(report.overall, "without_a").delta == pytest.approx(-0.06, abs=0.002)
    assert verdicts(report.overall) == {"a": "helps", "b": "inconclusive"}


def test_there_is_no_share_of_a_full_that_is_near_zero():
    report = study(noisy(lambda cfg: cfg["task"]), 2, aggregate="relative", seeds=20)
    assert report.overall is None
    assert "near 0 on task_0" in repr(report)


def test_a_run_lost_on_one_data_set_is_lost_from_the_average():
    flat = noisy(lambda cfg: 0.1 * (not cfg["a"]))
    report = study(lambda c, seed: flat(c, seed) if c["a"] or c["task"] or seed else math.nan)
    assert row(report.overall, "without_a").losses == "diverged 1 of 54"
    assert verdicts(report.overall)["a"] == "inconclusive"


def test_adaptive_seeds_go_on_until_the_average_is_decided():
    function = noisy(lambda cfg: (0.5 if cfg["task"] else -0.497) * cfg["a"] + cfg["b"])
    fields = {"datasets": tasks(2), "design": [], "margin": None, "seeds": {"min": 3, "max": 30}}
    alone = results_of(["a", "b"], function, **fields)
    report = analyse(results_of(["a", "b"], function, aggregate="mean", **fields))
    assert verdicts(report.overall) == {"a": "helps", "b": "helps"}
    assert report.trials.ok > len(alone.runs)


def test_scores_of_examples_weigh_data_sets_equally_and_cover_their_noise():
    def answer(cfg, seed):
        draw, size = random.Random(f"{sorted(cfg.items())}"), [100, 900][cfg["task"]]
        gain = [0.3, 0.1][cfg["task"]] * cfg["a"]
        return [{"id": f"{size}-{i}", "score": gain + draw.gauss(0, 0.1)} for i in range(size)]

    metric = {"name": "score", "goal": "maximize", "per_example": True}
    report = study(answer, 2, metric=metric, seeds=1)
    each = [row(report, "without_a", name).delta for name in tasks(2)]
    assert row(report.overall, "without_a").delta == pytest.approx(np.mean(each))
    assert verdicts(report.overall) == {"a": "helps", "b": "inconclusive"}


def test_a_hundred_data_sets_lead_with_the_average():
    report = study(noisy(lambda cfg: 0.01 * cfg["a"], noise=0.01), 100, seeds=3, design=["add_one"])
    lines = terminal.as_text(screen.document(report)).splitlines()
    assert len(lines) < 45 and lines[1].split()[-2:] == ["wins", "losses"]
    assert "a helps" in lines[4] and len(lines[4]) < 120
    assert lines.index("Findings on average") < 12
    assert not any(line.startswith("only_") for line in lines)
    assert "On task_99" in report.render("markdown")


@pytest.mark.parametrize("apart", [0, 10], ids=["shared seeds", "own seeds"])
def test_another_tools_file(workspace, apart):
    function = noisy(lambda cfg: 0.01 * cfg["a"] + 0.5, noise=0.005)
    lines = [
        f"{name},t{task},{seed + apart * task},{function({'a': a, 'task': task}, seed)}"
        for name, a in (("full", 1), ("no_a", 0))
        for task in range(9)
        for seed in range(4)
    ]
    workspace.write("runs.csv", "\n".join(["variant,dataset,seed,accuracy", *lines]))
    overall = workspace.json("report", "runs.csv", "--aggregate", "mean")["overall"]
    assert [(c["verdict"], c["n"]) for c in overall["components"]] == [("helps", 4)]


def test_runs_that_other_data_sets_lack_are_named():
    results = results_of(
        ["a"], noisy(lambda cfg: 1), datasets=tasks(2), aggregate="mean", design=[]
    )
    results.runs.pop()
    assert "not_averaged" in warning_kinds(analyse(results))


@pytest.fixture
def bench(monkeypatch, shared_data):
    folder = Path(__file__).parents[2] / "benchmarks"
    monkeypatch.syspath_prepend(folder)
    found = runpy.run_path(folder / "aggregate.py")
    return (
        found["studies"],
        found["outcomes"],
        found["read_table"](shared_data / "replay/mnist_mlp.csv").scores,
    )


@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_false_claims_on_real_noise(bench, shared):
    studies, outcomes, scores = bench
    found = [outcomes(pooled(results))[0] for results in studies(scores, 200, 3, shared, "mean")]
    assert np.mean([bool({"positive", "negative"} & {*own}) for own in found]) <= 0.05


def test_a_true_hundredth_on_nine_tasks_is_found(bench):
    studies, outcomes, scores = bench
    found = [outcomes(pooled(results))[0][0] for results in studies(scores, 50, 3, 0, "mean", 0.01)]
    assert found.count("negative") >= 45


@pytest.mark.filterwarnings("ignore:The study was interrupted")
@pytest.mark.parametrize("calls", [math.inf, 549])
def test_examples_are_averaged_also_after_an_interrupt(workspace, calls):
    file = workspace.write("q.jsonl", "\n".join(f'{{"id": {number}}}' for number in range(100)))
    made = itertools.count()

    def answer(cfg, example, seed):
        if next(made) > calls:
            raise KeyboardInterrupt
        return 0.2 * cfg["a"] + random.Random(f"{sorted(cfg.items())}{example}").gauss(0, 0.1)

    report = study(answer, 2, seeds=1, examples={"file": str(file)})
    assert verdicts(report.overall) == {"a": "helps", "b": "inconclusive"}
    assert {variant.examples for variant in report.overall.variants} == {
        150 if calls == 549 else 200
    }
    assert ("interrupted" in warning_kinds(report)) == (calls == 549)
    assert "paired by example" in report.render("latex")
