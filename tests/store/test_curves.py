"""Every source gives the same curves, and `at` chooses from them without a guess."""

import json
import random
from math import inf, nan

import pytest

import ablate
from ablate.errors import AblateError
from ablate.spec.load import load_spec
from ablate.spec.model import Metric
from ablate.store.reading.files import written_values
from ablate.store.reading.objects import printed_values
from ablate.store.reading.patterns import matched_values
from ablate.store.reading.text import NoMetricsError
from ablate.store.trials.records import record_of
from ablate.store.trials.values import values_of

BY_LOSS = {"best": "loss"}
SOURCES = ["lists", "history", "lines", "split lines", "pattern", "jsonl", "csv", "sparse csv"]


def record(values, at=None, name="acc"):
    return record_of(values, Metric(name=name, goal="maximize", at=at))


@pytest.fixture
def written(tmp_path):
    def read(**texts):
        files = {name.replace("_", "."): tmp_path / name for name in texts}
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        return written_values(files, None, are_events=False)

    return read


@pytest.fixture(params=SOURCES)
def source(request, written):
    def values(accs, losses):
        pairs = list(enumerate(zip(accs, losses, strict=True)))
        rows = [{"epoch": e, "acc": acc, "loss": loss} for e, (acc, loss) in pairs]
        halves = [{"epoch": row["epoch"], n: row[n]} for row in rows for n in ("acc", "loss")]
        lines = "".join(f"{json.dumps(row)}\n" for row in rows)
        text = "".join(f"epoch {e}: acc {a} loss {b}\nsaved\n" for e, (a, b) in pairs)
        dense = "".join(f"{e},{a},{b}\n" for e, (a, b) in pairs)
        sparse = "".join(f"{e},{a},\n{e},,{b}\n" for e, (a, b) in pairs)
        pattern = r"epoch (?P<epoch>\d+): acc (?P<acc>\S+) loss (?P<loss>\S+)"
        return {
            "lists": lambda: values_of(
                {"epoch": [*dict(pairs)], "acc": accs, "loss": losses}, None
            ),
            "history": lambda: values_of(rows, None),
            "lines": lambda: printed_values(lines, None),
            "split lines": lambda: printed_values("\nok\n".join(map(json.dumps, halves)), None),
            "pattern": lambda: matched_values(pattern, text, str),
            "jsonl": lambda: written(m_jsonl=lines),
            "csv": lambda: written(m_csv=f"epoch,acc,loss\n{dense}"),
            "sparse csv": lambda: written(m_csv=f"epoch,acc,loss\n{sparse}"),
        }[request.param]()

    return values


@pytest.mark.parametrize(
    ("at", "acc", "loss"),
    [
        ("last", 3, 7),
        ("best", 8, 6),
        ("mean", 4, 5.5),
        (BY_LOSS, 4, 2),
        ({"best": "loss", "goal": "maximize"}, 1, 7),
        ({"mean_of_last": 2}, 3.5, 4.5),
    ],
)
def test_all_metrics_follow_the_choice(source, at, acc, loss):
    found = record(source([1, 8, 4, 3], [7, 6, 2, 7]), at)
    assert (found.metrics["acc"], found.metrics["loss"], found.cautions) == (acc, loss, ())
    assert (found.curve.axis, found.curve.steps) == ("epoch", [0, 1, 2, 3])
    assert found.curve.values == [1, 8, 4, 3]


@pytest.mark.parametrize("at", ["last", "best", "mean", BY_LOSS, {"mean_of_last": 2}])
def test_a_curve_that_ends_on_nan_has_diverged(source, at):
    assert record(source([9, 9, nan], [1, 2, 3]), at).divergence == "acc is NaN"


