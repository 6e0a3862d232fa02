"""The keys of a spec that say how results are shown. No trial depends on them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from ablate.spec.execution import Section
from ablate.spec.goals import Goal

Aggregate = Literal["mean", "relative"]
Text = Annotated[str, Field(min_length=1)]


class TableColumn(Section):
    metric: Text
    label: Text | None = None
    percent: bool = Field(False, description="Show a hundred times the value.")
    digits: int | None = Field(None, ge=0, le=8, strict=True, description="After the point.")
    goal: Goal | None = Field(None, description="Which end is best, if the name doesn't say.")


def _is_reference(label: str) -> str:
    if not all(c.isascii() and (c.isalnum() or c in ":._-/") for c in label):
        raise ValueError("takes letters, digits and : . _ - /, as in tab:ablation.")
    return label


class Table(Section):
    # Reports hold one, and pydantic 2.11 can't write a model as JSON before it is built.
    model_config = ConfigDict(defer_build=False)

    columns: list[
        Annotated[
            TableColumn,
            BeforeValidator(
                lambda one: {"metric": one} if isinstance(one, str) else one,
                json_schema_input_type=str | TableColumn,
            ),
        ]
    ] = []
    labels: dict[Text, Text] = Field({}, description="For variants, components and data sets.")
    caption: Text | None = None
    label: Annotated[Text, AfterValidator(_is_reference)] | None = None
    width: float | None = Field(None, ge=150, strict=True, description="The page's, in points.")

    def column(self, metric: str) -> TableColumn:
        return next((c for c in self.columns if c.metric == metric), TableColumn(metric=metric))

    def contradiction(self, metric: str, goal: Goal | None) -> str | None:
        """Between the main metric's goal and that of its column."""
        if (own := self.column(metric).goal) in (None, goal):
            return None
        return (
            f"table.columns says to {own} {metric}, but its verdicts {goal} it. "
            "Remove the column's goal. metric.goal or --goal sets the main metric's."
        )


def _holds_figures(figures: dict[str, Any]) -> dict[str, Any]:
    for key, inner in figures.items():
        for value in inner.values() if isinstance(inner, dict) else [inner]:
            if type(value) not in (int, float) or not abs(value) < 1e300:
                raise ValueError(f"{key} needs a number in the metric's own units, such as 0.761.")
    return figures


# By method: {metric: figure}, or {data set: {metric: figure}}.
Reported = dict[Text, Annotated[dict[Text, Any], AfterValidator(_holds_figures)]]


class Presentation(Section):
    table: Table | None = None
    reported: Reported = {}
    aggregate: Aggregate | None = None
