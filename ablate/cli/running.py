"""The commands that plan and run trials."""

import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from ablate.cli.options import (
    DEFAULT_RESULTS,
    DEFAULT_SPEC,
    Backend,
    Jobs,
    MaxCost,
    MaxRuns,
    MaxTime,
    Only,
    ResultsOut,
    Scale,
    Scheduler,
    ShardText,
    SpecPath,
    TableOrJson,
    job_count,
)
from ablate.cli.streams import emit, say
from ablate.errors import ExitCode
from ablate.run.options import RunOptions
from ablate.study.numerics import load_numerics

if TYPE_CHECKING:
    from ablate.plan.plan import Plan
    from ablate.run.events import Listener
    from ablate.store.trials import TrialStore
    from ablate.study.executor import Executor
    from ablate.study.ledger import Ledger
    from ablate.study.selection import Selection


def plan(
    spec: SpecPath = DEFAULT_SPEC,
    output_format: TableOrJson = "table",
    jobs: Jobs = None,
    scale: Scale = None,
    only: Only = None,
    shard: ShardText = None,
    max_runs: MaxRuns = None,
    max_time: MaxTime = None,
    max_cost: MaxCost = None,
    backend: Backend = "local",
) -> None:
    """Show what would run and what it would cost."""
    from ablate.study.selection import Selection

    selection = Selection.parse(only, shard, max_runs, max_time, max_cost)
    options = RunOptions(job_count(jobs), backend)
    show_forecast(load_plan(spec, scale), selection, options, output_format)


def run(
    spec: SpecPath = DEFAULT_SPEC,
    out: ResultsOut = DEFAULT_RESULTS,
    jobs: Jobs = None,
    scale: Scale = None,
    only: Only = None,
    shard: ShardText = None,
    budget: Annotated[bool, Option("--budget", help="Print the plan and its cost first.")] = False,
    pilot: Annotated[
        bool, Option("--pilot", help="Time one seed of the singles, and stop.")
    ] = False,
    max_runs: MaxRuns = None,
    max_time: MaxTime = None,
    max_cost: MaxCost = None,
    backend: Backend = "local",
    scheduler: Scheduler = None,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first failure.")] = False,
    keep_stale: Annotated[
        bool, Option("--keep-stale", help="Accept results from before an edit, on the record.")
    ] = False,
    recheck: Annotated[
        bool, Option("--recheck", help="Keep stale results if one seed gives the same values.")
    ] = False,
    rerun: Annotated[
        list[str] | None,
        Option(metavar="VARIANT[:SEED]", help="Run these again, or all that diverged. Repeatable."),
    ] = None,
    fresh_interpreters: Annotated[
        bool, Option("--fresh-interpreters", help="Start Python anew for each trial.")
    ] = False,
) -> None:
    """Run what is missing, write the results, and print the table."""
    from ablate.study.selection import Selection

    selection = Selection.parse(only, shard, max_runs, max_time, max_cost)
    options = RunOptions(job_count(jobs), backend, fail_fast, fresh_interpreters, scheduler)
    study = load_plan(spec, scale)
    if shard:  # no shard knows which components are negligible
        study = study.with_together(())
    if budget:
        show_forecast(study, selection, options)
        print(flush=True)
    show = partial(show_forecast, study, selection, options) if pilot else None
    selection = replace(
        selection, pilot=pilot, keep_stale=keep_stale, recheck=recheck, rerun=tuple(rerun or ())
    )
    _run_study(study, options, selection, out, None, show)


def confirm(
    spec: SpecPath = DEFAULT_SPEC,
    top: Annotated[int, Option(min=1, metavar="N", help="How many components to rerun.")] = 3,
    out: ResultsOut = DEFAULT_RESULTS,
    jobs: Jobs = None,
    scale: Scale = None,
    backend: Backend = "local",
    scheduler: Scheduler = None,
) -> None:
    """Rerun the components that matter most at the largest scale."""
    from ablate.study import confirmation

    study = load_plan(spec, scale)
    confirmation.require_scales(study.spec)
    options = RunOptions(job_count(jobs), backend, scheduler=scheduler)
    _run_study(study, options, None, out, then=partial(confirmation.confirm, count=top))


