"""What trials may return as scores, and the flips and slices that come of it."""

import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score, roc_auc_score

import ablate
from ablate.analysis.analyse import analyse
from ablate.analysis.claims import regressions
from ablate.analysis.slices import with_slices
from ablate.credentials import Redactor
from ablate.render.comment import comment
from ablate.store.choices import Choices
from ablate.store.flips import columns_of
from ablate.store.results_file import from_json_types, to_json_types
from ablate.store.sources import rechosen


@pytest.fixture
def results_of():
    """The results of a study, as they come back from results.json."""

    def run(function, metric="f1", margin=None, **more):
        scored = {"name": metric, "per_example": True, "margin": margin}
        spec = {"metric": scored, "components": ["a"], "seeds": 1} | more
        results = ablate.run_inline(spec, function)._results
        return from_json_types(to_json_types(results), "results.json")

    return run


@pytest.fixture
def pd():
    return pytest.importorskip("pandas")


def sliced(results, column):
    report = with_slices(analyse(results), results, column)
    return {part.name: part.components[0] for part in report.slices}, report.slices_note


def test_an_error_or_no_score_is_a_failed_example(results_of):
    def scored(cfg):
        rows = [{"id": i, "score": 1, "error": None} for i in range(10)]
        if not cfg["a"]:
            rows[:3] = {"id": 0, "error": "429"}, {"id": 1, "score": 0, "error": "429"}, {"id": 2}
        return {"f1": rows}

    run = results_of(scored).runs[1]
    assert run.scores == [None] * 3 + [1] * 7
    assert (run.metrics, run.example_errors) == ({"f1": 1}, {"429": 2, "no score": 1})


@pytest.mark.parametrize(
    ("rows", "status", "error"),
    [
        ([{"id": 1, "score": None, "error": "down"}], "failed", "f1 failed on every example: down"),
        (
            [{"id": 1, "value": 1}],
            "failed",
            'f1 needs a "score" for each example. It has id, value',
        ),
        ([{"id": 1, "score": 1}] * 2, "failed", 'f1 has the example "1" twice'),
        ([{"id": 1, "f1": float("nan")}], "diverged", 'f1 for the example "1" is NaN'),
        ([{"id": 1, "score": 1, "error": 0.3}], "ok", None),
    ],
)
def test_tables_that_give_no_score(results_of, rows, status, error):
    run = results_of(lambda cfg: {"f1": rows}).runs[0]
    assert (run.status, run.error) == (status, error)


def test_series_and_frames_are_paired_by_their_index_or_id(results_of, pd):
    def frame(cfg):
        right = [i % 2 or cfg["a"] for i in range(40)]
        table = pd.DataFrame({"score": right, "kind": ["even", "odd"] * 20}).astype(
            {"score": float}
        )
        return table.sample(frac=1, random_state=int(cfg["a"]))

    for function in (
        frame,
        lambda cfg: {"f1": frame(cfg)["score"], "latency": 3},
        lambda cfg: frame(cfg).reset_index(names="id").rename(columns={"score": "f1"}),
    ):
        (component,) = analyse(results_of(function)).components
        assert (component.gain, component.examples.fixed, component.examples.broken) == (0.5, 20, 0)
    parts, _ = sliced(results_of(frame), "kind")
    assert (parts["even"].gain, parts["odd"].gain) == (1, 0)


def test_a_frame_marks_failures_in_its_error_column(results_of, pd):
    rows = [{"f1": 1.0}, {"error": "timeout"}, {"f1": 0.0}]
    run = results_of(lambda cfg: pd.DataFrame(rows)).runs[0]
    assert (run.scores, run.example_errors) == ([1, None, 0], {"timeout": 1})


def two_metrics(cfg):
    right = {i: float(cfg["a"] and i % 5 == 0) for i in reversed(range(100))}
    return {"f1": dict.fromkeys(range(100), 0.5), "recall": right, "other": {"x": 1}}


