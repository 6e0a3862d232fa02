"""The line on how a file was read, and the command that answers its open choices."""

import shlex
import subprocess
import sys

import pytest

OPEN = {
    "metric, goal and reference": "method,gain,cost\nmy net,1.5,2.5\nother,2.5,3.5\n",
    "variant": "kind,seed,f1\na,0,.9\na,1,.8\nb,0,.7\nb,1,.6\n",
    "split": "variant,seed,split,f1\nfull,0,dev,.9\nfull,0,test,.8\n-a,0,dev,.7\n-a,0,test,.6\n",
    "folds": "variant,seed,fold,f1\n"
    + "".join(f"{v},{s},{f},.{s}{f}\n" for v in ("full", "-a") for s in "12" for f in "12"),
    "mark": "variant;loss\nfull;1,501\nno a;1,601\n",
    "units": "variant,accuracy\nfull,0.91\nno a,88.1\n",
    "seeds of its own": "variant,seed,f1\nfull,0,.9\nno a,0,.8\nno b,7,.7\n",
}


@pytest.mark.parametrize("choice", OPEN)
def test_the_message_ends_in_a_command_that_works(workspace, choice):
    workspace.write("my runs.csv", OPEN[choice])
    message = workspace.ablate("report", "my runs.csv", "--format", "csv", code=2).stderr
    program, *arguments = shlex.split(message.splitlines()[-1])
    assert (program, len(message) < 600) == ("ablate", True)
    assert workspace.ablate(*arguments).stdout.count(",") > 5


def test_one_line_says_how_it_was_read_in_flags_that_read_it_again(workspace):
    workspace.write("runs.csv", "Cora\nmethod;f1_s0;f1_s1\nOurs;0,9;0,92\nw/o a;0,8;0,85\n")
    done = workspace.ablate("report", "runs.csv", "--format", "json")
    flags = "--variant method --seed seed --metric f1 --goal maximize --full Ours"
    form = "CSV, semicolons, header on line 2, a column for each seed"
    assert done.stderr == f"Read 4 runs from runs.csv ({form}) as {flags}\n"
    again = workspace.ablate("report", "runs.csv", "--format", "json", *flags.split())
    assert (again.stdout, again.stderr) == (done.stdout, done.stderr)


def test_a_second_dataset_flag_adds_to_the_first(workspace):
    rows = (f"{v},{d},{t},0.5\n" for v in ("full", "no a") for d in "xy" for t in "pq")
    workspace.write("runs.csv", "variant,site,lang,f1\n" + "".join(rows))
    report = workspace.json("report", "runs.csv", "--dataset", "site", "--dataset", "lang")
    assert len({row["dataset"] for row in report["variants"]}) == 4


def test_a_negative_margin_is_refused(workspace):
    workspace.write("runs.csv", "variant,f1\nfull,0.9\nno a,0.8\n")
    assert "--margin" in workspace.ablate("report", "runs.csv", "--margin=-1", code=2).stderr


def test_duckdb_is_imported_only_to_read_a_table():
    code = "import sys, ablate.cli, ablate.importers.reader; print('duckdb' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
