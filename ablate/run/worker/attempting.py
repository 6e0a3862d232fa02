"""One attempt, from its request to the reply."""

import json
import marshal
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ablate.run.worker import arguments
from ablate.run.worker.failure import cause_in
from ablate.run.worker.keeping import Keeper
from ablate.run.worker.log import Log, hide_credentials_in
from ablate.run.worker.messages import (
    OUTCOME,
    TRIAL_DIR,
    Crowded,
    Finished,
    Reply,
    Request,
    Sharing,
    filled,
    untagged,
)
from ablate.run.worker.processes import describe_exit
from ablate.run.worker.staging import Staging
from ablate.run.worker.station import Station, StoppingError, Warmth
from ablate.run.worker.trace import Notes
from ablate.run.worker.view import mlflow_stores
from ablate.run.worker.warming import can_fork, import_limit
from ablate.run.worker.watch.inputs import Inputs, Used
from ablate.run.worker.watch.observation import Observation
from ablate.run.worker.watch.ownership import Ownership
from ablate.run.worker.watch.surroundings import Surroundings
from ablate.run.worker.watch.untraced import Survey
from ablate.store.trials.attempt import JOURNALED, Attempt
from ablate.store.trials.digests import Digests, within
from ablate.store.trials.layout import names_in, write_atomically
from ablate.store.trials.outputs import names_place, output_digest

_SEARCHED_FOR_A_CAUSE = 2**15  # bytes at the end of the log
_EARLIER_OUTPUT = (
    "read {}, which no trial wrote but which lies among their outputs. If a run by hand left it, "
    "move it away and run again"
)
_TRESPASS = "tried to change the original of the stage {}'s folder. Write under ABLATE_TRIAL_DIR"


