"""A real Slurm, with scripts in front of its commands for what one node can't show."""

import os
import shutil
import subprocess
import time

import pytest

from ablate.run.slurm import backend, submitter
from ablate.run.slurm.batches import all_jobs, job_states, stored_batches
from ablate.run.slurm.scheduler import cancel, remove_ended
from ablate.store.trials.layout import Layout

pytestmark = pytest.mark.cluster

COUNTED = """
    def run(cfg, seed):
        with open("calls.txt", "a") as file:
            print(seed, file=file)
        return seed
"""
CLEAN = {"SLURM_CONF": os.environ.get("SLURM_CONF", "")}
ON_HOLD = {"options": ["--hold"], "max_jobs": 2}
# Slurm needs a database for --clusters, so jobs of this one stand in for those of another.
ELSEWHERE = """
    [[ "$*" == *--clusters=far* ]] || exit 0
    for word; do [[ $word == --clusters=* ]] || words+=("$word"); done
    $real "${words[@]}"
"""
TIMED_OUT = "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"


def queued(study):
    listing = subprocess.check_output(["/usr/bin/squeue", "-ahr", "-o", "%Z"], env=CLEAN, text=True)
    return listing.splitlines().count(str(study.folder))


def assert_each_runs_once(study, seeds=4):
    assert study.values(study.trials(seeds=seeds)) == list(range(seeds))
    assert sorted(study.lines("calls.txt")) == [str(seed) for seed in range(seeds)]


@pytest.mark.parametrize("how", ["hidden", "variables", "clusters", "accounts"])
def test_jobs_that_a_plain_squeue_misses_are_followed(on_slurm, stand_in, monkeypatch, how):
    slurm = dict(ON_HOLD)
    if how == "hidden":  # root sees every partition
        slurm["partition"] = "hidden"
        stand_in("squeue", 'exec setpriv --reuid=65534 --regid=65534 --clear-groups $real "$@"')
    elif how == "variables":
        monkeypatch.setenv("SQUEUE_PARTITION", "hidden")
        monkeypatch.setenv("SCANCEL_STATE", "RUNNING")
    elif how == "clusters":
        slurm["options"] = ["--hold", "--clusters=far"]
        stand_in("sbatch", f"{ELSEWHERE.rstrip()} | sed 's/$/;far/'")
        for name in ("squeue", "scancel", "scontrol"):
            stand_in(name, ELSEWHERE)
    else:
        stand_in("squeue", "true")
        stand_in("sacct", "/usr/bin/squeue -h -o '%j|%i|%T|None assigned'")
    on_slurm.define(COUNTED, slurm=slurm, seeds=2, design="leave_one_out")
    for number in range(2):
        driver = on_slurm.launch()
        on_slurm.until(lambda n=number: "Waiting for" in str(on_slurm.lines(f"driver{n}.txt")))
        driver.kill()
        driver.wait()
        remove_ended(on_slurm.store)
        assert len(list(stored_batches(on_slurm.store.layout))) == 1
        assert queued(on_slurm) == 2
    assert cancel(on_slurm.store) == 2
    on_slurm.until(lambda: not queued(on_slurm))


def test_a_job_that_is_never_listed_stops_the_run(on_slurm, stand_in, monkeypatch):
    monkeypatch.setattr(backend, "PATIENCE", 1)
    stand_in("squeue", "true")
    on_slurm.define(COUNTED, slurm=ON_HOLD)
    on_slurm.run(on_slurm.trials(seeds=4))
    assert "squeue never lists it" in on_slurm.halted
    assert len(list(stored_batches(on_slurm.store.layout))) == 1
    on_slurm.until(lambda: not queued(on_slurm))


def test_jobs_that_scancel_missed_go_before_their_trials_are_submitted(on_slurm, stand_in):
    on_slurm.define(COUNTED, slurm=ON_HOLD | {"max_jobs": 1})
    stand_in("scancel", "exit 0")
    while not queued(on_slurm):
        on_slurm.run(on_slurm.trials(seeds=4), deadline=time.monotonic() + 1)
    stand_in("scancel", '$real "$@"')
    assert queued(on_slurm) == 1
    folder = stand_in("sbatch", 'squeue -h -o "%Z %r" >>$here/queue; $real "$@"')
    on_slurm.define(COUNTED)
    assert_each_runs_once(on_slurm)
    assert f"{on_slurm.folder} JobHeldUser" not in (folder / "queue").read_text()


@pytest.mark.parametrize("late", ["record", "progress"])
def test_files_that_show_late_are_waited_for(on_slurm, monkeypatch, late):
    """They stay hidden from the driver until it has twice heard that all jobs have ended."""
    polls, attempts, progress = [], Layout.attempts, backend.SlurmBackend._progress

    def states(jobs):
        found = job_states(jobs)
        polls.append(found and all(job.has_ended for job in found.values()))
        return found

    def when_due(function, nothing):
        return lambda *given: function(*given) if polls.count(True) > 2 else nothing

    monkeypatch.setattr(backend, "job_states", states)
    if late == "record":
        monkeypatch.setattr(Layout, "attempts", when_due(attempts, {}))
    else:
        monkeypatch.setattr(backend.SlurmBackend, "_progress", when_due(progress, []))
    on_slurm.define(COUNTED)
    assert_each_runs_once(on_slurm)
    assert len(all_jobs(stored_batches(on_slurm.store.layout))) == 2


