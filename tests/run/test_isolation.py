"""Forking from a warm parent must never change a result."""

import gzip
import os
import shutil
import sys

import pytest

MODULES = {
    "mutates globals": """
        import random
        seen = []
        def run(cfg, seed):
            seen.append(seed)
            return len(seen) + random.random() + hash("text") % 7
    """,
    "keeps a file open": """
        file = open("data.txt", "rb", buffering=0)
        def run(cfg, seed): return float(file.read(1)) + seed
    """,
    "starts a thread": """
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(1)
        pool.submit(int).result()
        def run(cfg, seed): return pool.submit(float, seed).result()
    """,
    "shares memory": """
        import mmap
        shared = mmap.mmap(-1, 1)
        def run(cfg, seed):
            shared[0] += 1
            return shared[0]
    """,
    "reads its folder at import": """
        import os
        folder = os.environ.get("ABLATE_TRIAL_DIR")
        def run(cfg, seed): return folder == os.environ["ABLATE_TRIAL_DIR"]
    """,
    "imports numpy lazily": """
        def run(cfg, seed):
            import numpy
            return numpy.random.rand()
    """,
}


def values_in_every_mode(study, modes, seeds=3):
    trials, found = study.trials(seeds=seeds), []
    for step, options in modes:
        shutil.rmtree(study.store.root, ignore_errors=True)
        found.append(study.values(trials[::step], **options)[::step])
    return found


@pytest.mark.parametrize("source", MODULES.values(), ids=MODULES)
def test_values_depend_on_no_mode_or_order(study, source):
    study.write("data.txt", "123456789")
    study.define(source, timeout=60)
    modes = [(1, {"fresh_interpreters": True, "jobs": 2}), (1, {}), (-1, {"jobs": 2})]
    fresh, *forked = values_in_every_mode(study, modes)
    assert forked == [fresh, fresh]


@pytest.mark.slow
@pytest.mark.versions
def test_openmp_at_import(study, monkeypatch):
    pytest.importorskip("sklearn")
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    source = """
        import numpy
        from sklearn.cluster import KMeans
        points = numpy.arange(4000.0).reshape(-1, 2)
        KMeans(2, n_init=1).fit(points)
        def run(cfg, seed): return round(KMeans(5, n_init=1, max_iter=2).fit(points).inertia_)
    """
    study.define(source, timeout=60)
    modes = [(1, {"fresh_interpreters": True, "jobs": 2}), (-1, {})]
    fresh, forked = values_in_every_mode(study, modes, seeds=2)
    assert forked == fresh


@pytest.mark.skipif(sys.platform != "linux", reason="trials are forked only on Linux")
def test_a_safe_module_and_lazy_libraries_are_imported_once(study):
    study.define("""
        import os, sys
        pid = os.getpid()
        def run(cfg, seed):
            was_loaded = "numpy" in sys.modules
            import numpy
            return 10 * (pid != os.getpid()) + was_loaded
    """)
    assert study.values(study.trials(seeds=3)) == [10, 11, 11]


def test_a_variable_set_before_a_lazy_import_is_seen_by_it(study):
    study.define("""
        import os, sys
        def run(cfg, seed):
            if seed == 1:
                os.environ["OPENBLAS_NUM_THREADS"] = "7"
            was_loaded = "numpy" in sys.modules
            import numpy
            return was_loaded
    """)
    assert study.values(study.trials(seeds=3))[:2] == [0, 0]


@pytest.mark.slow
def test_torch_is_seeded_and_its_lazy_modules_are_preloaded(study):
    pytest.importorskip("torch")
    study.define("""
        import sys, torch
        model = torch.nn.Linear(4, 1)
        def run(cfg):
            was_loaded = "torch._dynamo" in sys.modules
            optimizer = torch.optim.Adam(model.parameters())
            model(torch.randn(8, 4)).sum().backward()
            optimizer.step()
            return {"accuracy": model(torch.randn(4)), "was_loaded": was_loaded}
    """)
    modes = [(1, {"fresh_interpreters": True, "jobs": 2}), (1, {})]
    fresh, forked = values_in_every_mode(study, modes, seeds=2)
    assert forked == fresh
    assert study.look_up(study.trials(seeds=2)[1]).record.metrics["was_loaded"] == 1


def test_an_unseeded_generator_is_not_cloned(study):
    study.define("""
        import numpy
        rng = numpy.random.default_rng()
        def run(cfg): return rng.random()
    """)
    assert len(set(study.values(study.trials(seeds=3)))) == 3


