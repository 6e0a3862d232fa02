"""The command line. It parses, calls and prints; each command imports only what it needs."""

import errno
import gc
import os
import sys
from typing import Annotated

import typer

import ablate
from ablate.cli import examples, reporting, running, starting, watching
from ablate.cli.streams import say
from ablate.errors import AblateError, ExitCode

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    starting.init,
    running.plan,
    running.run,
    reporting.report,
    examples.examples,
    reporting.check,
    running.confirm,
    running.prune,
    watching.status,
    watching.logs,
    watching.folder,
    watching.cancel,
    starting.schema,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ablate {ablate.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show it.")
    ] = False,
) -> None:
    """Ablation studies: find out which parts of your method cause the result."""


def main() -> None:
    gc.set_threshold(200_000)  # imports and plans make many objects, and few cycles
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
    try:
        app(prog_name="ablate")
    except AblateError as error:
        say(str(error))
        sys.exit(ExitCode.BAD_INPUT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        say("The output can't be written, since its disk is full.")
        sys.exit(ExitCode.BAD_INPUT)
    finally:
        gc.freeze()  # spares the collection at exit
