"""A glance at a trial that is still running. Nothing that is found here is kept."""

import glob
from contextlib import suppress
from pathlib import Path

from ablate.errors import AblateError
from ablate.spec.model import Spec
from ablate.store.reading.files import written_values
from ablate.store.reading.objects import printed_values
from ablate.store.reading.patterns import matched_values
from ablate.store.reading.reader import end_of
from ablate.store.reading.text import NoMetricsError
from ablate.store.trials.attempt import BARE, Attempt
from ablate.store.trials.digests import Digests
from ablate.store.trials.owners import Owners

_TAIL = 2**15


def latest_value(spec: Spec, log: Path, sought: str | None) -> tuple[str, float] | None:
    """Of the metric, or else of the one that chooses its step. `sought` is its output file."""
    with suppress(NoMetricsError, AblateError, OSError):
        found = _so_far(spec, log, sought)
        names = [BARE, spec.metric.name, spec.metric.best_by]
        for name in (name for name in names if name is not None):
            if name in found.metrics or name in found.not_finite:
                return name or spec.metric.name, found.metrics.get(name, float("nan"))
    return None


def _so_far(spec: Spec, log: Path, sought: str | None) -> Attempt:
    if sought and spec.output:
        files = _files(Digests(str(spec.folder)), log.with_suffix(""), sought)
        are_events = bool(spec.output.tensorboard)
        return written_values(files, None, are_events=are_events) if files else Attempt()
    text = end_of(log, _TAIL).rpartition("\n")[0]
    if spec.output and spec.output.pattern:
        return matched_values(spec.output.pattern, text, lambda: text)
    return printed_values(text, None)


def _files(digests: Digests, folder: Path, sought: str) -> dict[str, Path]:
    named = digests.path_of(sought.replace("{trial_dir}", str(folder)))
    paths = glob.glob(glob.escape(named).replace("[*]", "*"), recursive=True)  # noqa: PTH207
    writer = Owners(digests).entered
    return {
        path: Path(path)
        for path in paths
        if path.startswith(f"{folder}/") or getattr(writer(path), "attempt", "") == folder.name
    }
