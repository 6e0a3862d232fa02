"""Each plot, drawn once for SVG, PDF, PNG and the HTML page. Needs the `plot` extra."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise, product
from typing import Any, cast

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from ablate.analysis.report import Report, VariantResult
from ablate.errors import on
from ablate.render.blocks import printable
from ablate.render.labels import Labels
from ablate.render.rows import built_up, is_many, shown_variants
from ablate.render.sections import interacting_pairs
from ablate.render.variant_tables import row_verdict
from ablate.spec.patch import shown
from ablate.spec.tuning import is_amount

# Okabe and Ito's colours, which stay apart for colour-blind readers. The page swaps the first
# three for its theme's own.
INK, FAINT, BAND = "#1c2430", "#77808c", "#e3e7ec"
BLUE, ORANGE = "#0072b2", "#d55e00"
_SERIES = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
_MARKERS = "osD^vP"
_BY_TONE = {"good": BLUE, "bad": ORANGE}
_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "ablate",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.edgecolor": FAINT,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], INK),
}
_WIDTH = 8.0
_MOST_ROWS = 60
_MOST_PANELS = 12
_MOST_SEED_POINTS = 60
_LONGEST_LABEL = 44
_COLLAPSE = 4  # times the reach of all the smaller rows


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def _labels(report: Report) -> Labels:
    return Labels(report, for_print=True)


def _compared(report: Report, dataset: str | None) -> list[VariantResult]:
    """The rows that have a Δ of their own; of very many, the largest."""
    rows = [v for v in shown_variants(report, dataset) if v.delta is not None and not v.same_as]
    largest = {v.name for v in sorted(rows, key=lambda v: -abs(v.delta or 0))[:_MOST_ROWS]}
    return [variant for variant in rows if variant.name in largest]


def _in_units(axis: Axis, report: Report) -> None:
    if (factor := report.digits[0].factor) != 1:
        axis.set_major_formatter(lambda at, _: f"{round(at * factor, 9) + 0:g}".replace("-", "−"))


def _metric_axis(axes: Axes, report: Report, suffix: str = "") -> None:
    _in_units(axes.yaxis, report)
    axes.set_ylabel(_label(_labels(report).metric(report.metric.name)) + suffix)


def _row_axes(axes: Axes, report: Report, rows: list[VariantResult], what: str) -> None:
    labels = _labels(report)
    names = (filter(None, [labels.row(row), labels.brought_along(row)]) for row in rows)
    axes.set_yticks(range(len(rows)), ["\n".join(map(_label, lines)) for lines in names])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    _in_units(axes.xaxis, report)
    better = "higher" if report.metric.goal == "maximize" else "lower"
    axes.set_xlabel(f"{what} ({better} is better)")


def _delta_axis(axes: Axes, report: Report, rows: list[VariantResult]) -> None:
    metric, labels = report.metric, _labels(report)
    if metric.margin:
        axes.axvspan(-metric.margin, metric.margin, color=BAND, linewidth=0, zorder=0)
    axes.axvline(0, color=FAINT, linewidth=0.8, zorder=1)
    name, full = _label(labels.metric(metric.name)), _label(labels.full)
    is_share = name == labels.average
    _row_axes(axes, report, rows, f"Δ, in {name}" if is_share else f"Δ {name} from {full}")


def _reach(rows: list[VariantResult], margin: float | None) -> float:
    """The largest Δ that is on the scale. Collapses beyond it would squash all the other rows."""
    ranked = sorted(rows, key=lambda row: abs(row.delta or 0))
    removals = sum(row.kind not in ("baseline", "add_one") for row in rows)
    reach = margin or 0.0
    for count, (row, following) in enumerate(pairwise(ranked), 1):
        reach = max(reach, *(abs(end) for end in (row.delta or 0, *(row.interval or ()))))
        if count >= max(2, removals / 2) and 0 < reach * _COLLAPSE < abs(following.delta or 0):
            return reach
    return math.inf


def _whisker(
    axes: Axes, report: Report, row: VariantResult, y: float, reach: float, colour: str, marker: str
) -> None:
    if abs(delta := row.delta or 0) > reach:
        side = math.copysign(1, delta)
        axes.annotate(
            report.delta_digits(row).signed(delta).replace("-", "−"),
            (0.5 + side / 2, y),
            (-24 * side, 0),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            arrowprops={"arrowstyle": "-|>", "color": colour},
            color=colour,
            ha="right" if side > 0 else "left",
            va="center",
        )
        axes.plot([side * 1.5 * reach], [y], linestyle="none")  # makes room for it
        return
    if row.interval:
        axes.plot(row.interval, [y, y], color=colour, linewidth=1.8, solid_capstyle="round")
    axes.plot([delta], [y], color=colour, linestyle="none", markersize=6, marker=marker)


def _parts(report: Report) -> list[tuple[str, Report, str | None]]:
    """A panel's title, report and data set: the average, and then each unless they are many."""
    labels, overall = _labels(report), report.overall
    datasets = [] if overall and is_many(report) else report.datasets[:_MOST_PANELS]
    first = [(labels.average, overall, None)] if overall else []
    return [*first, *((labels.of(dataset), report, dataset) for dataset in datasets)]


