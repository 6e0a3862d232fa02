"""On the driver: one task for each trial, and a copy of each record in the driver's store."""

import logging
import operator
import os
import pickle
import queue
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from ablate.errors import AblateError, listed
from ablate.run.backend import Backend, Began, News
from ablate.run.dask import task
from ablate.run.events import Message
from ablate.run.gpus import too_few
from ablate.run.options import RunOptions
from ablate.run.pool import HaltError, failure
from ablate.run.worker.messages import Finished, Halt, Request
from ablate.spec.command import Command
from ablate.spec.execution import Dask
from ablate.spec.model import Spec
from ablate.store.trials import TrialStore
from ablate.store.trials.layout import FOLDER, stamp, write_atomically

QUIET_SECONDS = 5.0  # with no trial running, after which the workers are looked at


class DaskBackend(Backend):
    def __init__(self, spec: Spec, store: TrialStore, options: RunOptions) -> None:
        super().__init__(spec, store, options)
        try:
            self._dask: Any = import_module("distributed")
        except ImportError:
            raise AblateError(
                "--backend dask needs the dask extra: pip install distributed"
            ) from None
        # Its faults reach us as exceptions, and would also be logged as tracebacks.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        self._settings = spec.dask or Dask.model_construct()
        self.setup["folder"] = self._settings.folder or self.setup["folder"]
        self._session = stamp()
        self._topic = f"ablate-{self._session}"
        self._futures: dict[str, tuple[Any, Request]] = {}
        self._inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._started: set[str] = set()
        self._mismatched: set[str] = set()
        self._next_look = 0.0
        # The scheduler unpickles each task and its result. Bytes let it do without ablate.
        self._run_pickled = import_module("toolz").compose(
            pickle.dumps, operator.call, pickle.loads
        )
        address = (
            options.scheduler
            or self._settings.scheduler
            or os.environ.get("DASK_SCHEDULER_ADDRESS")
        )
        if not address:
            raise AblateError("--backend dask needs --scheduler ADDRESS, or dask.scheduler.")
        try:
            self._client = self._dask.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AblateError(f"No Dask scheduler answers at {address}: {error}") from None
        try:
            self._check_workers(spec)
            if spec.stages or spec.examples:
                self._check_shared_store()
        except BaseException:
            self._client.close()
            raise
        self._client.subscribe_topic(self._topic, lambda event: self._inbox.put(event[1]))

    @staticmethod
    def usual_jobs(spec: Spec) -> int:
        return (spec.dask or Dask.model_construct()).max_jobs

    def has_room(self) -> bool:
        return len(self._futures) < self.jobs

    def submit(self, request: Request) -> None:
        arguments = self.setup, request, self.spec.gpus, self._session, self._topic
        future = self._client.submit(
            self._run_pickled,
            pickle.dumps(partial(task.run_trial, *arguments)),
            key=f"ablate-{request['trial']}{stamp()}",
            resources=self._settings.resources or None,
        )
        self._futures[request["trial"]] = future, request
        future.add_done_callback(lambda done: self._inbox.put((request["trial"], done)))

    def wait(self, timeout: float | None) -> Iterator[News]:
        try:
            news = self._inbox.get(timeout=min(QUIET_SECONDS, 60 if timeout is None else timeout))
        except queue.Empty:
            if self._client.status == "closed":
                raise HaltError("the connection to the Dask scheduler was lost") from None
            if not self._started and time.monotonic() >= self._next_look and not self._offers():
                self._next_look = time.monotonic() + 600
                yield Message(f"Waiting for a Dask worker{self._with_resources()} to join.")
            return
        if isinstance(news, dict) and "log" in news:
            self._copy_log(news["name"], news["at"], news["log"])
        trial = news.get("trial") if isinstance(news, dict) else news[0]
        if trial not in self._futures:
            return
        if trial not in self._started:
            self._started.add(trial)
            yield Began(trial)
        has_ended = isinstance(news, tuple) and news[1].key == self._futures[trial][0].key
        if has_ended and (finished := self._collect(*self._futures.pop(trial))):
            self._started.discard(trial)
            yield finished

    def reload(self) -> None:
        with suppress(OSError, RuntimeError):
            self._client.run(task.release, self._session, on_error="ignore")
        self._session = stamp()

    def abandon(self) -> None:
        if self._futures and self._client.status == "running":
            self._client.cancel([future for future, _ in self._futures.values()])
        self._futures.clear()
        self._started.clear()

    def close(self) -> None:
        self.abandon()
        if self._client.status == "running":
            self.reload()
        self._client.close()

    def _check_workers(self, spec: Spec) -> None:
        """Fail before any trial runs. Each record is then checked against all that it used."""
        words = Command.parse(spec.command).words[1:] if spec.command else []
        named = [(spec.entry or "").rpartition(":")[0], *words]
        files = [
            n for n in named if not Path(n).is_absolute() and (spec.folder / n[:200]).is_file()
        ]
        ours = task.describe(str(spec.folder), files)
        try:
            workers = self._client.run(task.describe, self.setup["folder"], files)
        except Exception as error:
            raise AblateError(f"The Dask workers need ablate installed: {error}") from None
        for worker, theirs in workers.items():
            if differing := [name for name in ours if theirs.get(name) != ours[name]]:
                raise AblateError(
                    f"The Dask worker {worker} differs from this machine in: {listed(differing)}. "
                    f"Copy the project to {self.setup['folder']} there, or set dask.folder."
                )
        offers = self._offers()
        if workers and not offers:
            raise AblateError(
                f"There is no Dask worker{self._with_resources()}. "
                "Start one with `dask worker --resources`, or change dask.resources."
            )
        if spec.gpus and (short := [worker for worker, has in offers.items() if not has]):
            raise AblateError(f"On the Dask worker {short[0]}, {too_few(spec.gpus)}")

    def _offers(self) -> dict[str, bool]:
        """The workers that may get a trial, and whether each has its GPUs."""
        offers = {}
        with suppress(OSError, RuntimeError):
            asked = self._settings.resources, self.spec.gpus
            offers = self._client.run(task.offer, *asked, on_error="ignore")
        return {worker: has for worker, has in offers.items() if has is not None}

    def _with_resources(self) -> str:
        amounts = [f"{name}={amount:g}" for name, amount in self._settings.resources.items()]
        return f" with {listed(amounts)}" if amounts else ""

    def _check_shared_store(self) -> None:
        self.store.layout.prepare()
        mark = self.store.root / self._topic
        mark.touch()
        try:
            seen = self._client.run(os.path.exists, f"{self.setup['folder']}/{FOLDER}/{mark.name}")
        finally:
            mark.unlink()
        if apart := [worker for worker, is_there in seen.items() if not is_there]:
            raise AblateError(
                f"{'Examples' if self.spec.examples else 'Stages'} need a disk that all workers "
                f"share with this machine, and {apart[0]} "
                f"doesn't see {self.store.root}. Put the project on such a disk."
            )

    def _collect(self, future: Any, request: Request) -> Finished | None:
        """None if the trial had to be submitted again."""
        try:
            result: task.Result | Halt = pickle.loads(future.result())
        except self._dask.KilledWorker:
            lost = failure(request, "several Dask workers died while running it")
            result = task.Result(Finished(lost))
        except Exception as error:
            raise HaltError(
                f"Dask could not run a trial: {type(error).__name__}: {error}"
            ) from None
        if isinstance(result, Halt):
            raise HaltError(f"on a Dask worker, {result.reason}")
        attempt = result.finished.attempt
        self._copy_log(attempt.name, result.log_start, result.log)
        for name, content in result.kept.items():
            write_atomically(f"{self.store.layout.kept(attempt.name)}/{name}", content)
        if result.version:
            code = self.store.layout.save_version(result.version)
            if not attempt.error and (change := self.store.change_since(code)):
                # Once, it may be an edit that a warm worker had not seen.
                if request["trial"] in self._mismatched:
                    raise HaltError(f"a Dask worker differs from this machine, where {change}")
                self._mismatched.add(request["trial"])
                self.reload()
                self.submit(request)
                return None
        self.store.layout.save_attempt(attempt)
        return result.finished

    def _copy_log(self, name: str, start: int, piece: bytes) -> None:
        """Written in place, which changes nothing if the worker shares this disk."""
        if piece:
            log = Path(f"{self.store.layout.attempt(name)}.log")
            log.parent.mkdir(parents=True, exist_ok=True)
            log.touch()
            with log.open("r+b") as file:
                file.seek(start)
                file.write(piece)
