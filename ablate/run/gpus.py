"""NVIDIA GPUs, as `nvidia-smi` reports them, and how they are shared out among jobs."""

import math
import os
import re
import subprocess
from typing import NamedTuple

from ablate.errors import counted

# Left alone, JAX and TensorFlow take most of a GPU's memory at once.
ON_DEMAND = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "TF_FORCE_GPU_ALLOW_GROWTH": "true"}


class Memory(NamedTuple):
    used: int  # bytes
    free: int


def gpu_slots(per_trial: float) -> list[str]:
    """A value of CUDA_VISIBLE_DEVICES for each trial that can run at once, spread out first."""
    devices = visible_gpus(whole=per_trial > 1)
    if per_trial <= 1:
        return devices * int(1 / per_trial + 1e-6)
    size = math.ceil(per_trial)
    return [",".join(devices[i : i + size]) for i in range(0, len(devices) - size + 1, size)]


def too_few(per_trial: float) -> str:
    return (
        f"each trial needs {counted(math.ceil(per_trial), 'GPU')}, and fewer are visible. "
        "Check CUDA_VISIBLE_DEVICES, or remove gpus from the spec."
    )


def variables_for(slot: str, *, is_shared: bool) -> dict[str, str]:
    """What a trial's environment gains. The user's own settings stay in force."""
    usual = dict(ON_DEMAND) if is_shared else {}
    if slot and "CUDA_VISIBLE_DEVICES" not in os.environ:
        usual["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # in which nvidia-smi counts
    unset = {name: value for name, value in usual.items() if name not in os.environ}
    return unset | ({"CUDA_VISIBLE_DEVICES": slot} if slot else {})


def visible_gpus(*, whole: bool = False) -> list[str]:
    """A GPU that is split up counts as its MIG instances, which can't be used together."""
    if (listed := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        devices = [entry.strip() for entry in listed.split(",") if entry.strip()]
        return devices[: devices.index("-1")] if "-1" in devices else devices
    devices = []
    for index, text in re.findall(r"^GPU (\d+):(.*(?:\n[ \t].*)*)", _smi("-L"), re.MULTILINE):
        instances = re.findall(r"UUID: (MIG-[^)]+)", text)
        devices += [index] if not instances else [] if whole else instances
    return devices


def uuids(devices: list[str]) -> dict[str, str]:
    """Names that hold across processes. In different containers or jobs, each GPU may be 0."""
    found = _query(devices, "uuid")
    return {device: found.get(device, [device])[0] for device in devices}


def memory_of(devices: list[str]) -> dict[str, Memory]:
    """Of those that report it and admit several processes. MIG instances don't report it."""
    rows = _query(devices, "memory.used,memory.free,compute_mode")
    return {
        device: Memory(int(used) << 20, int(free) << 20)
        for device, (used, free, mode) in rows.items()
        if used.isdecimal() and free.isdecimal() and mode == "Default"
    }


def _query(devices: list[str], fields: str) -> dict[str, list[str]]:
    query = f"--query-gpu=index,uuid,{fields}", "--format=csv,noheader,nounits"
    rows = [line.split(", ") for line in (_smi(*query) if devices else "").splitlines()]
    return {
        device: row[2:]
        for row in rows
        for device in devices
        if len(row) == 3 + fields.count(",") and (device == row[0] or row[1].startswith(device))
    }


def _smi(*arguments: str) -> str:
    try:
        return subprocess.check_output(
            ["nvidia-smi", *arguments], text=True, timeout=30, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.SubprocessError):
        return ""
