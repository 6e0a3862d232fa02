"""One way of running a workload, in a process of its own: `overhead_peers.py PEER TRIALS JOBS`.

It runs in a folder whose `work.py` has `run(cfg, seed)`. `overhead.py` starts and times it.
"""

import os
import subprocess
import sys

sys.path.insert(0, "")


def call(seed):
    import work

    return work.run({"a": True}, seed)


def loop(trials, jobs):
    for seed in range(trials):
        call(seed)


def process_each(trials, jobs):
    for seed in range(trials):
        code = f"import work; work.run({{'a': True}}, {seed})"
        subprocess.run([sys.executable, "-c", code], check=True)


def bare_workers(trials, jobs):
    os.environ["OMP_NUM_THREADS"] = "1"
    __import__("work")
    for job in range(jobs):
        if os.fork() == 0:
            for seed in range(job, trials, jobs):
                call(seed)
            os._exit(0)
    assert not any(os.wait()[1] for _ in range(jobs))


def fork_loop(trials, jobs):
    __import__("work")
    for seed in range(trials):
        if os.fork() == 0:
            call(seed)
            os._exit(0)
        assert os.wait()[1] == 0


def joblib(trials, jobs):
    import work
    from joblib import Parallel, delayed

    Parallel(jobs)(delayed(work.run)({"a": True}, seed) for seed in range(trials))


def optuna_journal(trials, jobs):
    import optuna
    from optuna.storages.journal import JournalFileBackend, JournalStorage

    study = optuna.create_study(
        storage=JournalStorage(JournalFileBackend("journal.log")),
        sampler=optuna.samplers.RandomSampler(),
    )
    study.optimize(lambda trial: call(trial.suggest_int("seed", 0, trials)), n_trials=trials)


def hydra_joblib(trials, jobs):
    sweep = ["hydra/launcher=joblib", f"hydra.launcher.n_jobs={jobs}", f"+seed=range({trials})"]
    subprocess.run([sys.executable, "hydra_app.py", "--multirun", *sweep], check=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]), int(sys.argv[3]))
