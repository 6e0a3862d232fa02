"""The report as one offline page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from ablate.analysis.report import Report
from ablate.errors import counted
from ablate.render import sections
from ablate.render.blocks import Block, Column, Tabular, printable
from ablate.render.examples import SideBySide, side_by_side, slice_tables
from ablate.render.variant_tables import step_tables, title_of

_PLOTS = {
    "forest": (
        "Effect of each change",
        "Markers are Δ, bars are 95% intervals, and small dots are single seeds. Triangles mark an "
        "established difference. The band, if any, is the margin. An arrow is off the scale.",
    ),
    "steps": ("Each step", "Each bar runs from the row above, so its length depends on the order."),
    "datasets": ("Across data sets", "Δ with its 95% interval on each data set."),
    "interactions": ("Pairs", "Lines that are not parallel show an interaction."),
    "levels": ("Levels", "Mean ± std at each level."),
    "tuning": (
        "Tuning",
        "Dots are tuning runs, and a line marks the choice. Triangles are off the scale, and "
        "crosses diverged or failed.",
    ),
    "curves": ("Learning curves", "Mean ± std over seeds, as far as every seed has values."),
}


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str


def html(report: Report, *, ticks: bool = False, with_plots: bool = True) -> str:
    pictures = {name: _picture(name, report) if with_plots else [] for name in _PLOTS}
    first, *each = sections.tables(report, "Results", ticks=ticks)
    parts: list[Block | Picture | SideBySide] = [
        *sections.leading_findings(report),
        sections.warnings(report),
        *pictures["forest"],
        first,
        *sections.average_tables(report),
        *pictures["steps"],
        *sections.own_findings(report),
        *each,
        *step_tables(report),
        *slice_tables(report),
        *sections.tuning_tables(report),
        *pictures["tuning"],
        *pictures["curves"],
        *pictures["interactions"],
        *sections.pair_tables(report),
        *pictures["levels"],
        *pictures["datasets"],
        *sections.effect_tables(report),
        *sections.trade_offs(report),
        *side_by_side(report),
        *sections.related(report),
        sections.checklist(report),
        sections.failures(report),
        *_provenance(report),
    ]
    return _filled(
        "page.html",
        parts,
        name=report.name,
        subtitle=title_of(report).removeprefix(f"{report.name}: "),
        trials=counted(report.trials.ok, "trial"),
        method=sections.method(report),
    )


def fragment(report: Report) -> str:
    """For a notebook's cell, whose page it must not restyle."""
    return _filled("notebook.html", sections.summary(report))


def _filled(template: str, parts: Sequence[Block | Picture | SideBySide], **fields: str) -> str:
    loader = jinja2.PackageLoader(__package__, ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["text"] = printable
    shown = [part.without_bar() if isinstance(part, Tabular) else part for part in parts if part]
    return environment.get_template(template).render(parts=shown, **fields)


def _picture(name: str, report: Report) -> list[Picture]:
    from ablate.render import plots

    if (content := plots.draw(name, report, "svg", transparent=True)) is None:
        return []
    svg = content[content.index(b"<svg") :].decode()
    themed = {plots.INK: "var(--ink)", plots.FAINT: "var(--faint)", plots.BAND: "var(--band)"}
    themed |= {plots.BLUE: "var(--good)", plots.ORANGE: "var(--bad)"}

    def adapt(tag: re.Match[str]) -> str:
        """Within tags only, so that users' text is left alone: theme colours, and unique ids."""
        text = re.sub(r"#[0-9a-f]{6}\b", lambda colour: themed.get(colour[0], colour[0]), tag[0])
        return re.sub(r'( id="|url\(#|href="#)', rf"\1{name}-", text)

    return [Picture(*_PLOTS[name], re.sub(r"<[^>]+>", adapt, svg))]


def _provenance(report: Report) -> list[Tabular]:
    made = report.provenance
    changes = " (with changes)" if made.git_dirty else ""
    facts = {
        "created": made.created,
        "git commit": made.git_commit and made.git_commit + changes,
        "code version": made.code,
        "files": ", ".join(made.files),
        "Python": made.python and f"{made.python} on {made.platform}",
        "packages": ", ".join(f"{name} {version}" for name, version in made.packages.items()),
        "ablate": made.ablate,
    }
    known = {name: fact for name, fact in facts.items() if fact}
    columns = [Column("", known, "text"), Column("", known.values(), "text")]
    return [Tabular("Provenance", columns)] if known else []
