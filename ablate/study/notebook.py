"""Reports for notebooks and pandas."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from functools import cached_property, partial
from pathlib import Path
from typing import Any, get_args

from ablate.analysis.analyse import analyse
from ablate.analysis.report import Report
from ablate.errors import AblateError, suggest
from ablate.importers.questions import OpenChoices
from ablate.spec.goals import Goal
from ablate.spec.presentation import Aggregate
from ablate.store.choices import Choices
from ablate.store.results import Results

FilePath = str | os.PathLike[str]


class StudyReport(Report):
    """A report that prints as its table, shows as HTML, and has the trials behind it."""

    _results: Results

    @classmethod
    def of(cls, results: Results) -> "StudyReport":
        plain = analyse(results)
        report = cls(**{field.name: getattr(plain, field.name) for field in fields(plain)})
        report._results = results
        return report

    @cached_property
    def runs(self) -> list[dict[str, Any]]:
        """A flat dict for each trial, as `pandas.DataFrame` takes them."""
        from ablate.render.to_runs import run_rows

        return run_rows(self._results)

    def __repr__(self) -> str:
        from ablate.render import sections, terminal

        return terminal.as_text(sections.summary(self)).rstrip()

    def _repr_html_(self) -> str:
        from ablate.render.html import fragment

        return fragment(self)

    def render(self, name: str, *, ticks: bool = False, plot: str = "forest") -> str | bytes:
        """As `ablate report --format NAME` gives it."""
        from ablate.render.formats import render

        return render(self, name, ticks=ticks, plot=plot)


def load(
    path: FilePath = "results.json",
    *more: FilePath,
    spec: FilePath | None = None,
    aggregate: Aggregate | None = None,
    scale: str | None = None,
    **options: Any,
) -> StudyReport:
    """The report on whatever `ablate report` reads. Options are keywords: `seed="run"`."""
    from ablate.study.edits import warn_of_edits
    from ablate.study.loading import presented, results_in

    defaults = vars(Choices())
    for name, value in options.items():
        if name not in defaults:
            raise AblateError(f'load has no option "{name}". {suggest(name, defaults)}')
        options[name] = [value] if defaults[name] == () and isinstance(value, str) else value
    goal = options.get("goal")
    if aggregate not in (None, *get_args(Aggregate)) or goal not in (None, *get_args(Goal)):
        raise AblateError('aggregate is "mean" or "relative", and goal "maximize" or "minimize".')
    files = [Path(file) for file in (path, *more)]
    say = partial(print, file=sys.stderr)
    try:
        results = results_in(files, Choices(**options), scale, say)
    except OpenChoices as open_choices:
        remedy = (
            f"If these answers are right, pass them as keywords: {' '.join(open_choices.flags)}"
        )
        raise AblateError(f"{open_choices}\n{remedy}") from None
    warn_of_edits(results, files[0], say)
    return StudyReport.of(
        presented(results, files[0], Path(spec) if spec else None, aggregate, say)
    )


@contextmanager
def outside_running_loop() -> Iterator[None]:
    """Let trials run event loops of their own, though Jupyter's is running in this thread.

    That loop is blocked by this call anyway. Another thread would do, but no interrupt reaches it.
    """
    with ExitStack() as restore:
        if loop := asyncio._get_running_loop():
            if task := asyncio.current_task():
                asyncio._leave_task(loop, task)
                restore.callback(asyncio._enter_task, loop, task)
            asyncio._set_running_loop(None)
            restore.callback(asyncio._set_running_loop, loop)
            restore.callback(asyncio.set_event_loop, loop)
        yield