def _row_panels(
    report: Report, rows_on: Callable[[Report, str | None], list[VariantResult]]
) -> Iterator[tuple[Axes, Report, list[VariantResult]]]:
    panels = [(title, part, own) for title, part, d in _parts(report) if (own := rows_on(part, d))]
    if heights := [0.8 + 0.3 * len(rows) for *_, rows in panels]:
        figure = Figure((_WIDTH, sum(heights)), layout="constrained")
        grid = figure.subplots(len(panels), squeeze=False, height_ratios=heights)
        for (axes,), (title, part, rows) in zip(grid, panels, strict=True):
            axes.set_title(_label(title), loc="left", fontweight="bold")
            yield axes, part, rows


def _on_the_right(axes: Axes, texts: Iterable[Iterable[str]]) -> None:
    right, lines = axes.secondary_yaxis("right"), [", ".join(filter(None, own)) for own in texts]
    right.set_yticks(range(len(lines)), [*map(_label, lines)])
    right.tick_params(length=0)
    right.spines["right"].set_visible(False)


def forest(report: Report) -> Figure | None:
    figure = None
    for axes, part, rows in _row_panels(report, _compared):
        figure, reach = cast(Figure, axes.figure), _reach(rows, part.metric.margin)
        _delta_axis(axes, part, rows)
        cells = [row_verdict(part, row) for row in rows]
        for y, (row, cell) in enumerate(zip(rows, cells, strict=True)):
            points = row.seed_deltas[:_MOST_SEED_POINTS] if abs(row.delta or 0) <= reach else []
            axes.plot(points, [y + 0.27] * len(points), ".", color=FAINT, markersize=3.5)
            marker = "<>"[(row.delta or 0) > 0] if row.verdict in ("better", "worse") else "o"
            _whisker(axes, part, row, y, reach, _BY_TONE.get(cell.tone, INK), marker)
        _on_the_right(axes, ([cell.without_advice, cell.detail or ""] for cell in cells))
    return figure


def steps(report: Report) -> Figure | None:
    """The build-up. Each bar runs from the row above, so no length depends on the axis's start."""
    figure = None
    for axes, part, rows in _row_panels(report, built_up):
        figure, digits = cast(Figure, axes.figure), part.digits_on(rows[0].dataset)
        axes.use_sticky_edges = False
        _row_axes(axes, part, rows, _label(_labels(part).metric(part.metric.name)))
        for y, row in enumerate(rows):
            if row.mean is None:
                continue
            if row.delta is not None:
                colour = {"better": BLUE, "worse": ORANGE}.get(row.verdict or "", FAINT)
                axes.barh(y, row.delta, 0.62, row.mean - row.delta, color=colour)
            if y + 1 < len(rows):
                axes.plot([row.mean] * 2, [y, y + 1], color=FAINT, linewidth=0.7)
            axes.errorbar(
                row.mean, y, xerr=row.std, fmt="o", color=INK, markersize=3.5, linewidth=1
            )
        texts = (
            digits.of_row(row.mean, row.std).value(row.mean)
            + f" ({part.delta_digits(row).signed(row.delta)})" * (row.delta is not None)
            + f", n = {row.n}" * row.has_other_seeds
            for row in rows
        )
        _on_the_right(
            axes, ([t.replace("-", "−"), v.losses] for t, v in zip(texts, rows, strict=True))
        )
    if figure:
        words = (
            "Dots are mean ± std, and grey bars are not shown to matter. Gains depend on the order."
        )
        figure.supxlabel(words, fontsize=8.5, color=FAINT)
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = min(count, 2)
    down = math.ceil(count / across)
    figure = Figure((_WIDTH if across > 1 else 4.6, 2.9 * down), layout="constrained")
    return figure, [figure.add_subplot(down, across, place + 1) for place in range(count)]