class Attempting:
    def __init__(
        self, around: Surroundings, inputs: Inputs, station: Station, name: str, request: Request
    ) -> None:
        self.folder = around.layout.attempt(name)
        self.notes: Notes = {}
        self._kept = around.layout.kept(name)
        self._around, self._inputs, self._station = around, inputs, station
        self._name, self._request, self._setup = name, request, around.setup
        self._key = around.facts.digests.key_of
        self._began = self._seconds = self._cpu_seconds = 0.0
        self._exit_code: int | None = None  # None if it had to be stopped
        self._is_late = self._is_tainted = False
        self._remarks: dict[str, str] = {}
        self._output = around.layout.output(name) if "stage" in request else None
        self._stages = request.get("stages", {})
        self._staging = Staging(around.layout, name, self._stages, around.must_survey)

    def run(self, warmth: Warmth, sharing: Sharing) -> Reply | None:
        """None if it must be made again."""
        began = time.monotonic()
        with Log(f"{self.folder}.log", self._around.redact, f"{self._kept}/stdout") as log:
            try:
                os.rename(self._station.spare_folder, self.folder)
            except OSError:
                os.mkdir(self.folder)
            reply = None
            try:
                if self._output:
                    os.mkdir(self._output)
                self._staging.make_copies()
                self._station.staging = self._staging
                reply = self._observe(log, warmth, sharing)
            finally:
                self._staging.remove_copies()
                if self._output and not isinstance(reply, Finished):
                    shutil.rmtree(self._output, ignore_errors=True)
                self._tidy_up(sharing)
            if "work" in self._request:
                self._close_journal(reply)
            if isinstance(reply, Finished):
                reply.attempt.wall_seconds = round(time.monotonic() - began, 6)
                self._around.layout.save_attempt(reply.attempt, log.give_up_if_empty())
            else:
                log.discard()
            if not isinstance(reply, Finished) or reply.attempt.error:
                shutil.rmtree(self._kept, ignore_errors=True)
        return reply

    def _close_journal(self, reply: Reply | None) -> None:
        """Answers that may rest on another trial's file, or on something unseen, are dropped."""
        path = self._around.layout.journal(self._name)
        if isinstance(reply, Finished):
            reply.attempt.sorted_as = JOURNALED
        with suppress(FileNotFoundError):
            if isinstance(reply, Finished) and not self._is_tainted:
                head = replace(reply.attempt, error=None, traceback=None).as_stored()
                with open(os.open(path, os.O_WRONLY | os.O_APPEND), "w") as journal:
                    print(json.dumps(head), file=journal)
            elif "step down" not in self.notes:
                os.unlink(path)

    def _observe(self, log: Log, warmth: Warmth, sharing: Sharing) -> Reply | None:
        around, project = self._around, self._setup["folder"]
        own = Ownership(around.facts.owners, self._name, around.telling, sharing, project)
        with around.lock:
            own.inherit(warmth.folders)
        order = self._order(sharing)
        texts = [*_texts(self._request["config"]), *self._request.get("command", ())]
        survey = Survey(around, own) if around.must_survey else None
        before = self._inputs.beforehand(texts, is_blind=bool(survey))
        try:
            with self._station.observing(own, log) as seen:
                if not own.crossing and "work" in self._request:
                    self._await_answers(order, seen, warmth.used | before)
                elif not own.crossing:
                    self._await_end(order, seen, self._setup["timeout"])
            if seen.fault:
                raise seen.fault
            attempt, keeper = self._result(seen, log), Keeper(around, seen, self._name, self._began)
            if self._output and not attempt.error:
                output = output_digest(self._output, Digests(project))
                place = project if names_place(self._output, project) else ""
                attempt = Attempt(seconds=attempt.seconds, output=output, place=place)
            if attempt.stdout:
                keeper.keep(attempt, self._request.get("output_file"))
        except BaseException:
            seen.finish(warmth.read, has_failed=False)
            raise
        if survey:
            survey.account_for_new_files(seen)
        if sharing == "private":
            self._keep_downloads(seen)
        seen.finish(warmth.read | keeper.continued, has_failed=bool(attempt.error))
        self.notes = seen.notes
        if "no view" in self.notes:
            return Crowded(None)
        if "step down" in self.notes or (own.crossing and own.crossing.kind == "telling"):
            return None
        if stage := self._staging.trespass:
            if stage not in self._staging.copies:
                return None
            attempt, self._is_tainted = Attempt(error=_TRESPASS.format(stage)), True
        if own.crossing and own.crossing.kind == "contested":
            return Crowded(self._key(own.crossing.path))
        if seen.is_partial and not survey:
            around.must_survey = True
            return None
        attempt.code = self._inputs.save(warmth.used | before | self._inputs.seen_in(seen))
        if path := seen.earlier_output(warmth.folders):
            attempt.cautions.append(("earlier_output", _EARLIER_OUTPUT.format(self._key(path))))
        return self._finished(attempt, own, warmth)

    def _order(self, sharing: Sharing) -> tuple[Any, ...]:
        """The arguments of `trial.become`."""
        request, command, shared = self._request, None, None
        paths = {"{trial_dir}": self._output or self.folder, **self._staging.paths()}
        if "command" in request:
            config_file = f"{self._station.ends.trace}.config.json"  # it may hold credentials
            if any("{config_file}" in word for word in request["command"]):
                write_atomically(config_file, arguments.config_text(request, paths))
            words = arguments.arguments_of(request, paths | {"{config_file}": config_file})
            command = words, arguments.variables_for(request)
        if sharing == "private":
            caches = self._around.facts.digests.caches
            shared = [path for path in caches if within(path, self._setup["folder"])]
            shared += [*mlflow_stores(self._setup["folder"]), self._around.layout.root]
        config = filled(untagged(request["config"]), paths)
        names = arguments.names_for(request, self._around.dotenv)
        names |= {TRIAL_DIR: self._output} if self._output else {}
        return self.folder, config, request["seed"], command, shared, names

    def _await_answers(self, order: tuple[Any, ...], seen: Observation, earlier: Used) -> None:
        """The timeout is each call's, and the trial sees to it."""
        from ablate.run.worker.journaling import Journaling

        def version() -> str:
            return self._inputs.save(earlier | self._inputs.seen_in(seen))

        trace = self._station.ends.trace
        with (
            Journaling(self._around, self._name, self._request, trace, seen, version) as journal,
            self._station.handling(journal.answers, journal.receive),
        ):
            self._await_end(order, seen, None)

    def _await_end(self, order: tuple[Any, ...], seen: Observation, timeout: float | None) -> None:
        station = self._station
        station.order("run", *order)
        self._began = time.monotonic()
        try:
            report = station.wait(timeout and self._began + timeout)
            # A trial that imports the user's module itself has its time from the call.
            while not report and "command" not in self._request and (until := self._deadline(seen)):
                report = station.wait(until)
        except (StoppingError, OSError):
            station.end_trial()
            raise
        self._seconds = time.monotonic() - self._began
        self._is_late = not report and "result" not in seen.notes
        self._exit_code, self._cpu_seconds = report or (None, station.end_trial()[1])

    def _deadline(self, seen: Observation) -> float | None:
        """When to look again, or None if the time is up."""
        seen.hear()
        now, timeout = time.monotonic(), self._setup["timeout"] or 0.0
        if "called" in seen.notes:
            until = float(seen.notes["called"][0][0]) + timeout
        elif "importing" in seen.notes or not can_fork(self._setup):
            until = min(now + timeout, self._began + (import_limit(self._setup) or 0))
        else:
            until = now
        if "result" in seen.notes:  # it returned in time, and only its exit handlers are left
            until = self._began + timeout + (import_limit(self._setup) or 0)
        return until if until > now else None

    def _result(self, seen: Observation, log: Log) -> Attempt:
        timeout, code = self._setup["timeout"], self._exit_code
        attempt = Attempt(seconds=self._seconds)
        if "result" in seen.notes and not self._is_late:
            outcome = marshal.loads(bytes.fromhex(seen.notes["result"][0][0]))
            return Attempt(**dict(zip(OUTCOME, outcome, strict=True)))
        if code is None:
            attempt.error = f"timed out after {timeout or 0:g}s"
        elif "command" in self._request and code == 0:
            attempt.stdout, attempt.log_bytes = log.share_of_stdout(), log.size
        else:
            lacks_result = code >= 0 and "command" not in self._request
            attempt.error = describe_exit(code) + " without a result" * lacks_result
        if attempt.error and (lines := log.last_lines()):
            attempt.traceback = "\n".join(lines)
            if code and code > 0:
                ending = log.end(_SEARCHED_FOR_A_CAUSE).decode(errors="replace")
                attempt.error += f": {cause_in(ending)[:300]}"
        return attempt

    def _finished(self, attempt: Attempt, own: Ownership, warmth: Warmth) -> Finished:
        redact, remarks = self._around.redact, self._remarks
        broken = self.notes["broken"][0][0] if "broken" in self.notes else None
        fault = arguments.unapplied(self._request, self.notes, not attempt.error)
        if own.crossing:
            fault = own.crossing.remedy(self._key(own.crossing.path))
        if fault:
            attempt, broken = Attempt(error=fault, code=attempt.code), "study"
            self._is_tainted = True
        if attempt.error:
            own.put_back()
            if own.moved:
                remarks["withheld"] = self._key(own.moved[-1][0])
            attempt.error = redact(attempt.error)[:600]
            attempt.traceback = attempt.traceback and redact(attempt.traceback)[-20_000:]
        elif moved := warmth.moved + own.moved:
            remarks["moved"] = self._key(moved[0][0])
        if own.is_private(self._setup["folder"]) and own.written:
            remarks["private"] = ""
        for _, kept, _ in own.moved:
            self._hide_credentials(kept)
        attempt.unusable, attempt.fields = redact.tree([attempt.unusable, attempt.fields])
        attempt.curves = {n: (*c[:3], redact(c[3])) for n, c in attempt.curves.items()}
        if attempt.stdout:
            attempt.kept, attempt.unkept = redact.tree([attempt.kept, attempt.unkept])
            hide_credentials_in(self._kept, redact)
        attempt.name, attempt.form, attempt.stages = self._name, self._request["form"], self._stages
        attempt.cpu_seconds = round(self._cpu_seconds, 6)
        remarks |= {"unguarded": ""} if warmth.is_unguarded else {}
        remarks |= {"untraced": ""} if self._setup["watch"] and self._around.must_survey else {}
        import_seconds = 0.0
        if "called" in self.notes and warmth.objection and can_fork(self._setup):
            remarks["cold"] = warmth.objection
            import_seconds = float(self.notes["called"][0][0]) - self._began
        return Finished(attempt, broken, remarks, import_seconds)

    def _hide_credentials(self, top: str) -> None:
        for path in hide_credentials_in(top, self._around.redact)[:1]:
            self._remarks["hid"] = self._key(path)

    def _keep_downloads(self, seen: Observation) -> None:
        """Out of the private view, so that the next trial has them."""
        for path in sorted(seen.downloads):
            private = f"{self.folder}/files/{self._key(path)}"
            if os.path.isfile(private) and not os.path.lexists(path):
                os.renames(private, path)

    def _tidy_up(self, sharing: Sharing) -> None:
        if sharing == "private":
            with suppress(OSError):
                os.rmdir(f"{self.folder}.work/work")  # the system leaves it unreadable
            shutil.rmtree(f"{self.folder}.work", ignore_errors=True)
            with suppress(OSError):
                os.rmdir(f"{self.folder}/files")
        with self._around.lock, suppress(OSError):
            if not names_in(self.folder):  # making and removing a folder costs as much as a fork
                os.rename(self.folder, self._station.spare_folder)
                return
        self._hide_credentials(self.folder)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
