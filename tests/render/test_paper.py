import math
import re

import pytest
from papers import line, tasks, typeset
from planted import AWKWARD_NAMES, noisy, report_of, warning_kinds

from ablate.analysis.digits import Digits
from ablate.render import plots

COMPONENTS = ["layer_norm", "glu", "dropout", "label_smoothing"]
TABLE = {
    "columns": [
        {"metric": "score", "label": "Top-1", "percent": True, "digits": 1},
        {"metric": "loss", "digits": 2},
    ],
    "labels": {"full": "Ours", "glu": "Gated MLP"},
    "caption": "Each part removed in turn.",
    "label": "tab:parts",
}
score = noisy(lambda c: 0.7 + 0.03 * c["layer_norm"] + 0.05 * c["glu"] - 0.02 * c["dropout"])


def train(cfg, seed):
    return {"score": score(cfg, seed), "loss": 2 - score(cfg, seed), "params": 25 + cfg["glu"]}


def study(function=train, components=COMPONENTS, **fields):
    return report_of(components, function, **{"design": []} | fields)


def test_the_default_table_fits_a_column_and_bolds_the_best(tmp_path):
    latex = study(design=["add_one"], name="my study").render("latex")
    assert r"\begin{table}" in latex and r"\label{tab:my-study}" in latex
    assert re.findall(r"^ *(.*?) & \\textbf", latex, re.MULTILINE) == ["w/o dropout"]
    assert "^{*}" in line(latex, "w/o layer norm")
    assert r"\approx" in line(latex, "w/o label smoothing")
    assert re.search(r"w/o glu +0\.7\d+ ?±0\.00\d+ +−0\.0[45]\d+ ?\u2217", typeset(tmp_path, latex))


def test_the_build_up_is_against_the_row_above(tmp_path):
    report = study(design=["cumulative"], table=TABLE)
    latex = report.render("latex")
    text = typeset(tmp_path, latex)
    assert "table*" not in latex and r"\label{tab:parts-build-up}" in latex
    assert re.search(r"depend on the\s+order", text)
    assert re.search(r"\+ Gated MLP +78\.\d ?±0\.\d +\+(4\.9|5\.[01]) ?\u2217", text)
    (axes,) = plots.steps(report).axes
    assert [bar.get_width() for bar in axes.patches] == pytest.approx(
        [s.delta for s in report.steps]
    )
    assert [bar.get_x() for bar in axes.patches] == pytest.approx(
        [0.7, 0.73, 0.78, 0.76], abs=0.002
    )


def test_three_data_sets_and_two_metrics_span_the_page(tmp_path):
    latex = study(datasets=tasks(3), table=TABLE, aggregate="mean").render("latex")
    assert r"\begin{table*}" in latex
    text = typeset(tmp_path, latex)
    assert re.search("task 0 +task 1 +task 2 +Average", text)
    assert line(text, "w/o Gated MLP").count("±") == 7
    assert line(latex, "w/o dropout").count("textbf") == 7  # the lowest loss is the best


def test_wide_and_awkward_tables_still_fit(tmp_path):
    long = "WIDE_MAMMOTH_" * 8 + "name"
    flat = noisy(lambda cfg: 12345.0)
    reports = [
        study(datasets=tasks(12), aggregate="relative"),
        study(datasets=tasks(30), aggregate="mean", seeds=2),
        study(flat, [*AWKWARD_NAMES, long, "≥ λ²"]),
    ]
    text = typeset(tmp_path, "".join(report.render("latex", ticks=False) for report in reports))
    assert "task 11" in text and "0–30" in text and "w/o a b & 50%" in text
    narrow = study(datasets=tasks(5), table=TABLE | {"width": 345})
    assert "task 4" in typeset(tmp_path, narrow.render("latex", ticks=True), "onecolumn")


def test_the_bare_tabular_goes_into_a_float_of_ones_own(tmp_path):
    bare = study().render("tabular")
    assert r"\caption" not in bare and r"\begin{table}" not in bare
    assert "w/o glu" in typeset(tmp_path, rf"\begin{{table}}{bare}\end{{table}}")


@pytest.mark.parametrize("name", ["table", "markdown", "html", "latex", "svg"])
def test_labels_and_percentages_reach_every_format(name):
    content = study(table=TABLE).render(name)
    text = content if isinstance(content, str) else content.decode()
    assert "w/o Gated MLP" in text and "Top-1" in text and "Ours" in text
    assert "0.76" not in text or name == "svg"
    if name == "svg":
        assert re.search(r">−[45]<", text)
    else:
        assert "Each part removed in turn." in text and "76.0" in text and "params" not in text


def test_labels_and_percentages_reach_the_details_and_the_comment():
    table = {
        "columns": ["score", {"metric": "loss", "label": "Errors", "percent": True, "digits": 0}],
        "labels": TABLE["labels"] | {"task_0": "News"},
    }
    report = study(datasets=tasks(2), table=table)
    costs = report.render("markdown").partition("Gain against cost on News")[2]
    assert line(costs, "component") == "| component | score gain | Errors |"
    assert line(costs, "Gated MLP").endswith("| -5 |")
    comment = report.render("comment")
    assert "Gated MLP on News" in comment and "Ours scores" in comment


def test_quoted_figures_are_marked_and_never_tested():
    plain = study(datasets=tasks(2), aggregate="mean")
    quoted = {"He et al.": {"task_0": {"score": 0.9}, "task_1": {"score": 0.8}}}
    report = study(datasets=tasks(2), aggregate="mean", reported=quoted)
    assert [(v.name, v.p, v.verdict) for v in report.variants] == [
        (v.name, v.p, v.verdict) for v in plain.variants
    ]
    row = line(report.render("latex"), "He et al.")
    assert r"\dagger" in row and "^{*}" not in row
    assert [*map(float, re.findall(r"textbf\{(.*?)\}", row))] == [0.9, 0.8, 0.85]
    assert "quoted" in line(report.render("markdown"), "He et al.")


@pytest.mark.parametrize(
    "fields",
    [
        {"table": {"columns": ["los"]}},
        {"table": {"labels": {"gluu": "G"}}},
        {"reported": {"He": {"scor": 1}}},
    ],
)
def test_a_name_that_matches_nothing_is_called_out(fields):
    report = study(**fields)
    assert "unknown_name" in warning_kinds(report)
    assert "Did you mean" in line(report.render("latex"), "% Warning")


def test_a_mean_of_survivors_is_never_the_best():
    report = study(lambda c, seed: score(c, seed) if c["dropout"] or seed else math.nan)
    latex = report.render("latex")
    assert "textbf" not in line(latex, "w/o dropout") and "diverged 1 of 6" in latex


def test_zero_has_no_sign():
    shown = [Digits(3).signed(-1e-4), Digits(3).value(-1e-4), Digits(1, 100).signed(4e-4)]
    assert shown == ["0.000", "0.000", "0.0"]


def test_a_collapsed_baseline_is_off_the_scale_of_the_forest():
    def collapsing(cfg, seed):
        return score(cfg, seed) - 0.6 * (not any(cfg.values()))

    (axes,) = plots.forest(study(collapsing, design=["add_one"])).axes
    assert -0.15 < axes.get_xlim()[0] < -0.05
    assert [text.get_text()[:5] for text in axes.texts] in (["−0.66"], ["−0.65"])
    assert not plots.forest(study(design=["add_one"])).axes[0].texts
