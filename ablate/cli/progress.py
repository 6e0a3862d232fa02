"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from contextlib import suppress

from ablate.cli.streams import say
from ablate.errors import counted
from ablate.plan.trial import Trial
from ablate.render.blocks import printable
from ablate.run.events import Ended, Event, Expected, Message, Started
from ablate.spec.model import Spec
from ablate.spec.units import show_duration
from ablate.store.record import Record

_MOST_LINES_UNTHROTTLED = 200
_SECONDS_BETWEEN_LINES = 2.0
_MOST_REPEATS_OF_A_FAILURE = 5


def progress_for(spec: Spec) -> "Lines":
    return Bar(spec) if sys.stderr.isatty() else Lines(spec)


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
        return f"[{self._done}/{self._total}] {printable(trial.label)}, seed {trial.seed}"

    def _time_left(self) -> str:
        if not 0 < self._done < self._total:
            return ""
        pace = (time.monotonic() - self._began) / self._done
        return f"{show_duration(pace * (self._total - self._done))} left"

    def _show_success(self, trial: Trial, record: Record) -> None:
        is_due = time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES
        if is_due or self._total <= _MOST_LINES_UNTHROTTLED or self._done == self._total:
            self._last_line = time.monotonic()
            times = ", ".join(filter(None, [show_duration(record.seconds), self._time_left()]))
            value = record.metrics[self._metric]
            self.say(f"{self._heading(trial)}: {self._metric} {value:.5g} ({times})")


class Bar(Lines):
    def __init__(self, spec: Spec) -> None:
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

    def expect(self, count: int, cached: int, jobs: int) -> None:
        super().expect(count, cached, jobs)
        self._bar.update(self._task, total=self._total)
        with suppress(OSError):
            self._bar.start()

    def started(self, trial: Trial) -> None:
        self._bar.update(self._task, description=f"{printable(trial.label)}, seed {trial.seed}")

    def finished(self, trial: Trial, record: Record) -> None:
        super().finished(trial, record)
        self._bar.update(self._task, completed=self._done, left=self._time_left())

    def say(self, message: str) -> None:
        with suppress(OSError, ValueError):
            self._bar.console.print(message, soft_wrap="\n" in message)

    def close(self) -> None:
        with suppress(OSError, ValueError):
            self._bar.stop()

    def _show_success(self, trial: Trial, record: Record) -> None:
        pass
