"""Lead the user to the files that trials wrote, wherever those lie now."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ablate.credentials import Redactor, in_tree
from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.plan.trial import Trial
from ablate.run.worker.log import hide_credentials_in
from ablate.store.trials import TrialStore
from ablate.store.trials.digests import Digests
from ablate.store.trials.owners import Owners
from ablate.study.logs import Started


class Folders:
    def __init__(self, plan: Plan) -> None:
        self._spec, self._store = plan.spec, TrialStore(plan.spec)
        self._owners = Owners(Digests(str(plan.spec.folder)))
        self._in_place = self._owners.files_by_attempt()

    def complete(self, started: Started) -> Path | None:
        """The trial's folder, with a copy of each file that still lies where it was written.

        A link would come to show another trial's checkpoint, once that takes the same path.
        """
        if not (attempt := self._attempt(started)):
            return None
        if started.trial.stage:
            output = Path(self._store.layout.output(attempt))
            return output if output.exists() else None
        redact = Redactor(in_tree([os.environ, started.trial.config, self._spec.command]))
        for path in self._in_place.get(attempt, ()):
            copy = Path(self._owners.place_for(path, attempt))
            self._copy(path, attempt, copy, redact)
        folder = Path(self._store.layout.attempt(attempt))
        return folder if folder.exists() else None

    def for_tensorboard(self, trials: list[Started]) -> Path:
        """A folder of links to the trials' events, as `VARIANT/seed-N`."""
        top = self._store.root / "tensorboard" / _file_name(self._spec.name)
        shutil.rmtree(top, ignore_errors=True)
        for started in trials:
            for link, file in self._events(started):
                (top / link).parent.mkdir(parents=True, exist_ok=True)
                (top / link).symlink_to(file)
        if not top.exists():
            raise AblateError("No trial has written TensorBoard events.")
        return top

    def _attempt(self, started: Started) -> str:
        return self._store.attempt_behind(started.trial, is_running=started.state == "running")

    def _copy(self, path: str, attempt: str, copy: Path, redact: Redactor) -> None:
        partial = copy.with_name(f"{copy.name}.copying")
        try:
            status = Path(path).lstat()
            if copy.exists() and copy.lstat().st_mtime_ns == status.st_mtime_ns:
                return
            copy.parent.mkdir(parents=True, exist_ok=True)
            if Path(path).is_symlink() and copy.parent.stat().st_dev != status.st_dev:
                return  # the link itself could not be moved over its copy
            shutil.copyfile(path, partial, follow_symlinks=False)
            hide_credentials_in(str(partial), redact)
            os.utime(partial, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
            owner = self._owners.of(path)  # again, as a study may be running
            if owner and owner.attempt == attempt:
                partial.replace(copy)
        except FileNotFoundError:
            return  # a later trial has moved it there
        except OSError as error:
            raise AblateError(f"{path}: can't be copied to {copy}: {error.strerror}.") from None
        finally:
            with suppress(OSError):
                partial.unlink()

    def _events(self, started: Started) -> Iterator[tuple[Path, Path]]:
        attempt = self._attempt(started)
        if not attempt:
            return
        layout = self._store.layout
        top = Path(layout.output(attempt) if started.trial.stage else layout.attempt(attempt))
        files = {file: file for file in top.rglob("*")}
        for path in self._in_place.get(attempt, ()):
            files[Path(self._owners.place_for(path, attempt))] = Path(path)
        events = {p: file for p, file in files.items() if "tfevents" in p.name}
        events = {place: file for place, file in events.items() if not file.is_symlink()}
        common = os.path.commonpath([place.parent for place in events]) if events else ""
        for place, file in events.items():
            yield _run_name(started.trial) / place.relative_to(common), file


def _run_name(trial: Trial) -> Path:
    return Path(_file_name(trial.label), f"seed-{trial.seed}")


def _file_name(name: str) -> str:
    return re.sub(r"^\.", "_", name.replace("/", "_"))[:100]
