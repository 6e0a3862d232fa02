"""The commands that look in on a study, whether or not it is running."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ablate.cli.options import DEFAULT_SPEC, Jobs, Scale, SpecPath, TableOrJson, job_count
from ablate.cli.running import load_plan, show_forecast
from ablate.cli.streams import emit, say
from ablate.errors import AblateError, counted

Seed = Annotated[int | None, Option(metavar="N", help="Only this seed.")]
Dataset = Annotated[str | None, Option(metavar="NAME", help="Only this data set.")]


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
    seed: Seed = None,
    dataset: Dataset = None,
    scale: Scale = None,
) -> None:
    """Show what a trial printed."""
    from ablate.study.logs import find_logs

    spec, variant = _spec_and_variant(spec, variant)
    for heading, content in find_logs(load_plan(spec, scale), variant, seed, dataset):
        say(f"== {heading}")
        emit(content)


def folder(
    spec: SpecPath = DEFAULT_SPEC,
    variant: Annotated[
        str | None, Argument(metavar="[VARIANT]", help="By default, every variant.")
    ] = None,
    seed: Seed = None,
    dataset: Dataset = None,
    scale: Scale = None,
    tensorboard: Annotated[
        bool, Option("--tensorboard", help="Print one folder with all their events, as named runs.")
    ] = False,
) -> None:
    """Print the folder that holds a trial's checkpoints and other files."""
    from ablate.study.folders import Folders
    from ablate.study.logs import started_trials

    spec, variant = _spec_and_variant(spec, variant)
    plan = load_plan(spec, scale)
    trials, folders = started_trials(plan, variant, seed, dataset), Folders(plan)
    if tensorboard:
        emit(f"{folders.for_tensorboard(trials)}\n")
        return
    found = {started.heading: folders.complete(started) for started in trials}
    for heading, path in found.items():
        say(f"== {heading}{'' if path else ', no files'}")
        emit(f"{path}\n" if path else "")
    if not any(found.values()):
        raise AblateError("There is no folder, since no files were written.")


def _spec_and_variant(spec: Path, variant: str | None) -> tuple[Path, str | None]:
    """A lone argument may be either."""
    is_variant = variant is None and not spec.is_file() and spec.suffix not in (".yaml", ".yml")
    return (DEFAULT_SPEC, str(spec)) if is_variant else (spec, variant)


def cancel(spec: SpecPath = DEFAULT_SPEC) -> None:
    """Cancel the study's Slurm jobs. Finished trials are kept."""
    from ablate.run.slurm import scheduler
    from ablate.spec.load import load_spec
    from ablate.store.trials import TrialStore

    say(f"Cancelled {counted(scheduler.cancel(TrialStore(load_spec(spec))), 'job')}.")
