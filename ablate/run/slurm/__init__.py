"""`--backend slurm`: job arrays that run the worker and store their trials on the shared disk."""

from ablate.run.slurm.scheduler import cancel

__all__ = ["cancel"]
