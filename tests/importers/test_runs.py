"""Failed, missing and repeated runs, and trackers' exports."""

import pytest

HEAD = "variant,seed,accuracy\n"
WANDB = """\
"Name","State","Tags","Created","Runtime","aug","lr","seed","_step","val_loss","val_f1"
"red-sun-1","finished","","2025-01-01T05:56:48.000Z","763","true","0.1","0","10","2.25","0.5"
"odd-sky-2","finished","baseline","2025-01-01T06:56:48.000Z","70","false","0.1","0","12","2.5","0.4"
"big-cat-3","finished","","2025-01-01T07:56:48.000Z","761","true","0.1","1","11","2.3","0.55"
"old-fox-4","crashed","","2025-01-01T08:56:48.000Z","9","false","0.1","1","1","9.5","0.1"
"wet-owl-5","failed","","2025-01-01T09:56:48.000Z","1","","","","","",""
"""
MLFLOW = """\
run_id,experiment_id,status,start_time,metrics.rmse,params.use_bn,params.seed,tags.mlflow.runName
a1,7,FINISHED,2025-01-01 10:00:00,0.5,True,0,calm-owl-1
b2,7,FINISHED,2025-01-01 10:01:00,0.6,False,0,bold-ant-2
c3,7,FINISHED,2025-01-01 10:02:00,0.4,True,1,shy-elk-3
d4,7,RUNNING,2025-01-01 10:03:00,0.9,False,1,odd-cod-4
"""
MLFLOW_PAGE = """\
Start Time,Duration,Run ID,Name,Source Type,User,Status,seed,rmse
2025-01-01 10:00:00,1.5min,a1,full,LOCAL,kim,FINISHED,0,0.5
2025-01-01 10:02:00,250ms,b2,no bn,LOCAL,kim,FINISHED,0,0.6
"""


def notices(results):
    return {notice.kind: notice.message for notice in results.notices}


def test_wandb(read, values):
    results = read(WANDB, metric="val_loss")
    assert values(results) == {
        ("full", 0): 2.25,
        ("full", 1): 2.3,
        ("without_aug", 0): 2.5,
        ("without_aug", 1): "failed",
    }
    assert results.runs[0].metrics == {"val_loss": 2.25, "val_f1": 0.5}
    assert (results.runs[0].seconds, results.secondary) == (763, ["val_f1"])
    assert results.runs[3].error == "runs.csv:5: the run's state is crashed"
    assert "runs.csv:6" in notices(results)["skipped_rows"]


def test_mlflow(read, values):
    results = read(MLFLOW)
    assert (results.metric.name, results.metric.goal) == ("rmse", "minimize")
    assert list(values(results).values()) == [0.5, 0.6, 0.4, "failed"]
    assert [part.name for part in results.components] == ["use_bn"]


def test_mlflow_durations(read):
    assert [run.seconds for run in read(MLFLOW_PAGE).runs] == [90, 0.25]


@pytest.mark.parametrize(
    ("cell", "status"),
    [("", "missing"), ("n/a", "missing"), ("NaN", "diverged"), ("inf", "diverged")],
)
def test_a_cell_without_a_value(read, cell, status):
    run = read(f"{HEAD}full,0,0.9\nno a,0,{cell}\n").runs[1]
    assert (run.status, run.metrics) == (status, {})
    assert run.error.startswith("runs.csv:3: accuracy is ")


def test_an_absent_seed_is_missing(read, values):
    assert values(read(f"{HEAD}full,0,0.9\nfull,1,0.8\nno a,0,0.7\n"))["no a", 1] == "missing"


def test_each_data_set_has_its_own_seeds(read):
    text = "dataset,variant,seed,f1\nx,full,0,1\nx,no a,0,.5\ny,full,5,1\ny,no a,5,.5\nz,full,0,1\n"
    gaps = [(r.dataset, r.variant, r.seed) for r in read(text).runs if r.status != "ok"]
    assert gaps == [("z", "no a", 0)]


def test_seeds_that_differ_between_variants_pair_nothing(read, values):
    results = read(f"{HEAD}full,11,0.9\nfull,12,0.8\nno a,13,0.7\n")
    assert values(results) == {("full", 0): 0.9, ("full", 1): 0.8, ("no a", 0): 0.7}
    assert not results.paired
    assert "no a" in notices(results)["seeds_not_shared"]


