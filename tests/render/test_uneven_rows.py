"""Tables stay true when rows differ in size, in seeds or in what `requires` switches."""

import random
import re

import pytest
from papers import line, tasks, typeset
from planted import noisy, report_of, row, warning_kinds

import ablate
from ablate.errors import AblateError
from ablate.render import plots


def study(function, components, **fields):
    return report_of(components, function, **{"design": []} | fields)


@pytest.fixture
def imported(tmp_path):
    def load(scores, **options):
        """`scores` has each seed's value, by variant and data set."""
        lines = (
            f"{name},{task},{seed},{value}"
            for (name, task), own in scores.items()
            for seed, value in own.items()
        )
        path = tmp_path / "runs.csv"
        path.write_text("\n".join(["variant,dataset,seed,accuracy", *lines]), "utf-8")
        return ablate.load(path, **options)

    return load


def around(mean, seeds=range(3), step=0.001):
    return {seed: mean + step * (seed % 100 - 1) for seed in seeds}


@pytest.mark.parametrize("full", [0.0123, 245])
@pytest.mark.parametrize("name", ["table", "markdown", "html", "latex"])
def test_no_row_loses_its_digits_to_anothers_size(imported, name, full):
    means = {"full": full, "no_a": 0.0141, "no_b": 104, "no_c": 300, "no_d": 3.008e9}
    report = imported({(n, "x"): around(m, step=m / 50) for n, m in means.items()})
    text = re.sub("<svg.*?</svg>", "", report.render(name), flags=re.DOTALL)
    assert "0.01410" in text and "0.00028" in text and "104.0" in text
    assert not re.search(r"\d{7}", text)
    assert (r"3.008${\times}10^{9}$" if name == "latex" else "3.008e+09") in text
    assert ("+0.00180" in text.replace("$", "")) == (full < 1)


def test_points_stand_in_line(imported):
    report = imported({("full", "x"): around(50, step=1), ("no_a", "x"): around(40, step=12)})
    assert r"\phantom{\scriptsize 0}" in line(report.render("latex"), "Full")


def test_runs_that_never_existed_are_missing(imported):
    scores = {(name, task): around(0.5) for name in ("full", "no_a") for task in "xyz"}
    del scores["no_a", "z"]
    report = imported(scores, aggregate="mean")
    for text in map(report.render, ["table", "latex"]):
        assert "failed" not in text and "not run" in text and "missing 3 of 9" in text


def test_means_over_other_seeds_say_so_and_are_not_bold(imported):
    full, fewer = around(0.7, range(5), 0.05), around(0.68, range(2, 5), 0.05)
    scores = {("full", "x"): full, ("no_a", "x"): fewer}
    one = imported(scores)
    two = imported(scores | {("full", "y"): full, ("no_a", "y"): fewer}, aggregate="mean")
    assert row(one, "no_a", one.datasets[0]).mean > row(one, "full", one.datasets[0]).mean
    for report in (one, two):
        latex = report.render("latex")
        assert "textbf" not in latex and "Bold" not in latex and "& 3 &" in line(latex, "w/o a")
        assert "go by" in latex and "go by Δ" in repr(report)
    assert r"n = 3, $\Delta$ $-$0.020" in latex


def test_a_lead_that_comes_from_stopping_early_is_not_bold():
    def falling(cfg, seed):
        noise = random.Random(f"{cfg}{seed}").gauss(0, 0.001)
        return 0.9 - 0.03 * seed + 0.02 * cfg["a"] + noise

    report = study(falling, ["a", "b"], seeds={"min": 3, "max": 12}, margin=None)
    assert row(report, "without_a").mean > row(report, "full").mean
    assert "textbf" not in report.render("latex")


def test_full_is_all_of_full_and_takes_no_margin():
    fields = {"datasets": tasks(2), "aggregate": "relative", "seeds": {"min": 3, "max": 8}}
    report = study(noisy(lambda cfg: 1, noise=0.05), ["a"], **fields)
    assert row(report.overall, "full").n > 3
    assert row(report.overall, "full").mean == pytest.approx(1)
    assert "margin" not in report.overall.readings[-1].text
    assert plots.forest(report).axes[0].get_xlabel().startswith("Δ, in % of full")


