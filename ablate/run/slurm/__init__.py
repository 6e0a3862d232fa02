"""`--backend slurm`: job arrays that run the worker and store their trials on the shared disk."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """On demand, since a job imports this package and needs none of the driver's side."""
    if name != "SlurmBackend":
        raise AttributeError(name)
    return import_module(f"{__name__}.backend").SlurmBackend
