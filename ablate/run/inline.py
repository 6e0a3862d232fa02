"""Calling the user's function in this process, for notebooks, debuggers and simulations."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, chdir
from pathlib import Path
from typing import Any, Self

from ablate.errors import AblateError
from ablate.plan.trial import Trial
from ablate.run.naming import named_config
from ablate.run.worker import seeding
from ablate.run.worker.entry import BrokenEntryError, Entry, import_entry
from ablate.run.worker.messages import TRIAL_DIR, VARIANT, filled
from ablate.spec.model import Spec
from ablate.store.record import Record
from ablate.store.trials.records import record_of


class InlineCaller:
    """A context manager, which puts back the global random states, folder and import path."""

    def __init__(self, spec: Spec, function: Callable[..., Any] | None = None) -> None:
        self._spec = spec
        self._function = function
        self._examples_of = spec.metric.name if spec.metric.per_example else None
        self._calls = 0

    def __enter__(self) -> Self:
        with ExitStack() as restore:
            restore.enter_context(seeding.borrowed())
            restore.enter_context(chdir(self._spec.folder))
            for name in (TRIAL_DIR, VARIANT):
                restore.callback(_set_variable, name, os.environ.get(name))
            self._scratch = restore.enter_context(tempfile.TemporaryDirectory(prefix="ablate-"))
            self._use_folder(self._scratch + "/0")
            if self._function is None:
                restore.callback(sys.path.__setitem__, slice(None), list(sys.path))
            self._entry = Entry(self._function or self._import(), self._spec.call == "keywords")
            self._restore = restore.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._restore.close()

    def call(self, trial: Trial) -> Record:
        """The user's exceptions propagate; a value that is no result gives a failed record."""
        self._calls += 1
        if os.listdir(self._folder):  # noqa: PTH208 - an untouched folder serves the next trial
            self._use_folder(f"{self._scratch}/{self._calls}")
        _set_variable(VARIANT, trial.variant)
        config = filled(named_config(trial), self._folder)
        seeding.seed_everything(trial.seed)
        attempt = self._entry.values(config, trial.seed, self._examples_of)
        attempt.wall_seconds = attempt.seconds
        return record_of(attempt, self._spec.metric)

    def _use_folder(self, folder: str) -> None:
        Path(folder).mkdir()
        self._folder = folder
        _set_variable(TRIAL_DIR, folder)

    def _import(self) -> Callable[..., Any]:
        if not self._spec.entry:
            raise AblateError("run_inline needs a function: pass one, or give the spec an entry.")
        seeding.seed_everything(seeding.IMPORT_SEED)
        try:
            return import_entry(self._spec.entry, str(self._spec.folder))
        except BrokenEntryError as error:
            raise AblateError(str(error)) from None


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
