"""What a `tune` block may not share with the rest of the spec."""

from collections.abc import Iterator

from ablate.spec.components import components_of
from ablate.spec.model import Spec
from ablate.spec.patch import as_patch, dotted, key_path, overlap
from ablate.spec.problems import Problem
from ablate.spec.tuning import FIRST_SEED, MOST_RUNS


def tune_problems(spec: Spec) -> Iterator[Problem]:
    if not spec.tune:
        return
    owners = {key: f'the component "{c.name}"' for c in components_of(spec) for key in c.keys}
    for noun, named in (("scale", spec.scales), ("data set", spec.datasets)):
        for name, patch in named.items():
            owners |= dict.fromkeys(as_patch(patch, spec.config), f'the {noun} "{name}"')
    for name in spec.tune.over:
        key = key_path(name, spec.config)
        if owner := next((who for owned, who in owners.items() if overlap(owned, key)), None):
            message = f"{dotted(key)} can't be tuned, since {owner} sets it. Remove one of the two."
            yield Problem(("tune", "over", name), message)
        owners[key] = f'the tuned key "{name}"'
    seeds = spec.seed_list  # confirm and prune take as many again, from the last one on
    if any(FIRST_SEED - len(seeds) <= seed < FIRST_SEED + MOST_RUNS for seed in seeds):
        yield Problem(("seeds",), f"tuning uses the seeds from {FIRST_SEED}. Choose others.")
