"""The report for spreadsheets, at full precision."""

import csv
import io
from collections.abc import Iterator

from ablate.analysis.report import Report
from ablate.render.sections import related_reports
from ablate.spec.patch import shown
from ablate.spec.tuning import is_amount

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(report: Report) -> str:
    """One row for each variant and data set. `part` names the average, a scale or a version."""
    parts = [("", report), *related_reports(report)]
    parts[1:1] = [("overall", report.overall)] if report.overall else []
    return as_rows([row for part, one in parts for row in _rows(part, one)])


def as_rows(rows: list[dict[str, object]]) -> str:
    header = list({key: None for row in rows for key in row})
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_as_text, header))
    writer.writerows([_as_text(row.get(key)) for key in header] for row in rows)
    return text.getvalue()


def _rows(part: str, report: Report) -> Iterator[dict[str, object]]:
    for v in report.variants:
        subject = report.subject_of(v)
        low, high = v.interval or (None, None)
        yield {
            "variant": v.name,
            "dataset": v.dataset,
            "metric": report.metric.name,
            "n": v.n,
            "mean": v.mean,
            "std": v.std,
            "delta": v.delta,
            "interval_low": low,
            "interval_high": high,
            "p": v.p,
            "within_spread": v.within_spread,
            "against_full": v.verdict,
            "verdict": subject.verdict if subject else None,
            "also_off": ", ".join(subject.also_off) if subject else None,
            "scale": report.scale,
            "part": part,
            "seconds": v.seconds,
            "lost_runs": v.losses,
            **{
                f"tuned_{key}": shown(value) if not is_amount(value) else value
                for key, value in (v.tuned or {}).items()
            },
            **{f"mean_{name}": mean for name, mean in v.secondary.items()},
            **{f"mean_{name}": "NaN" for name in v.not_finite},
        }


def _as_text(value: object) -> object:
    """A leading apostrophe stops a spreadsheet from running a name as a formula."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
