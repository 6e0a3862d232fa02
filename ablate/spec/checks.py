"""Rules about names, references and files that span several fields of a spec."""

from collections.abc import Iterator

from ablate.errors import suggest
from ablate.spec.components import prerequisites_of
from ablate.spec.model import SeedRange, Spec
from ablate.spec.problems import Problem

MOST_COMPONENTS = 1_000


def reference_problems(spec: Spec) -> Iterator[Problem]:
    if len(spec.components) > MOST_COMPONENTS:
        count = f"{len(spec.components):,} components are over the limit of {MOST_COMPONENTS:,}"
        yield Problem(("components",), f"{count}. Group them.")
        return
    prerequisites = prerequisites_of(spec)
    for name, component in spec.components.items():
        here = ("components", name, "requires")
        for other in component.requires:
            if other not in spec.components:
                yield Problem(here, _unknown(f'"{name}" requires', other, spec))
        if name in prerequisites[name]:
            yield Problem(here, f'"{name}" requires itself, directly or not. Break the cycle.')
    yield from _pair_problems(spec, prerequisites)
    yield from _claim_problems(spec)
    yield from _seed_problems(spec)
    yield from _example_problems(spec)
    if spec.table and (words := spec.table.contradiction(spec.metric.name, spec.metric.goal)):
        yield Problem(("table", "columns"), words)
    if spec.aggregate and len(spec.datasets) < 2:
        yield Problem(("aggregate",), "aggregate needs two or more datasets. Add them.")
    if isinstance(spec.cost.per_run, dict):
        for scale in spec.cost.per_run.keys() - spec.scales.keys():
            message = f'cost.per_run names no scale "{scale}". {suggest(scale, spec.scales)}'
            yield Problem(("cost", "per_run", scale), message)


def entry_problems(spec: Spec) -> Iterator[Problem]:
    if (spec.entry is None) == (spec.command is None):
        message = 'needs either "entry: train.py:evaluate" or "command: python train.py ...".'
        yield Problem(("entry",), f"the spec {message}")
    entries = [(("stages", name, "entry"), stage.entry) for name, stage in spec.stages.items()]
    for here, entry in [(("entry",), spec.entry), *entries]:
        file = (entry or "").rpartition(":")[0]
        if file.endswith(".py") and not (spec.folder / file).is_file():
            yield Problem(here, f"entry: {_not_found(file)}")
    if spec.output and not spec.command:
        yield Problem(("output",), "output applies only to a command. Remove it.")
    for index, name in enumerate(spec.inputs):
        if not (spec.folder / name).exists():
            yield Problem(("inputs", index), f"inputs: {_not_found(name)}")


def _not_found(name: str) -> str:
    return f"{name} does not exist. Paths are relative to the spec's folder."


def _unknown(subject: str, name: str, spec: Spec) -> str:
    return f'{subject} no component "{name}". {suggest(name, spec.components)}'


def _pair_problems(spec: Spec, prerequisites: dict[str, frozenset[str]]) -> Iterator[Problem]:
    seen = set()
    for index, pair in enumerate(spec.pairs):
        here, (a, b) = ("pairs", index), pair.components
        subject = f"pair [{a}, {b}]"
        if unknown := [name for name in (a, b) if name not in spec.components]:
            yield from (Problem(here, _unknown(f"{subject} names", n, spec)) for n in unknown)
        elif a == b:
            yield Problem(here, f"{subject} names one component twice. Name two.")
        elif frozenset((a, b)) in seen:
            yield Problem(here, f"{subject} is listed twice. Remove one.")
        elif a in prerequisites[b] or b in prerequisites[a]:
            cause = "has no four cells, since one requires the other"
            yield Problem(here, f"{subject} {cause}. Remove it: their singles cover it.")
        elif pair.expect == "independent" and spec.metric.margin is None:
            yield Problem(here, f"{subject} can't be shown independent. Set metric.margin.")
        seen.add(frozenset((a, b)))


def _claim_problems(spec: Spec) -> Iterator[Problem]:
    pairs = {frozenset(pair.components) for pair in spec.pairs}
    for index, claim in enumerate(spec.claims):
        here = ("claims", index)
        for name in claim.pair or filter(None, [claim.component]):
            if name not in spec.components:
                yield Problem(here, _unknown("the claim names", name, spec))
        if claim.pair and frozenset(claim.pair) not in pairs and "all_pairs" not in spec.design:
            yield Problem(here, "the claim is about a pair that doesn't run. Add it to pairs.")
        if claim.dataset and claim.dataset not in spec.datasets:
            remedy = suggest(claim.dataset, spec.datasets)
            yield Problem(here, f'the claim names no data set "{claim.dataset}". {remedy}')
        if claim.verdict in ("negligible", "independent") and spec.metric.margin is None:
            yield Problem(here, f'a claim of "{claim.verdict}" needs a margin. Set metric.margin.')


def _example_problems(spec: Spec) -> Iterator[Problem]:
    if spec.metric.per_example and len(spec.seed_list) == 1 and not spec.deterministic:
        for name in (name for name, stage in spec.stages.items() if stage.seeded and stage.uses):
            cause = f'the noise of "{name}" moves all examples at once, so one seed would take it'
            remedy = "Use seeds: 5 or more, or seeded: false if the stage has no randomness."
            yield Problem(("stages", name), f"{cause} for an effect. {remedy}")
    if spec.examples and spec.command:
        remedy = "Give an entry, which may start the program, or use metric.per_example."
        yield Problem(("examples",), f"examples are passed to a function, not a command. {remedy}")
    if spec.examples and spec.tune:
        cause = "tune would choose settings on the examples that then judge them"
        yield Problem(("tune",), f"{cause}. Try them as levels, on another file of examples.")
    if spec.examples and spec.examples.min and spec.aggregate:
        cause = "each data set would stop on its own verdicts, which biases their average"
        yield Problem(("aggregate",), f"{cause}. Remove examples.min or aggregate.")
    if spec.examples and spec.examples.min and spec.test == "two_std":
        yield Problem(("test",), "the 2·std rule has no error rate to keep. Remove examples.min.")


def _seed_problems(spec: Spec) -> Iterator[Problem]:
    if spec.seeds == []:
        yield Problem(("seeds",), "seeds is empty. List at least one.")
    if not isinstance(spec.seeds, SeedRange):
        return
    remedy = "Give a fixed number of seeds."
    if spec.deterministic:
        yield Problem(("seeds",), "a deterministic study runs one seed. Remove seeds.")
    elif spec.metric.per_example:
        yield Problem(("seeds",), f"more seeds can't settle noise from examples. {remedy}")
    elif spec.test == "two_std":
        yield Problem(("seeds",), f"the 2·std rule has no error rate to keep. {remedy}")
