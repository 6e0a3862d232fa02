"""What each back end adds to a study and to each trial. Prints a Markdown table.

    eval "$(.ci/slurm start)"; python benchmarks/overhead_clusters.py; .ci/slurm stop

The cost of a trial is the slope between a small and a large study of no-op trials on two jobs.
"""

import os
from importlib.util import find_spec

from overhead import NOOP, RUN, measure

SMALL, LARGE = 20, 2020


def row(name, *flags):
    small, large = (measure([*RUN, *flags], NOOP, trials, repeats=3) for trials in (SMALL, LARGE))
    each = 1000 * (large - small) / (LARGE - SMALL)
    print(f"| {name} | {small:.2f} s | {large:.2f} s | {each:.1f} ms |", flush=True)


def main():
    print(
        f"| Back end | {SMALL} trials | {LARGE:,} trials | Each further trial |\n|---|---|---|---|"
    )
    row("local")
    if os.environ.get("SLURM_CONF"):
        row("Slurm", "--backend=slurm")
    if find_spec("distributed"):
        from distributed import LocalCluster

        loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", **loopback) as dask:
            row("Dask", "--backend=dask", f"--scheduler={dask.scheduler_address}")


if __name__ == "__main__":
    main()