THREE_SEEDS = HEAD + "".join(f"{v},{s},0.{s}1\n" for v in ("full", "no aug") for s in (1, 2, 3))


def test_a_mistyped_name_never_unpairs_the_rest(read, refusal):
    assert "These share no seed with full: ful." in refusal(THREE_SEEDS.replace("full,3", "ful,3"))
    results = read(THREE_SEEDS.replace("no aug,3", "no agu,3"))
    assert results.paired
    assert '"no agu" has only seeds that "no aug" lacks' in notices(results)["similar_names"]


def test_seed_none_unpairs(read):
    results = read(THREE_SEEDS, seed=("none",))
    assert (results.paired, results.notices, results.secondary) == (False, [], [])


TWO_TASKS = "variant,dataset,task,f1\n" + "".join(
    f"{v},{d},{t},0.5\n" for v in ("full", "no a") for d in "xy" for t in "pq"
)


@pytest.mark.parametrize("given", [(), ("dataset", "task"), ("dataset,task",)])
def test_every_data_set_column_counts(read, given):
    assert len(read(TWO_TASKS, dataset=given).datasets) == 4


def test_files_that_may_be_data_sets_are_not_pooled_unannounced(read):
    text = "variant,f1\nfull,.9\nfull,.8\nno a,.7\nno a,.6\n"
    assert "file varies" in notices(read(files={"cora.csv": text, "wiki.csv": text}))["mixed_runs"]


def test_a_flag_that_pools_tasks_wins_with_a_warning(read):
    results = read(TWO_TASKS, dataset=("dataset",))
    assert results.datasets == ["x", "y"]
    assert "task varies" in notices(results)["mixed_runs"]


@pytest.mark.parametrize("column", ["time", "wall_time", "ts", "finished", "_timestamp"])
@pytest.mark.parametrize("stamp", ["171234567{}", "171234567{}.25", "171234567{}000"])
def test_a_timestamp_is_no_cost(read, column, stamp):
    rows = (f"{v},0.5,{stamp.format(i)},7\n" for i, v in enumerate(["full", "no a"] * 2))
    results = read(f"variant,f1,{column},runtime\n" + "".join(rows))
    assert [(run.seconds, run.metrics) for run in results.runs] == [(7, {"f1": 0.5})] * 4


def test_a_retry_replaces_a_failure(read, values):
    results = read(f"{HEAD}full,0,0.9\nno a,0,0.7\nno a,0,nan\n")
    assert [run.status for run in results.runs] == ["ok", "ok"]
    assert "runs.csv:4" in notices(results)["retried_runs"]


def test_repeats_are_named_with_what_tells_them_apart(read, refusal):
    text = "variant,seed,split,f1\nfull,0,dev,.9\nfull,0,test,.8\nno a,0,dev,.7\nno a,0,test,.6\n"
    message = refusal(text)
    assert "full, seed 0 has results in runs.csv:2, runs.csv:3" in message
    assert "They differ in: split." in message
    assert read(text, dataset=("split",)).datasets == ["dev", "test"]


def test_identical_repeats_are_refused_too(refusal):
    assert "No column tells them apart" in refusal(f"{HEAD}full,0,0.9\nfull,0,0.9\nno a,0,0.7\n")


def test_epochs_are_not_repeats(refusal):
    text = "variant,epoch,loss\nfull,1,3\nfull,2,2.5\nno a,1,4\nno a,2,3\n"
    assert "not independent runs" in refusal(text)


def test_unseeded_runs_that_differ_in_a_setting(read):
    results = read("variant,lr,loss\nfull,0.1,3\nfull,0.2,2.5\nno a,0.1,4\nno a,0.2,3\n")
    assert "lr varies" in notices(results)["mixed_runs"]


def test_settings_and_ids_are_not_metrics(read):
    text = "id,variant,seed,batch_size,wmc,accuracy,gap\n1,full,0,8,.3,.9,.1\n2,full,1,8,.3,.8,.2\n"
    results = read(text + "3,no a,0,16,.5,.7,.3\n4,no a,1,16,.5,.6,.4\n")
    assert results.runs[0].metrics == {"accuracy": 0.9, "gap": 0.1}
    assert results.metric.name == "accuracy"
