"""Inside a trial's own process."""

import marshal
import os
import re
import signal
import sys
import time
import traceback
from operator import attrgetter
from typing import Any, NoReturn

from ablate.run.worker import seeding
from ablate.run.worker.channel import Ends
from ablate.run.worker.entry import BrokenEntryError, Entry
from ablate.run.worker.exiting import exit_quickly
from ablate.run.worker.failure import summary_of
from ablate.run.worker.messages import OUTCOME, STREAK, TRIAL_DIR, Calling, launcher
from ablate.run.worker.probe._ablate_probe import callers, module_of
from ablate.run.worker.view import enter_view
from ablate.run.worker.warming import PRELOADABLE, Parent
from ablate.store.trials.attempt import Attempt

_OUTCOME = attrgetter(*OUTCOME)
_WORKER = __file__.rpartition("/")[0]
_READ_BY_NATIVE_CODE = re.compile(
    "(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|NPY|NUMEXPR|CUDA|HIP|ROCR|ATEN|TORCH|PYTORCH|DNNL|XLA)_"
)


def become(
    parent: Parent,
    ends: Ends,
    folder: str,
    config: Any,
    seed: int,
    command: tuple[list[str], dict[str, str]] | None,
    shared: list[str] | None,
    names: dict[str, str],
) -> NoReturn:
    """Turn a new fork into the trial. With a list of what is `shared`, it gets a private view."""
    try:
        os.setsid()
        os.dup2(ends.stdout if command else ends.stderr, 1)
        os.dup2(ends.stderr, 2)
        ends.close()
        os.environ[TRIAL_DIR] = names.get(TRIAL_DIR, folder)
        os.environ.update({name: text for name, text in names.items() if name not in os.environ})
        parent.probe.begin(ends.trace)
        if shared is not None:
            _enter_view(parent, folder, shared)
        if command:
            _execute(parent, *command)
        elif not parent.can_fork:
            _restart(parent, config, seed, ends.trace)
        else:
            if parent.import_output:
                os.write(1, parent.import_output)
            _call(parent, config, seed)
            exit_quickly(parent.probe.has_opened)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _enter_view(parent: Parent, folder: str, shared: list[str]) -> None:
    try:
        enter_view(parent.setup["folder"], folder, shared)
    except OSError:
        parent.probe.note("no view")
        os._exit(0)


def _execute(parent: Parent, words: list[str], variables: dict[str, str]) -> None:
    trace, parent.probe.trace = parent.probe.trace, ""  # looking for the program is not its doing
    os.environ.update(variables)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these
        signal.signal(number, signal.SIG_DFL)
    # So that `python` is found where ablate's environment has not been activated.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{os.path.dirname(sys.executable)}"
    try:
        os.execvp(words[0], words)
    except (OSError, ValueError) as error:
        problem = f'command: "{words[0]}" can\'t be run: {getattr(error, "strerror", error)}'
        parent.probe.begin(trace)
        _note_result(parent, _broken(parent, "entry", Attempt(error=problem)))


def _restart(parent: Parent, config: Any, seed: int, trace: str) -> None:
    with open(f"{trace}.order", "wb") as file:
        order: Any = parent.setup, config, seed
        marshal.dump(order, file)
    os.environ["ABLATE_ORDER"] = os.environ.pop("ABLATE_TRACE")  # it brings its own probe
    os.execv(sys.executable, launcher("trial", "in_new_interpreter"))


def in_new_interpreter() -> None:
    trace = os.environ["ABLATE_TRACE"] = os.environ.pop("ABLATE_ORDER")
    with open(f"{trace}.order", "rb") as file:
        setup, config, seed = marshal.load(file)
    parent = Parent(setup)
    parent.probe.begin(trace)
    _call(parent, config, seed)


def _call(parent: Parent, config: Any, seed: int) -> None:
    pid = os.getpid()
    if parent.preloaded_under is not None:
        _step_down_if_variables_change(parent)
    result = _result(parent, config, seed)
    if os.getpid() != pid:  # the user's own fork has returned too
        os._exit(0)
    if parent.probe.libraries:
        parent.probe.note("imported", *parent.probe.libraries)
    _note_result(parent, result)


def _note_result(parent: Parent, result: Attempt) -> None:
    parent.probe.note("result", marshal.dumps(_OUTCOME(result)).hex())


def _broken(parent: Parent, part: str, result: Attempt) -> Attempt:
    parent.probe.note("broken", part)
    return result


def _result(parent: Parent, config: Any, seed: int) -> Attempt:
    entry = parent.entry
    if entry is None:
        parent.probe.note("importing")
        try:
            entry = parent.load_entry()
        except BrokenEntryError as error:
            return _broken(parent, "entry", Attempt(error=str(error).rstrip(".")))
        except BaseException as error:
            result = _raised(error)
            module = (parent.setup["entry"] or "").rpartition(":")[0]
            result.error = f"importing {module} failed: {result.error}"
            if isinstance(error, SystemExit):
                result.error += '. Put its own work under if __name__ == "__main__":'
            return _broken(parent, "entry", result)
        parent.probe.note("called", str(time.monotonic()))
    if how := parent.setup["calling"]:
        return _answered(parent, entry, config, seed, how)
    seeding.seed_everything(seed)
    began = time.perf_counter()
    try:
        result = entry.values(config, seed, parent.setup["examples_of"], shows_progress=True)
    except BaseException as error:
        if isinstance(error, TypeError) and (mismatch := entry.mismatch(config, seed)):
            return _broken(parent, "signature", Attempt(error=mismatch))
        seconds, result = time.perf_counter() - began, _raised(error)
        result.seconds = seconds
    return result


def _answered(parent: Parent, entry: Entry, config: Any, seed: int, how: Calling) -> Attempt:
    from ablate.run.worker.answering import answer_examples

    if mismatch := entry.mismatch(config, seed, {}):
        return _broken(parent, "signature", Attempt(error=mismatch))
    outage, caller = answer_examples(entry, config, seed, how, parent.probe.trace)
    trace = _raised(caller.error).traceback if caller.error else None
    if outage:
        return _broken(parent, "service", Attempt(error=outage, traceback=trace))
    return Attempt(metrics={STREAK: caller.streak})


def _raised(error: BaseException) -> Attempt:
    """The exception with the user's own frames, which also goes to the log."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        # For eval's frames, Python 3.13 would quote the worker's own command line.
        traceback.FrameSummary("<string>", frame.lineno, frame.name, line="")
        if frame.filename == "<string>"
        else frame
        for frame in report.stack
        if not frame.filename.startswith((_WORKER, "<frozen"))
    ]
    text = "".join(report.format())
    os.write(2, text.encode(errors="replace"))
    return Attempt(error=summary_of(error), traceback=text.rstrip())


def _step_down_if_variables_change(parent: Parent) -> None:
    """Libraries read variables at import, so preloading one would ignore the trial's setting."""
    read = parent.preloaded_under or set()

    def changed(name: bytes, value: bytes | None = None) -> None:
        variable = os.fsdecode(name)
        if variable not in read and not _READ_BY_NATIVE_CODE.match(variable):
            return
        modules = (module_of(frame).partition(".")[0] for frame in callers())
        setter = next((m for m in modules if m not in ("ablate", "os", "collections")), "")
        if setter not in PRELOADABLE and os.environb.get(name) != value:
            parent.probe.note("step down")
            os._exit(0)

    parent.probe.handlers["os.putenv"] = parent.probe.handlers["os.unsetenv"] = changed
