"""Public result files, read and analysed, against the figures published with them."""

import csv
import json
import statistics

import pytest

from ablate.analysis.analyse import analyse
from ablate.errors import AblateError
from ablate.importers.reader import import_results
from ablate.store.choices import Choices


def report(path, **choices):
    return analyse(import_results([path], Choices(**choices))[0], test="paired").to_dict()


def by_name(found):
    return {row["name"]: row for row in found["variants"]}


def csv_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_ocgcn_p_values(shared_data):
    folder = shared_data / "results/ocgcn"
    published = csv_rows(folder / "statistical_tests.csv")
    assert len(published) == 36
    rows = {}
    for baseline in {test["baseline"] for test in published}:
        label = "no_overlap" if baseline == "WMC=1.00" else baseline.replace("=", "_")
        found = report(folder / "fixed_wmc_raw.csv", metric="f1_micro", full=label)
        assert found["trials"] == found["trials"] | {"ok": 1080, "failed": 0, "missing": 0}
        rows |= {(baseline, row["dataset"], row["name"]): row for row in found["variants"]}
    for test in published:
        row = rows[test["baseline"], test["dataset"], test["adaptive"]]
        assert row["p"] == pytest.approx(float(test["t_pval"]), rel=1e-6)
        assert row["mean"] == pytest.approx(float(test["adapt_mean"]))


def test_fairness_means_and_stds(shared_data):
    folder = shared_data / "results/fairness"
    rows = by_name(report(folder / "ablation_runs.csv"))
    summary = (folder / "ablation_summary.csv").read_text(encoding="utf-8").splitlines()[3:]
    published = {name: (float(mean), float(std)) for name, mean, std, *_ in csv.reader(summary)}
    assert published["baseline"] == (0.8469, 0.0033)
    assert {n: (round(r["mean"], 4), round(r["std"], 4)) for n, r in rows.items()} == published


def test_tas2r_lists(shared_data):
    path = shared_data / "results/tas2r/ablation_multiseed.json"
    rows = by_name(report(path, full="esm2_pocket", goal="maximize"))
    assert not import_results([path], Choices(full="esm2_pocket", goal="maximize"))[0].paired
    for name, published in json.loads(path.read_text(encoding="utf-8")).items():
        assert rows[name]["mean"] == pytest.approx(published["mean"], abs=1e-4)
        assert rows[name]["std"] == pytest.approx(statistics.stdev(published["per_seed"]))


def test_burns_has_no_estimate_of_noise(shared_data):
    path = shared_data / "results/burns_wandb_ui/wandb_export.csv"
    rows = by_name(report(path, metric="f1_val", full="green"))
    published = {row["Name"]: float(row["f1_val"]) for row in csv_rows(path)}
    assert {name: row["mean"] for name, row in rows.items()} == pytest.approx(published)
    assert {(row["n"], row["std"], row["p"]) for row in rows.values()} == {(1, None, None)}


@pytest.mark.parametrize("name", ["fairness/ablation_summary.csv", "ocgcn/statistical_tests.csv"])
def test_summaries_are_refused(shared_data, name):
    with pytest.raises(AblateError, match="summaries"):
        report(shared_data / "results" / name)


def test_sleep_paired(shared_data):
    row = by_name(
        report(shared_data / "oracles/sleep.csv", seed=("ID",), full="2", goal="maximize")
    )
    assert row["1"]["p"] == pytest.approx(0.002833, abs=5e-7)
    assert row["1"]["interval"] == pytest.approx([-2.4598858, -0.7001142], abs=1e-7)


def test_sleep_unpaired(shared_data):
    row = by_name(report(shared_data / "oracles/sleep.csv", full="2", goal="maximize"))
    assert row["1"]["p"] == pytest.approx(0.07939, abs=5e-6)


def test_newsgroups_names_give_components(shared_data):
    found = report(shared_data / "newsgroups/five_seeds.csv")
    verdicts = {row["name"]: row["verdict"] for row in found["components"]}
    assert (verdicts["stopword removal"], verdicts["min_df filter"]) == ("helps", "hurts")


def test_mnist_switches_give_the_interactions(shared_data):
    found = report(shared_data / "replay/mnist_mlp.csv")
    pairs = {tuple(pair["components"]): pair for pair in found["pairs"]}
    assert pairs["layer_norm", "momentum"]["interaction"] == pytest.approx(-0.0254, abs=5e-5)
    assert by_name(found)["full"]["mean"] == pytest.approx(0.9397, abs=5e-5)
