"""Running a `command`, and finding the metrics in what it leaves."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any

from ablate.run.worker.arguments import arguments_of, config_text, variables_for
from ablate.run.worker.messages import Request, Setup, filled
from ablate.run.worker.output import NoMetricsError, returned_by
from ablate.run.worker.values import values_of
from ablate.store.trials.digests import status_of
from ablate.store.trials.layout import Document, write_atomically

MOST_OUTPUT_KEPT = 2**26


class Invocation:
    def __init__(self, setup: Setup, request: Request, folder: str, log: int) -> None:
        self._setup = setup
        self._log = log
        self._printed = bytearray()
        config_file = f"{folder}/config.json"
        if any("{config_file}" in word for word in request["command"]):
            write_atomically(config_file, config_text(request, folder))
        self._words = arguments_of(request, folder, config_file)
        self._variables = variables_for(request)
        self._file: str | None = filled(request.get("output_file"), folder)
        self._file_before = self._file and status_of(self._file)
        self._pipe, self._inlet = os.pipe()

    def execute(self) -> str:
        """Become the command. Returns only to say why that is impossible."""
        os.dup2(self._inlet, 1)
        os.environ.update(self._variables)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
            signal.signal(number, signal.SIG_DFL)
        # So that `python` is found where ablate's environment has not been activated.
        os.environ["PATH"] = (
            f"{os.environ.get('PATH', os.defpath)}:{os.path.dirname(sys.executable)}"
        )
        try:
            os.execvp(self._words[0], self._words)
        except (OSError, ValueError) as error:
            return f'command: "{self._words[0]}" can\'t be run: {getattr(error, "strerror", error)}'

    def output(self) -> int:
        return self._pipe

    def collect(self, chunk: bytes) -> None:
        os.write(self._log, chunk)
        self._printed += chunk
        if len(self._printed) > 2 * MOST_OUTPUT_KEPT:
            del self._printed[:-MOST_OUTPUT_KEPT]

    def close(self) -> None:
        os.set_blocking(self._pipe, False)
        try:
            with suppress(BlockingIOError):
                while chunk := os.read(self._pipe, 2**16):
                    self.collect(chunk)
        finally:
            os.close(self._pipe)
            os.close(self._inlet)

    def values(self) -> Document:
        try:
            return values_of(self._metrics(), self._setup["examples_of"])
        except NoMetricsError as error:
            return {"error": str(error)}

    def _metrics(self) -> Any:
        status, before = self._file and status_of(self._file), self._file_before
        if self._file and status and before and before.st_ctime_ns == status.st_ctime_ns:
            raise NoMetricsError(f"the command did not write {os.path.basename(self._file)}")
        return returned_by(bytes(self._printed), self._logged, self._setup["pattern"], self._file)

    def _logged(self) -> bytes:
        size = os.fstat(self._log).st_size
        return os.pread(self._log, min(size, MOST_OUTPUT_KEPT), max(0, size - MOST_OUTPUT_KEPT))
