"""What a table leaves open, and what it would take to settle it."""

import math
from collections.abc import Iterator, Sequence

from ablate.analysis.measurements import Measurements
from ablate.analysis.names import joined
from ablate.analysis.reasoner import Reasoner
from ablate.analysis.report import UNDECIDED, ComponentResult, Reading, VariantResult
from ablate.errors import counted
from ablate.spec.units import show_duration

_MOST_PAIRS_DESCRIBED = 3
_ENOUGH_SEEDS = 5  # with per-example scores


def adaptive_seeds(components: Sequence[ComponentResult], variants: list[VariantResult]) -> str:
    """The line of a spec that has a fair chance of settling these, and the most that it costs."""
    needed = max((c.seeds_to_settle or 0 for c in components), default=0)
    seeds_so_far = max((component.n for component in components), default=0)
    most = 10 * math.ceil(max(30, 2 * seeds_so_far, min(100, 2 * needed)) / 10)
    still_open = {(c.dataset, (c.name,)) for c in components if c.verdict in UNDECIDED}
    rows = [v for v in variants if v.is_reference or v.kind == "single"]
    rows = [v for v in rows if v.is_reference or (v.dataset, v.subject) in still_open]
    seconds = sum((v.seconds or 0) * (most - v.n) for v in rows)
    price = f" (up to {show_duration(seconds)} of further runs)" if seconds >= 1 else ""
    return f"seeds: {{min: 3, max: {most}}}{price}"


def unsettled_readings(reasoner: Reasoner) -> Iterator[Reading]:
    open_rows: list[ComponentResult] = []
    unmeasured: list[ComponentResult] = []
    for name, single in reasoner.families.singles.items():
        if single.judgement.outcome not in UNDECIDED:
            continue
        examples, label = reasoner.data.examples, reasoner.names.of(name)
        if examples and (failed := sum(map(examples.failures, set(single.rows)))):
            text = f"{label} is not settled, with {counted(failed, 'failed example')} that could"
            yield reasoner.reading("lost_runs", [name], f"{text} have gone either way.")
        elif len(set(reasoner.data.losses(single.rows))) > 1:
            sides = (reasoner.variant[variant] for variant in single.contrast.variants)
            losses = "; ".join(f"{reasoner.names.row(v)} {v.losses}" for v in sides if v.losses)
            text = f"{label} is not settled, since runs were lost: {losses}."
            yield reasoner.reading("lost_runs", [name], text)
        elif component := reasoner.components.get(name):
            (open_rows if component.verdict == "inconclusive" else unmeasured).append(component)
    if unmeasured:
        yield _described(reasoner, unmeasured)
    if open_rows:
        singles = [v for v in reasoner.variants if v.kind == "single" and v.within_spread]
        if names := [v.subject[0] for v in singles if v.verdict == "inconclusive" and not v.losses]:
            text = (
                f"By the 2·std rule of thumb, not shown to matter: {reasoner.names.joined(names)}."
            )
            yield reasoner.reading("within_spread", names, text)
        yield _next_seeds(reasoner, open_rows)


def _described(reasoner: Reasoner, components: list[ComponentResult]) -> Reading:
    signed, sign, of = reasoner.digits.signed, reasoner.data.sign, reasoner.names.of
    components = sorted(components, key=lambda c: -(c.gain or 0))
    deltas = joined([f"{of(c.name)} {signed(-sign * (c.gain or 0))}" for c in components])
    text = f"With no estimate of noise, these Δs are unmeasured. Each removed alone: {deltas}."
    for pair in [pair for pair in reasoner.pairs if pair.cells][:_MOST_PAIRS_DESCRIBED]:
        text += f" Both {reasoner.names.joined(pair.components)}: {signed(pair.delta)},"
        text += f" where the singles add up to {signed(pair.sum_of_singles)}."
    return reasoner.reading("unmeasured", [component.name for component in components], text)


def _cost_of_few_seeds(data: Measurements) -> str:
    if not 1 < (seeds := max(data.counts)) < _ENOUGH_SEEDS:
        return ""
    instead = "average the repeats in your function"
    instead = f"examples.samples: {seeds}" if data.results.spec.get("examples") else instead
    return (
        f" They are also wide since they allow for noise that moves a whole run, which {seeds} "
        f"seeds hardly measure. If a seed only draws each answer afresh, write seeds: 1 and "
        f"{instead}. If it trains or picks something for all examples, use {_ENOUGH_SEEDS} or more."
    )


def _next_seeds(reasoner: Reasoner, open_rows: list[ComponentResult]) -> Reading:
    data, of = reasoner.data, reasoner.names.of
    if any(judged.judgement.seeds_wanted for judged in reasoner.families["single"]):
        remedy = "The rounds are not over: ablate run goes on with them."
    elif data.examples:
        remedy = "More examples, or more groups of them, would narrow the intervals."
        remedy += _cost_of_few_seeds(data)
        if any(c.interval and max(map(abs, c.interval)) < (data.margin or 0) for c in open_rows):
            remedy += (
                " An interval inside the margin is not enough: the verdict also allows for the "
                "number of components, and for rare changes that these examples may have missed."
            )
    elif data.results.least_seeds:
        remedy = "That is where the rounds ended. A higher seeds.max makes a new, longer test."
    elif data.results.origin == "imported":
        remedy = "Adding seeds until something shows inflates false claims: fix n first."
    else:
        remedy = (
            f"Set {adaptive_seeds(open_rows, reasoner.variants)}, which stops once decided; "
            "adding seeds until something shows inflates false claims."
        )
    is_share_of_full = data.results.aggregate == "relative" and data.dataset is None
    if not data.margin and not is_share_of_full:
        remedy += " Only a margin lets an effect be shown negligible."
    labels = [
        f"{of(c.name)} (needs about {c.price_to_settle})" if c.price_to_settle else of(c.name)
        for c in open_rows
    ]
    names = [component.name for component in open_rows]
    return reasoner.reading("inconclusive", names, f"Not settled: {joined(labels)}. {remedy}")
