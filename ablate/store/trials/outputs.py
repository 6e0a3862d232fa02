"""The folder that a run of a stage leaves."""

import os

from ablate.store.trials.digests import CLUTTER, MISSING, Digests, joined


def output_digest(folder: str, digests: Digests) -> str:
    """`digests` must know of no caches, since every file here counts."""
    tree = []  # so that an empty folder counts too
    for parent, below, _ in os.walk(folder):
        below[:] = sorted(set(below) - CLUTTER)
        tree.append(parent[len(folder) :])
    return joined([digests.of(folder), *tree]) if tree else MISSING
