"""Calling Slurm's commands."""

import os
import subprocess

from ablate.errors import AblateError

_FILTERS = ("SQUEUE_", "SCANCEL_", "SACCT_", "SLURM_CLUSTERS")  # these would hide jobs


def call(*command: str, script: str = "", variables: dict[str, str] | None = None) -> str:
    environment = {name: v for name, v in os.environ.items() if not name.startswith(_FILTERS)}
    try:
        done = subprocess.run(
            command,
            input=script,
            env=environment | (variables or {}),
            capture_output=True,
            errors="replace",
            timeout=60 if command[0] in ("squeue", "sacct") else 300,  # those are asked again
            check=False,
        )
    except FileNotFoundError:
        raise AblateError(f"--backend slurm needs {command[0]}. Run it on a login node.") from None
    except subprocess.TimeoutExpired:
        raise AblateError(f"{command[0]} timed out") from None
    if done.returncode:
        raise AblateError(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout


def on_clusters(clusters: str) -> list[str]:
    return [f"--clusters={clusters}"] if clusters else []
