"""The report in each format that can go to a file."""

from importlib.util import find_spec
from pathlib import Path

from ablate.analysis.report import Report
from ablate.errors import AblateError, listed, suggest
from ablate.render import comment, latex, markdown, sections, terminal, to_csv, to_json

PLOT_REMEDY = "Plots need matplotlib, which the plot extra installs."
_BY_SUFFIX = {".txt": "table", ".md": "markdown", ".tex": "latex", ".htm": "html"}
_BY_SUFFIX |= {
    f".{name}": name for name in ("markdown", "json", "csv", "html", "svg", "pdf", "png")
}


def format_of(path: Path) -> str:
    if path.suffix.lower() not in _BY_SUFFIX:
        raise AblateError(
            f"{path}: names no format. Add --format, or use {listed(_BY_SUFFIX, 20)}."
        )
    return _BY_SUFFIX[path.suffix.lower()]


def can_plot() -> bool:
    return find_spec("matplotlib") is not None


def render(report: Report, name: str, *, ticks: bool = False, plot: str = "forest") -> str | bytes:
    match name:
        case "table":
            return terminal.as_text(sections.document(report, ticks=ticks))
        case "markdown":
            return markdown.markdown(sections.document(report, ticks=ticks))
        case "comment":
            return comment.comment(report)
        case "json":
            return to_json.as_json(report)
        case "csv":
            return to_csv.as_csv(report)
        case "latex" | "tabular":
            return latex.latex(report, ticks=ticks, bare=name == "tabular")
        case "html":
            from ablate.render.html import html

            return html(report, ticks=ticks, with_plots=can_plot())
    if name not in ("svg", "pdf", "png"):
        known = dict.fromkeys([*_BY_SUFFIX.values(), "tabular", "comment"])
        raise AblateError(f'There is no format "{name}". {suggest(name, known)}')
    if not can_plot():
        raise AblateError(PLOT_REMEDY)
    from ablate.render.plots import draw

    if (content := draw(plot, report, name)) is None:
        why = " It needs a metric that each trial gives several times." * (plot == "curves")
        why += " It needs design: [cumulative]." * (plot == "steps")
        raise AblateError(f"These results have nothing for the {plot} plot to show.{why}")
    return content
