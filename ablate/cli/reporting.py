"""The commands that read results."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from ablate.cli.options import DEFAULT_RESULTS, Scale, positive
from ablate.cli.streams import emit, say
from ablate.errors import AblateError
from ablate.store.choices import Choices
from ablate.study.numerics import load_numerics

if TYPE_CHECKING:
    from ablate.store.results import Results

Format = Literal[
    "table",
    "json",
    "markdown",
    "comment",
    "latex",
    "tabular",
    "csv",
    "runs",
    "html",
    "svg",
    "pdf",
    "png",
]
Files = Annotated[
    list[Path] | None,
    Argument(
        metavar="[FILE]...",
        help="results.json (the default), shards to merge, another tool's files, or a spec "
        "for the trials stored so far.",
    ),
]
Margin = Annotated[
    float | None, Option(parser=positive, metavar="SIZE", help="The least difference that matters.")
]
Variant = Annotated[
    list[str] | None,
    Option(
        metavar="COLUMN", help="The column of variants' names, or repeat it for on/off columns."
    ),
]
Seed = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="The column of seed ids, or none for no pairing."),
]
Metric = Annotated[str | None, Option(metavar="NAME", help="The metric, or its column.")]
Dataset = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="The column of data sets. Repeat it for several."),
]
Full = Annotated[str | None, Option(metavar="NAME", help="The reference variant.")]
Goal = Annotated[Literal["maximize", "minimize"] | None, Option(help="The metric's direction.")]
Mark = Annotated[
    Literal["decimal", "thousands"] | None, Option(help="How to read numbers such as 1,234.")
]
Units = Annotated[
    Literal["same", "mixed"] | None, Option(help="With mixed, values above 1 are percentages.")
]


def report(
    files: Files = None,
    output_format: Annotated[
        Format | None, Option("--format", help="By default a table, or as --out's ending says.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write here.")] = None,
    test: Annotated[
        Literal["moderated", "paired", "two_std"] | None, Option(help="How verdicts are reached.")
    ] = None,
    ticks: Annotated[bool, Option("--ticks", help="Add a tick column for each component.")] = False,
    whole: Annotated[bool, Option("--all", help="Leave nothing out to fit a screen.")] = False,
    plot: Annotated[
        Literal["forest", "steps", "interactions", "levels", "datasets", "curves", "tuning"],
        Option(help="Which plot the svg, pdf and png formats draw."),
    ] = "forest",
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Add verdicts for each value of this column.")
    ] = None,
    spec: Annotated[
        Path | None, Option(metavar="FILE", help="Take table, reported and aggregate from here.")
    ] = None,
    aggregate: Annotated[
        Literal["mean", "relative"] | None, Option(help="Add one verdict across the data sets.")
    ] = None,
    scale: Scale = None,
    margin: Margin = None,
    metric: Metric = None,
    goal: Goal = None,
    variant: Variant = None,
    seed: Seed = None,
    dataset: Dataset = None,
    full: Full = None,
    mark: Mark = None,
    units: Units = None,
) -> None:
    """Show the table and findings, for ablate's results or another tool's."""
    load_numerics()
    from ablate.analysis.analyse import analyse
    from ablate.analysis.slices import with_slices
    from ablate.render import formats, screen, terminal, to_csv, to_runs
    from ablate.render.latex import WARNING
    from ablate.study.edits import warn_of_edits
    from ablate.study.loading import presented

    files = files or [DEFAULT_RESULTS]
    chosen = output_format or (formats.format_of(out) if out else "table")
    _protect(out, files)
    if chosen in ("pdf", "png") and out is None and sys.stdout.isatty():
        raise AblateError(f"A {chosen} plot needs a file. Add --out plot.{chosen}.")
    if by is not None and chosen not in ("table", "json", "markdown", "comment", "html"):
        raise AblateError(f"The {chosen} format has no slices. Use another, or leave out --by.")
    choices = Choices(
        variant or (), seed or (), dataset or (), metric, full, goal, margin, mark, units
    )
    results = results_from(files, choices, scale)
    warn_of_edits(results, files[0], say)
    if chosen == "runs":
        emit(to_csv.as_rows(to_runs.run_rows(results)), out)
        return
    analysed = analyse(presented(results, files[0], spec, aggregate, say), test)
    if by is not None:
        analysed = with_slices(analysed, replace(results, test=analysed.test), by)
    if chosen == "table" and out is None:
        terminal.show(screen.document(analysed, ticks=ticks, whole=whole), sys.stdout)
        return
    if chosen == "html" and not formats.can_plot():
        say(f"The page has no plots. {formats.PLOT_REMEDY}")
    content = formats.render(analysed, chosen, ticks=ticks, plot=plot)
    for line in str(content).split("\n") if chosen in ("latex", "tabular") else []:
        if line.startswith(WARNING):  # a paper's table has no room for them
            say(line.removeprefix(WARNING))
    emit(content, out)


def check(
    files: Files = None,
    spec: Annotated[
        Path | None, Option(metavar="FILE", help="Hold this spec's claims, not the recorded ones.")
    ] = None,
    against: Annotated[
        Path | None, Option(metavar="OLD", help="Earlier results that full must not fall behind.")
    ] = None,
    every_component: Annotated[
        bool, Option("--every-component", help="Every component must earn its place.")
    ] = False,
    inconclusive: Annotated[
        Literal["fail", "pass"], Option(help="Whether inconclusive evidence exits 4 or 0.")
    ] = "fail",
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    github_summary: Annotated[
        bool, Option("--github-summary", help="Add the report to the GitHub job's summary.")
    ] = False,
    margin: Margin = None,
    metric: Metric = None,
    goal: Goal = None,
    variant: Variant = None,
    seed: Seed = None,
    dataset: Dataset = None,
    full: Full = None,
    mark: Mark = None,
    units: Units = None,
) -> None:
    """Hold results to their claims, and exit with the outcome."""
    load_numerics()
    from ablate.analysis.claims import exit_code
    from ablate.render import gate, markdown, sections, terminal
    from ablate.study.gate import hold

    files = files or [DEFAULT_RESULTS]
    _protect(junit, [*files, *filter(None, [against, spec])])
    summary = os.environ.get("GITHUB_STEP_SUMMARY") if github_summary else None
    if github_summary and not summary:
        say("GITHUB_STEP_SUMMARY is not set, so no summary is written.")
    choices = Choices(
        variant or (), seed or (), dataset or (), metric, full, goal, margin, mark, units
    )
    old = results_from([against], choices) if against else None
    analysed, findings = hold(
        results_from(files, choices), files[0], spec, old, choices, every_component=every_component
    )
    passes = inconclusive == "pass"
    table = gate.checks_table(analysed.name, findings)
    if junit:
        emit(gate.junit(analysed.name, findings, inconclusive_passes=passes), junit)
    if summary:
        try:
            with Path(summary).open("a", encoding="utf-8") as file:
                file.write(markdown.markdown([table, *sections.document(analysed)]) + "\n")
        except OSError as error:
            raise AblateError(f"{summary}: can't be written: {error.strerror}.") from None
    terminal.show([table, sections.warnings(analysed)], sys.stdout)
    raise Exit(exit_code(findings, inconclusive_passes=passes))


def results_from(files: list[Path], choices: Choices, scale: str | None = None) -> "Results":
    from ablate.importers.questions import OpenChoices
    from ablate.study.loading import results_in

    try:
        return results_in(files, choices, scale, say)
    except OpenChoices as open_choices:
        command = shlex.join(["ablate", *sys.argv[1:], *open_choices.flags])
        raise AblateError(f"{open_choices}\nIf these answers are right, run:\n{command}") from None


def _protect(out: Path | None, inputs: list[Path]) -> None:
    """A report holds no raw values, so it must never replace results or their source."""
    from ablate.store.trials.layout import holds_results

    if out is None:
        return
    is_source = out.suffix in (".yaml", ".yml", ".py") and out.exists()
    if is_source or out.resolve() in [path.resolve() for path in inputs] or holds_results(str(out)):
        raise AblateError(f"{out}: is part of a study, which a report would destroy. Name another.")
