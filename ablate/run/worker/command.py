"""Running a `command`, and finding the metrics in what it leaves."""

import json
import os
import re
import signal
import sys
from contextlib import suppress
from typing import Any

from ablate.run.worker.messages import Request, Setup, filled, untagged
from ablate.run.worker.values import values_of
from ablate.store.trials.digests import status_of
from ablate.store.trials.layout import BARE, Document, write_atomically

MOST_OUTPUT_KEPT = 2**26

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_REST_OF_NUMBER = re.compile(r"(?<=\d)(\.\d+)?([eE][-+]?\d+)?")  # what [\d.]+ leaves of 5e-05
_STRING_OR_ODD_FLOAT = re.compile(r'"(?:[^"\\]|\\.)*"|Infinity|(?<![\d.])\d+e')


class _NoMetricsError(Exception):
    pass


class Invocation:
    def __init__(self, setup: Setup, request: Request, folder: str, log: int) -> None:
        self._setup = setup
        self._log = log
        self._printed = bytearray()
        config_file = f"{folder}/config.json"
        if any("{config_file}" in word for word in request["command"]):
            write_atomically(
                config_file, _json_and_yaml(filled(untagged(request["config"]), folder))
            )
        words = [word.replace("{config_file}", config_file) for word in request["command"]]
        self._words: list[str] = filled(words, folder)
        self._file: str | None = filled(request.get("output_file"), folder)
        self._file_before = self._file and status_of(self._file)
        self._pipe, self._inlet = os.pipe()

    def execute(self) -> str:
        """Become the command. Returns only to say why that is impossible."""
        os.dup2(self._inlet, 1)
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
        except _NoMetricsError as error:
            return {"error": str(error)}

    def _metrics(self) -> Any:
        if self._file:
            return self._from_file(self._file)
        printed = _plain(self._printed)
        if not (pattern := self._setup["pattern"]):
            return _last_json_object(printed)
        if found := _last_matches(pattern, printed):
            return found
        size = os.fstat(self._log).st_size  # loggers write to standard error
        logged = os.pread(self._log, min(size, MOST_OUTPUT_KEPT), max(0, size - MOST_OUTPUT_KEPT))
        if found := _last_matches(pattern, _plain(logged)):
            return found
        raise _NoMetricsError(f"nothing in the command's output matches {pattern}")

    def _from_file(self, path: str) -> Any:
        status, before = status_of(path), self._file_before
        if not status or (before and before.st_ctime_ns == status.st_ctime_ns):
            raise _NoMetricsError(f"the command did not write {os.path.basename(path)}")
        try:
            with open(path, encoding="utf-8-sig") as file:
                return json.load(file)
        except (OSError, ValueError) as error:
            raise _NoMetricsError(f"{os.path.basename(path)} is not JSON: {error}") from None


def _plain(output: bytes | bytearray) -> str:
    return _COLOUR.sub("", output.decode(errors="replace")).replace("\r\n", "\n")


def _last_json_object(text: str) -> Any:
    decode = json.JSONDecoder().raw_decode
    end = len(text)
    while (brace := text.rfind("{", 0, end)) >= 0:
        start = text.rfind("\n", 0, brace) + 1
        line = text[start:end].partition("\n")[0]
        if line.rstrip() == "{":  # an object that is spread over several lines
            line = text[start:]
        found, position = None, 0
        while (position := line.find("{", position)) >= 0:
            try:
                found, position = decode(line, position)
            except (ValueError, RecursionError):
                position += 1
        if found:
            return found
        end = start
    raise _NoMetricsError(
        'the command printed no JSON object, such as {"accuracy": 0.9}. '
        "Print one, or set output.pattern or output.file"
    )


def _last_matches(pattern: str, text: str) -> dict[str, float | str]:
    """Named groups are metrics of those names. Without any, the first group is the metric."""
    found: dict[str, float | str] = {}
    for match in re.finditer(pattern, text, re.MULTILINE):
        for name, group in (match.re.groupindex or {BARE: 1}).items():
            if (value := match[group]) is not None:
                rest = _REST_OF_NUMBER.match(text, match.end(group))
                value += rest[0] if rest else ""
                try:
                    found[name] = float(value.rstrip(".,;%"))
                except ValueError:
                    found[name] = value
    return found


def _json_and_yaml(config: Any) -> str:
    """JSON that means the same to PyYAML, which would read 1e-05 as text."""

    def respelled(match: re.Match[str]) -> str:
        if match[0] == "Infinity":
            return "1.0e+999"
        return match[0] if match[0][0] == '"' else f"{match[0][:-1]}.0e"

    return _STRING_OR_ODD_FLOAT.sub(respelled, json.dumps(config, indent=2, ensure_ascii=False))
