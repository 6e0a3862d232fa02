"""Stopping a tree of processes at each system call that names a path. Linux only.

A seccomp filter picks those calls out, so all others run at full speed, and ptrace hands them to
this process. Neither needs privileges.
"""

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

# A use is its kind, its thread, an absolute path, and open's flags or a rename's target.
Report = Callable[[str, int, str, Any], None]

# Each call's kind, its numbers on x86-64 and Arm, and what its arguments are:
# a Descriptor that the next Path starts from, Flags, a pointer to them (How), or "stat" flags.
_CALLS = [
    ("open", 2, None, "PF"),
    ("open", 257, 56, "DPF"),
    ("open", 437, 437, "DPH"),
    ("create", 85, None, "P"),
    ("change", 76, 45, "P"),
    ("look", 4, None, "P"),
    ("look", 6, None, "P"),
    ("look", 21, None, "P"),
    ("look", 80, 49, "P"),
    ("look", 89, None, "P"),
    ("look", 262, 79, "DP-S"),
    ("look", 267, 78, "DP"),
    ("look", 269, 48, "DP"),
    ("look", 332, 291, "DPS"),
    ("look", 439, 439, "DP"),
    ("run", 59, 221, "P"),
    ("run", 322, 281, "DP"),
    ("list", 78, None, "D"),
    ("list", 217, 61, "D"),
    ("mkdir", 83, None, "P"),
    ("mkdir", 258, 34, "DP"),
    ("remove", 84, None, "P"),
    ("remove", 87, None, "P"),
    ("remove", 263, 35, "DP"),
    ("rename", 82, None, "PP"),
    ("rename", 264, 38, "DPDP"),
    ("rename", 316, 276, "DPDP"),
    ("link", 86, None, "PP"),
    ("link", 265, 37, "DPDP"),
    ("create", 88, None, "-P"),
    ("create", 266, 36, "-DP"),
]
# The column above, the audit code, and the registers with a call's number and arguments.
_MACHINES = {
    "x86_64": (1, 0xC000003E, 15, (14, 13, 12, 7)),
    "aarch64": (2, 0xC00000B7, 8, (0, 1, 2, 3)),
}
_IO_URING_SETUP = 425  # its opens would go unseen; programs do without it
_AT_CWD, _AT_EMPTY_PATH = 2**32 - 100, 0x1000
_CONTINUE, _GET_REGISTERS, _SEIZE, _LISTEN = 7, 0x4204, 0x4206, 0x4208
_FOLLOW_ALL = 0x2 | 0x4 | 0x8 | 0x80 | 0x100000  # forks, threads, seccomp; die with the tracer
_SECCOMP_EVENT, _STOP_EVENT = 7, 128
_WAIT_FOR_THREADS = 0x40000000

_machine = _MACHINES.get(os.uname().machine) if sys.platform == "linux" else None


def _libc() -> Any:
    libc = ctypes.PyDLL(None)  # these calls never block, so they keep the GIL
    libc.ptrace.argtypes = [ctypes.c_long] * 4
    libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    libc.process_vm_readv.argtypes = [ctypes.c_long] * 6
    return libc


def attach(child: int) -> bool:
    """Whether this system lets us trace the child, which must then call `stop_at_paths`."""
    return bool(_machine) and _libc().ptrace(_SEIZE, child, 0, _FOLLOW_ALL) == 0


def stop_at_paths() -> bool:
    """From now on, in this process and all that it starts."""
    assert _machine
    load, equals, has_bits, answer = 0x20, 0x15, 0x45, 0x06
    allow, trace = (answer, 0, 0, 0x7FFF0000), (answer, 0, 0, 0x7FF00000)
    program = [(load, 0, 0, 4), (equals, 1, 0, _machine[1]), allow, (load, 0, 0, 0)]
    program += [(equals, 0, 1, _IO_URING_SETUP), (answer, 0, 0, 0x50000 | 38)]  # ENOSYS
    for number, (_, arguments) in _calls().items():
        steps = [trace]
        if "S" in arguments:  # fstat is spelled as a stat of no path
            flags = 16 + 8 * arguments.index("S")
            steps = [(load, 0, 0, flags), (has_bits, 0, 1, _AT_EMPTY_PATH), allow, trace]
        program += [(equals, 0, len(steps), number), *steps]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *s) for s in [*program, allow]))
    header = ctypes.create_string_buffer(
        struct.pack("HP", len(program) + 1, ctypes.addressof(code))
    )
    prctl, no_new_privileges, set_seccomp = _libc().prctl, 38, 22
    return not prctl(no_new_privileges, 1, 0, 0, 0) and not prctl(
        set_seccomp, 2, ctypes.addressof(header), 0, 0
    )