def test_any_metric_can_become_the_main_one(results_of):
    results = results_of(two_metrics)
    (component,) = analyse(again := rechosen(results, Choices(metric="recall"))).components
    assert (component.verdict, component.gain, component.examples.fixed) == ("helps", 0.2, 20)
    assert analyse(results_of(two_metrics, "recall")).components[0].interval == component.interval
    assert rechosen(again, Choices(metric="f1")).runs == results.runs


def test_another_metric_of_a_study_that_stopped_early_is_judged_as_fixed(results_of):
    results = rechosen(
        replace(results_of(two_metrics), least_examples=20), Choices(metric="recall")
    )
    assert results.least_examples is None
    assert "Variants could stop once f1 was decided" in analyse(results).warnings[0].message


def coin(cfg, seed):
    """The component fixes 300 examples, and 400 others are a toss-up."""
    draw = random.Random(f"{cfg} {seed}").random
    return {i: cfg["a"] if i < 300 else draw() < 0.5 if i < 700 else 1 for i in range(1000)}


@pytest.mark.parametrize("seeds", [2, 3, 4])
def test_flips_by_noise_are_measured_apart_from_the_effect(results_of, seeds):
    changes = analyse(results_of(coin, seeds=seeds)).components[0].examples
    by_chance = (changes.fixed - 300 + changes.broken) / 2
    assert changes.by_noise == pytest.approx(by_chance, rel=0.2)


def test_one_seed_leaves_the_noise_unknown(results_of):
    changes = analyse(results_of(coin)).components[0].examples
    assert changes.by_noise is None
    assert "unknown. To find out, write seeds: 2" in changes.note


def test_only_the_largest_flips_keep_their_texts(results_of):
    def scored(cfg):
        return [
            {"id": i, "score": cfg["a"] * i, "question": f"{i}?" * 3000, "answer": f"{cfg['a']}"}
            for i in range(500)
        ]

    results = results_of(scored)
    (examples,) = results.example_sets
    assert set(examples.inputs) == set(results.runs[1].outputs) == set(map(str, range(450, 500)))
    assert len(examples.inputs["499"]["question"]) < 2020
    assert [run.outputs["499"] for run in results.runs[:2]] == [
        {"answer": "True"},
        {"answer": "False"},
    ]
    with pytest.raises(ablate.AblateError, match='no column "answer" that is the same'):
        sliced(results, "answer")


def test_columns_have_few_values_and_no_credentials():
    rows = [{"n": i, "kind": i % 2 == 0, "api_key": "abc123def456"} for i in range(101)]
    rows[1] |= {"rare": "x", "kind": None}
    columns = columns_of(rows, Redactor())
    assert {name: own[:3] for name, own in columns.items()} == {
        "kind": ["true", "", "true"],
        "api_key": ["[hidden]"] * 3,
        "rare": ["", "x", ""],
    }
    assert {*map(len, columns.values())} == {101}


