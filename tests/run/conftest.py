import json
import os
import shutil
import subprocess
import sys
import textwrap
import time

import psutil
import pytest

from ablate.plan.trial import TrialMaker
from ablate.run.events import Ended, Message
from ablate.run.options import RunOptions
from ablate.run.runner import Runner
from ablate.run.slurm.scheduler import cancel
from ablate.spec.load import load_spec
from ablate.store.trials import TrialStore

SIGNALS = ("go", "calls.txt", "tried", "has_read")  # between a test and its trials


class Study:
    """A spec in a user's folder, run through the real runner."""

    def __init__(self, workspace):
        self.folder, self.write, self.ablate = workspace.folder, workspace.write, workspace.ablate
        self.results = workspace.results
        self.options, self.fields = {}, {}
        self.said, self.ended, self.drivers = [], [], []

    def define(self, source=None, **fields):
        if source:
            self.write("model.py", source)
        spec = {"metric": "accuracy", "components": ["a"], **self.fields, **fields}
        signals = [name for name in SIGNALS if f'"{name}"' in (source or "")]
        spec["cache"] = [*spec.get("cache", []), *signals]
        if "command" not in spec:
            spec.setdefault("entry", "model.py:run")
        self.spec = load_spec(self.write("study.yaml", json.dumps(spec)))
        self.store = TrialStore(self.spec)

    def trials(self, *configs, seeds=1):
        makers = [TrialMaker(self.spec, f"v{i}", c) for i, c in enumerate(configs or [{}])]
        return [maker.trial(seed) for seed in range(seeds) for maker in makers]

    def run(self, trials, deadline=None, **options):
        runner, records = Runner(self.spec, self.store, RunOptions(**self.options | options)), {}
        try:
            for event in runner.run(trials, deadline):
                if isinstance(event, Ended):
                    records[event.trial.id] = event.record
                    self.ended.append(event.trial.id)
                elif isinstance(event, Message):
                    self.said.append(event.text)
        finally:
            self.halted, self.advice = runner.halted, runner.close()
        return [records.get(trial.id) for trial in trials]

    def values(self, trials, **options):
        records = self.run(trials, **options)
        assert [record.error for record in records] == [None] * len(trials), records
        return [record.metrics["accuracy"] for record in records]

    def look_up(self, trial):
        return TrialStore(self.spec).look_up([trial])[trial.id]

    def launch(self, *arguments, **options):
        flags = [f"--{name}={value}" for name, value in self.options.items()]
        command = [sys.executable, "-m", "ablate", "run", "study.yaml", *flags, *arguments]
        with (self.folder / f"driver{len(self.drivers)}.txt").open("w") as output:
            driver = subprocess.Popen(
                command, cwd=self.folder, stdout=output, stderr=output, **options
            )
        self.drivers.append(driver)
        return driver

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def processes(self):
        """All that run in the study's folder."""
        found = psutil.process_iter(["cwd", "status"])
        return [p for p in found if p.info["cwd"] == str(self.folder) and p.pid != os.getpid()]

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 90
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return result


@pytest.fixture
def study(workspace, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)  # a local Dask cluster sets it
    study = Study(workspace)
    yield study
    for driver in study.drivers:
        driver.kill()
        driver.wait()


@pytest.fixture
def stand_in(tmp_path_factory, monkeypatch):
    """Puts a script first on PATH. $real is the program that it hides, and $here a folder."""
    folder, path = tmp_path_factory.mktemp("bin"), os.environ["PATH"]
    monkeypatch.setenv("PATH", f"{folder}:{path}")

    def write(name, script):
        head = f"#!/bin/bash\nreal={shutil.which(name, path=path)} here={folder}\n"
        (folder / name).write_text(head + textwrap.dedent(script))
        (folder / name).chmod(0o755)
        return folder

    return write


@pytest.fixture(scope="session")
def dask_cluster():
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    # Without an address of its own, the scheduler would listen on port 8787 of every interface.
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


@pytest.fixture
def on_dask(dask_cluster, study):
    study.options = {"backend": "dask", "scheduler": dask_cluster.scheduler_address}
    return study


@pytest.fixture
def on_slurm(study):
    if not os.environ.get("SLURM_CONF"):
        pytest.skip("SLURM_CONF is not set; .ci/slurm starts a Slurm to test on")
    study.options = {"backend": "slurm"}
    study.fields = {"slurm": {"max_jobs": 2}}
    yield study
    cancel(study.store)


@pytest.fixture(
    params=[
        "study",
        pytest.param("on_slurm", marks=pytest.mark.cluster),
        pytest.param(
            "on_dask", marks=[pytest.mark.cluster, pytest.mark.slow, pytest.mark.versions]
        ),
    ]
)
def anywhere(request):
    return request.getfixturevalue(request.param)
