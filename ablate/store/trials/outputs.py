"""The folder that a run of a stage leaves."""

import os
from mmap import ACCESS_READ, mmap

from ablate.store.trials.digests import CLUTTER, MISSING, Digests, joined


def output_digest(folder: str, digests: Digests) -> str:
    """`digests` must know of no caches, since every file here counts."""
    tree = []  # so that an empty folder counts too
    for parent, below, _ in os.walk(folder):
        below[:] = sorted(set(below) - CLUTTER)
        tree.append(parent[len(folder) :])
    return joined([digests.of(folder), *tree]) if tree else MISSING


def names_place(folder: str, project: str) -> bool:
    """Whether a file or a link in it holds an absolute path into the project."""
    sought = os.fsencode(f"{project}/")
    for parent, below, names in os.walk(folder):
        for path in (f"{parent}/{name}" for name in below + names):
            if os.path.islink(path):
                if sought in os.fsencode(os.readlink(path)):
                    return True
            elif os.path.isfile(path) and os.path.getsize(path):
                with (
                    open(path, "rb") as file,
                    mmap(file.fileno(), 0, access=ACCESS_READ) as content,
                ):
                    if content.find(sought) >= 0:
                        return True
    return False