def _calls() -> dict[int, tuple[str, str]]:
    column = _machine[0] if _machine else 0
    return {n: (call[0], call[3]) for call in _CALLS if isinstance(n := call[column], int)}


class Tracer:
    def __init__(self, report: Report, forget: Callable[[int], object]) -> None:
        self._report, self._forget = report, forget
        self._libc = _libc() if _machine else None
        self._calls = _calls()
        self._registers = (ctypes.c_uint64 * 34)()
        self._text = ctypes.create_string_buffer(4096)
        self._spans = (ctypes.c_uint64 * 4)()  # two of struct iovec: ours and theirs

    def serve(self) -> None:
        """Returns once this process has no descendants. Also reaps those that aren't traced."""
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, _WAIT_FOR_THREADS if _machine else 0)
                if os.WIFSTOPPED(status):
                    self._resume(thread, status >> 16, os.WSTOPSIG(status))
                else:
                    self._forget(thread)

    def _resume(self, thread: int, event: int, number: int) -> None:
        assert self._libc
        if event == _SECCOMP_EVENT:
            self._read_call(thread)
        is_suspended = event == _STOP_EVENT and number != signal.SIGTRAP
        self._libc.ptrace(_LISTEN if is_suspended else _CONTINUE, thread, 0, 0 if event else number)

    def _read_call(self, thread: int) -> None:
        assert self._libc and _machine
        registers, spans = self._registers, self._spans
        spans[0], spans[1] = ctypes.addressof(registers), ctypes.sizeof(registers)
        if self._libc.ptrace(_GET_REGISTERS, thread, 1, ctypes.addressof(spans)):
            return  # it was killed meanwhile
        if not (call := self._calls.get(registers[_machine[2]])):
            return
        kind, roles = call
        found: list[Any] = []
        start = _AT_CWD
        try:
            for role, register in zip(roles, _machine[3], strict=False):
                value = registers[register]
                if role == "P":
                    found.append(self._path(thread, start, value))
                elif role == "D":
                    start = value & 0xFFFFFFFF
                elif role == "F":
                    found.append(value)
                elif role == "H":
                    found.append(int.from_bytes(self._read(thread, value, 8), sys.byteorder))
            if kind == "list":
                with open(f"/proc/{thread}/fdinfo/{start}", "rb", buffering=0) as state:
                    if state.read(64).split()[1] != b"0":
                        return  # a further part of the same listing
                found.append(os.readlink(f"/proc/{thread}/fd/{start}"))
        except PermissionError:  # a program that forbids being looked into
            self._report("unseen", thread, "", None)
        except OSError:
            return  # a bad argument, which fails the call too
        else:
            self._report(kind, thread, found[0], found[1] if len(found) > 1 else None)

    def _path(self, thread: int, start: int, address: int) -> str:
        name, end, _ = self._read(thread, address, min(256, 4096 - address % 4096)).partition(b"\0")
        if not end:
            name += self._read(thread, address + len(name), 4096).partition(b"\0")[0]
        path = os.fsdecode(name)
        if not path.startswith("/"):
            place = "cwd" if start == _AT_CWD else f"fd/{start}"
            path = f"{os.readlink(f'/proc/{thread}/{place}')}/{path}"
        return path

    def _read(self, thread: int, address: int, size: int) -> bytes:
        assert self._libc
        spans = self._spans
        spans[:] = [ctypes.addressof(self._text), size, address, size]
        ours = ctypes.addressof(spans)
        if self._libc.process_vm_readv(thread, ours, 1, ours + 16, 1, 0) < 0:
            open(f"/proc/{thread}/mem", "rb").close()  # raises if that is forbidden
            raise OSError
        return ctypes.string_at(self._text, size)
