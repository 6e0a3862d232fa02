"""The names that a trial gets for itself and for its run in a tracker. No result rests on them."""

import json
from typing import Any

from ablate.plan.trial import Trial
from ablate.run.worker.messages import VARIANT
from ablate.spec.patch import Config

_LONGEST_GROUP = 128  # that W&B takes


def named_config(trial: Trial) -> Config:
    """With `{variant}` filled in, except in prose, where a prompt may have its own use for it."""

    def named(value: Any) -> Any:
        if type(value) is str and "{variant}" in value and len(value.split()) == 1:
            return value.replace("{variant}", trial.variant)
        if type(value) is dict:
            return {key: named(inner) for key, inner in value.items()}
        return type(value)(map(named, value)) if type(value) in (list, tuple) else value

    return trial.config if "variant" in trial.config else named(trial.config)


def variables_naming(trial: Trial, study: str) -> dict[str, str]:
    run = f"{trial.label}-{trial.seed}"
    tags = {"mlflow.runName": run, "study": study, "variant": trial.label, "seed": str(trial.seed)}
    return {
        VARIANT: trial.variant,
        "WANDB_NAME": run,
        "WANDB_RUN_GROUP": f"{study}/{trial.label}"[-_LONGEST_GROUP:],
        "MLFLOW_RUN_CONTEXT": json.dumps(tags),
    }
