"""Statistics and margins, as pandas and spreadsheets write them, never count as runs."""

import pytest

RUNS = {"full": [0.9012, 0.9254], "no a": [0.8016, 0.8502]}
EXPECTED = {(name, seed): x for name, xs in RUNS.items() for seed, x in enumerate(xs)}
LONG = "variant,seed,f1\n" + "".join(f"{v},{s},{x}\n" for (v, s), x in EXPECTED.items())
WIDE = "seed,full,no a\n0,0.9012,0.8016\n1,0.9254,0.8502\n"
STATISTICS = ["count", "mean", "std", "min", "25%", "50%", "75%", "max"]
DESCRIBED = [
    f"variant,{','.join(STATISTICS)}\n" + "".join(name + ",0.5" * 8 + "\n" for name in RUNS),
    ",full,no a\n" + "".join(f"{name},0.5,0.4\n" for name in STATISTICS),
    ",full,no a\nmean,0.5,0.4\nstd,0.1,0.1\n",
    {name: dict.fromkeys(STATISTICS, 0.5) for name in RUNS},
    {name: dict.fromkeys(RUNS, 0.5) for name in STATISTICS},
    [{"variant": name} | dict.fromkeys(STATISTICS, 0.5) for name in RUNS],
    {"columns": list(RUNS), "index": STATISTICS, "data": [[0.5, 0.4]] * 8},
]
MARGINS = [
    "variant,0,1,All\nfull,0.9012,0.9254,0.9133\nno a,0.8016,0.8502,0.8259\n"
    "All,0.8514,0.8878,0.8696\n",
    "seed,full,no a,All\n0,0.9012,0.8016,0.8514\n1,0.9254,0.8502,0.8878\n"
    "All,0.9133,0.8259,0.8696\n",
]
BESIDE_RUNS = [
    *MARGINS,
    *(text.replace("All", "Gesamt") for text in MARGINS),
    LONG + "full,overall,0.9133\nno a,overall,0.8259\nfull,Std. Dev.,0.02\nno a,Std. Dev.,0.03\n",
    LONG + "Average,0,0.8514\nAverage,1,0.8878\nStd,0,0.07\nStd,1,0.05\n",
    WIDE + "Mean (4 seeds),0.9133,0.8259\n95% CI,0.008,0.008\n",
    WIDE.removeprefix("seed") + "Mean (4 seeds),0.9133,0.8259\n95% CI,0.008,0.008\n",
    WIDE + "".join(f"{name},0.5,0.4\n" for name in STATISTICS),
]


@pytest.mark.parametrize("content", DESCRIBED)
@pytest.mark.parametrize("metric", [None, "f1"])
def test_statistics_alone_are_refused(refusal, content, metric):
    assert "holds summaries" in refusal(content, metric=metric, goal="maximize")


@pytest.mark.parametrize("content", BESIDE_RUNS)
def test_summaries_beside_runs_are_left_out(read, values, content):
    results = read(content, metric="f1")
    assert values(results) == EXPECTED
    assert "skipped_rows" in [notice.kind for notice in results.notices]


def test_a_margin_of_data_sets_is_left_out(read):
    text = "dataset,variant,f1\nx,full,.912\nx,no a,.814\ny,full,.712\ny,no a,.614\n"
    assert read(text + "Avg.,full,.812\nAvg.,no a,.714\n").datasets == ["x", "y"]


@pytest.mark.parametrize("label", ["best", "overall", "1 (rerun)"])
def test_another_label_among_numbered_seeds_stops(refusal, label):
    assert f'runs.csv:6: seed is "{label}"' in refusal(LONG + f"full,{label},0.95\n")


@pytest.mark.parametrize("seeds", [("a", "b"), ("123456", "12ab56")])
def test_seeds_need_not_be_numbers(read, seeds):
    text = LONG.replace(",0,", f",{seeds[0]},").replace(",1,", f",{seeds[1]},")
    assert set(map(str, read(text).seeds)) == set(seeds)


@pytest.mark.parametrize(("name", "last"), [("All", 0.95), ("mean", 0.95), ("medium", 0.8878)])
def test_a_variant_is_no_margin_by_name_or_by_value_alone(read, values, name, last):
    assert values(read(LONG + f"{name},0,0.8514\n{name},1,{last}\n"))[name, 1] == last


def test_percentages_may_name_variants(read, values):
    text = "seed,full,25%,50%\n0,0.9,0.7,0.8\n"
    assert values(read(text, metric="f1")) == {("full", 0): 0.9, ("25%", 0): 0.7, ("50%", 0): 0.8}


@pytest.mark.parametrize(
    "header",
    [
        ",f1,f1\nseed,0,1\nvariant,,\n",
        ",f1,f1\nvariant,full,no a\nseed,,\n",
        ",f1,f1\nrng,0,1\nnet,,\n",
        "dataset,x,y\nseed,0,0\nvariant,,\n",
    ],
)
def test_a_header_of_several_rows_is_refused(refusal, header):
    assert "more than one row" in refusal(header + "full,0.9,0.8\nno a,0.7,0.6\n", metric="f1")


def test_a_first_variant_named_like_a_column_is_no_header(read, values):
    assert values(read("method,f1\nablation,0.8\nfull,0.9\n"))["ablation", 0] == 0.8


def test_one_run_may_report_a_mean_and_a_spread(read, values):
    runs = {
        name: {seed: {"mean_reward": x, "std_reward": 0.1} for seed, x in enumerate(xs)}
        for name, xs in RUNS.items()
    }
    assert values(read(runs, metric="mean_reward", goal="maximize")) == EXPECTED