@pytest.mark.parametrize(
    ("at", "accs", "losses", "value"),
    [
        ("last", [1, nan, 3, 2], [1, 1, 1, 1], 2),
        ("best", [nan, inf, 3, 2], [1, 1, 1, 1], 3),
        ("mean", [1, nan, 3, 2], [1, 1, 1, 1], None),
        ({"mean_of_last": 2}, [1, nan, 3, 2], [1, 1, 1, 1], 2.5),
        ({"mean_of_last": 3}, [1, nan, 3, 2], [1, 1, 1, 1], None),
        (BY_LOSS, [1, nan, 3, 2], [2, 1, 2, 2], None),
        (BY_LOSS, [1, 5, 3, 2], [nan, 2, 1, 2], 3),
        (BY_LOSS, [1, 5, 3, 2], [1, 2, 1, nan], None),
    ],
)
def test_a_nan_on_the_way_is_never_unseen(source, at, accs, losses, value):
    found = record(source(accs, losses), at)
    assert (found.error, found.metrics.get("acc")) == (None, value)
    assert [c.kind for c in found.cautions] == ["recovered"] if value else found.divergence


@pytest.mark.parametrize(
    ("returned", "at", "cause"),
    [
        ([1, 2], None, "Set metric.at"),
        (1.0, "best", "one number"),
        ([1, 2], {"mean_of_last": 3}, "too few"),
        ([1, None], "last", "list"),
        ({"acc": [1, 2], "los": [2, 1]}, BY_LOSS, 'Did you mean "los"'),
        ({"acc": [1, 2], "loss": [1, 2, 3]}, BY_LOSS, "no value where loss is best"),
        ([{"step": 1, "loss": 1}, {"step": 2, "acc": 1}], BY_LOSS, "is best, at step 1"),
        ([{"loss": 1}, {"acc": 1}], BY_LOSS, "no value where loss is best, in row 1"),
        ([{"step": 1, n: v} for n, v in [("acc", 1), ("acc", 2), ("loss", 1)]], BY_LOSS, "several"),
    ],
)
def test_a_doubt_gets_a_message(returned, at, cause):
    found = record(values_of(returned, None), at)
    assert cause in found.error
    assert found.is_misread


@pytest.mark.parametrize(
    ("at", "cause"), [({"best": "score"}, "needs a goal"), ("first", "must be last, best")]
)
def test_the_spec_refuses(at, cause):
    with pytest.raises(AblateError, match=cause):
        load_spec({"metric": {"name": "acc", "at": at}, "components": ["a"]}, needs_entry=False)


def test_an_earlier_row_stands_in_only_for_a_metric_that_comes_and_goes(written):
    gap = written(m_csv="epoch,acc,loss\n0,1,1\n1,2,1\n2,,1\n")
    assert "missing from the last rows" in record(gap).error
    assert record(gap, "last").metrics["acc"] == 2
    assert [caution.kind for caution in record(gap, "last").cautions] == ["short_curve"]
    assert record(printed_values('{"acc": 1}\n{"error": "x"}', None)).error
    assert record(printed_values('{"acc": 1}\n{"test": 2}', None)).metrics == {"acc": 1, "test": 2}
    assert record(written(m_csv="acc,loss\n1,\n,1\n2,\n,1\n")).metrics["acc"] == 2


@pytest.mark.parametrize("middle", ["-0.3", "tensor(nan)", "1,400.5", "None", "[hidden]"])
def test_a_value_that_a_pattern_misses_spoils_all_but_the_last(middle):
    values = matched_values(r"acc: ([\d.]+)", f"acc: 1\nacc: {middle}\nacc: 2\n", str)
    assert "output.pattern" in record(values, "mean").error
    assert record(values).metrics == {"acc": 2}
    assert [caution.kind for caution in record(values).cautions] == ["broken_curve"]


def test_a_nan_counts_where_a_pattern_asks_for_digits():
    values = matched_values(r"acc: ([\d.]+)", "acc: 1\nacc: nan\nacc: 2\n", str)
    assert record(values, "mean").divergence
    assert record(values).curve.values == [1, None, 2]


def test_what_is_printed_between_objects_counts():
    assert record(printed_values('{"acc": 1}\nacc=nan\n{"acc": 2}', None), "mean").divergence
    broken = printed_values('{"acc": 1}\n{"acc": tensor(9)}\n{"acc": 2}', None)
    assert "not valid JSON" in record(broken, "best").error