def interactions(report: Report) -> Figure | None:
    if not (pairs := interacting_pairs(report)):
        return None
    figure, panels = _panels(len(pairs))
    for axes, pair in zip(panels, pairs, strict=True):
        a, b = (_label(_labels(report).of(name)) for name in pair.components)
        both, no_a, no_b, neither = (cell.mean or 0 for cell in pair.cells)
        axes.plot([0, 1], [no_a, both], "o-", color=BLUE, label=f"with {b}")
        axes.plot([0, 1], [neither, no_b], "s--", color=ORANGE, label=f"without {b}")
        axes.set_xticks([0, 1], [f"without {a}", f"with {a}"])
        axes.set_xlim(-0.3, 1.3)
        _metric_axis(axes, report)
        axes.set_title(_label(pair.verdict + on(pair.dataset)), loc="left", fontweight="bold")
        axes.legend()
    return figure


def _curve(report: Report, name: str, dataset: str | None) -> list[tuple[Any, VariantResult]]:
    """A component's levels in order, with full and its removal where they are amounts too."""
    own = [v for v in report.variants if v.dataset == dataset and v.mean is not None]
    levels = [v for v in own if v.kind == "level" and v.subject == (name,)]
    if any(level.amount is None for level in levels):
        return [(_label(level.name.removeprefix(f"{name}=")), level) for level in levels]
    amounts = next((c.amounts for c in report.components if c.name == name), (None, None))
    ends = {("full", ()): amounts[0], ("single", (name,)): amounts[1]}
    points = {ends.get((v.kind, v.subject)): v for v in own} | {v.amount: v for v in levels}
    return sorted((amount, v) for amount, v in points.items() if amount is not None and levels)


def levels(report: Report) -> Figure | None:
    measured = [v for v in report.variants if v.kind == "level" and v.mean is not None]
    names = list(dict.fromkeys(variant.subject[0] for variant in measured))[:_MOST_PANELS]
    if not names:
        return None
    (figure, panels), of = _panels(len(names)), _labels(report).of
    for axes, name in zip(panels, names, strict=True):
        for index, dataset in enumerate(report.datasets[: len(_SERIES)]):
            points = _curve(report, name, dataset)
            amounts = [amount for amount, _ in points]
            means, stds = [v.mean or 0 for _, v in points], [v.std or 0 for _, v in points]
            style = f"{_MARKERS[index]}-"
            axes.errorbar(amounts, means, stds, fmt=style, color=_SERIES[index], capsize=3)
            if amounts and not isinstance(amounts[0], str):
                if amounts[0] > 0 and amounts[-1] >= 50 * amounts[0]:
                    axes.set_xscale("log")
                axes.set_xticks(amounts, [f"{amount:g}" for amount in amounts])
                axes.minorticks_off()
        axes.set_xlabel(_label(of(name)))
        _metric_axis(axes, report, " ± std")
        if len(report.datasets) > 1:
            axes.legend(axes.containers, [_label(of(dataset)) for dataset in report.datasets])
    return figure


def datasets(report: Report) -> Figure | None:
    shown = report.datasets[: len(_SERIES)]
    rows = {d: [v for v in _compared(report, d) if v.is_headline] for d in shown}
    every = [variant for own in rows.values() for variant in own]
    named = {variant.name: variant for variant in every}
    names, reach, of = [*named], _reach(every, report.metric.margin), _labels(report).of
    if len(shown) < 2 or not names:
        return None
    figure = Figure((_WIDTH, 1.1 + len(names) * (0.2 + 0.11 * len(shown))), layout="constrained")
    axes = figure.add_subplot()
    _delta_axis(axes, report, [*named.values()])
    keys = []
    for index, own in enumerate(rows.values()):
        offset = 0.7 * ((index + 0.5) / len(shown) - 0.5)
        keys += axes.plot([], [], marker=_MARKERS[index], color=_SERIES[index])
        for variant in own:
            y = names.index(variant.name) + offset
            _whisker(axes, report, variant, y, reach, _SERIES[index], _MARKERS[index])
    figure.legend(keys, [_label(of(d)) for d in shown], loc="outside upper right", ncols=len(keys))
    return figure


