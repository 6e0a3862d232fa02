"""Calling the user's function in this process, for notebooks, debuggers and simulations."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, Self

from ablate.errors import AblateError
from ablate.plan.trial import Trial
from ablate.run.naming import named_config
from ablate.run.requests import calling_for
from ablate.run.worker import seeding
from ablate.run.worker.calls import Caller, calls_for
from ablate.run.worker.entry import BrokenEntryError, Entry, import_entry
from ablate.run.worker.messages import TRIAL_DIR, VARIANT, filled
from ablate.spec.model import Spec
from ablate.spec.stages import stage_spec
from ablate.store.record import Record
from ablate.store.trials.answers import Journal
from ablate.store.trials.attempt import Attempt
from ablate.store.trials.digests import Digests
from ablate.store.trials.outputs import output_digest
from ablate.store.trials.records import record_of
from ablate.store.trials.sheet import Sheet


class InlineCaller:
    """A context manager, which puts back the global random states, folder and import path."""

    def __init__(self, spec: Spec, function: Callable[..., Any] | None = None) -> None:
        self._spec = spec
        self._function = function
        self._examples_of = spec.metric.name if spec.metric.per_example else None
        self._numbers = count()
        self._streak = 0
        self._journals: dict[str, Journal] = {}  # by trial
        self._digests = Digests(str(spec.folder))
        self._outputs: dict[str, tuple[str, str]] = {}  # of stages' runs: a folder and its hash

    def __enter__(self) -> Self:
        with ExitStack() as restore:
            restore.enter_context(seeding.borrowed())
            restore.enter_context(chdir(self._spec.folder))
            for name in (TRIAL_DIR, VARIANT):
                restore.callback(_set_variable, name, os.environ.get(name))
            self._scratch = restore.enter_context(tempfile.TemporaryDirectory(prefix="ablate-"))
            self._use_new_folder()
            if self._function is None or self._spec.stages:
                restore.callback(sys.path.__setitem__, slice(None), list(sys.path))
            function = self._function or self._import(self._spec)
            self._entry = Entry(function, self._spec.call == "keywords")
            stages = {name: stage_spec(self._spec, name) for name in self._spec.stages}
            self._stages = {
                name: Entry(self._import(own), own.call == "keywords")
                for name, own in stages.items()
            }
            self._restore = restore.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._restore.close()

    def call(self, trial: Trial) -> Record:
        """The user's exceptions propagate; a value that is no result gives a failed record."""
        self._run_stages(trial)
        attempt = self._attempt(trial, self._entry, self._examples_of)
        attempt.wall_seconds = attempt.seconds
        return record_of(attempt, self._spec.metric)

    def answer(self, trial: Trial) -> Sheet:
        """Call those of its examples that haven't been. Only an outage raises."""
        portion, how = trial.portion, calling_for(self._spec)
        assert portion and how
        self._run_stages(trial)
        journal = self._journals.setdefault(trial.id, Journal(how["metric"]))
        ordered, slots = portion.file.ordered, [[len(journal.keys), portion.count * how["samples"]]]
        calls = calls_for(zip(ordered.keys, ordered.rows, strict=True), how["samples"], slots, [])
        with self._prepared(trial) as config:
            if mismatch := self._entry.mismatch(config, trial.seed, {}):
                raise AblateError(mismatch)
            caller = Caller(self._entry, config, trial.seed, how, journal.add)
            outage, self._streak = caller.run(calls, self._streak), caller.streak
            if outage:
                raise AblateError(f"{trial.label}: {outage}.") from caller.error
        return self.answered(trial)

    def answered(self, trial: Trial) -> Sheet:
        """Its answers so far."""
        assert trial.portion
        return Sheet(
            trial.portion, [self._journals[trial.id]] if trial.id in self._journals else []
        )

    def _run_stages(self, trial: Trial) -> None:
        for stage in (stage for stage in trial.needs if stage.id not in self._outputs):
            self._attempt(stage, self._stages[stage.stage], None)
            folder = self._folder
            self._outputs[stage.id] = folder, output_digest(folder, self._digests)
            shutil.copytree(folder, f"{folder}.original", symlinks=True)
            self._use_new_folder()

    def _attempt(self, trial: Trial, entry: Entry, examples_of: str | None) -> Attempt:
        with self._prepared(trial) as config:
            seeding.seed_everything(trial.seed)
            return entry.values(config, trial.seed, examples_of)

    @contextmanager
    def _prepared(self, trial: Trial) -> Iterator[Any]:
        """Yields its config."""
        if os.listdir(self._folder):  # noqa: PTH208 - an untouched folder serves the next trial
            self._use_new_folder()
        _set_variable(VARIANT, trial.variant)
        paths = {f"{{stages.{need.stage}}}": self._outputs[need.id][0] for need in trial.needs}
        yield filled(named_config(trial), {"{trial_dir}": self._folder, **paths})
        for folder, digest in (self._outputs[need.id] for need in trial.needs):
            if output_digest(folder, self._digests) != digest:
                shutil.rmtree(folder, ignore_errors=True)
                shutil.copytree(f"{folder}.original", folder, symlinks=True)

    def _use_new_folder(self) -> None:
        folder = f"{self._scratch}/{next(self._numbers)}"
        Path(folder).mkdir()
        self._folder = folder
        _set_variable(TRIAL_DIR, folder)

    def _import(self, spec: Spec) -> Callable[..., Any]:
        if not spec.entry:
            raise AblateError("run_inline needs a function: pass one, or give the spec an entry.")
        seeding.seed_everything(seeding.IMPORT_SEED)
        try:
            return import_entry(spec.entry, str(spec.folder))
        except BrokenEntryError as error:
            raise AblateError(str(error)) from None


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
