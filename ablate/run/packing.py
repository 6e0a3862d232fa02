"""`--jobs auto`: how many trials fit at once, by the most memory that any was seen to take."""

import math
import time

from ablate.run import gpus
from ablate.run.pool import Pool
from ablate.run.resources import free_memory, memory_held

MARGIN = 1.25  # over what was seen
SETTLING_SECONDS = 30.0  # after which the first trials count as measured, though they still run
LEAST_PAUSE = 0.1  # seconds between measurements
PAUSE_PER_SECOND_SPENT = 10


class Packer:
    """Trials are spread evenly over `places`, which have their own GPUs, or there is one."""

    def __init__(self, most: int, places: int, devices: list[str], *, needs_gpu: bool) -> None:
        self._most, self._places, self._needs_gpu = most, places, needs_gpu
        self._idle = gpus.memory_of(devices)  # what others use is theirs
        self._ram = 0.0  # that a trial takes
        self._on_gpu: dict[str, float] = {}
        self._fit_in_ram = math.inf
        self._settled = math.inf
        self._next = 0.0

    @property
    def is_settled(self) -> bool:
        return time.monotonic() >= self._settled

    @property
    def limit(self) -> int:
        unknown = 1 if self._needs_gpu else math.inf
        fits = (self._idle[gpu].free // (MARGIN * need) for gpu, need in self._on_gpu.items())
        each = max(1, min(fits, default=unknown)) if self.is_settled else 1
        return int(max(1, min(self._most, self._fit_in_ram, each * self._places)))

    @property
    def pause(self) -> float:
        return max(0.0, self._next - time.monotonic())

    def measure(self, pool: Pool) -> None:
        began = time.monotonic()
        if not pool.running or began < self._next:
            return
        running = [own.get("CUDA_VISIBLE_DEVICES") for own in pool.busy_environments()]
        self._settled = min(self._settled, began + SETTLING_SECONDS)
        held = memory_held(pool.trials_processes())
        self._ram = max(self._ram, held / len(running))
        if self._ram:
            self._fit_in_ram = (free_memory() + held) / (MARGIN * self._ram)
        # By device, since in a container nvidia-smi can't say which process holds what.
        for gpu, now in gpus.memory_of([*self._idle]).items():
            users = sum(not seen or gpu in seen.replace(" ", "").split(",") for seen in running)
            if not users:
                self._idle[gpu] = now
            elif (rise := now.used - self._idle[gpu].used) > 0:
                self._on_gpu[gpu] = max(self._on_gpu.get(gpu, 0), rise / users)
        spent = time.monotonic() - began
        self._next = began + max(LEAST_PAUSE, PAUSE_PER_SECOND_SPENT * spent)

    def succeeded(self) -> None:
        self._settled = 0.0

    def overflowed(self, crowd: int) -> None:
        """A trial that fits alone did not fit among so many."""
        self._most = min(self._most, max(1, crowd // 2))

    def describe(self) -> str:
        amounts = {"RAM": self._ram, "GPU memory": max(self._on_gpu.values(), default=0)}
        took = " and ".join(f"{n / 2**30:.2f} GiB of {kind}" for kind, n in amounts.items() if n)
        return f"Running {self.limit} at a time{took and f', as trials take up to {took}'}."