@pytest.mark.parametrize("is_queued", [True, False])
def test_sbatch_timing_out(on_slurm, stand_in, monkeypatch, is_queued):
    monkeypatch.setattr(backend, "PATIENCE", 90 if is_queued else 1)
    first = '$real "$@" >/dev/null' if is_queued else "true"
    once = f"if mkdir $here/once 2>/dev/null; then {first}; {TIMED_OUT}; fi"
    folder = stand_in("sbatch", f'echo >>$here/calls; {once}; $real "$@"')
    on_slurm.define(COUNTED, slurm={"max_jobs": 1, "pack": 4})
    assert_each_runs_once(on_slurm)
    assert len((folder / "calls").read_text()) == (1 if is_queued else 2)


@pytest.mark.parametrize("full_for", [0, 4])
def test_a_submit_limit_is_kept_to(on_slurm, stand_in, monkeypatch, full_for):
    monkeypatch.setattr(submitter, "PAUSE", 0.1)
    script = f"""
        echo >>$here/calls
        if [[ "$*" != *--array=0-[01]\\ * || $(wc -l <$here/calls) -le {full_for} ]]; then
            echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1
        fi
        $real "$@"
    """
    stand_in("sbatch", script)
    on_slurm.define(COUNTED, slurm={"max_jobs": 4})
    assert_each_runs_once(on_slurm)
    assert any("the rest wait" in text for text in on_slurm.said) == bool(full_for)


def test_a_wait_for_nodes_is_explained_and_cancels_nothing(on_slurm):
    on_slurm.define(COUNTED, slurm={"options": ["--nodes=2"], "max_jobs": 1})
    driver = on_slurm.launch()
    on_slurm.until(lambda: "PartitionNodeLimit" in str(on_slurm.lines("driver0.txt")))
    (batch,) = stored_batches(on_slurm.store.layout)
    subprocess.run(["scontrol", "update", f"JobId={batch.id}", "NumNodes=1-1"], check=True)
    assert driver.wait() == 0


@pytest.mark.parametrize(
    "reason",
    ["QOSMaxWallDurationPerJobLimit", "AssocMaxGRESPerJob", "InvalidQOS", "InvalidAccount"],
)
def test_a_reason_that_never_clears_stops_the_run(on_slurm, stand_in, reason):
    stand_in("squeue", f'$real "$@" | sed s/JobHeldUser/{reason}/')
    on_slurm.define(COUNTED, slurm=ON_HOLD)
    on_slurm.run(on_slurm.trials())
    assert f"can never start: {reason}" in on_slurm.halted


def test_a_job_that_is_held_after_a_failed_launch_is_replaced(on_slurm, stand_in):
    stand_in("sbatch", 'mkdir $here/once 2>/dev/null && hold=--hold; $real $hold "$@"')
    stand_in("squeue", '$real "$@" | sed "s/JobHeldUser/launch failed requeued held/"')
    on_slurm.define(COUNTED)
    assert_each_runs_once(on_slurm)
    assert any("launch failed" in text for text in on_slurm.said)


def test_a_bad_node_is_avoided_and_stops_nothing(on_slurm, stand_in):
    """The only node plays the bad one, and then the other."""
    script = """
        echo "$*" >>$here/calls
        for word; do [[ $word == --exclude=* ]] || words+=("$word"); done
        $real "${words[@]}"
    """
    folder = stand_in("sbatch", script)
    slurm = {"setup": ["if mkdir tried; then exit 1; fi"], "options": ["--exclude=mine"]}
    on_slurm.define(COUNTED, slurm=slurm | {"max_jobs": 1})
    assert_each_runs_once(on_slurm)
    node = os.uname().nodename.partition(".")[0]
    assert (folder / "calls").read_text().endswith(f"--exclude=mine,{node}\n")


def test_threads_follow_the_cpus_of_an_exclusive_job(on_slurm, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)  # a local Dask cluster sets it
    source = "import os\ndef run(cfg): return int(os.environ['OMP_NUM_THREADS'])"
    on_slurm.define(source, slurm={"options": ["--exclusive"]})
    assert on_slurm.values(on_slurm.trials()) == [8]


def test_queued_trials_are_neither_run_here_too_nor_cancelled_from_a_copy(
    on_slurm, tmp_path_factory
):
    on_slurm.define(COUNTED, slurm=ON_HOLD, seeds=2, design="leave_one_out")
    driver = on_slurm.launch()
    on_slurm.until(lambda: queued(on_slurm) == 2)
    driver.kill()
    driver.wait()
    assert "Add --backend slurm" in on_slurm.ablate("run", code=3).stderr
    copy = shutil.copytree(on_slurm.folder, tmp_path_factory.mktemp("copy") / "project")
    assert "Cancelled 0 jobs" in on_slurm.ablate("cancel", copy / "study.yaml").stderr
    assert queued(on_slurm) == 2 and not on_slurm.lines("calls.txt")


def test_files_that_the_setup_lines_name_count(on_slurm):
    on_slurm.write("site.sh", "export GAIN=1")
    on_slurm.write("data/extra.txt", "10")
    setup = ["source site.sh && mkdir -p scratch", "cp -r data scratch", "date >> setup.log"]
    source = "import os\ndef run(cfg): return int(os.environ.get('GAIN'))"
    on_slurm.define(source, slurm={"setup": setup})
    (trial,) = on_slurm.trials()
    for name, text in (("site.sh", "export GAIN=7"), ("data/extra.txt", "2")):
        on_slurm.values([trial])
        assert on_slurm.look_up(trial).state == "ok"
        on_slurm.write(name, text)
        assert on_slurm.look_up(trial).state == "stale"
