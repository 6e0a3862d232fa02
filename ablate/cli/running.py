"""The commands that plan and run trials."""

import sys
from collections.abc import Callable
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
from ablate.study.numerics import load_numerics

if TYPE_CHECKING:
    from ablate.plan.plan import Plan
    from ablate.run.options import RunOptions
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
    from ablate.run.options import RunOptions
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
    fresh_interpreters: Annotated[
        bool, Option("--fresh-interpreters", help="Start Python anew for each trial.")
    ] = False,
) -> None:
    """Run what is missing, write the results, and print the table."""
    from dataclasses import replace

    from ablate.run.options import RunOptions
    from ablate.study.selection import Selection

    selection = Selection.parse(only, shard, max_runs, max_time, max_cost)
    options = RunOptions(job_count(jobs), backend, fail_fast, fresh_interpreters, scheduler)
    study = load_plan(spec, scale)
    if budget:
        show_forecast(study, selection, options)
        print(flush=True)
    executor = _executor(study, options, replace(selection, pilot=pilot), keep_stale=keep_stale)
    if pilot:
        _run_study(executor, study, out, show=lambda: show_forecast(study, selection, options))
    else:
        _run_study(executor, study, out)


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
    from ablate.run.options import RunOptions
    from ablate.study import confirmation

    study = load_plan(spec, scale)
    confirmation.require_scales(study.spec)
    executor = _executor(study, RunOptions(job_count(jobs), backend, scheduler=scheduler))
    _run_study(
        executor, study, out, then=lambda ledger: confirmation.confirm(executor, ledger, top)
    )


def prune(
    spec: SpecPath = DEFAULT_SPEC,
    output_format: TableOrJson = "table",
    jobs: Jobs = None,
    scale: Scale = None,
    backend: Backend = "local",
    scheduler: Scheduler = None,
) -> None:
    """Find and verify the simplest method that is as good."""
    from ablate.render.pruning import pruning_blocks
    from ablate.render.terminal import show
    from ablate.render.to_json import as_json
    from ablate.run.options import RunOptions
    from ablate.study.prune import Pruner

    study = load_plan(spec, scale)
    with _executor(study, RunOptions(job_count(jobs), backend, scheduler=scheduler)) as executor:
        pruning = Pruner(study, executor.complete).prune()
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
    options: "RunOptions",
    output_format: str = "table",
    *,
    as_status: bool = False,
) -> None:
    from ablate.render.forecast import plan_blocks, status_blocks
    from ablate.render.terminal import show
    from ablate.render.to_json import as_json
    from ablate.run.options import resolve_jobs
    from ablate.store.trials import TrialStore
    from ablate.study.forecast import forecast

    priced = forecast(TrialStore(study.spec), study, selection, resolve_jobs(study.spec, options))
    if output_format == "json":
        emit(as_json(priced))
    else:
        show(status_blocks(priced) if as_status else plan_blocks(priced), sys.stdout)


def _executor(
    study: "Plan",
    options: "RunOptions",
    selection: "Selection | None" = None,
    *,
    keep_stale: bool = False,
) -> "Executor":
    from ablate.cli.progress import progress_for
    from ablate.study.executor import Executor

    return Executor(study.spec, options, progress_for(study.spec), selection, keep_stale=keep_stale)


def _run_study(
    executor: "Executor",
    study: "Plan",
    out: Path,
    then: "Callable[[Ledger], None] | None" = None,
    show: Callable[[], None] | None = None,
) -> None:
    """Fill the plan, publish the results, and print them unless `show` prints something else."""
    from ablate.study.ledger import Ledger
    from ablate.study.publisher import Publisher

    executor.selection.check(study)
    ledger = Ledger(study)
    publisher = Publisher(executor, ledger, out)
    try:
        with publisher.interim_files(), executor:
            executor.fill(ledger)
            if then:
                then(ledger)
    except KeyboardInterrupt:
        say("Interrupted. Finished trials are kept, and the same command runs the rest.")
        raise Exit(ExitCode.INTERRUPTED) from None
    results = publisher.publish()
    say(f"Wrote {out}.")
    if show:
        show()
    elif any(run.status == "ok" for run in results.runs):
        load_numerics()
        from ablate.analysis.analyse import analyse
        from ablate.render import sections, terminal

        terminal.show(sections.document(analyse(results)), sys.stdout)
    runs = results.runs + (results.confirmation.runs if then and results.confirmation else [])
    is_short = any(run.status in ("failed", "missing") for run in runs)
    raise Exit(ExitCode.TRIALS_FAILED if is_short else ExitCode.DONE)
