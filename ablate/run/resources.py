"""CPUs and GPUs, and how they are shared out among jobs."""

import math
import os
from collections.abc import Iterator, Mapping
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
    for line in memberships.splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controllers else ["cpu.max"]
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                text = " ".join((mount / controllers / level / name).read_text() for name in files)
                quota, period = map(int, text.split())
                if quota > 0:
                    yield math.ceil(quota / period)


def thread_limits(environment: Mapping[str, str], threads: int) -> dict[str, str]:
    """Caps for BLAS and OpenMP that leave the user's own settings in force."""
    if "OMP_NUM_THREADS" in environment:  # the others fall back on it, and would override it
        return {}
    return {name: str(max(1, threads)) for name in THREAD_VARIABLES if name not in environment}


def gpu_slots(per_trial: float) -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each trial that can run at once, spread out first."""
    devices = _visible_gpus()
    if per_trial <= 1:
        return devices * int(1 / per_trial + 1e-6)
    size = math.ceil(per_trial)
    return [",".join(devices[i : i + size]) for i in range(0, len(devices) - size + 1, size)]


def _visible_gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        import subprocess

        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        try:
            return subprocess.check_output(query, text=True, timeout=30).split()
        except (OSError, subprocess.SubprocessError):
            return []
    devices = [entry.strip() for entry in listed.split(",") if entry.strip()]
    return devices[: devices.index("-1")] if "-1" in devices else devices
