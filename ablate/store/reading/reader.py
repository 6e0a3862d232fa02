"""A stored attempt's values, as the spec's `output` and `metric` read them now.

A trial that has just ended is read in the same way, so reading again gives what running would.
"""

import json
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ablate.errors import listed
from ablate.spec.execution import Output
from ablate.spec.model import Spec
from ablate.store.reading.files import written_values
from ablate.store.reading.objects import printed_values
from ablate.store.reading.patterns import matched_values
from ablate.store.reading.text import NoMetricsError, plain
from ablate.store.record import Record
from ablate.store.trials.attempt import VALUES, Attempt
from ablate.store.trials.digests import Digests, hashed
from ablate.store.trials.layout import Layout, read_json, write_atomically
from ablate.store.trials.paths import ANY_OTHER, mark_of, matcher
from ablate.store.trials.records import record_of
from ablate.store.trials.values import sorting_for

VERSION = 3  # raise it when the same output would be read differently
LARGEST_LOG = 2**28  # of a longer one, only the end is read
_LINES_SHOWN = 10


class _NotKeptError(Exception):
    """Why the trial must run again to be read."""


class Reader:
    def __init__(self, spec: Spec, layout: Layout) -> None:
        self._layout, self._output = layout, spec.output or Output.model_construct()
        self._digests = Digests(str(spec.folder))
        self._examples_of = spec.metric.name if spec.metric.per_example else None
        self._metric = spec.metric
        asked = [self._output, spec.metric.name, spec.metric.at, spec.metric.per_example]
        self.manner = hashed(repr(asked).encode())

    def record(self, attempt: Attempt, sought: str | None) -> Record:
        """`sought` is the trial's output file."""
        try:
            if attempt.stdout and not attempt.error:
                return record_of(self._read(attempt, sought), self._metric, has_run_well=True)
            record = record_of(attempt, self._metric)
            if not record.is_misread or attempt.sorted_as == sorting_for(self._examples_of):
                return record
            if attempt.sorted_as:
                raise _NotKeptError("per_example changed, and the values weren't kept in that form")
            if self._metric.at:
                raise _NotKeptError("metric.at needs curves, which an earlier ablate didn't keep")
            return replace(record, is_misread=False)  # a new attempt may keep more
        except _NotKeptError as reason:
            record = record_of(replace(attempt, error=str(reason)), self._metric)
            return replace(record, is_unkept=True)

    def _read(self, attempt: Attempt, sought: str | None) -> Attempt:
        """The attempt with its values, or with the error that reading them gave."""
        origin = attempt.kept_from or attempt.name
        how = hashed(repr([VERSION, self._output.pattern, sought, self._examples_of]).encode())
        saved = f"{self._layout.attempt(origin)}.{how}.read"
        if (fields := read_json(saved)) is None:
            fields = self._values(attempt, origin, sought).as_stored()
            with suppress(OSError):
                write_atomically(saved, json.dumps(fields))
        return replace(attempt, **{name: fields[name] for name in VALUES if name in fields})

    def _values(self, attempt: Attempt, origin: str, sought: str | None) -> Attempt:
        log = Path(f"{self._layout.attempt(origin)}.log")
        try:
            if sought:
                files, are_events = self._files(attempt, origin, sought), self._output.tensorboard
                return written_values(files, self._examples_of, are_events=bool(are_events))
            if attempt.log_bytes and log.stat().st_size != attempt.log_bytes:
                raise _NotKeptError("its stored output is not whole")
            places = {"all": log, "some": Path(self._layout.kept(origin), "stdout")}
            return self._printed(places.get(attempt.stdout), log if attempt.log_bytes else None)
        except FileNotFoundError:
            raise _NotKeptError("its stored output was deleted") from None
        except NoMetricsError as error:
            lines = end_of(log, 2000).strip().split("\n") if log.exists() else []
            return Attempt(error=str(error)[:600], traceback="\n".join(lines[-_LINES_SHOWN:]))

    def _printed(self, stdout: Path | None, log: Path | None) -> Attempt:
        text = end_of(stdout, LARGEST_LOG)
        if pattern := self._output.pattern:
            values = matched_values(pattern, text, lambda: end_of(log, LARGEST_LOG))
        else:
            values = printed_values(text, self._examples_of)
        if log and log.stat().st_size > LARGEST_LOG:
            fault = f"is in a log of over {LARGEST_LOG >> 20} MB, of which only the end is read"
            values.curves = {name: (*curve[:3], fault) for name, curve in values.curves.items()}
        return values

    def _files(self, attempt: Attempt, origin: str, sought: str) -> dict[str, Path]:
        is_named, kept = matcher(sought, self._digests).match, self._layout.kept(origin)
        files = {key: Path(kept, str(n)) for n, key in enumerate(attempt.kept) if is_named(key)}
        others = [key for key in attempt.unkept if key != ANY_OTHER]
        if attempt.sought != mark_of(sought):
            may_lack = ANY_OTHER in attempt.unkept and (not files or "*" in sought)
            if may_lack or any(map(is_named, others)):
                named = self._output.file or self._output.tensorboard
                raise _NotKeptError(f"output now names {named}, of which no copy was kept")
        if not files:
            wrote = listed([*attempt.kept, *others]) or "no files"
            raise NoMetricsError(f"the command did not write {sought}. It wrote {wrote}")
        return files


def end_of(path: Path | None, size: int) -> str:
    if path is None:
        return ""
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - size))
        return plain(file.read())
