"""The report for spreadsheets, at full precision."""

import csv
import io

from ablate.analysis.report import Report
from ablate.render.variant_tables import VerdictCells

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(report: Report) -> str:
    """One row for each variant and data set."""
    secondary = list({name: None for variant in report.variants for name in variant.secondary})
    verdicts = VerdictCells(report)
    header = ["variant", "dataset", "metric", "n", "mean", "std", "delta"]
    header += ["interval_low", "interval_high", "p", "within_spread", "verdict", "seconds"]
    rows: list[list[object]] = [[*header, *(f"mean_{name}" for name in secondary)]]
    for v in report.variants:
        verdict = verdicts.of(v)
        word = (
            v.verdict
            if v.same_as and verdict.short == "same trials"
            else verdict.short or verdict.text
        )
        rows.append(
            [
                *(v.name, v.dataset, report.metric.name, v.n, v.mean, v.std, v.delta),
                *(v.interval or (None, None)),
                *(v.p, v.within_spread, word and word.removesuffix(" †"), v.seconds),
                *(v.secondary.get(name) for name in secondary),
            ]
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def _as_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
