"""Each recipe's spec, as the page has it, on a small script that uses the real libraries."""

import json
import re
from pathlib import Path

import pytest

from ablate.spec.yaml_document import parse_document, read_document

pytestmark = pytest.mark.slow

PAGE = Path(__file__).parents[1] / "docs" / "cookbook.md"
CONFIGURE = """
    import ast, sys
    for word in sys.argv[1:]:
        key, value = word[2:].split("=")
        assert type(ast.literal_eval(value)) is type(globals()[key])
        globals()[key] = ast.literal_eval(value)
"""
GLOBALS = """
    decay_lr = True
    dropout = 0.0
    exec(open("configure.py").read())
    for step in (0, 250, 500):
        print(f"step {step}: train loss {9:.4f}, val loss {7 - step / 250 - decay_lr - dropout}")
        print(f"iter {step}: loss 8.0")
"""
TYRO = """
    import dataclasses, random, tyro
    from torch.utils.tensorboard import SummaryWriter

    @dataclasses.dataclass
    class Args:
        seed: int = 1
        anneal_lr: bool = True

    args = tyro.cli(Args)
    writer, step, draw = SummaryWriter(f"runs/{random.random()}"), 0, random.Random(args.seed)
    for episode in range(20):
        step += draw.randrange(1, 50)
        writer.add_scalar("charts/episodic_return", episode + args.anneal_lr, step)
    writer.close()
"""
LIGHTNING = """
    import hydra, lightning, torch
    from lightning.pytorch import loggers

    class Model(lightning.LightningModule):
        def __init__(self, has_decay):
            super().__init__()
            self.layer, self.gain = torch.nn.Linear(1, 1), has_decay
        def training_step(self, batch, _):
            self.log("train/loss", loss := self.layer(batch).square().mean())
            return loss
        def validation_step(self, batch, _):
            self.log("val/loss", [3.0, 1.0, 2.0][self.current_epoch])
            self.log("val/acc", [0.125, 0.5, 0.25][self.current_epoch] + self.gain)
        def test_step(self, batch, _):
            self.log("test/acc", 0.75)
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    @hydra.main(version_base="1.3", config_path="configs", config_name="train")
    def main(cfg):
        data = torch.utils.data.DataLoader(torch.ones(8, 1), batch_size=2)
        both = [hydra.utils.instantiate(cfg.logger), loggers.TensorBoardLogger("runs")]
        trainer = lightning.Trainer(max_epochs=3, logger=both, log_every_n_steps=3)
        trainer.fit(model := Model(cfg.model.optimizer.weight_decay > 0), data, data)
        trainer.test(model, data)

    main()
"""
TRAINER = """
    import dataclasses, torch
    from transformers import HfArgumentParser, Trainer, TrainingArguments

    @dataclasses.dataclass
    class Own:
        mixup: bool = True

    class Model(torch.nn.Linear):
        def forward(self, x, labels):
            loss = super().forward(x).sum() if self.training else torch.tensor(next(losses))
            return {"loss": loss - int(args.warmup_steps > 0) - int(own.mixup), "logits": x}

    own, args = HfArgumentParser((Own, TrainingArguments)).parse_args_into_dataclasses()
    losses = iter([9.0, 7.0, 8.0, 6.0])
    data = [{"x": torch.ones(1), "labels": torch.ones(1)}] * 8
    trainer = Trainer(Model(1, 1), args, train_dataset=data, eval_dataset=data)
    trainer.train()
    trainer.save_state()
    trainer.save_metrics("eval", trainer.evaluate())
"""


def recipe(heading):
    code = re.search(rf"(?s)## {heading}\n.*?```yaml\n(.*?)```", PAGE.read_text("utf-8"))[1]
    return parse_document(code, PAGE.name).value


def drafted(workspace, script):
    workspace.write("train.py", script)
    workspace.ablate("init", "train.py")
    return read_document(workspace.folder / "study.yaml").value


