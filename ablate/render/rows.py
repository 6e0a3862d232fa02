"""Which rows a table has, in what order, and each one's figure for a metric."""

import math
from dataclasses import replace
from typing import NamedTuple

from ablate.analysis.report import ComponentResult, Quoted, Report, RowVerdict, VariantResult
from ablate.render.labels import Labels
from ablate.spec.goals import Goal

_MOST_SIDE_BY_SIDE = 12  # data sets; more than this are summed up
GROUPS: dict[str, float] = {"full": 0, "single": 0, "other": 0, "together": 0.5}
GROUPS |= {"baseline": 1, "add_one": 1, "substitute": 2, "level": 2, "pair": 3, "support": 4}
GROUPS |= {"reported": 5}
_AS_ROW: dict[str, RowVerdict] = {"helps": "better", "hurts": "worse", "negligible": "negligible"}

RowKey = tuple[str, str]  # a kind and a name, since a quoted method may also have been run


def is_many(report: Report) -> bool:
    return len(report.datasets) > _MOST_SIDE_BY_SIDE


def shown_variants(report: Report, dataset: str | None) -> list[VariantResult]:
    """Full first, and quoted figures last. Larger designs appear as effects or steps instead."""
    rows = [v for v in report.variants if v.dataset == dataset and v.kind in GROUPS]
    rows += (_as_row(q, report.metric.name) for q in report.reported if q.dataset == dataset)
    return sorted(rows, key=lambda v: (GROUPS[v.kind], v.kind not in ("full", "baseline")))


def _as_row(quoted: Quoted, metric: str) -> VariantResult:
    return VariantResult(
        name=quoted.name,
        kind="reported",
        off=None,
        dataset=quoted.dataset,
        same_as=None,
        n=0,
        failed=0,
        diverged=0,
        replaced=0,
        tried=0,
        mean=quoted.figures.get(metric),
        std=None,
        seconds=quoted.figures.get("seconds"),
        secondary=quoted.figures,
        not_finite={},
    )


def built_up(report: Report, dataset: str | None) -> list[VariantResult]:
    """The build-up's rows, whose Δ and verdict are against the row above."""
    own = {v.name: v for v in report.variants if v.dataset == dataset}
    steps = [step for step in report.steps if step.dataset == dataset]
    first = [replace(own[s.above], delta=None, interval=None, verdict=None) for s in steps[:1]]
    return first + [
        replace(own[s.name], delta=s.delta, interval=s.interval, verdict=_AS_ROW.get(s.verdict))
        for s in steps
    ]


def own_delta(report: Report, row: VariantResult) -> tuple[str, RowVerdict | None]:
    """Where dependents go too, the row's Δ is not the effect of the component that it names."""
    subject = report.subject_of(row)
    if not isinstance(subject, ComponentResult) or not subject.also_off or subject.gain is None:
        return "", None
    delta = report.digits_on(row.dataset).signed(-report.metric.sign * subject.gain)
    verdict = {"helps": "hurts", "hurts": "helps"}.get(subject.verdict, subject.verdict)
    return f"own Δ {delta}", _AS_ROW.get(verdict)


def by_key(rows: list[VariantResult]) -> dict[RowKey, VariantResult]:
    return {(row.kind, row.name): row for row in rows}


def metrics_shown(report: Report) -> list[str]:
    """Those of `table.columns`. The main one comes first if it isn't among them."""
    main, columns = report.metric.name, report.table.columns if report.table else []
    named = [c.metric for c in columns if c.metric in (main, *report.secondary)]
    return [*dict.fromkeys(named if main in named else [main, *named])]


class Figure(NamedTuple):
    mean: str
    std: str
    is_best: bool

    def __str__(self) -> str:
        return " ± ".join(filter(None, [self.mean, self.std]))


def figures(report: Report, rows: list[VariantResult], metric: str, labels: Labels) -> list[Figure]:
    is_main = metric == report.metric.name
    column = labels.digits(metric, rows[0].dataset, rows)
    means = [row.mean if is_main else row.mean_of(metric) for row in rows]
    stds = [row.std if is_main else row.secondary_std.get(metric) for row in rows]
    digits = [*map(column.of_row, means, stds)]
    texts = [own.value(mean) for own, mean in zip(digits, means, strict=True)]
    best = _best(rows, texts, labels.goal(metric), is_main=is_main)
    return [
        Figure(
            f"NaN in {row.not_finite[metric]}" if metric in row.not_finite else texts[at],
            digits[at].value(stds[at]) if is_main or any(stds) else "",
            at in best,
        )
        for at, row in enumerate(rows)
    ]


def _best(
    rows: list[VariantResult], texts: list[str], goal: Goal | None, *, is_main: bool
) -> set[int]:
    """The best as printed, so ties share it. It is nobody's if it may be the luck of the seeds."""
    sign = 1 if goal == "maximize" else -1
    worth = {at: sign * float(text) for at, text in enumerate(texts) if text}
    if not goal or len({*worth.values()}) < 2:
        return set()
    top = max(worth.values())
    best = {at for at in worth if worth[at] == top and rows[at].n >= rows[at].tried}
    if not any(rows[at].has_other_seeds for at in worth):
        return best
    fair = {at: rows[at].paired_mean if rows[at].has_other_seeds else rows[at].mean for at in worth}
    leader = max(fair, key=lambda at: -math.inf if (m := fair[at]) is None else sign * m)
    return best if is_main and leader in best else set()