def test_a_name_in_several_files_must_be_told_apart(written):
    values = written(a_csv="acc,f1\n1,5\n", b_csv="acc\n2\n")
    assert "a.csv/acc, b.csv/acc" in record(values).error
    assert record(values, name="b.csv/acc").metrics == {"a.csv/acc": 1, "b.csv/acc": 2, "f1": 5}


@pytest.mark.parametrize(
    "file", [{"m_csv": "a,acc\n1,2\n3"}, {"m_csv": "acc\n1\n0,5"}, {"m_jsonl": '{}\n{}\n{"a'}]
)
def test_a_damaged_line_is_named(written, file):
    with pytest.raises(NoMetricsError, match="line 3 of m"):
        written(**file)


def yields(cfg, seed):
    row = {}
    for epoch, acc in enumerate([1, 5 + cfg["a"] + seed, 2]):
        row.update(epoch=epoch, acc=acc, size=10, loss=acc / 2, eval_runtime=seed)
        yield row


async def yields_later(cfg, seed):
    for row in yields(cfg, seed):
        yield row


@pytest.mark.parametrize("function", [yields, yields_later])
def test_a_generator_inline(function):
    report = ablate.run_inline(
        {"metric": {"name": "acc", "at": "best"}, "components": ["a"]}, function
    )
    assert [variant.mean for variant in report.variants[:2]] == [7, 6]
    assert report.secondary == ["loss"]
    assert "best_on_itself" in [warning.kind for warning in report.warnings]
    assert (report.curves[0].means, report.curves[0].stds) == ([1, 7, 2], [0, 1, 0])


def test_a_mean_curve_has_every_seed_at_each_step():
    def uneven(cfg, seed):
        for step in range(seed, 20 + 5 * seed, 2 + seed):
            yield {"step": step, "acc": nan if (seed, step) == (0, 18) else 3.0 * step + seed}

    curve = ablate.run_inline({"metric": "acc", "components": ["a"]}, uneven).curves[0]
    assert curve.steps == list(range(2, 20, 2))
    assert curve.means == [*(pytest.approx(3 * step + 1) for step in range(2, 18, 2)), None]


@pytest.mark.parametrize(
    "text",
    [
        'acc\n0.9\n0.2\n""\n""\n',
        "acc,loss\n0.9,1\n0.2,1\n,\n",
        "step,loss,acc\n1,1,\n2,1,0.9\n3,1,\n4,1,0.2\n5,,\n6,,\n",
    ],
)
def test_nans_that_pandas_wrote_are_not_skipped(written, text):
    assert "missing from the last rows" in record(written(m_csv=text)).error


def test_a_second_header_is_heeded(written):
    assert record(written(m_csv="acc,loss\n0.5,0.4\nloss,acc\n0.2,0.9\n")).metrics["acc"] == 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("epoch,acc\n1,1\n2,2\n3,3\n2,2\n3,4\n", "steps that go back"),
        ("epoch,split,acc\n1,train,1\n1,val,2\n2,train,3\n2,val,4\n", "one for each split"),
    ],
)
def test_rows_that_are_not_one_curve(written, text, cause):
    assert cause in record(written(m_csv=text), "mean").error
    last = record(written(m_csv=text))
    assert (last.metrics["acc"], cause in last.cautions[0].message) == (4, True)


def test_curves_of_adaptive_seeds_are_over_the_seeds_that_all_variants_have():
    def train(cfg, seed):
        noise = random.Random(f"{cfg}{seed}").gauss(0, 0.01)
        yield from ({"accuracy": seed + 0.5 * cfg["a"] + noise} for _ in range(2))

    spec = {"metric": "accuracy", "components": ["a", "b"], "seeds": {"min": 3, "max": 9}}
    report = ablate.run_inline(spec, train)
    assert report.variants[0].n > report.variants[1].n
    full, without_a, *_ = report.curves
    assert full.means[-1] - without_a.means[-1] == pytest.approx(0.5, abs=0.05)
