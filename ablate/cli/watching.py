"""The commands that look in on a study, whether or not it is running."""

from typing import Annotated

from typer import Argument, Option

from ablate.cli.options import DEFAULT_SPEC, Jobs, Scale, SpecPath, TableOrJson, job_count
from ablate.cli.running import load_plan, show_forecast
from ablate.cli.streams import emit, say
from ablate.errors import counted


def status(
    spec: SpecPath = DEFAULT_SPEC,
    output_format: TableOrJson = "table",
    scale: Scale = None,
    jobs: Jobs = None,
) -> None:
    """Show which trials are done, running, failed or stale."""
    from ablate.run.options import RunOptions
    from ablate.study.selection import Selection

    study, options = load_plan(spec, scale), RunOptions(job_count(jobs))
    show_forecast(study, Selection(), options, output_format, as_status=True)


def logs(
    spec: SpecPath = DEFAULT_SPEC,
    variant: Annotated[
        str | None,
        Argument(
            metavar="[VARIANT]", help="By default a failed trial, a running one, or the last."
        ),
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Only this seed.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Only this data set.")] = None,
    scale: Scale = None,
) -> None:
    """Show what a trial printed."""
    from ablate.study.logs import find_logs

    if variant is None and not spec.exists() and spec.suffix not in (".yaml", ".yml"):
        spec, variant = DEFAULT_SPEC, str(spec)
    for heading, content in find_logs(load_plan(spec, scale), variant, seed, dataset):
        say(f"== {heading}")
        emit(content)


def cancel(spec: SpecPath = DEFAULT_SPEC) -> None:
    """Cancel the study's Slurm jobs. Finished trials are kept."""
    from ablate.run.slurm import scheduler
    from ablate.spec.load import load_spec
    from ablate.store.trials import TrialStore

    say(f"Cancelled {counted(scheduler.cancel(TrialStore(load_spec(spec))), 'job')}.")
