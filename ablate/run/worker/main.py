"""The guardian, which outlives the driver just long enough to end everything beneath it."""

import json
import os
import shutil
import signal
import sys
import tempfile
import traceback
from contextlib import suppress

from ablate.run.worker import processes
from ablate.run.worker.messages import Setup
from ablate.run.worker.slot import Slot
from ablate.run.worker.warming import Parent


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    setup, channels = json.loads(line)
    processes.adopt_orphans()
    scratch = tempfile.mkdtemp(prefix="ablate-")
    group = os.fork()
    if group == 0:
        try:
            _serve(setup, channels, scratch)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    try:
        for number in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.default_int_handler)
        with suppress(OSError):
            os.setpgid(group, group)
        for channel in channels:
            os.close(channel)
        sys.stdin.read()
    finally:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        processes.end_everything(first=group)
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _serve(setup: Setup, channels: list[int], scratch: str) -> None:
    os.setpgid(0, 0)
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    for channel in channels:
        os.set_inheritable(channel, False)
    parent = Parent(setup, scratch)
    parent.warm_up()
    for channel in channels:
        if os.fork() == 0:
            for other in set(channels) - {channel}:
                os.close(other)
            Slot(parent, channel).serve()
            return
