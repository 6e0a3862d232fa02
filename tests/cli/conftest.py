import pytest

TRAIN = """
    import random

    def evaluate(cfg, seed):
        noise = random.Random(f"{seed} {sorted(cfg.items())}").gauss(0, 0.001)
        worth = {"a": 0.2, "b": 0.1, "c": -0.05, "d": 0.02}
        return {"accuracy": 0.5 + sum(worth.get(k, 0) for k in cfg if cfg[k] is True) + noise}
"""


@pytest.fixture
def study(workspace):
    """Writes study.yaml from the given lines, beside a function with planted effects."""
    workspace.write("train.py", TRAIN)

    def write(*lines, components="[a, b, c]", margin=0.01):
        head = ["entry: train.py:evaluate", f"metric: {{name: accuracy, margin: {margin}}}"]
        workspace.write("study.yaml", "\n".join([*head, f"components: {components}", *lines]))

    return write