def curves(report: Report) -> Figure | None:
    """Full, and the variants that differ most from it."""
    shown = [*dict.fromkeys(curve.dataset for curve in report.curves)][:_MOST_PANELS]
    if not shown:
        return None
    figure, labels = Figure((_WIDTH, 3.4 * len(shown)), layout="constrained"), _labels(report)
    for (axes,), dataset in zip(figure.subplots(len(shown), squeeze=False), shown, strict=True):
        own = {curve.variant: curve for curve in report.curves if curve.dataset == dataset}
        rows = [v for v in report.variants if v.dataset == dataset and v.name in own]
        ranked = sorted(rows, key=lambda v: (not v.is_reference, not v.losses, -abs(v.delta or 0)))
        kept = {variant.name for variant in ranked[: 2 * len(_SERIES)]}
        styles = ((colour, dashes) for dashes in ("-", "--", ":") for colour in _SERIES)
        names = []
        for variant in (variant for variant in rows if variant.name in kept):
            curve = own[variant.name]
            colour, dashes = (INK, "-") if variant.is_reference else next(styles)
            means, stds = np.array(curve.means, float), np.array(curve.stds, float)
            axes.plot(curve.steps, means, dashes, color=colour, zorder=3 + variant.is_reference)
            band = means - stds, means + stds
            axes.fill_between(curve.steps, *band, color=colour, alpha=0.15, linewidth=0)
            names.append(", ".join(filter(None, [_label(labels.row(variant)), variant.losses])))
        part = f"{len(kept)} of {len(rows)} variants" if len(kept) < len(rows) else None
        if report.adaptive:
            first = f"first {max(curve.n for curve in own.values())} seeds"
            part = ", ".join(filter(None, [part, first]))
        axes.legend(axes.lines, names, title=part, loc="upper left", bbox_to_anchor=(1, 1))
        counts = " or ".join(dict.fromkeys(own[name].axis for name in sorted(kept)))
        spread = " ± std" * any(own[name].n > 1 for name in kept)
        axes.set_xlabel(_label(counts))
        _metric_axis(axes, report, spread)
        axes.locator_params(axis="x", integer=True)
        axes.set_title(_label(labels.of(dataset)), loc="left", fontweight="bold")
    return figure


def tuning(report: Report) -> Figure | None:
    """A panel for each variant and setting. Collapses lie on the rim, off the scale."""
    found, twins = report.tuning, {(v.name, v.dataset) for v in report.variants if v.same_as}
    rows = (
        [r for r in found.variants if r.tried and (r.name, r.dataset) not in twins] if found else []
    )
    if not found or not (rows := rows[: 2 * _MOST_PANELS]):
        return None
    keys, count, sign = [*found.over], len(rows) * len(found.over), found.by.sign
    across = min(count, len(keys) * max(1, 4 // len(keys)))
    down = math.ceil(count / across)
    figure = Figure((_WIDTH, 0.4 + 1.9 * down), layout="constrained")
    scales: dict[str | None, Axes] = {}
    for index, (row, key) in enumerate(product(rows, keys)):
        axes = figure.add_subplot(down, across, index + 1, sharey=scales.get(row.dataset))
        scales.setdefault(row.dataset, axes)
        values = found.over[key]
        places = np.array([values.index(at[key]) for at, _ in row.tried])
        scores = np.array([score for _, score in row.tried], float)
        everyone = (
            s for r in rows if r.dataset == row.dataset for _, s in r.tried if s is not None
        )
        top, usual = np.quantile([sign * score for score in everyone] or [0], [1, 0.25])
        floor = min(top - 5 * (top - usual), np.nan_to_num(sign * scores, nan=-np.inf).max())
        is_shown, is_lost = sign * scores >= floor, np.isnan(scores)
        axes.plot(places[is_shown], scores[is_shown], "o", color=BLUE, markersize=4)
        for off, marker in ((places[is_lost], "x"), (places[~is_shown & ~is_lost], "^v"[sign > 0])):
            rim = [0.5 - 0.46 * sign] * len(off)
            axes.plot(off, rim, marker, color=ORANGE, transform=axes.get_xaxis_transform())
        if row.settings:
            axes.axvline(values.index(row.settings[key]), color=FAINT, linewidth=1, zorder=1)
        last = len(values) - 1
        ticks = sorted({0, last // 2, last}) if all(map(is_amount, values)) else range(len(values))
        axes.set_xticks(ticks, [_label(shown(values[tick])) for tick in ticks])
        axes.set(xlim=(-0.5, last + 0.5), xlabel=_label(key))
        axes.set_title(_label(row.name + on(row.dataset)), loc="left", fontsize=8.5)
    figure.supylabel(_label(found.by.name), fontsize=9.5)
    return figure


_PLOTS = {
    plot.__name__: plot for plot in (forest, steps, interactions, levels, datasets, curves, tuning)
}


def draw(plot: str, report: Report, file_format: str, *, transparent: bool = False) -> bytes | None:
    """A plot as a file's content, or None if the report has nothing for it to show."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        if file_format == "svg":  # its text stays text, which the viewer's fonts will draw
            warnings.filterwarnings("ignore", "Glyph")
        if (figure := _PLOTS[plot](report)) is None:
            return None
        content = io.BytesIO()
        undated = {"svg": {"Date": None, "Creator": None, "Type": None, "Format": None}}
        metadata = undated.get(file_format)
        figure.savefig(
            content, format=file_format, dpi=200, transparent=transparent, metadata=metadata
        )
    return content.getvalue()
