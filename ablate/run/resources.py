"""The CPUs and the memory that trials may use."""

import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)


def usable_cpus() -> int:
    """The fewest that the machine, this process's affinity and its cgroups allow."""
    affinity = getattr(os, "sched_getaffinity", None)
    cpus = len(affinity(0)) if affinity else os.cpu_count() or 1
    try:
        memberships = Path("/proc/self/cgroup").read_text()
    except OSError:
        return cpus
    return min([cpus, *cgroup_quotas(Path("/sys/fs/cgroup"), memberships)])


def cgroup_quotas(mount: Path, memberships: str) -> Iterator[int]:
    for folder, is_old in _cgroups(mount, memberships, "cpu"):
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if is_old else ["cpu.max"]
        with suppress(OSError, ValueError):  # no such file, or "max"
            quota, period = map(int, " ".join((folder / n).read_text() for n in files).split())
            if quota > 0:
                yield math.ceil(quota / period)


def thread_limits(environment: Mapping[str, str], threads: int) -> dict[str, str]:
    """Caps for BLAS and OpenMP that leave the user's own settings in force."""
    if "OMP_NUM_THREADS" in environment:  # the others fall back on it, and would override it
        return {}
    return {name: str(max(1, threads)) for name in THREAD_VARIABLES if name not in environment}


def free_memory() -> float:
    """The fewest bytes that the machine and this process's cgroups have left."""
    try:
        available = _figures(Path("/proc/meminfo"))["MemAvailable"] << 10
        memberships = Path("/proc/self/cgroup").read_text()
    except (OSError, KeyError):
        return math.inf
    return min([available, *cgroup_room(Path("/sys/fs/cgroup"), memberships)])


def cgroup_room(mount: Path, memberships: str) -> Iterator[int]:
    for folder, is_old in _cgroups(mount, memberships, "memory"):
        names = ("limit_in_bytes", "usage_in_bytes") if is_old else ("max", "current")
        with suppress(OSError, ValueError):  # no such file, or "max"
            limit, used = (int((folder / f"memory.{name}").read_text()) for name in names)
            parts = _figures(folder / "memory.stat")
            cached = (f"{'total_' * is_old}{kind}_file" for kind in ("active", "inactive"))
            yield limit - used + sum(parts.get(name, 0) for name in cached)


def memory_held(processes: Iterable[int]) -> int:
    """Bytes that can't be dropped as files' pages can. Shared ones count by their shares."""
    total = 0
    for pid in processes:
        with suppress(OSError):
            parts = _figures(Path(f"/proc/{pid}/smaps_rollup"))
            total += (parts.get("Pss", 0) - parts.get("Pss_File", 0)) << 10
    return total


def _figures(file: Path) -> dict[str, int]:
    return {name: int(n) for name, n in re.findall(r"^(\w+):? +(\d+)", file.read_text(), re.M)}


def _cgroups(mount: Path, memberships: str, controller: str) -> Iterator[tuple[Path, bool]]:
    """This process's own and those above it, and whether each is of version 1."""
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for level in (group, *group.parents):
                yield mount / controllers / level, bool(controllers)
