"""The command that shows why a component helps or hurts."""

import sys
from typing import Annotated

from typer import Argument, Option

from ablate.cli import reporting
from ablate.cli.options import DEFAULT_RESULTS, Scale, TableOrJson
from ablate.cli.streams import emit, say
from ablate.store.choices import Choices
from ablate.study.numerics import load_numerics


def examples(
    component: Annotated[
        str, Argument(metavar="COMPONENT", help="Or a level, substitute or other variant.")
    ],
    files: reporting.Files = None,
    limit: Annotated[int, Option(min=1, metavar="N", help="How many to show each way.")] = 5,
    output_format: TableOrJson = "table",
    scale: Scale = None,
    metric: reporting.Metric = None,
    goal: reporting.Goal = None,
    variant: reporting.Variant = None,
    seed: reporting.Seed = None,
    dataset: reporting.Dataset = None,
    full: reporting.Full = None,
) -> None:
    """Show the examples that a component fixes and breaks, with both outputs."""
    load_numerics()
    from ablate.analysis.flips import changes_by
    from ablate.render import terminal, to_json
    from ablate.render.examples import listing
    from ablate.study.edits import warn_of_edits

    files = files or [DEFAULT_RESULTS]
    choices = Choices(variant or (), seed or (), dataset or (), metric, full, goal)
    results = reporting.results_from(files, choices, scale)
    warn_of_edits(results, files[0], say)
    found = changes_by(results, component, limit)
    if output_format == "json":
        emit(to_json.as_json([{"dataset": name, **vars(own)} for name, own in found.items()]))
    else:
        terminal.show(listing(component, results.metric.name, found), sys.stdout)
