"""Stages, through the command line. Each call of the user's code leaves a line in calls.txt."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import ablate
from ablate.errors import AblateError
from ablate.spec.load import load_spec

PRETRAIN = """
    import json, os
    def train(cfg, seed):
        with open("calls.txt", "a") as file:
            print("stage", json.dumps(cfg), seed, file=file)
        with open(os.environ["ABLATE_TRIAL_DIR"] + "/model", "w") as file:
            file.write(str(100 * cfg["masking"] + seed))
"""
FINETUNE = """
    def run(cfg, seed):
        with open("calls.txt", "a") as file:
            print("trial", file=file)
        return int(open(cfg["weights"]).read()) + 10 * cfg["head"]
"""
STAGE = {"entry": "pretrain.py:train", "uses": ["masking"]}
RIGHT = {"full": [110, 111], "without_masking": [10, 11], "without_head": [100, 101]}


def define(study, stage=None, source=FINETUNE, pretrain=PRETRAIN, **fields):
    study.write("pretrain.py", pretrain)
    spec = {
        "stages": {"pretrain": STAGE | (stage or {})},
        "config": {"weights": "{stages.pretrain}/model"},
        "components": ["masking", "head"],
        "design": "leave_one_out",
        "seeds": 2,
        "cache": ["calls.txt"],
    }
    study.define(source, **spec | fields)


def run(study, *arguments, code=0):
    """How many stages and trials it called."""
    study.write("calls.txt", "")
    flags = [f"--{name}={value}" for name, value in study.options.items()]
    study.done = study.ablate("run", "study.yaml", *flags, *arguments, code=code)
    kinds = [line.split()[0] for line in study.lines("calls.txt")]
    return kinds.count("stage"), kinds.count("trial")


def values(study):
    found = {}
    for own in sorted(study.results()["runs"], key=lambda own: own["seed"]):
        found.setdefault(own["variant"], []).append(own.get("metrics", {}).get("accuracy"))
    return found


def planned(study, *arguments):
    return json.loads(study.ablate("plan", "study.yaml", "--format", "json", *arguments).stdout)


def folder_of(study, seed):
    """Of the run that full needs."""
    done = study.ablate("folder", "study.yaml", "pretrain", "--seed", seed)
    return Path(done.stdout.splitlines()[0])


def test_a_stage_runs_once_for_each_seed_and_value_and_sees_no_other_key(anywhere):
    define(anywhere)
    assert run(anywhere, "--jobs", "2") == (4, 6)
    assert values(anywhere) == RIGHT
    calls = {line for line in anywhere.lines("calls.txt") if line != "trial"}
    assert calls == {f'stage {{"masking": {on}}} {s}' for on in ("true", "false") for s in (0, 1)}
    assert run(anywhere) == (0, 0)
    shutil.rmtree(folder_of(anywhere, 1))
    assert run(anywhere) == (1, 2)
    assert values(anywhere) == RIGHT


def test_what_makes_a_stage_and_its_trials_stale(study):
    define(study, cache=[], source=FINETUNE.replace("calls.txt", "/dev/null"))
    study.write("pretrain.py", PRETRAIN.replace("calls.txt", "/dev/null"))

    def to_run():
        plan = planned(study)
        return plan["stages"][0]["to_run"], plan["runs"]["to_run"]

    assert to_run() == (4, 10)
    study.ablate("run", "study.yaml")
    model = folder_of(study, 0) / "model"
    for path, text, expected in [
        (study.folder / "model.py", "\nx = 1", (0, 6)),
        (study.folder / "pretrain.py", "\nx = 1", (4, 10)),
        (model, "0", (1, 3)),
    ]:
        before = path.read_text()
        path.write_text(before + text)
        assert to_run() == expected
        path.write_text(before)
    moved = study.folder.with_name(f"{study.folder.name}-moved")
    study.folder.rename(moved)
    assert "Running" not in type(study.ablate.__self__)(moved).ablate("run", "study.yaml").stderr


def test_trials_never_outlive_the_run_of_the_stage_that_they_used(study):
    define(study, {"seeded": False}, pretrain=PRETRAIN.replace("+ seed", "+ os.getpid() * 1000"))
    assert run(study) == (2, 6)
    assert "leave out that stage's noise" in " ".join(study.done.stdout.split())
    shutil.rmtree(folder_of(study, 0))
    assert run(study, "--only", "masking", "--keep-stale") == (1, 2)
    assert values(study)["without_head"] == [None, None]
    assert run(study) == (0, 2)
    assert values(study)["full"] == [value + 10 for value in values(study)["without_head"]]


@pytest.mark.parametrize("watch", [True, False])
def test_a_trial_that_writes_in_a_stages_folder_reaches_no_other(study, watch):
    source = FINETUNE.replace("return", "value =") + (
        "        open(cfg['weights'], 'w').write('5000')\n        return value\n"
    )
    define(study, source=source, watch=watch)
    assert run(study, "--jobs", "2")[0] == 4
    assert values(study) == RIGHT
    assert run(study) == (0, 0)
    assert not list(study.folder.rglob("*.copy"))


def test_a_failed_stage_costs_only_the_trials_that_need_it(anywhere):
    define(anywhere, pretrain=PRETRAIN + "        assert not cfg['masking'], 'no memory'\n")
    assert run(anywhere, code=3) == (4, 2)
    assert values(anywhere)["without_masking"] == [10, 11]
    errors = {own.get("error") for own in anywhere.results()["runs"] if own["status"] != "ok"}
    assert errors == {"the stage pretrain failed: AssertionError: no memory"}
    assert "no memory" in anywhere.ablate("logs", "study.yaml", "full").stdout
    assert run(anywhere, code=3) == (2, 0)


def test_commands_chain_and_a_variant_that_names_no_stage_needs_none(study):
    study.write("step.sh", 'echo stage $2 >> calls.txt; echo $(($(cat $1/n) + $2)) > "$3/n"')
    study.write(
        "first.py",
        """
        import json, os, sys
        assert json.load(open(sys.argv[1])) == {"size": 7}
        open(os.environ["ABLATE_TRIAL_DIR"] + "/n", "w").write("7")
        """,
    )
    study.write("last.sh", 'echo "{\\"accuracy\\": $(cat $1/n || echo 0)}"')
    second = "sh step.sh {base} {wide?20:10} {trial_dir}"
    study.define(
        command="sh last.sh {from}",
        stages={
            "second": {"command": second, "uses": ["base", "wide"], "seeded": False},
            "first": {
                "command": [sys.executable, "first.py", "{config_file}"],
                "uses": "size",
                "seeded": False,
            },
        },
        config={"size": 7, "base": "{stages.first}"},
        components={"wide": None, "from": {"with": "{stages.second}", "without": "nowhere"}},
        seeds=1,
        cache=["calls.txt"],
    )
    assert run(study, "--jobs", "2") == (2, 0)
    found = values(study)
    assert [found[name] for name in ("full", "without_wide", "without_from")] == [[27], [17], [0]]
    shutil.rmtree(study.ablate("folder", "study.yaml", "first").stdout.strip())
    assert run(study) == (2, 0)


def test_recheck_and_keep_stale_save_a_stage_that_shares_the_entrys_file(study):
    def edit(text):
        define(study, {"entry": "model.py:train"}, PRETRAIN + FINETUNE + text, seeds=3)

    edit("")
    assert run(study) == (6, 9)
    edit("    x = 1\n")
    assert run(study, "--keep-stale") == (0, 0)
    assert "A run of the stage pretrain was kept" in study.done.stdout
    edit("    x = 2\n")
    assert run(study, "--recheck") == (2, 6)
    study.write("model.py", (PRETRAIN + FINETUNE).replace("100 *", "200 *"))
    run(study, "--recheck")
    assert values(study)["full"] == [210, 211, 212]


def test_check_sees_an_edit_to_a_stage(study):
    define(study, claims=[{"metric": "accuracy", "at_least": 1}], cache=[])
    for name in ("pretrain.py", "model.py"):
        study.write(name, (study.folder / name).read_text().replace("calls.txt", "/dev/null"))
    study.ablate("run", "study.yaml")
    study.ablate("check", "results.json")
    study.write("pretrain.py", PRETRAIN.replace("100", "200"))
    assert "pretrain.py changed" in study.ablate("check", "results.json", code=3).stdout


def test_stages_count_against_a_budget(study):
    define(study, seeds=4)
    run(study, "--max-runs", "14", code=2)
    assert "15 runs" in study.done.stderr
    assert planned(study, "--max-runs", "19")["runs"]["to_run"] == 15
    assert run(study, "--max-runs", "19") == (6, 9)


def test_shards_adaptive_seeds_confirm_and_prune_get_their_stages(study):
    define(study)
    counts = [run(study, "--shard", f"{number}/2") for number in (1, 2)]
    assert [sum(own) for own in zip(*counts, strict=True)] == [4, 6]
    assert values(study) == RIGHT
    metric, scales = {"name": "accuracy", "margin": 1}, {"small": {"n": 1}, "large": {"n": 2}}
    noisy = FINETUNE.replace("return", "return hash((seed, cfg['head'])) % 50 +")
    define(study, source=noisy, seeds={"min": 2, "max": 4}, metric=metric, scales=scales)
    assert run(study)[1] > 6
    study.ablate("confirm", "study.yaml")
    assert {own["status"] for own in study.results()["confirmation"]["runs"]} == {"ok"}
    assert (
        "masking" in json.loads(study.ablate("prune", "study.yaml", "--format=json").stdout)["kept"]
    )


@pytest.mark.cluster
@pytest.mark.slow
@pytest.mark.versions
def test_dask_workers_on_another_disk_are_refused(on_dask, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    define(on_dask, dask={"folder": str(elsewhere)})
    shutil.copytree(on_dask.folder, elsewhere, dirs_exist_ok=True)
    assert run(on_dask, code=2) == (0, 0)
    assert "Stages need a disk that all workers share" in on_dask.done.stderr


@pytest.mark.parametrize(("noise", "code"), [("0", 0), ("os.getpid()", 2)])
def test_shards_of_two_stores_merge_only_if_their_shared_stage_agrees(study, noise, code):
    define(study, {"seeded": False}, pretrain=PRETRAIN.replace("+ seed", f"+ {noise}"))
    for number in (1, 2):
        run(study, "--shard", f"{number}/2", "--out", f"{number}.json")
        shutil.rmtree(study.folder / ".ablate")
    done = study.ablate("report", "1.json", "2.json", code=code)
    assert ("each ran the stage pretrain" in done.stderr) == bool(code)


@pytest.mark.parametrize(("uses", "stages"), [([], 6), (["rate"], 10)])
def test_tuning_runs_get_their_stages_and_are_priced_with_them(study, uses, stages):
    source = FINETUNE.replace("return", "value =") + (
        "        return {'accuracy': value, 'val_accuracy': -abs(cfg['rate'] - 2)}\n"
    )
    tune = {"over": {"rate": [1, 2, 3]}, "by": "val_accuracy"}
    define(study, {"uses": ["masking", *uses]}, source, tune=tune)
    assert planned(study)["stages"][0]["to_run"] == (15 if uses else stages)
    assert run(study, "--max-runs", "20", code=2) == (0, 0)
    assert run(study) == (stages, 15)
    assert values(study) == RIGHT
    assert planned(study)["runs"]["to_run"] == 0
    study.write("pretrain.py", PRETRAIN + "    x = 1\n")
    assert run(study, "--keep-stale") == (0, 0)
    study.write("pretrain.py", PRETRAIN.replace("100", "200"))
    run(study, "--recheck")
    assert values(study)["full"] == [210, 211]


def test_inline(study):
    def spoiling(cfg):
        value = int(Path(cfg["weights"]).read_text())
        Path(cfg["weights"]).write_text("5000")
        return value + 10 * cfg["head"]

    define(study, {"seeded": False})
    report = ablate.run_inline(study.folder / "study.yaml", spoiling)
    assert [variant.mean for variant in report.variants] == [110, 10, 100]
    assert len(study.lines("calls.txt")) == 2
    assert "unseeded_stage" in [warning.kind for warning in report.warnings]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ("a: {entry: m.py:f, use: [x]}", ':6: unknown key "use" in stages.a. Did you mean "uses"?'),
        ("a: {uses: [x]}", ":6: stages.a: needs either an entry or a command."),
        ("a: {entry: m.py:f, uses: [wdth]}", ':6: "a" uses no config key "wdth". Did you mean'),
        ("a: {entry: no.py:f}", ":6: entry: no.py does not exist"),
        ("a: {entry: m.py:f, uses: [w]}", ":6: stages need each other's folders: a → a."),
        ("b: {entry: m.py:f}", ":4: {stages.a} names no stage."),
        ("a: {entry: m.py:f}\n  b: {entry: m.py:f}", ':7: nothing uses "b".'),
        ("a: {command: 'go {seed}', uses: x}", ":6: x never reaches the stage's command."),
        ("a: {command: 'go {seed} {width}'}", ":6: the stage's {width} has no value."),
        ("a: {command: go}", ":6: the seed never reaches the stage's command."),
        ("a: {command: 3.5, uses: 4}", ":6: stages.a.uses must be a list"),
        ("a: {command: 'go | more'}", ':6: stages.a.command: has "|"'),
        ("a b: {entry: m.py:f}", ':5: stages: "a b" is no name for a stage.'),
        (
            "a: {command: 'go {stages.b}', seeded: false}\n  b: {entry: m.py:f}",
            ':6: "a" needs "b", which differs by seed.',
        ),
    ],
)
def test_a_bad_block_is_refused_with_its_line(workspace, stages, message):
    workspace.write("m.py", "")
    head = 'entry: m.py:f\nmetric: f1\ncomponents: [x]\nconfig: {width: 1, w: "{stages.a}/m"}\n'
    with pytest.raises(AblateError) as error:
        load_spec(workspace.write("s.yaml", f"{head}stages:\n  {stages}\n"))
    assert message in str(error.value)


def test_a_config_key_called_stages_is_still_a_key(study):
    command = ["echo", '{{"accuracy": {stages.depth}{a?1:0}}}']
    study.define(command=command, config={"stages": {"depth": 3}}, seeds=1)
    study.ablate("run", "study.yaml")
    assert values(study)["full"] == [31]


def test_a_stage_that_names_the_old_place_runs_again_in_a_copy(study, tmp_path_factory):
    noting = 'open(os.environ["ABLATE_TRIAL_DIR"] + "/index", "w").write(os.path.abspath("data"))'
    define(study, pretrain=f"{PRETRAIN}        if cfg['masking']: {noting}\n")
    run(study)
    copy = tmp_path_factory.mktemp("copy") / "project"
    shutil.copytree(study.folder, copy)
    (stage,) = json.loads(study.ablate("plan", copy / "study.yaml", "--format", "json").stdout)[
        "stages"
    ]
    assert (stage["cached"], stage["stale"]) == (2, 2)