def prune(
    spec: SpecPath = DEFAULT_SPEC,
    output_format: TableOrJson = "table",
    jobs: Jobs = None,
    scale: Scale = None,
    backend: Backend = "local",
    scheduler: Scheduler = None,
    max_runs: MaxRuns = None,
    max_time: MaxTime = None,
    max_cost: MaxCost = None,
) -> None:
    """Find and verify the simplest method that is as good."""
    from ablate.render.pruning import pruning_blocks
    from ablate.render.terminal import show
    from ablate.render.to_json import as_json
    from ablate.spec.secrets import redactor_for
    from ablate.store.trials import TrialStore
    from ablate.study.prune import Pruner
    from ablate.study.selection import Selection

    study = load_plan(spec, scale)
    options = RunOptions(job_count(jobs), backend, scheduler=scheduler)
    selection = Selection.parse(None, None, max_runs, max_time, max_cost)
    with _executor(study, TrialStore(study.spec), options, selection) as executor:
        pruning = Pruner(study, executor.complete, executor.affords).prune()
    pruning = replace(pruning, config=redactor_for(study.spec).tree(pruning.config))
    if output_format == "json":
        emit(as_json(pruning))
    else:
        show(pruning_blocks(study.spec.name, pruning), sys.stdout)
    raise Exit(ExitCode.TRIALS_FAILED if pruning.failed else ExitCode.DONE)


def load_plan(spec: Path, scale: str | None) -> "Plan":
    from ablate.plan.plan import Plan
    from ablate.spec.load import load_spec

    return Plan(load_spec(spec), scale)


def show_forecast(
    study: "Plan",
    selection: "Selection",
    options: RunOptions,
    output_format: str = "table",
    *,
    as_status: bool = False,
) -> None:
    from ablate.render.forecast import plan_blocks, status_blocks
    from ablate.render.terminal import show
    from ablate.render.to_json import as_json
    from ablate.store.trials import TrialStore
    from ablate.study.forecast import forecast

    jobs = options.backend_class.jobs_for(study.spec, options)
    priced = forecast(TrialStore(study.spec), study, selection, jobs)
    if output_format == "json":
        emit(as_json(priced))
    else:
        show(status_blocks(priced) if as_status else plan_blocks(priced), sys.stdout)


@contextmanager
def _executor(
    study: "Plan",
    store: "TrialStore",
    options: RunOptions,
    selection: "Selection | None" = None,
    *listeners: "Listener",
) -> "Iterator[Executor]":
    from ablate.cli.progress import progress_for
    from ablate.study.executor import Executor
    from ablate.study.selection import Selection
    from ablate.study.startup import Startup

    startup = Startup(store, study.spec, is_remote=options.backend_class.is_remote)
    with closing(progress_for(study.spec, store)) as progress:
        everyone: list[Listener] = [startup, progress, *listeners]
        with Executor(study.spec, store, options, selection or Selection(), everyone) as executor:
            yield executor


def _run_study(
    study: "Plan",
    options: RunOptions,
    selection: "Selection | None",
    out: Path,
    then: "Callable[[Executor, Ledger], None] | None" = None,
    show: Callable[[], None] | None = None,
) -> None:
    """Complete the plan, publish the results, and print them unless `show` prints another thing."""
    from ablate.store.results_file import make_room
    from ablate.store.trials import TrialStore
    from ablate.study.publisher import Publisher

    store = TrialStore(study.spec)
    publisher = Publisher(store, study, out)
    if selection:
        selection.check(study)
    if message := make_room(out, study.spec.name, study.spec.relative_path):
        say(message)
    try:
        with _executor(study, store, options, selection, publisher) as executor:
            ledger = executor.complete(study)
            if then:
                then(executor, ledger)
    except KeyboardInterrupt:
        if publisher.has_news or study.spec.examples:
            publisher.publish()
        say("Interrupted. Finished trials are kept, and the same command runs the rest.")
        raise Exit(ExitCode.INTERRUPTED) from None
    results = publisher.publish()
    say(f"Wrote {out}.")
    if show:
        show()
    elif any(run.has_result for run in results.runs):
        load_numerics()
        from ablate.analysis.analyse import analyse
        from ablate.render import screen, terminal

        terminal.show(screen.document(analyse(results)), sys.stdout)
    parts = [results, *filter(None, [then and results.confirmation])]
    is_short = any(run.status in ("failed", "missing") for part in parts for run in part.runs)
    is_short |= any(
        run.example_errors or (run.unanswered and run.trial not in publisher.left_out)
        for part in parts
        for run in part.runs
    )
    is_short |= any(part.failed_in_tuning for part in parts)
    raise Exit(ExitCode.TRIALS_FAILED if is_short else ExitCode.DONE)
