"""`--backend dask`: tasks that run the worker, and send its records back through Dask."""
