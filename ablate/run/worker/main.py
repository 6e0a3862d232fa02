"""The overseer, which outlives the driver just long enough to end everything beneath it."""

import json
import os
import sys
import traceback
from typing import NoReturn

from ablate.run.worker import processes
from ablate.run.worker.channel import Channel, Ends, connect
from ablate.run.worker.forker import Forker
from ablate.run.worker.messages import Setup
from ablate.run.worker.probe._ablate_probe import UNTRACED
from ablate.run.worker.warming import Parent
from ablate.run.worker.watch import tracer


def main() -> None:
    if not (line := sys.stdin.readline()):
        return
    setup, drivers, scratch = json.loads(line)
    processes.adopt_orphans()
    pairs = [connect(f"{scratch}/{index}") for index in range(1 + len(drivers))]
    ours, theirs = map(list, zip(*pairs, strict=True))
    if (parent := os.fork()) == 0:
        for descriptor in drivers:
            os.close(descriptor)
        for ends in ours:
            ends.close()
        _become_parent(setup, theirs)
    for ends in theirs:
        ends.close()
    Channel(ours[0].orders).send(setup["watch"] and tracer.attach(parent))

    from ablate.run.worker.overseer import Overseer  # which trials needn't inherit

    Overseer(setup, scratch, parent).serve(ours[0], list(zip(drivers, ours[1:], strict=True)))


def _become_parent(setup: Setup, ends: list[Ends]) -> NoReturn:
    try:
        os.setpgid(0, 0)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        own, *jobs = ends
        overseer = Channel(own.orders)
        (is_attached,) = overseer.receive()
        is_traced = is_attached and tracer.stop_at_paths()
        overseer.send(is_traced)
        if not is_traced:
            os.environ[UNTRACED] = "1"
        parent = Parent(setup)
        parent.warm_up(own)
        own.close()
        for job in jobs:
            if os.fork() == 0:
                for other in set(jobs) - {job}:
                    other.close()
                Forker(parent, job).serve()
                break
    except (EOFError, ConnectionError):
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)
