"""A real Dask whose scheduler lacks ablate, and whose two workers see the same two GPUs."""

import os
import subprocess
import sys
import time

import pytest

from ablate.errors import AblateError
from ablate.run.dask import backend

pytestmark = pytest.mark.cluster

LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
WITHOUT_ABLATE = "import sys; sys.modules['ablate'] = None; "
START = "from distributed.cli.dask_{} import main; main()"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    folder, started = tmp_path_factory.mktemp("dask"), []
    own = {"CUDA_VISIBLE_DEVICES": "GPU-a,GPU-b", "TMPDIR": str(folder), "SIZE": "large"}

    def start(code, *options):
        command = [sys.executable, "-c", code, *LOOPBACK, "--scheduler-file=at.json", *options]
        started.append(subprocess.Popen(command, cwd=folder, env=os.environ | own))

    try:
        start(WITHOUT_ABLATE + START.format("scheduler"), "--port=0")
        for _ in range(2):
            start(START.format("worker"), "--no-nanny", "--nthreads=2", "--resources=disk=2")
        file = str(folder / "at.json")
        with distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture
def study(study, cluster):
    study.options = {"backend": "dask", "scheduler": cluster}
    return study


def test_each_running_trial_has_a_gpu_of_its_own(study):
    source = """
        import os, time
        def run(cfg, seed):
            gpu = os.environ["CUDA_VISIBLE_DEVICES"]
            os.mkdir(f"seen/holds-{gpu}")
            os.makedirs(f"seen/had-{gpu}", exist_ok=True)
            while not (os.path.exists("seen/had-GPU-a") and os.path.exists("seen/had-GPU-b")):
                time.sleep(0.02)
            time.sleep(0.2)
            os.rmdir(f"seen/holds-{gpu}")
            return ["GPU-a", "GPU-b"].index(gpu)
    """
    (study.folder / "seen").mkdir()
    study.define(source, gpus=1, cache=["seen"], timeout=90, dask={"resources": {"disk": 1}})
    assert set(study.values(study.trials(seeds=6))) == {0, 1}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"dask": {"resources": {"GPU": 1}}}, "no Dask worker with GPU=1"),
        ({"dask": {"resources": {"disk": 3}}}, "no Dask worker with disk=3"),
        ({"gpus": 3}, "needs 3 GPUs"),
    ],
)
def test_what_no_worker_has_is_refused(study, fields, cause):
    study.define("def run(cfg): return 1", **fields)
    with pytest.raises(AblateError, match=cause):
        study.run(study.trials())


def test_a_wait_for_workers_is_explained(study, monkeypatch):
    monkeypatch.setattr(backend, "QUIET_SECONDS", 0.1)
    monkeypatch.setattr(backend.DaskBackend, "_check_workers", lambda *_: None)  # it left since
    study.define("def run(cfg): return 1", dask={"resources": {"GPU": 1}})
    while not study.said:
        study.run(study.trials(), deadline=time.monotonic() + 1)
    assert study.said == ["Waiting for a Dask worker with GPU=1 to join."]


def test_a_variable_that_differs_on_the_workers_stops_the_run(study, monkeypatch):
    study.define("import os\ndef run(cfg): return len(os.environ.get('SIZE', ''))")
    monkeypatch.setenv("SIZE", "small")
    assert study.run(study.trials()) == [None]
    assert "the variable SIZE" in study.halted
    monkeypatch.setenv("SIZE", "large")
    study.define()
    assert study.values(study.trials()) == [5]