def report_of(workspace, spec, *, is_first=False, **changes):
    workspace.write("study.yaml", json.dumps(spec | changes))
    assert ("Running" in workspace.ablate("run", env={"HF_HUB_OFFLINE": "1"}).stderr) == is_first
    return workspace.json("report")


def means(report):
    return [variant["mean"] for variant in report["variants"][:2]]


def test_globals_and_a_printed_log(workspace):
    workspace.write("configure.py", CONFIGURE)
    draft, spec = drafted(workspace, GLOBALS), recipe("Globals and a printed log")
    assert draft["seeds"] == spec["seeds"]
    for output in (spec["output"], draft["output"]):
        report = report_of(workspace, spec, output=output, is_first=output is spec["output"])
        gains = {component["name"]: component["gain"] for component in report["components"]}
        assert gains == pytest.approx({"decay_lr": 1, "dropout": 0.2})
        assert report["curves"][0]["steps"] == [0, 250, 500]
        assert report["curves"][0]["means"] == pytest.approx([5.8, 4.8, 3.8])


def test_tyro_and_tensorboard(workspace):
    pytest.importorskip("tensorboard")
    draft, spec = drafted(workspace, TYRO), recipe("tyro and TensorBoard")
    assert (draft["command"], draft["output"]) == (spec["command"], spec["output"])
    report = report_of(workspace, spec, seeds=2, is_first=True)
    assert means(report) == [15.5, 14.5]
    full, without = report["curves"][:2]  # though episodes end at other steps on each seed
    assert (full["n"], full["axis"]) == (2, "step")
    assert full["means"] == pytest.approx([mean + 1 for mean in without["means"]])


def test_lightning_with_hydra(workspace):
    pytest.importorskip("lightning")
    config = "defaults: [_self_, logger: null]\nseed: null\nmodel: {optimizer: {weight_decay: 0}}"
    workspace.write("configs/train.yaml", config)
    logger = "_target_: lightning.pytorch.loggers.CSVLogger\nsave_dir: ${hydra:runtime.output_dir}"
    workspace.write("configs/logger/csv.yaml", logger)
    draft, spec = drafted(workspace, LIGHTNING), recipe("Lightning with Hydra")
    for key in ("command", "seed_key", "output", "seeds"):
        assert draft[key] == spec[key]
    spec["seeds"] = [1]
    report = report_of(workspace, spec, is_first=True)
    assert report["curves"][0]["means"] == [1.125, 1.5, 1.25]
    assert means(report_of(workspace, spec, metric="val/acc")) == [1.25, 0.25]
    for output in (spec["output"], {"tensorboard": "runs"}):
        assert means(report_of(workspace, spec, output=output)) == [1.5, 0.5]
        assert means(report_of(workspace, spec, output=output, metric="test/acc")) == [0.75, 0.75]


def test_the_hugging_face_trainer(workspace):
    pytest.importorskip("accelerate")
    draft, spec = drafted(workspace, TRAINER), recipe("The Hugging Face Trainer")
    assert (draft["output"], draft["metric"]["name"]) == (spec["output"], spec["metric"])
    spec["seeds"] = 1
    report = report_of(workspace, spec, is_first=True)
    assert means(report) == [4, 5]
    assert report["curves"][0]["means"][:2] == [7, 5]
    assert not any("runtime" in name or "epoch" in name for name in report["secondary"])
    final = {"file": "{trial_dir}/all_results.json"}
    assert means(report_of(workspace, spec, output=final, metric="eval_loss")) == [4, 5]
    best = {"name": "log_history.eval_loss", "goal": "minimize", "at": "best"}
    state = {"file": "{trial_dir}/trainer_state.json"}
    assert means(report_of(workspace, spec, output=state, metric=best)) == [5, 6]
    assert means(report_of(workspace, draft, seeds=1, is_first=True)) == [5, 6]
