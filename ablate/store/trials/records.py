"""From what an attempt stored, which suits any metric, to a Record for the spec's metric."""

from ablate.errors import suggest
from ablate.spec.model import Metric
from ablate.store.record import Caution, Examples, Record
from ablate.store.trials.attempt import BARE, Attempt


def record_of(attempt: Attempt, metric: Metric) -> Record:
    metrics = attempt.means | attempt.metrics
    if BARE in metrics:
        metrics[metric.name] = metrics.pop(BARE)
    not_finite = tuple(name or metric.name for name in attempt.not_finite)
    error, divergence, examples = attempt.error or _fault(attempt, metric), None, None
    if metric.name in not_finite and not attempt.error:
        error, divergence = None, error
    if error or divergence:
        metrics.pop(metric.name, None)
    elif metric.per_example:
        (columns,) = attempt.examples.values()
        examples = Examples(*columns)
    return Record(
        metrics,
        examples,
        attempt.seconds,
        attempt.wall_seconds,
        error,
        attempt.traceback,
        attempt.code,
        attempt.form,
        tuple(Caution(*caution) for caution in attempt.cautions),
        not_finite,
        divergence,
    )


def _fault(attempt: Attempt, metric: Metric) -> str | None:
    """Why the returned values don't give the metric."""
    name = metric.name
    usable = attempt.examples if metric.per_example else attempt.metrics
    if name in usable or BARE in usable:
        return None
    unusable = attempt.unusable
    if reason := unusable.get(name) or unusable.get(BARE):
        return f"{name} {reason}"
    numbers = attempt.metrics
    if name in numbers or BARE in numbers:
        return f"{name} is one number, but per_example needs a score for each example"
    if name in attempt.means:
        return f"{name} was stored only as a mean over examples"
    if any(key.startswith(f"{name}.") for key in numbers):
        return f"{name} is a mapping, not a number. If it scores examples, set per_example: true"
    others = [*numbers, *attempt.means]
    return f'the result has no "{name}". {suggest(name, others) if others else ""}'.strip()
