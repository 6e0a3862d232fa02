from ablate.run import advice
from ablate.run.local import LocalBackend
from ablate.run.options import RunOptions
from ablate.run.resources import cgroup_quotas, cgroup_room, thread_limits, usable_cpus
from ablate.run.worker.messages import Finished
from ablate.store.trials.attempt import Attempt


def test_cgroup_quotas_of_both_versions_and_of_parents(workspace):
    workspace.write("jobs/cpu.max", "250000 100000")
    workspace.write("jobs/one/cpu.max", "max 100000")
    workspace.write("cpu,cpuacct/cpu.cfs_quota_us", "50000")
    workspace.write("cpu,cpuacct/cpu.cfs_period_us", "100000")
    assert list(cgroup_quotas(workspace.folder, "0::/jobs/one\n3:cpu,cpuacct:/\n2:memory:/")) == [
        3,
        1,
    ]


def test_room_in_cgroups_of_both_versions_counts_cached_files_as_free(workspace):
    files = {"max": 100, "current": 70, "stat": "anon 50\nactive_file 5\ninactive_file 15"}
    old = {"limit_in_bytes": 40, "usage_in_bytes": 30, "stat": "total_inactive_file 2"}
    for folder, contents in {
        "job": files,
        "job/step": files | {"max": "max"},
        "memory": old,
    }.items():
        for name, content in contents.items():
            workspace.write(f"{folder}/memory.{name}", str(content))
    assert list(cgroup_room(workspace.folder, "0::/job/step\n2:memory:/")) == [50, 12]


def test_the_users_thread_count_is_not_overridden():
    assert thread_limits({"OMP_NUM_THREADS": "8"}, 2) == {}


def test_idle_cores_suggest_jobs(study):
    study.define("def run(cfg): return 1")
    adviser = advice.Adviser(LocalBackend(study.spec, study.store, RunOptions()))
    for _ in range(2):
        adviser.observe(Finished(Attempt(wall_seconds=30, cpu_seconds=29)))
    expected = [True] if usable_cpus() > 1 else []
    assert ["--jobs" in text for text in adviser.sentences()] == expected
