"""In a real Jupyter kernel."""

import textwrap

import pytest
from jupyter_client import KernelManager

SETUP = """
import ablate, asyncio, random, time
spec = {"metric": "accuracy", "components": ["a", "<b>"], "design": [], "seeds": 4}

def score(cfg, seed):
    return 0.5 + 0.1 * cfg["a"] + random.Random(f"{cfg}{seed}").gauss(0, 0.001)

async def later(cfg, seed):
    await asyncio.sleep(0)
    return score(cfg, seed)
"""


@pytest.fixture(scope="module")
def cell(tmp_path_factory):
    """Runs code, and gives its last value by type. Printing "stuck" gets it interrupted."""
    folder = tmp_path_factory.mktemp("k")
    manager = KernelManager(
        transport="ipc", ip=str(folder / "k"), connection_file=str(folder / "k.json")
    )
    manager.start_kernel(cwd=folder)
    client = manager.client()

    def run(code):
        shown = {}

        def note(message):
            shown.update(message["content"].get("data", {}))
            if "stuck" in message["content"].get("text", ""):
                manager.interrupt_kernel()

        reply = client.execute_interactive(textwrap.dedent(code), output_hook=note, timeout=100)
        assert reply["content"]["status"] == "ok", "\n".join(reply["content"]["traceback"])
        return shown

    try:
        client.start_channels()
        client.wait_for_ready(100)
        run(SETUP)
        yield run
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_report_shows_as_its_table(cell):
    shown = cell("ablate.run_inline(spec, score)")
    assert shown["text/plain"].splitlines()[1].split()[:3] == ["variant", "n", "accuracy"]
    page = shown["text/html"]
    assert "<table>" in page and "a helps" in page and "without_&lt;b&gt;" in page
    assert "<b>" not in page and "body {" not in page


def test_async_functions_run_and_the_kernels_loop_survives(cell):
    shown = cell("""
        async def epochs(cfg, seed):
            yield {"accuracy": await later(cfg, seed)}

        loop = asyncio.get_running_loop()
        await asyncio.sleep(0)
        found = [ablate.run_inline(spec, f).variants[1].mean for f in (score, later, epochs)]
        await asyncio.sleep(0.01)
        len(set(found)), asyncio.get_running_loop() is loop
    """)
    assert shown["text/plain"] == "(1, True)"
    assert "a helps" in cell("ablate.run_inline(spec, later)")["text/plain"]


@pytest.mark.parametrize(
    ("kind", "wait"), [("def", "time.sleep"), ("async def", "await asyncio.sleep")]
)
def test_an_interrupt_hands_back_what_finished(cell, kind, wait):
    shown = cell(f"""
        {kind} slow(cfg, seed):
            if seed == 3:
                print("stuck", flush=True)
                {wait}(90)
            return score(cfg, seed)

        report = ablate.run_inline(spec, slow)
        trials = report.trials
        trials.ok, trials.missing, report.components[0].verdict, report.warnings[0].kind
    """)
    assert shown["text/plain"] == "(9, 3, 'helps', 'interrupted')"


def test_runs_go_to_pandas_and_load_reads_them_back(cell):
    shown = cell("""
        import pandas as pd
        report = ablate.run_inline(spec, score)
        pd.DataFrame(report.runs)[["variant", "seed", "accuracy"]].to_csv("runs.csv", index=False)
        loaded = ablate.load("runs.csv", seed="seed", margin=0.01)
        type(loaded) is type(report), len(loaded.runs), [v.verdict for v in loaded.variants[1:]]
    """)
    assert shown["text/plain"] == "(True, 12, ['worse', 'negligible'])"


@pytest.mark.parametrize(
    "more", [{"seeds": {"max": 30}}, {"tune": {"over": {"lr": [1, 2]}, "by": "accuracy"}}]
)
def test_an_interrupt_ends_the_rounds(cell, more):
    shown = cell(f"""
        calls = iter(range(10))

        def impatient(cfg, seed):
            if next(calls, None) is None:
                raise KeyboardInterrupt
            return score(cfg, seed)

        report = ablate.run_inline(spec | {more}, impatient)
        report.trials.ok, report.trials.missing > 0
    """)
    assert shown["text/plain"] == f"({4 if 'tune' in more else 10}, True)"
