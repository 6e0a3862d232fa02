"""`metric.at`: which point of a curve is the trial's value."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from ablate.spec.execution import Count, Section
from ablate.spec.goals import Goal


class BestOf(Section):
    best: str = Field(min_length=1, description="The metric that chooses the step.")
    goal: Goal | None = Field(None, description="May be left out for accuracy, loss and the like.")


class MeanOfLast(Section):
    mean_of_last: Count


def _one_of_the_forms(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        forms = "last, best, mean, {best: val_accuracy} or {mean_of_last: 5}"
        raise ValueError(f"must be {forms}.") from None


At = Annotated[
    Literal["last", "best", "mean"] | BestOf | MeanOfLast | None, WrapValidator(_one_of_the_forms)
]
