import subprocess
import sys

import pytest

from ablate.run.worker.failure import cause_in

RAISED = 'Traceback (most recent call last):\n  File "t.py", line 1\n    f()\n'
HYDRA = """
import hydra
@hydra.main(version_base=None)
def main(cfg):
    {}
main()
"""


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (f"{RAISED}ValueError: x\nwandb: Find logs at: y\n", "ValueError: x"),
        (f"{RAISED}KeyError: 1\n\nDuring handling\n\n{RAISED}Oops: y\nmore\n", "Oops: y"),
        (f"{RAISED}KeyError: 1\nException ignored in: f\n{RAISED}OSError: z\n", "KeyError: 1"),
        (
            "".join(f"[rank1]: {line}\n" for line in f"{RAISED}KeyError: 1".splitlines())
            + f"{RAISED}torch.ChildFailedError: \n=====\n",
            "KeyError: 1",
        ),
        (
            f"{RAISED}ImportError: caught\nt.py: error: no such option",
            "t.py: error: no such option",
        ),
        ("Error: bad\n    at main (t.js:1)\nNode.js v20\n", "Error: bad"),
        ("one\noops\n", "oops"),
    ],
)
def test_the_cause(output, cause):
    assert cause_in(output) == cause


@pytest.mark.parametrize(
    ("body", "words", "cause"),
    [
        ("raise ValueError('bad rate')", [], "ValueError: bad rate"),
        ("hydra.utils.instantiate({'_target_': 'math.sqrt', '_args_': [-1]})", [], "domain error"),
        ("pass", ["lr=1"], "Could not override 'lr'"),
    ],
)
def test_under_hydra(workspace, body, words, cause, hydra):
    command = [sys.executable, workspace.write("app.py", HYDRA.format(body)), *words]
    done = subprocess.run(command, cwd=workspace.folder, capture_output=True, text=True)
    assert cause in cause_in(done.stderr)
    assert "HYDRA_FULL_ERROR" not in cause_in(done.stderr)
