"""Bad and ambiguous files give the place, the cause and the remedy."""

import contextlib
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ablate.errors import AblateError
from ablate.importers import files
from ablate.importers.reader import import_results
from ablate.store.choices import Choices

HEAD = "variant,seed,accuracy\nfull,0,0.9\n"
GOOD = HEAD + "no a,0,0.8\n"
BAD = [
    ("", "runs.csv: the file is empty"),
    ("variant,seed,accuracy\n", "there is no table"),
    ("full,0,0.9\nno a,0,0.8\n", "runs.csv:1: the table starts with values"),
    (HEAD, 'every run is of "full"'),
    (HEAD + "no a,0,about 1\n", 'runs.csv:3: accuracy is "about 1", which is not a number'),
    (HEAD + "no a,0,0.8 ± 0.1\n", "a summary of several runs"),
    (HEAD + "no a,0,0,8\n", "runs.csv:3: the row has 4 cells, but the header has 3"),
    (HEAD + '"no a,0,0.8\nno b,0,0.7\n', "runs.csv:3: a quote is never closed"),
    ("T\n\n,,\n" + HEAD + '"two\nlines",0,0.8\n\nno a,0,?!\n', "runs.csv:9: accuracy is"),
    ("Step,full,no a\n1,0.5,0.4\n2,0.6,0.5\n", "not independent runs"),
    ("variant,seed,epoch,f1\nfull,0,1,.5\nfull,0,2,.6\nno a,0,1,.4\nno a,0,2,.5\n", "last row"),
    (HEAD + '""no a,0,0.8\nno b,0,0.7\n', "stray quote"),
    (b"PAR1 and no more", "runs.csv: can't be read"),
    (HEAD + ",1,0.8\n", "runs.csv:3: variant is empty"),
    (HEAD + "no a,,0.8\n", "runs.csv:3: seed is empty"),
    ("a,b,f1\n1,1,0.9\n0,1,0.8\n1,0,0.8\n1,,0.7\n", "runs.csv:5: b is empty"),
    ("a,b,f1\n0,1,0.8\n1,0,0.8\n", "No run has all of a, b on"),
    ('variant,loss\nfull,"1,234"\nno a,"2,345"\n', 'Is "1,234" in loss 1.234 or 1234?'),
    ("variant,acc\nfull,90%\nno a,80\n", 'acc has both "90%" and "80"'),
    ("variant,mean,std\nfull,0.9,0.1\nno a,0.8,0.1\n", "summaries"),
    ("variant,acc_mean,acc_std\nfull,0.9,0.1\nno a,0.8,0.1\n", "summaries"),
    ("variant,f1,f1\nfull,0.9,0.1\nno a,0.8,0.2\n", "one of: f1, f1 (column 3)"),
    ("variant,f1\nfull,0.9\nours,0.8\n", "--full takes one of: full, ours"),
    ("model,aug,f1\nbig,1,0.9\nbig,0,0.8\nsmall,1,0.7\n", "one or more of: model, aug"),
    ((HEAD + "größe,0,0.8\n").encode("cp1252"), "runs.csv:3: this is not UTF-8"),
    (GOOD.encode("utf-16"), "this is not UTF-8"),
    ('{"variant": "full", "f1": 1}\n{"variant": "no', "runs.csv:2: this is not valid JSON"),
    ('{"full": [1], "full": [2]}', 'the key "full" twice'),
    ({"full": {"mean": 0.9, "std": 0.1}}, "summaries"),
    ({"full": [0.9], "no a": {"x": [0.8]}}, "at /no a/x/0: this is nested differently"),
    ({"seeds": [0, 1], "full": [0.9]}, "the lists differ in length"),
    ({"full": [[0.9]]}, "at /full/0: expected a record"),
    ([], "there are no runs"),
    ('{"a":' * 900 + "1" + "}" * 900, "nested too deeply"),
    ("[" * 200_000, "nested too deeply"),
    ("variant,f1\n" + "".join(f"v{i},1\n" for i in range(5_001)), "more than 5,000 variants"),
]


@pytest.mark.parametrize(("content", "expected"), BAD, ids=[expected for _, expected in BAD])
def test_bad_files(refusal, content, expected):
    assert expected in refusal(content)


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({"metric": "acuracy"}, 'Did you mean "accuracy"?'),
        ({"seed": ("sed",)}, '--seed "sed" is no column'),
        ({"full": "ful"}, 'Did you mean "full"?'),
        ({"metric": "variant", "variant": ("variant",)}, "can't be the metric"),
    ],
)
def test_bad_flags(refusal, choices, expected):
    assert expected in refusal(GOOD, **choices)


def test_a_mistyped_metric_does_not_rename_a_score(refusal):
    text = "variant,score,latency\nfull,0.9,5.5\nno a,0.8,4.5\n"
    assert 'Did you mean "latency"?' in refusal(text, metric="latncy", goal="minimize")


def test_a_wandb_chart_is_not_a_table_of_runs(refusal):
    lines = [f"{run} - acc{end}" for run in ("full", "no a") for end in ("", "__MIN", "__MAX")]
    assert "W&B chart" in refusal(",".join(["Step", *lines]) + "\n0,.5,.5,.5,.4,.4,.4\n")


def test_all_open_choices_come_in_one_message(refusal):
    message = refusal("method,task,corpus,gain,cost\nx,p,r,1.5,2.5\ny,q,s,2.5,3.5\n")
    for part in ("one of: gain, cost", 'a higher "gain"', "one of: x, y"):
        assert part in message


def test_paths_that_hold_no_table(tmp_path, refusal, monkeypatch):
    for path in (tmp_path, tmp_path / "absent.csv"):
        with pytest.raises(AblateError, match="Give the path of a file"):
            import_results([path], Choices())
    assert "Save the table as CSV" in refusal(b"PK\3\4\0", name="runs.xlsx")
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    assert "larger than" in refusal(GOOD)


def test_a_file_given_twice(read):
    read(GOOD)
    with pytest.raises(AblateError, match="given twice"):
        import_results([Path("runs.csv"), Path("runs.csv").resolve()], Choices())


WORDS = st.sampled_from(
    [
        *("variant", "seed", "seeds", "accuracy", "metric", "value", "status", "dataset", "runs"),
        *("full", "no a", "only_a", "baseline", "seed_0", "seed_1", "mean", "failed", "x", "#"),
        *("", "0", "1", "0.5", "1,5", "5%", "nan", '"', "name", "full_s0", "columns", "data"),
    ]
)
TABLES = st.integers(1, 4).flatmap(
    lambda width: st.lists(
        st.lists(WORDS, min_size=width, max_size=width).map(";".join), max_size=5
    )
)
DOCUMENTS = st.recursive(
    WORDS | st.none() | st.booleans() | st.floats() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=12,
)


@settings(max_examples=100, deadline=None, suppress_health_check=list(HealthCheck))
@given(content=TABLES.map("\n".join) | DOCUMENTS.map(lambda document: document or []))
def test_any_file_is_refused_or_read_consistently(read, content):
    with contextlib.suppress(AblateError):
        results = read(content, goal="maximize")
        assert [row.kind for row in results.variants].count("full") == 1
        assert {run.variant for run in results.runs} == {row.name for row in results.variants}
        assert len({(r.variant, r.dataset, r.seed) for r in results.runs}) == len(results.runs)