def test_prerequisites_are_named_and_keep_their_own_effect():
    components = {"a": {}, "b": {"requires": ["a"]}, "c": {}}
    function = noisy(lambda cfg: 0.7 + 0.05 * (cfg["a"] - cfg["b"]) + 0.1 * cfg["c"], 0.0005)
    report = study(function, components, design=["add_one"], table={"labels": {"a": "Attention"}})
    latex = report.render("latex")
    assert "also on: Attention" in latex and "also on: Attention" in repr(report)
    assert re.search(r"own \$\\Delta\$ \$-\$0\.0(49|50)\d*\$\^\{\*\}", latex)
    assert "Attention helps: removing" in repr(report)


@pytest.mark.parametrize(
    ("levels", "steps", "is_averaged"),
    [((89.9, 0.8), (0.2, 0.002), False), ((0.9, 0.03), (0.002, 0.002), True)],
)
def test_no_mean_where_one_scale_decides_it(imported, levels, steps, is_averaged):
    own = list(zip("xy", levels, steps, strict=True))
    scores = {(n, task): around(m, step=s) for n in ("full", "no_a") for task, m, s in own}
    report = imported(scores, aggregate="mean")
    assert bool(report.overall) == is_averaged != ("aggregate: relative" in repr(report))


def test_a_data_set_with_seeds_of_its_own_is_averaged(imported):
    seeds = {"x": range(3), "y": [2, 1, 0], "z": range(100, 103)}
    means = {"full": 0.7, "no_a": 0.6}
    scores = {(n, task): around(m, own) for n, m in means.items() for task, own in seeds.items()}
    average = row(imported(scores, aggregate="mean").overall, "no_a")
    assert (average.n, average.delta, average.std) == pytest.approx((3, -0.1, 0.001))


def test_a_deterministic_study_has_its_marks():
    def exact(cfg, seed):
        return 0.05 * cfg["a"] + 0.001 * cfg["b"]

    latex = study(exact, ["a", "b"], deterministic=True, seeds=1).render("latex")
    assert "^{*}" in line(latex, "w/o a") and r"\approx" in line(latex, "w/o b")
    assert "by 0.01 or more" in latex and "corrected" not in latex


@pytest.mark.parametrize(
    ("unit", "figure", "is_kept"), [(1, 76.1, False), (100, 0.761, False), (1, 0.1, True)]
)
def test_a_quoted_figure_in_other_units_is_refused(unit, figure, is_kept):
    report = study(noisy(lambda cfg: 0.8 * unit), ["a"], reported={"He": {"score": figure}})
    assert bool(report.reported[0].figures) == is_kept != ("other_units" in warning_kinds(report))


def test_many_rows_go_on_in_a_further_table(tmp_path):
    latex = study(noisy(lambda cfg: 1), [f"f{n}" for n in range(70)], seeds=2).render("latex")
    text = typeset(tmp_path, latex)
    assert "Continued" in text and len(re.findall(r"w/o f\d", text)) == 70
    assert "too large" not in (tmp_path / "p.log").read_text("latin-1")


def test_names_stay_themselves():
    latex = study(noisy(lambda cfg: 1), ["x_1", "x 1", "y_1", "λ≥1", "字"]).render("latex")
    assert all(f"w/o {n} &" in latex for n in (r"x\_1", "x 1", "y 1", r"$\lambda$$\geq$1"))
    assert r"w/o \ifdefined\Umathcode 字\else{[}U+5B57{]}\fi{} &" in latex
    assert "% Warning: pdflatex can't set 字," in latex


def test_a_column_cannot_contradict_the_goal():
    with pytest.raises(AblateError, match="says to minimize score"):
        study(
            noisy(lambda cfg: 1),
            ["a"],
            table={"columns": [{"metric": "score", "goal": "minimize"}]},
        )


def test_a_misnamed_metric_stops_at_the_first_trial():
    calls = []
    with pytest.raises(AblateError, match='Did you mean "scor"'):
        report_of(["a"], lambda cfg, seed: calls.append(seed) or {"scor": 1.0})
    assert len(calls) == 1


def test_examples_that_stop_early_or_fail_are_told(workspace):
    file = workspace.write("q.jsonl", "\n".join(f'{{"id": {number}}}' for number in range(400)))

    def answer(cfg, example, seed):
        if not cfg["b"] and example["id"] == 7:
            raise ValueError("no answer")
        return 0.3 * cfg["a"] + random.Random(f"{cfg}{example}").gauss(0, 0.1)

    examples = {"file": str(file), "min": 100}
    report = study(answer, ["a", "b"], seeds=1, examples=examples, margin=None)
    latex = report.render("latex")
    assert "on 100 to 400 examples" in latex and "& 100 &" in line(latex, "w/o a")
    assert "plus its paired" in latex and "1 example failed}" in latex
    assert "w/o a" in typeset(file.parent, latex)
