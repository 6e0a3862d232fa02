"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import threading
import time
from contextlib import suppress

from ablate.cli.streams import say
from ablate.errors import counted
from ablate.plan.trial import Trial
from ablate.render.blocks import printable
from ablate.run.events import Ended, Event, Expected, Message, Started
from ablate.spec.model import Spec
from ablate.spec.units import show_duration
from ablate.store.reading.latest import latest_value
from ablate.store.record import Record
from ablate.store.trials import TrialStore

_MOST_LINES_UNTHROTTLED = 200
_SECONDS_BETWEEN_LINES = 2.0
_MOST_REPEATS_OF_A_FAILURE = 5
_PAUSE_PER_SECOND_SPENT = 20  # so that looking at a running trial takes 5% of a core at most


def progress_for(spec: Spec, store: TrialStore) -> "Lines":
    return Bar(spec, store) if sys.stderr.isatty() else Lines(spec)


def _named(trial: Trial) -> str:
    examples = f", {counted(trial.portion.count, 'example')}" if trial.portion else ""
    return f"{trial.label}, seed {trial.seed}{examples}"


class Lines:
    def __init__(self, spec: Spec) -> None:
        self._metric = spec.metric.name
        self._total = self._done = 0
        self._began = self._last_line = 0.0
        self._failures: dict[str, int] = {}

    def __call__(self, event: Event) -> None:
        match event:
            case Expected():
                self.expect(*event)
            case Started():
                self.started(*event)
            case Ended():
                self.finished(*event)
            case Message():
                self.say(*event)

    def expect(self, count: int, cached: int, jobs: int) -> None:
        if not self._total:
            self._began = time.monotonic()
            at_once = f", {jobs} at a time" if jobs > 1 else ""
            stored = f" ({cached:,} more are cached)" if cached else ""
            self.say(f"Running {counted(count, 'trial')}{at_once}{stored}.")
        self._total += count

    def started(self, trial: Trial) -> None:
        pass

    def finished(self, trial: Trial, record: Record) -> None:
        self._done += 1
        if not (error := record.error or record.divergence):
            self._show_success(trial, record)
            return
        repeats = self._failures[error] = self._failures.get(error, 0) + 1
        if repeats <= _MOST_REPEATS_OF_A_FAILURE:
            trace = f"\n{record.traceback.rstrip()}" if record.traceback and repeats == 1 else ""
            ending = "failed" if record.error else "diverged"
            self.say(f"{self._heading(trial)} {ending}: {error}{trace}")

    def say(self, message: str) -> None:
        say(message)

    def close(self) -> None:
        pass

    def _heading(self, trial: Trial) -> str:
        return f"[{self._done}/{self._total}] {printable(_named(trial))}"

    def _time_left(self) -> str:
        if not 0 < self._done < self._total:
            return ""
        pace = (time.monotonic() - self._began) / self._done
        return f"{show_duration(pace * (self._total - self._done))} left"

    def _show_success(self, trial: Trial, record: Record) -> None:
        is_due = time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES
        if is_due or self._total <= _MOST_LINES_UNTHROTTLED or self._done == self._total:
            self._last_line = time.monotonic()
            took = show_duration(record.seconds) + " a call" * bool(trial.portion)
            times = ", ".join(filter(None, [took, self._time_left()]))
            score = record.metrics.get(self._metric)
            value = "done" if score is None else f"{self._metric} {score:.5g}"
            self.say(f"{self._heading(trial)}: {value} ({times})")


class Bar(Lines):
    def __init__(self, spec: Spec, store: TrialStore) -> None:
        from rich import progress
        from rich.table import Column

        from ablate.render.terminal import console_on

        super().__init__(spec)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=24),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[left]}"),
            progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True)
            ),
            console=console_on(sys.stderr),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("", left="")
        self._spec, self._store = spec, store
        self._running: dict[str, Trial] = {}
        self._latest: dict[str, str] = {}  # by trial
        self._closed = threading.Event()
        threading.Thread(target=self._follow, daemon=True).start()

    def expect(self, count: int, cached: int, jobs: int) -> None:
        super().expect(count, cached, jobs)
        self._bar.update(self._task, total=self._total)
        with suppress(OSError):
            self._bar.start()

    def started(self, trial: Trial) -> None:
        self._running[trial.id] = trial
        self._describe_oldest()

    def finished(self, trial: Trial, record: Record) -> None:
        super().finished(trial, record)
        self._running.pop(trial.id, None)
        self._describe_oldest()
        self._bar.update(self._task, completed=self._done, left=self._time_left())

    def say(self, message: str) -> None:
        with suppress(OSError, ValueError):
            self._bar.console.print(message, soft_wrap="\n" in message)

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError, ValueError):
            self._bar.stop()

    def _describe_oldest(self) -> None:
        for trial in [*self._running.values()][:1]:
            latest = self._latest.get(trial.id, "")
            self._bar.update(self._task, description=printable(_named(trial) + latest))

    def _follow(self) -> None:
        pause = 1.0
        while not self._closed.wait(pause):
            began = time.monotonic()
            for trial in [*self._running.values()][:1]:
                log = self._store.log_of(trial)
                is_live = log and not log.with_suffix(".json").exists()
                if trial.portion:
                    calls = self._store.calls_so_far(trial)
                    self._latest = {trial.id: f": {counted(calls, 'call')} made"}
                    self._describe_oldest()
                elif (
                    log and is_live and (found := latest_value(self._spec, log, trial.output_file))
                ):
                    self._latest = {trial.id: f": {found[0]} {found[1]:.5g}"}
                    self._describe_oldest()
            pause = max(1.0, _PAUSE_PER_SECOND_SPENT * (time.monotonic() - began))

    def _show_success(self, trial: Trial, record: Record) -> None:
        pass