def test_a_quick_exit_flushes_files_and_runs_handlers(study):
    study.define("""
        import atexit, gzip, pathlib
        kept = []
        def run(cfg):
            kept.extend([open("plain.txt", "w"), gzip.open("packed.gz", "wt")])
            for file in kept:
                file.write("text")
            atexit.register(pathlib.Path("handled").touch)
            return 1
    """)
    study.values(study.trials())
    assert study.lines("plain.txt") == ["text"]
    assert gzip.decompress((study.folder / "packed.gz").read_bytes()) == b"text"
    assert (study.folder / "handled").exists()


@pytest.mark.parametrize("fresh", [False, True])
def test_files_named_like_standard_modules(study, fresh):
    for name in ("json", "select", "traceback", "ast"):
        study.write(f"{name}.py", "raise RuntimeError('shadowed')")
    study.write("sibling.py", "X = 4")
    study.write("random.py", "import sibling\ndef run(cfg): return sibling.X")
    study.define(entry="random.py:run")
    assert study.values(study.trials(), fresh_interpreters=fresh) == [4]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_trials_may_use_multiprocessing(study, method):
    study.define("""
        import multiprocessing
        def square(x): return x * x
        def run(cfg):
            with multiprocessing.get_context(cfg["method"]).Pool(1) as pool:
                return sum(pool.map(square, [1, 2]))
    """)
    assert study.values(study.trials({"method": method})) == [5]


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
@pytest.mark.slow
@pytest.mark.versions
def test_children_in_new_interpreters_are_seeded_apart(study, method):
    study.define("""
        import multiprocessing, random
        at_import = random.random()
        def draw(_):
            import numpy
            return at_import, random.random(), numpy.random.rand()
        def run(cfg):
            draws = []
            for _ in range(2):
                with multiprocessing.get_context(cfg["method"]).Pool(1) as pool:
                    draws += pool.map(draw, [0])
            assert len({*draws[0], *draws[1]}) == 6
            return sum(map(sum, draws))
    """)
    first, other, again, _ = study.values(
        study.trials({"method": method}, seeds=2)
        + study.trials({"method": method, "x": 1}, seeds=2)
    )
    assert first == again != other


def test_an_unguarded_script_is_pointed_out(study):
    study.define("import time\nprint('epoch 1')\ntime.sleep(1.05)\ndef run(cfg): return 1")
    study.values(study.trials(seeds=2))
    assert ["__main__" in message for message in study.said] == [True]


def test_gpu_slots_and_thread_caps(study, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-a,MIG-b")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "5")
    source = """
        import os
        gpu = os.environ["CUDA_VISIBLE_DEVICES"]
        def run(cfg):
            threads = {name: int(os.environ[f"{name}_NUM_THREADS"]) for name in ("OMP", "MKL")}
            return {"accuracy": ["GPU-a", "MIG-b", "GPU-a,MIG-b"].index(gpu), **threads}
    """
    study.define(source, gpus=0.5, jobs="auto")
    records = study.run(study.trials(seeds=4))
    assert sorted(record.metrics["accuracy"] for record in records) == [0, 0, 1, 1]
    assert records[0].metrics["OMP"] <= max(1, os.cpu_count() // 4)
    assert records[0].metrics["MKL"] == 5
    study.define(gpus=2, jobs=4)
    assert study.values(study.trials({"both": True}, seeds=2)) == [2, 2]


def test_a_seeded_random_state_at_import_keeps_the_start_warm(study):
    study.define("""
        import numpy, os
        pid, data = os.getpid(), numpy.random.RandomState(0).rand()
        def run(cfg): return pid != os.getpid()
    """)
    assert study.values(study.trials()) == [1]


@pytest.mark.parametrize(
    "draw", ["numpy.random.RandomState(None).rand()", "random.Random().random()"]
)
def test_unseeded_numbers_at_import_are_drawn_for_each_trial(study, draw):
    study.define(f"import numpy, random\nnumber = {draw}\ndef run(cfg): return number")
    assert len(set(study.values(study.trials(seeds=3)))) == 3


def test_a_cold_start_is_explained_once_with_its_cost(study):
    study.define("import time\nfile = open(__file__)\ntime.sleep(0.1)\ndef run(cfg): return 1")
    study.values(study.trials(seeds=3))
    (sentence,) = study.advice
    assert "model.py anew, which took" in sentence
    assert "leaves a file" in sentence
