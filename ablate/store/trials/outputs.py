"""The folder that a run of a stage leaves."""

import os

from ablate.store.trials.digests import MISSING, Digests, joined


def output_digest(folder: str, digests: Digests) -> str:
    """`digests` must know of no caches, since every file here counts."""
    tree = sorted((parent[len(folder) :], sorted(names)) for parent, _, names in os.walk(folder))
    return joined([digests.of(folder), *map(repr, tree)]) if tree else MISSING
