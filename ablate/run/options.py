"""What a caller tells the runner. Back ends are named here, and nowhere else."""

from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ablate.run.backend import Backend

# Each is the class NameBackend in the module ablate.run.name.
BackendName = Literal["local", "slurm", "dask"]


@dataclass(frozen=True)
class RunOptions:
    jobs: int | Literal["auto"] | None = None  # None leaves it to the spec
    backend: BackendName = "local"
    fail_fast: bool = False
    fresh_interpreters: bool = False
    scheduler: str | None = None  # Dask's address

    @property
    def backend_class(self) -> "type[Backend]":
        module = import_module(f"ablate.run.{self.backend}")
        found: type[Backend] = getattr(module, f"{self.backend.title()}Backend")
        return found
