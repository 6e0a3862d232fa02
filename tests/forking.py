"""Runs `python -m ablate` in a fork of a process that has already imported it.

Each command still has a process, folder, environment, streams and exit code of its own.
"""

import atexit
import gc
import json
import os
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

PRELOADED = (
    "ablate.analysis.analyse",
    "ablate.cli",
    "ablate.cli.progress",
    "ablate.importers.reader",
    "ablate.render.formats",
    "ablate.render.html",
    "ablate.render.terminal",
    "ablate.run.local",
    "ablate.run.runner",
    "ablate.study.executor",
    "ablate.study.forecast",
    "ablate.study.loading",
)
STREAMS = {1: "stdout", 2: "stderr"}
_FIRST_ENVIRONMENT = dict(os.environ)  # whichever test first needs a server
exit_codes = []


class ForkServer:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        command = [sys.executable, "-P", __file__]
        self._process = subprocess.Popen(command, env=_FIRST_ENVIRONMENT, text=True, **pipes)

    def run(self, arguments, folder):
        with TemporaryDirectory() as scratch:
            order = [arguments, str(folder), dict(os.environ), scratch]
            print(json.dumps(order), file=self._process.stdin, flush=True)
            code = self._await_exit(scratch)
            said = [Path(scratch, name).read_text("utf-8", "replace") for name in STREAMS.values()]
        return subprocess.CompletedProcess(arguments, code, *said)

    def _await_exit(self, scratch):
        """A test that is interrupted ends its command, and leaves the reply unread."""
        try:
            return next(code for to, code in map(json.loads, self._process.stdout) if to == scratch)
        except BaseException:
            for command in import_module("psutil").Process(self._process.pid).children():
                command.kill()
            raise

    def close(self):
        self._process.kill()
        self._process.communicate()


def preload():
    import_module("ablate.study.numerics").load_numerics()
    for name in PRELOADED:
        import_module(name)
    # pydantic builds its validators on first use.
    import_module("ablate.spec.model").Spec.model_rebuild()
    import_module("ablate.store.results_file")._adapter()


def serve():
    atexit.register(leave_quickly)  # the first, so it runs last
    gc.disable()
    preload()
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        arguments, folder, environment, scratch = json.loads(line)
        if (pid := os.fork()) == 0:
            become_command(arguments, folder, environment, scratch)
            return
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        print(json.dumps([scratch, code]), flush=True)


def become_command(arguments, folder, environment, scratch):
    for descriptor, path in {0: os.devnull, **STREAMS}.items():
        with Path(scratch, path).open("a+b") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(Path.cwd()))
    sys.argv[1:] = arguments
    try:
        runpy.run_module("ablate", run_name="__main__", alter_sys=True)
    except SystemExit as leaving:
        exit_codes.append(leaving.code)
        raise


def leave_quickly():
    """After threads and exit handlers. Tearing the modules down takes longer than most commands."""
    if exit_codes and isinstance(exit_codes[0], int):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(exit_codes[0])


if __name__ == "__main__":
    serve()
