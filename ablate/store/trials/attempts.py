"""From what an attempt stored, which suits any metric, to a Record for the spec's metric."""

from ablate.errors import suggest
from ablate.spec.model import Metric
from ablate.store.record import Caution, Examples, Record
from ablate.store.trials.layout import BARE, Document


def record_of(attempt: Document, metric: Metric) -> Record:
    metrics = {**attempt.get("means", {}), **attempt.get("metrics", {})}
    if BARE in metrics:
        metrics[metric.name] = metrics.pop(BARE)
    error = attempt.get("error") or _fault(attempt, metric)
    examples = None
    if error:
        metrics.pop(metric.name, None)
    elif metric.per_example:
        (columns,) = attempt["examples"].values()
        examples = Examples(*columns)
    return Record(
        attempt["trial"],
        metrics,
        examples,
        attempt.get("seconds", 0.0),
        attempt.get("wall_seconds", 0.0),
        error,
        attempt.get("traceback"),
        attempt.get("code", ""),
        tuple(Caution(*caution) for caution in attempt.get("cautions", ())),
    )


def _fault(attempt: Document, metric: Metric) -> str | None:
    """Why the returned values don't give the metric."""
    name = metric.name
    usable = attempt.get("examples" if metric.per_example else "metrics", ())
    if name in usable or BARE in usable:
        return None
    unusable = attempt.get("unusable", {})
    if reason := unusable.get(name) or unusable.get(BARE):
        return f"{name} {reason}"
    numbers = attempt.get("metrics", {})
    if name in numbers or BARE in numbers:
        return f"{name} is one number, but per_example needs a score for each example"
    if name in attempt.get("means", ()):
        return f"{name} was stored only as a mean over examples"
    if any(key.startswith(f"{name}.") for key in numbers):
        return f"{name} is a mapping, not a number. If it scores examples, set per_example: true"
    others = [*numbers, *attempt.get("means", ())]
    return f'the result has no "{name}". {suggest(name, others) if others else ""}'.strip()
