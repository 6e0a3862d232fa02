"""From what an attempt stored, which suits any metric, to a Record for the spec's metric."""

from ablate.errors import listed, suggest
from ablate.spec.model import Metric
from ablate.store.reading.points import at_chosen_point
from ablate.store.record import Caution, Record
from ablate.store.trials.attempt import BARE, Attempt
from ablate.store.trials.tables import scored
from ablate.store.trials.values import IS_NONE

LACKS = "the result has no"


def record_of(attempt: Attempt, metric: Metric, *, has_run_well: bool = False) -> Record:
    """`has_run_well` says that any error of the attempt's came from reading its output."""
    if attempt.output:
        return Record(
            seconds=attempt.seconds,
            wall_seconds=attempt.wall_seconds,
            code=attempt.code,
            form=attempt.form,
            cautions=tuple(Caution(*caution) for caution in attempt.cautions),
            attempt=attempt.name,
            stages=attempt.stages,
            output=attempt.output,
            place=attempt.place,
            origin=attempt.kept_from or attempt.name,
        )
    has_run_well, curve = has_run_well or not attempt.error, None
    if attempt.curves or metric.at:
        attempt, curve = at_chosen_point(attempt, metric)
    examples = None
    if attempt.examples:
        attempt, examples = scored(attempt, metric.name)
    metrics = attempt.means | attempt.metrics
    if BARE in metrics:
        metrics[metric.name] = metrics.pop(BARE)
    not_finite = tuple(name or metric.name for name in attempt.not_finite)
    is_scored = bool(examples and metric.per_example)
    error, divergence = attempt.error or (None if is_scored else _fault(attempt, metric)), None
    if metric.name in not_finite and not attempt.error:
        error, divergence = None, error
    if error or divergence:
        metrics.pop(metric.name, None)
    return Record(
        metrics,
        examples if is_scored and not (error or divergence) else None,
        attempt.seconds,
        attempt.wall_seconds,
        error,
        attempt.traceback,
        attempt.code,
        attempt.form,
        tuple(Caution(*caution) for caution in attempt.cautions),
        not_finite,
        divergence,
        None if error else curve,
        is_misread=bool(error and has_run_well and not error.endswith(IS_NONE)),
        attempt=attempt.name,
        stages=attempt.stages,
    )


def _fault(attempt: Attempt, metric: Metric) -> str | None:
    """Why the returned values don't give the metric."""
    name = metric.name
    if not metric.per_example and (name in attempt.metrics or BARE in attempt.metrics):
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
    others = list(numbers | attempt.means | dict.fromkeys([*attempt.curves, *attempt.not_finite]))
    near = [words for words in [suggest(name, others)] if words.endswith("?")]
    found = f"It has {listed(others, 30) or 'no numbers'}"
    return " ".join([f'{LACKS} "{name}".', *near, found])
