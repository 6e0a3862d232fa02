"""Why a stored attempt is not the one that a trial would make now."""

from ablate.plan.trial import Precursor, Trial
from ablate.store.record import Record
from ablate.store.trials.digests import MISSING
from ablate.store.trials.versions import Present

_REFORMED = "the order of the config's keys, or the command line, changed"


def folder_lost(record: Record, present: Present) -> str | None:
    if record.place and record.place != present.folder:
        return "its files hold paths to where the project used to be"
    if not record.output or (now := present.output(record.origin)) == record.output:
        return None
    return f"its folder was {'deleted' if now == MISSING else 'altered'}"


def _stage_change(trial: Trial, record: Record, present: Present) -> str | None:
    for stage in trial.needs if record.code or not record.error else ():
        found = present.stages[stage.id]
        if found.state != "ok":
            return f"the stage {stage.stage} must run, as {found.reason or 'it is not stored'}"
        if record.stages.get(stage.stage) != found.record.origin:
            return f"the stage {stage.stage} has run again"
    return None


def _precursor(trial: Trial, name: str) -> Precursor | None:
    return next((one for one in trial.precursors if f".{one.id}." in name), None)


def addition_to(trial: Trial, name: str) -> str | None:
    return precursor.addition if (precursor := _precursor(trial, name)) else None


def changes_to(trial: Trial, name: str, record: Record, present: Present) -> str | None:
    """What sets an attempt apart from one that would be made now."""
    change = present.change_since(record.code) if record.code or not record.error else None
    if trial.needs or trial.stage:
        staged = _stage_change(trial, record, present)
        change = None if change and staged and staged.endswith(change) else change
        change = ", and ".join(filter(None, [folder_lost(record, present), change, staged])) or None
    precursor = _precursor(trial, name) if trial.precursors else None
    if precursor and precursor.addition:
        return f"{precursor.addition}, and {change}" if change else precursor.addition
    form = precursor.form if precursor else trial.form
    is_reformed = form and record.form and record.form != form  # release 0.1 recorded none
    return change or (_REFORMED if is_reformed else None)
