"""Sharing a machine's memory, GPUs and ports. The RAM is real, and nvidia-smi is a stand-in."""

import pytest

from ablate.run import gpus, local, packing

# Notes who runs beside it, and stays until it has been measured and `crowd` have run at once.
CROWDED = """
    import glob, os, time
    def run(cfg, seed):
        gpu, held = os.environ.get("CUDA_VISIBLE_DEVICES", "0"), b"x" * (cfg["ram"] << 20)
        open(own := f"seen/on-{gpu}-{seed}", "w").close()
        looks, most = os.path.getsize("seen/looks"), 0
        wanted = f"seen/{cfg['crowd'] if seed >= cfg['first'] else 1}"
        while not most or os.path.getsize("seen/looks") < looks + 3 or not os.path.exists(wanted):
            most = max(most, len(glob.glob("seen/on-*")))
            open(f"seen/{most}", "w").close()
            time.sleep(0.01)
        os.remove(own)
        on_demand = os.environ.get("XLA_PYTHON_CLIENT_PREALLOCATE") == "false"
        return {"accuracy": most, "on_demand": int(on_demand)}
"""
MIG = """\
GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa)
  MIG 3g.20gb     Device  0: (UUID: MIG-a0)
  MIG 3g.20gb     Device  1: (UUID: MIG-a1)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-bb)
GPU 2: NVIDIA A100-SXM4-40GB (UUID: GPU-cc)"""


@pytest.fixture
def crowded(study, monkeypatch):
    """Eight CPUs, and a count of the packer's measurements for trials to wait on."""
    looks, measure = study.write("seen/looks", ""), packing.memory_held

    def counted(processes):
        held = measure(processes)
        with looks.open("a") as file:
            file.write(".")
        return held

    monkeypatch.setattr(local, "usable_cpus", lambda: 8)
    monkeypatch.setattr(packing, "memory_held", counted)
    monkeypatch.setattr(packing, "PAUSE_PER_SECOND_SPENT", 1)
    for name in ("CUDA_VISIBLE_DEVICES", *gpus.ON_DEMAND):
        monkeypatch.delenv(name, raising=False)
    study.fields = {"jobs": "auto", "cache": ["seen"], "timeout": 90}
    return study


def gpus_of_10_gb(stand_in, study, count, each=2000, mode="Default"):
    """Others hold 1,000 MiB of each, and a running trial so much."""
    script = f"""
        for i in $(seq 0 {count - 1}); do
            used=$((1000 + {each} * $(ls {study.folder}/seen | grep -c ^on-$i-)))
            if [ $1 = -L ]; then echo "GPU $i: NVIDIA T (UUID: GPU-$i)"
            else echo "$i, GPU-$i, $used, $((10000 - used)), {mode}"; fi
        done
    """
    stand_in("nvidia-smi", script)


def test_auto_runs_as_many_as_fit_in_ram(crowded, stand_in, monkeypatch):
    stand_in("nvidia-smi", "exit 9")
    held = []  # as on a machine with 460 MiB free
    measure = packing.memory_held
    monkeypatch.setattr(packing, "memory_held", lambda p: held.append(measure(p)) or held[-1])
    monkeypatch.setattr(packing, "free_memory", lambda: (460 << 20) - held[-1])
    crowded.define(CROWDED)
    crowds = crowded.values(crowded.trials({"ram": 100, "crowd": 3, "first": 1}, seeds=8))
    assert crowds[0] == 1
    assert max(crowds) == 3
    assert any("Running 3 at a time" in text for text in crowded.said)


def test_long_trials_do_not_wait_for_the_first_to_end(crowded, monkeypatch):
    monkeypatch.setattr(packing, "SETTLING_SECONDS", 0.3)
    crowded.define(CROWDED)
    assert max(crowded.values(crowded.trials({"ram": 0, "crowd": 3, "first": 0}, seeds=3))) == 3