def opposed(cfg):
    def is_right(i):
        return i % 7 < 3 or (i % 7 < 5 and cfg["a"] == (i < 100))

    kinds = ["numeric"] * 100 + ["prose"] * 100 + ["rare"] * 7
    return [
        {"id": i, "score": is_right(i), "kind": k, "group": i // 25} for i, k in enumerate(kinds)
    ]


def test_slices_find_what_cancels_overall(results_of):
    results = results_of(lambda cfg: [row | {"group": row["id"] // 5} for row in opposed(cfg)])
    parts, note = sliced(results, "kind")
    assert analyse(results).components[0].verdict == "inconclusive"
    assert [own.verdict for own in parts.values()] == ["helps", "hurts", "unmeasured"]
    assert parts["numeric"].gain == pytest.approx(0.28)
    assert "corrected for 2 slices" in note
    assert parts["numeric"].bounds[0] < parts["numeric"].interval[0]
    stopped, note = sliced(replace(results, least_examples=20), "kind")
    assert stopped["numeric"].bounds[0] < parts["numeric"].bounds[0]
    assert "biases" in note


def test_by_group_takes_each_groups_examples_as_independent(results_of):
    parts, note = sliced(results_of(opposed), "group")
    assert list(parts) == [*map(str, range(9))]
    assert parts["0"].interval[0] > 0
    assert "Each slice is one group" in note


def test_many_slices_share_one_chance_of_a_false_claim(results_of):
    rng = np.random.default_rng(0)
    blank = results_of(lambda cfg: [{"id": i, "score": 0, "kind": i % 10} for i in range(400)])
    corrected = plain = 0
    for _ in range(100):
        runs = [
            replace(r, scores=(rng.random(400) < 0.6).astype(float).tolist()) for r in blank.runs
        ]
        parts = sliced(replace(blank, runs=runs), "kind")[0].values()
        corrected += any(own.verdict in ("helps", "hurts") for own in parts)
        plain += any(own.p < 0.05 for own in parts)
    assert corrected <= 8 < 25 <= plain


RNG = np.random.default_rng(1)
LABELS, SHARED, SITE = RNG.random(400) < 0.3, RNG.normal(size=400), np.arange(400) % 2


def risk(is_on):
    return SHARED + LABELS * (0.5 + 1.5 * is_on * SITE) + SITE


def classified(cfg):
    columns = enumerate(zip(LABELS, risk(cfg["a"]), SITE, strict=True))
    return [
        {"id": i, "label": y, "probability": p, "prediction": int(p > 1), "site": site}
        for i, (y, p, site) in columns
    ]


def test_auc_and_macro_f1_are_computed_again_for_each_slice(results_of):
    def gain(score, rows):
        return score(LABELS[rows], risk(True)[rows]) - score(LABELS[rows], risk(False)[rows])

    def macro(labels, values):
        return f1_score(labels, values > 1, average="macro")

    by_auc = results_of(classified, "auc")
    for results, score in (
        (by_auc, roc_auc_score),
        (rechosen(by_auc, Choices(metric="macro_f1")), macro),
    ):
        (component,), (parts, _) = analyse(results).components, sliced(results, "site")
        assert (component.verdict, parts["1"].verdict) == ("helps", "helps")
        assert component.gain == pytest.approx(gain(score, SITE >= 0))
        assert parts["1"].gain == pytest.approx(gain(score, SITE == 1))
        assert parts["0"].gain == 0
    changed = LABELS & (SITE == 1) & (risk(True) > 1) & (risk(False) <= 1)
    assert (component.examples.fixed, component.examples.broken) == (changed.sum(), 0)


def test_auc_is_unmeasured_in_a_slice_of_one_class(results_of):
    parts, _ = sliced(results_of(classified, "auc"), "label")
    assert {own.verdict for own in parts.values()} == {"unmeasured"}


def test_against_compares_on_the_examples_that_both_have(results_of):
    def on(ids, lost=()):
        def scored(cfg):
            return {i: 0 if i in lost or i >= 300 else i % 3 / 2 for i in ids}

        return results_of(scored, margin=0.02)

    def check(new):
        (found,) = regressions(new, on(range(300)), analyse(new))
        return found

    harder = check(on(range(50, 500)))
    assert harder.status == "holds"
    assert "on the 250 of 500 examples that both have" in harder.evidence
    assert check(on(range(50, 500), lost=range(100, 200))).status == "false"
    with pytest.raises(ablate.AblateError, match="no example in common"):
        check(on(range(300, 400)))


def test_data_sets_share_the_slices_and_lead_the_comment_with_their_average(results_of):
    datasets = {"one": {"data": 1}, "two": {"data": 2}}

    def ungrouped(cfg):
        return [row | {"group": None} for row in opposed(cfg)]

    results = results_of(ungrouped, config={"data": 1}, datasets=datasets, aggregate="mean")
    text = comment(with_slices(analyse(results), results, "kind"))
    assert text.index("the data sets together") < text.index("| a on one |")
    assert text.count("| a | numeric | 100 | +0.28") == 2
    assert "corrected for 4 slices" in text
