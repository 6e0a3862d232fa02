"""What the store knows about one trial."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from ablate.plan.trial import Trial
from ablate.store.record import Record

if TYPE_CHECKING:
    from ablate.store.trials.sheet import Sheet


@dataclass(frozen=True, slots=True)
class Lookup:
    state: Literal["ok", "failed", "stale", "missing"]
    record: Record | None = None  # if stale, the newest success
    reason: str | None = None  # what changed, or why it failed
    replaced: tuple[Record, ...] = ()  # beside a result: other attempts with the same code
    is_misread: bool = False  # the present code ran well, and the spec's metric wasn't found
    stages: tuple[tuple[Trial, "Lookup"], ...] = ()  # each of the trial's needs
    is_gone: bool = False  # a stage's folder is no longer as it was left
    sheet: "Sheet | None" = None  # if it has examples: the answers that hold
    former: "Sheet | None" = None  # if some are stale: those too

    @property
    def current(self) -> Record | None:
        """The record, unless it is stale. One from a sheet has only the answers that hold."""
        return None if self.state == "stale" and not self.sheet else self.record

    @property
    def is_keepable(self) -> bool:
        is_whole = not self.is_gone and all(found.state == "ok" for _, found in self.stages)
        return self.state == "stale" and is_whole and not (self.record or Record()).is_unkept

    @property
    def origins(self) -> dict[str, str]:
        """By stage, the attempts whose folders the trial would get now."""
        return {s.stage: f.record.origin for s, f in self.stages if f.record and f.state == "ok"}
