import json

HEAD = "metric: accuracy\nseeds: 1\ndesign: leave_one_out\n"


def test_plan_shows_each_command_line(workspace):
    command = "command: echo 'x y' {flags} {a?--a:--no-a} --seed {seed}\n"
    workspace.write("study.yaml", HEAD + command + "config: {lr: 0.1}\ncomponents: [a]")
    assert "without_a  echo 'x y' --lr=0.1 --no-a --seed 0" in workspace.ablate("plan").stdout
    full, _ = workspace.json("plan")["variants"]
    assert full["command"] == ["echo", "x y", "--lr=0.1", "--a", "--seed", "0"]


def test_a_default_that_defeats_an_ablation_stops_the_study_before_any_training(workspace):
    script = """
        import argparse, sys
        parser = argparse.ArgumentParser()
        train = parser.add_subparsers().add_parser("train")
        train.add_argument("--a", action=argparse.BooleanOptionalAction, default=True)
        print('{"accuracy": %d}' % parser.parse_args().a)
        open(sys.argv[0] + ".trained", "w")
    """
    path = workspace.write("t.py", script)
    study = HEAD + f"components: [a]\ncommand: python {path} train {{flags}}"
    workspace.write("study.yaml", study)
    assert "{a?--a:--no-a}" in workspace.ablate("run", code=3).stderr
    assert not list(workspace.folder.rglob("*.trained"))
    workspace.write("study.yaml", study + " {a?--a:--no-a}")
    workspace.ablate("run")
    assert [variant["mean"] for variant in workspace.json("report")["variants"]] == [1, 0]


def test_flags_without_argparse_stops_the_study_at_every_run(workspace):
    workspace.write("t.sh", """echo '{"accuracy": 1}'""")
    workspace.write("study.yaml", HEAD + "components: [a]\ncommand: sh t.sh {flags}")
    for _ in range(2):
        assert "no argparse parser" in workspace.ablate("run", code=3).stderr
    assert workspace.json("plan")["runs"]["cached"] == 0


def test_hydra_gets_each_variant_in_any_folder(workspace, hydra):
    workspace.folder /= 'it\'s a, [b]=(é) "c"'
    app = """
        import json, os, hydra
        @hydra.main("conf", "config", version_base=None)
        def main(cfg):
            here = hydra.core.hydra_config.HydraConfig.get().runtime.output_dir
            assert here == os.environ["ABLATE_TRIAL_DIR"] == os.path.dirname(cfg.out)
            score = 100 * len(cfg.aug) + 10 * len(cfg.hooks) + min(cfg.clip, 9)
            print(json.dumps({"accuracy": score}))
        main()
    """
    workspace.write("app.py", app)
    config = "defaults: [{hooks: all}, _self_]\naug: {flip: 1}\nclip: 1\nout: x\nseed: 0"
    workspace.write("conf/config.yaml", config)
    workspace.write("conf/hooks/all.yaml", "early: 1")
    components = {
        "aug": {"without": {"aug": {}, "hooks": {}}},
        "clip": {"with": 1, "without": 0, "levels": ["INF"], "substitutes": {"a, b": 2}},
    }
    study = """
        command: python app.py {overrides} hydra.run.dir={trial_dir}
        seed_key: seed
        config: {out: "{trial_dir}/m"}
        components: """.replace("        ", "")
    workspace.write("study.yaml", HEAD + study + json.dumps(components).replace('"INF"', ".inf"))
    workspace.ablate("run")
    assert {v["name"]: v["mean"] for v in workspace.json("report")["variants"]} == {
        "full": 111,
        "without_aug": 1,
        "without_clip": 110,
        "clip=a, b": 112,
        "clip=inf": 119,
    }
