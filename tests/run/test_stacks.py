"""The usual libraries: they start warm, and their files and caches give no wrong value."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def caches(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path_factory.mktemp("huggingface")))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.mark.parametrize(
    "module",
    [
        "sklearn.ensemble",
        "pandas",
        "datasets",
        "transformers.modeling_utils",
        "lightning",
        "lightgbm",
        "jax.numpy",
    ],
)
def test_it_is_imported_once(study, module):
    pytest.importorskip("pyarrow")
    pytest.importorskip(module.partition(".")[0])
    study.define(f"import os, {module}\npid = os.getpid()\ndef run(cfg): return pid != os.getpid()")
    assert study.values(study.trials(seeds=2)) == [1, 1], study.advice


@pytest.mark.parametrize(
    "computed",
    [
        "datasets.load_dataset('csv', data_files='d.csv')['train'].map(lambda row: {'y': y()})",
        "datasets.Dataset.from_generator(rows)",
    ],
)
def test_datasets_sees_an_edit_behind_an_imported_function(study, computed):
    pytest.importorskip("datasets")
    study.write("d.csv", "x\n1\n")
    study.define(f"""
        import datasets, helper
        def y(): return helper.value()
        def rows(): yield {{"y": y()}}
        def run(cfg): return {computed}[0]["y"]
    """)
    trials = study.trials(seeds=2)
    for value in (1, 2):
        study.write("helper.py", f"def value(): return {value}")
        assert study.values(trials) == [value] * 2
        assert [study.look_up(trial).reason for trial in trials] == [None] * 2


@pytest.mark.parametrize("jobs", [1, 2])
def test_lightning_resumes_from_no_other_trials_checkpoint(study, jobs):
    pytest.importorskip("lightning")
    study.define("""
        import os, lightning, torch
        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.zeros(1))
            def training_step(self, batch): return -self.weight * batch
            def configure_optimizers(self): return torch.optim.SGD(self.parameters(), 1)
        def run(cfg, seed):
            saver = lightning.pytorch.callbacks.ModelCheckpoint("ckpt", save_last=True)
            model, trainer = Model(), lightning.Trainer(max_epochs=2, callbacks=[saver])
            last = "ckpt/last.ckpt" if os.path.exists("ckpt/last.ckpt") else None
            trainer.fit(model, torch.utils.data.DataLoader([float(seed)]), ckpt_path=last)
            return torch.load("ckpt/last.ckpt", weights_only=False)["state_dict"]["weight"]
    """)
    trials = study.trials(seeds=4)
    assert study.values(trials, jobs=jobs) == [0, 2, 4, 6]
    assert [study.look_up(trial).reason for trial in trials] == [None] * 4