@pytest.mark.parametrize(("count", "fields"), [(1, {}), (1, {"gpus": 1}), (2, {"gpus": 1})])
def test_auto_packs_gpus_by_what_trials_took(crowded, stand_in, monkeypatch, count, fields):
    gpus_of_10_gb(stand_in, crowded, count)
    crowded.define(CROWDED, **fields)
    config = {"ram": 0, "crowd": 3 * count, "first": count}
    records = crowded.run(crowded.trials(config, seeds=8 * count))
    assert max(record.metrics["accuracy"] for record in records) == 3 * count
    assert all(record.metrics["on_demand"] for record in records)


@pytest.mark.parametrize(
    ("each", "mode"), [(6000, "Default"), (0, "Default"), (100, "Exclusive_Process")]
)
def test_a_gpu_that_is_not_known_to_hold_two_runs_one(crowded, stand_in, each, mode):
    gpus_of_10_gb(stand_in, crowded, 1, each, mode)
    crowded.define(CROWDED.replace("looks + 3", "looks + 3 * cfg['measured']"), gpus=1)
    config = {"ram": 0, "crowd": 1, "first": 0, "measured": mode == "Default"}
    assert max(crowded.values(crowded.trials(config, seeds=3))) == 1


def test_mig_instances_are_gpus_of_their_own(stand_in, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    rows = "0, GPU-aa, [N/A], [N/A], Default\n1, GPU-bb, 1, 2, Default"
    stand_in("nvidia-smi", f"if [ $1 = -L ]; then echo '{MIG}'; else echo '{rows}'; fi")
    assert gpus.gpu_slots(1) == ["MIG-a0", "MIG-a1", "1", "2"]
    assert gpus.gpu_slots(2) == ["1,2"]
    assert gpus.memory_of(["MIG-a0", "0", "GPU-b"]) == {"GPU-b": (1 << 20, 2 << 20)}


def test_the_users_choice_of_preallocation_stays(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "true")
    assert "XLA_PYTHON_CLIENT_PREALLOCATE" not in gpus.variables_for("0", is_shared=True)


@pytest.mark.parametrize(
    "fault",
    ["os.kill(os.getpid(), 9)", "bytes(2**60)", "raise RuntimeError('CUDA out of memory.')"],
)
def test_a_trial_that_runs_out_of_memory_beside_others_runs_again_alone(study, fault):
    source = f"""
        import os, time
        def run(cfg, seed):
            with open("calls.txt", "a") as file:
                print("start", seed, file=file, flush=True)
                if seed == 2 or (seed == 0 and not os.path.exists("tried")):
                    os.makedirs("tried", exist_ok=True)
                    {fault}
                time.sleep(0.1)
                print("end", seed, file=file)
            return seed
    """
    study.define(source)
    trials = study.trials(seeds=3)
    first, second = study.run(trials[:2], jobs=2)
    assert (first.error, second.error) == (None, None)
    assert study.lines("calls.txt")[-2:] == ["start 0", "end 0"]
    assert study.look_up(trials[0]).state == "ok"
    assert study.run(trials[2:], jobs=2)[0].error  # alone, it is the trial's own failure
    assert study.lines("calls.txt").count("start 2") == 1


def test_trials_that_run_at_once_get_different_ports_for_torchrun(study):
    source = """
        import os, socket, time
        def run(cfg, seed):
            port = int(os.environ["PET_MASTER_PORT"])
            with socket.create_server(("127.0.0.1", port)):
                open(f"seen/{seed}", "w").close()
                while len(os.listdir("seen")) < 3:
                    time.sleep(0.02)
            return port
    """
    study.write("seen/looks", "")
    study.define(source, cache=["seen"], timeout=90)
    trials = study.trials(seeds=2)
    assert len(set(study.values(trials, jobs=2))) == 2
    assert study.look_up(trials[0]).state == "ok"


@pytest.mark.slow
def test_torchrun_reads_that_port(study):
    pytest.importorskip("torch")
    study.define("""
        from torch.distributed.run import parse_args
        def run(cfg): return parse_args(["train.py"]).master_port
    """)
    assert study.values(study.trials()) != [29500]
