"""Curves from the command line, on small scripts and on real training libraries."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

YIELDS = """
    def run(cfg, seed):
        for step in range(5000):
            yield {"step": step, "acc": step % 4000 + cfg["a"] + seed, "loss": abs(step - 10)}
"""
LIGHTNING = """
    import sys, lightning, torch
    from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)
        def training_step(self, batch, _):
            self.log("train_loss", loss := self.layer(batch).square().mean())
            return loss
        def validation_step(self, batch, _):
            self.log("val_loss", [3.0, 1.0, 2.0][self.current_epoch])
            self.log("val_acc", [0.125, 0.5, 0.25][self.current_epoch] + int(sys.argv[1]))
        def test_step(self, batch, _):
            self.log("test_acc", 0.75)
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    data = torch.utils.data.DataLoader(torch.ones(8, 1), batch_size=2)
    loggers = [CSVLogger(sys.argv[3]), TensorBoardLogger("runs")]
    trainer = lightning.Trainer(max_epochs=3, logger=loggers, log_every_n_steps=3)
    trainer.fit(model := Model(), data, data)
    trainer.test(model, data)
"""
TRAINER = """
    import sys, torch, transformers

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            return {"loss": (super().forward(x) - labels).square().mean(), "logits": x}

    scores = iter([0.125, 0.5, 0.25])
    data = [{"x": torch.ones(1), "labels": torch.ones(1)}] * 8
    arguments = transformers.TrainingArguments(
        sys.argv[3], eval_strategy="epoch", logging_steps=2, report_to="tensorboard", use_cpu=True
    )
    trainer = transformers.Trainer(
        Model(1, 1), arguments, train_dataset=data, eval_dataset=data,
        compute_metrics=lambda _: {"acc": next(scores) + int(sys.argv[1])},
    )
    trainer.train()
    trainer.save_state()
"""
EPISODES = """
    import random, sys
    from tensorboard.summary import Writer

    writer, step, draw = Writer(f"runs/{random.random()}"), 0, random.Random(sys.argv[2])
    for episode in range(20):
        step += draw.randrange(1, 50)
        writer.add_scalar("charts/episodic_return", episode + int(sys.argv[1]), step)
    writer.close()
"""


def define(workspace, **fields):
    fields = {"components": {"a": {"with": 1, "without": 0}}, "seeds": 2} | fields
    if "entry" not in fields:
        fields["command"] = [sys.executable, "t.py", "{a}", "{seed}", "{trial_dir}"]
    workspace.write("study.yaml", json.dumps(fields))


def means(workspace, *, is_first=False, **fields):
    define(workspace, **fields)
    assert ("Running" in workspace.ablate("run").stderr) == is_first
    return [variant["mean"] for variant in workspace.json("report")["variants"][:2]]


def test_from_a_generator_to_a_plot(workspace):
    pytest.importorskip("matplotlib")
    workspace.write("t.py", YIELDS)
    assert means(workspace, entry="t.py:run", metric="acc", is_first=True) == [1000.5, 999.5]
    metric = {"name": "acc", "at": {"best": "loss"}}
    assert means(workspace, entry="t.py:run", metric=metric) == [11.5, 10.5]
    assert (workspace.folder / "results.json").stat().st_size < 20_000
    page = workspace.ablate("report", "--format=html").stdout
    for words in ("Learning curves", "at the best loss", "point of the curve was the last"):
        assert words in page
    assert ">without_a<" in workspace.ablate("report", "--plot=curves", "--format=svg").stdout


@pytest.mark.parametrize(
    ("fields", "source"),
    [
        ({"entry": "t.py:run"}, "def run(cfg):\n while wait(): yield {'acc': 0.625}"),
        ({}, "while wait(): print('{\"acc\": 0.625}', flush=True)"),
        (
            {"output": {"file": "m.csv"}},
            "open('m.csv', 'w').write('acc\\n0.625\\n')\nwhile wait(): pass",
        ),
    ],
)
def test_the_bar_shows_a_running_trials_value(workspace, fields, source):
    wait = "import os, time\ndef wait(): time.sleep(0.1); return not os.path.exists('go')\n"
    workspace.write("t.py", wait + source)
    define(workspace, metric="acc", cache="go", timeout=30, **fields)
    ours, theirs = pty.openpty()
    command, shown = [sys.executable, "-m", "ablate", "run", "--fail-fast"], b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, cwd=workspace.folder, stderr=theirs, env=environment) as run:
        os.close(theirs)
        with suppress(OSError):
            while b"seed 0: acc 0.625" not in shown and (chunk := os.read(ours, 4096)):
                shown += chunk
        run.kill()
    os.close(ours)
    assert b"full, seed 0: acc 0.625" in shown


@pytest.mark.slow
def test_lightning(workspace):
    pytest.importorskip("lightning")
    workspace.write("t.py", LIGHTNING)
    table, events = {"file": "{trial_dir}/**/metrics.csv"}, {"tensorboard": "runs"}
    assert means(workspace, seeds=1, metric="val_acc", output=table, is_first=True) == [1.25, 0.25]
    best = {"name": "val_acc", "at": {"best": "val_loss"}}
    for output in (table, events):
        assert means(workspace, seeds=1, metric=best, output=output) == [1.5, 0.5]
        assert means(workspace, seeds=1, metric="test_acc", output=output) == [0.75, 0.75]


@pytest.mark.slow
def test_the_hugging_face_trainer(workspace):
    pytest.importorskip("accelerate")
    workspace.write("t.py", TRAINER)
    fields = {"seeds": 1, "metric": "eval/acc", "output": {"tensorboard": "{trial_dir}"}}
    assert means(workspace, **fields, is_first=True) == [1.25, 0.25]
    assert not any("runtime" in n or "epoch" in n for n in workspace.json("report")["secondary"])
    best = {"name": "log_history.eval_acc", "goal": "maximize", "at": "best"}
    state = {"file": "{trial_dir}/trainer_state.json"}
    assert means(workspace, seeds=1, metric=best, output=state) == [1.5, 0.5]


@pytest.mark.slow
def test_episodes_that_end_at_other_steps_on_each_seed(workspace):
    pytest.importorskip("tensorboard")
    workspace.write("t.py", EPISODES)
    metric = {"name": "charts/episodic_return", "goal": "maximize", "at": {"mean_of_last": 3}}
    assert means(workspace, metric=metric, output={"tensorboard": "runs"}, is_first=True) == [
        19,
        18,
    ]
    full, without = workspace.json("report")["curves"][:2]
    assert (full["n"], full["axis"]) == (2, "step")
    assert full["means"] == pytest.approx([mean + 1 for mean in without["means"]])
