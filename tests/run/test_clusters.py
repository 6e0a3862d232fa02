import subprocess
import time

import psutil
import pytest

from ablate.errors import AblateError
from ablate.run.slurm.batches import all_jobs, job_states, stored_batches
from ablate.run.slurm.scheduler import sbatch_options
from ablate.study.activity import active_trials

HELD = """
    import os, time
    def run(cfg, seed):
        with open("calls.txt", "a") as file:
            print(os.getpid(), file=file)
        while not os.path.exists("go"):
            time.sleep(0.02)
        return seed + cfg["a"]
"""
TWO_TRIALS = {"seeds": 1, "design": "leave_one_out"}


def jobs_of(study):
    return list(job_states(all_jobs(stored_batches(study.store.layout))).values())


def assert_complete(study):
    assert sorted(run["metrics"]["accuracy"] for run in study.results()["runs"]) == [0, 1]


def test_resources_become_sbatch_options(study):
    slurm = {"partition": "gpu", "memory": "16 GiB", "time": "1h30s", "options": ["--qos=long"]}
    study.define(HELD, gpus=2, slurm=slurm)
    expected = ["--partition=gpu", "--gres=gpu:2", "--mem=16G", "--time=61", "--qos=long"]
    assert sbatch_options(study.spec) == expected


@pytest.mark.cluster
class TestSlurm:
    def test_arrays_are_split_and_the_queue_is_capped(self, on_slurm):
        on_slurm.define("def run(cfg, seed): return seed", slurm={"max_jobs": 6})
        assert on_slurm.values(on_slurm.trials(seeds=30)) == list(range(30))
        assert [len(batch.packs) for batch in stored_batches(on_slurm.store.layout)] == [4, 2]

    def test_reattaching_submits_nothing(self, on_slurm):
        on_slurm.define(HELD, **TWO_TRIALS)
        first = on_slurm.launch()
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 2)
        first.terminate()
        assert first.wait() == 130
        assert len(active_trials(on_slurm.store)) == 2
        second = on_slurm.launch()
        on_slurm.until(lambda: "Reattached to 2 Slurm jobs." in on_slurm.lines("driver1.txt"))
        on_slurm.write("go", "")
        assert second.wait() == 0
        assert len(on_slurm.lines("calls.txt")) == len(jobs_of(on_slurm)) == 2
        assert_complete(on_slurm)

    def test_a_cancelled_job_is_submitted_again(self, on_slurm):
        on_slurm.define(HELD, **TWO_TRIALS)
        driver = on_slurm.launch()
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 2)
        subprocess.run(["scancel", jobs_of(on_slurm)[0].id], check=True)
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 3)
        on_slurm.write("go", "")
        assert driver.wait() == 0
        assert "was cancelled" in "".join(on_slurm.lines("driver0.txt"))
        assert_complete(on_slurm)

    def test_jobs_that_waited_through_an_edit_record_the_code_that_they_ran(self, on_slurm):
        on_slurm.define("def run(cfg): return 50", slurm={"options": ["--hold"]}, **TWO_TRIALS)
        driver = on_slurm.launch()
        on_slurm.until(lambda: len(jobs_of(on_slurm)) == 2)
        on_slurm.write("model.py", "def run(cfg): return cfg['a']")
        for job in jobs_of(on_slurm):
            subprocess.run(["scontrol", "release", job.id], check=True)
        assert driver.wait() == 0
        assert_complete(on_slurm)

    def test_a_job_that_fails_under_a_trial_is_submitted_again(self, on_slurm):
        on_slurm.define(HELD, slurm={"max_jobs": 1}, **TWO_TRIALS)
        driver = on_slurm.launch()
        trial = psutil.Process(int(on_slurm.until(lambda: on_slurm.lines("calls.txt"))[0]))
        next(p for p in trial.parents() if "ablate.run.slurm.job" in p.cmdline()).kill()
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 2)
        on_slurm.write("go", "")
        assert driver.wait() == 0
        assert "failed. Submitting 2 trials again" in "".join(on_slurm.lines("driver0.txt"))
        assert_complete(on_slurm)

    def test_a_requeued_job_carries_on(self, on_slurm):
        on_slurm.define(HELD, slurm={"max_jobs": 1}, **TWO_TRIALS)
        driver = on_slurm.launch()
        on_slurm.until(lambda: on_slurm.lines("calls.txt"))
        (job,) = jobs_of(on_slurm)
        subprocess.run(["scontrol", "requeue", job.id], check=True)
        on_slurm.until(lambda: jobs_of(on_slurm)[0].state == "PENDING")
        on_slurm.write("go", "")
        time.sleep(1.1)  # Slurm refuses to start a job in the second in which it killed it
        subprocess.run(["scontrol", "update", f"JobId={job.id}", "StartTime=now"], check=True)
        assert driver.wait() == 0
        assert len(jobs_of(on_slurm)) == 1
        assert_complete(on_slurm)

    def test_ablate_cancel_stops_the_jobs_and_the_run(self, on_slurm):
        on_slurm.define(HELD, **TWO_TRIALS)
        driver = on_slurm.launch()
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 2)
        assert "Cancelled 2 jobs" in on_slurm.ablate("cancel", "study.yaml").stderr
        assert driver.wait() == 3
        on_slurm.until(lambda: not active_trials(on_slurm.store))

    def test_a_job_that_cannot_start_is_explained(self, on_slurm):
        on_slurm.define(HELD, slurm={"setup": ["no_such_program"]})
        assert on_slurm.run(on_slurm.trials()) == [None]
        assert "no_such_program: command not found" in on_slurm.halted
        on_slurm.define(HELD, slurm={"time": "9h"})
        on_slurm.run(on_slurm.trials({"other": 1}))
        assert "can never start" in on_slurm.halted
        on_slurm.define(HELD, slurm={"partition": "nowhere"})
        with pytest.raises(AblateError, match="partition"):
            on_slurm.run(on_slurm.trials({"other": 2}))

    def test_a_time_limit_is_explained(self, on_slurm):
        on_slurm.define(HELD, **TWO_TRIALS)
        driver = on_slurm.launch()
        on_slurm.until(lambda: len(on_slurm.lines("calls.txt")) == 2)
        for job in jobs_of(on_slurm):
            subprocess.run(["scontrol", "update", f"JobId={job.id}", "EndTime=now+2"], check=True)
        assert driver.wait() == 3
        assert all("Raise slurm.time" in run["error"] for run in on_slurm.results()["runs"])


