"""`--backend dask`: tasks that run the worker, and send its records back through Dask."""

from ablate.run.dask.backend import DaskBackend

__all__ = ["DaskBackend"]