@pytest.mark.cluster
@pytest.mark.slow
@pytest.mark.versions
class TestDask:
    def test_a_killed_worker_costs_nothing(self, on_dask, dask_cluster):
        on_dask.define(HELD, **TWO_TRIALS)
        driver = on_dask.launch()
        on_dask.until(lambda: len(on_dask.lines("calls.txt")) == 2)
        first = [int(pid) for pid in on_dask.lines("calls.txt")]
        psutil.Process(dask_cluster.workers[0].pid).kill()
        on_dask.until(lambda: not any(map(psutil.pid_exists, first)))
        on_dask.write("go", "")
        assert driver.wait() == 0
        assert_complete(on_dask)

    def test_workers_need_no_shared_disk_but_the_same_code(self, on_dask, tmp_path_factory):
        remote = tmp_path_factory.mktemp("remote")
        files = {"model.py": "import helper\ndef run(cfg): print('hi'); return helper.X"}
        for name, text in (files | {"helper.py": "X = 1"}).items():
            on_dask.write(name, text)
            (remote / name).write_text(text)
        on_dask.define(dask={"folder": str(remote)})
        first, second = on_dask.trials(seeds=2)
        assert on_dask.values([first]) == [1]
        assert on_dask.look_up(first).state == "ok"
        assert on_dask.store.log_of(first).read_text() == "hi\n"
        (remote / "helper.py").write_text("X = 2")
        assert on_dask.run([second]) == [None]
        assert "helper.py" in on_dask.halted
        (remote / "model.py").write_text("def run(cfg): return 3")
        with pytest.raises(AblateError, match=r"model\.py"):
            on_dask.run([second])
