"""A study that grows with its code keeps the trials that still hold."""

import json

import pytest

TRAIN = """
    import json, os, random, sys, time
    def evaluate(cfg, seed):
        with open("calls.txt", "a") as file:
            file.write("x")
        open(os.environ["ABLATE_TRIAL_DIR"] + "/model.pt", "w").close()
        noise = random.Random(f"{seed} {cfg['a']} {cfg['b']}").gauss(0, 0.001)
        return {"accuracy": 0.5 + 0.2 * cfg["a"] + 0.1 * cfg["b"] + 0.3 * cfg.get("c", 0) + noise}
    if __name__ == "__main__":
        a, b = (word == "true" for word in sys.argv[1:3])
        print(json.dumps(evaluate({"a": a, "b": b}, int(sys.argv[3]))))
"""
COMMAND = "command: python train.py {a} {b} {seed}"


class Growing:
    def __init__(self, workspace):
        self.workspace, self.code = workspace, workspace.write("train.py", TRAIN)

    def spec(self, *lines, components="[a, b]", call="entry: train.py:evaluate", seeds=5):
        head = [call, "metric: accuracy", "design: []", "cache: [calls.txt]", f"seeds: {seeds}"]
        self.workspace.write("study.yaml", "\n".join([*head, f"components: {components}", *lines]))

    def edit(self, old, new):
        assert old in self.code.read_text()
        self.code.write_text(self.code.read_text().replace(old, new))

    def add_a_print(self):
        self.edit("    noise =", "    print('training')\n    noise =")

    def cost(self, *options):
        calls = self.workspace.write("calls.txt", "")
        self.said = self.workspace.ablate("run", *options).stderr
        return len(calls.read_text())

    def means(self):
        return {v["name"]: round(v["mean"], 2) for v in self.workspace.json("report")["variants"]}

    def warnings(self):
        return {w["kind"]: w["message"] for w in self.workspace.json("report")["warnings"]}


@pytest.fixture
def growing(workspace):
    return Growing(workspace)


def test_a_print_costs_one_trial_for_each_variant(growing):
    growing.spec()
    assert growing.cost() == 15
    growing.add_a_print()
    assert (growing.cost("--recheck"), growing.cost()) == (3, 0)
    assert growing.warnings()["rechecked"].startswith("Each of 12 trials was carried over")


def test_a_real_change_reruns_the_variants_that_it_reaches(growing):
    growing.spec()
    growing.cost()
    growing.edit("0.1 * cfg", "-0.1 * cfg")
    assert growing.cost("--recheck") == 11
    assert growing.means() == {"full": 0.6, "without_a": 0.4, "without_b": 0.7}


def test_with_a_coarse_metric_one_real_change_reruns_all(growing):
    growing.edit("+ noise", "+ seed % 2 / 100")
    growing.spec()
    growing.cost()
    growing.edit("0.1 * cfg", "-0.1 * cfg")
    assert growing.cost("--recheck") == 15


def test_a_change_to_one_seeds_data_is_not_vouched_for_by_another(growing, workspace):
    for seed in range(5):
        workspace.write(f"fold{seed}.txt", "0")
    growing.edit("+ noise", "+ noise + float(open(f'fold{seed}.txt').read())")
    growing.spec()
    growing.cost()
    growing.add_a_print()
    workspace.write("fold3.txt", "1")
    assert growing.cost("--recheck") < 15
    assert growing.means()["full"] == 1.0


@pytest.mark.parametrize(("loss", "cost"), [("1", 4), ("2", 16)])
def test_times_may_differ_but_no_other_metric(growing, loss, cost):
    growing.edit("+ noise}", "+ noise, 'took': time.time(), 'loss': 1}")
    growing.spec()
    growing.cost()
    growing.edit("'loss': 1", f"'loss': 0 + {loss}")
    assert growing.cost("--recheck") == cost


def test_noise_that_no_seed_fixes_carries_nothing_over(growing):
    growing.edit("+ noise", "+ random.SystemRandom().gauss(0, 1e-9)")
    growing.spec()
    growing.cost()
    growing.add_a_print()
    assert growing.cost("--recheck") == 15


@pytest.mark.parametrize("call", ["entry: train.py:evaluate", f"{COMMAND} {{workers}}"])
def test_an_ignored_key_costs_nothing(growing, workspace, call):
    claim = "claims: [{component: a}]"
    growing.spec("config: {workers: 2}", call=call, seeds=3)
    growing.cost()
    growing.spec("config: {workers: 4}", call=call, seeds=3)
    assert "9 trials not cached: the config changed in workers" in workspace.ablate("plan").stdout
    growing.spec("config: {workers: 4}", "ignore: [workers]", claim, call=call, seeds=3)
    assert growing.cost() == 0
    assert "/.ablate/trials/" in workspace.ablate("folder", "full", "--seed", 0).stdout
    growing.spec("config: {workers: 8}", "ignore: [workers]", claim, call=call, seeds=4)
    assert growing.cost() == 3
    growing.spec("config: {workers: 9}", "ignore: [workers]", claim, call=call, seeds=4)
    workspace.ablate("check")
    growing.spec("config: {workers: 9}", call=call, seeds=3)
    assert growing.cost() == 9
    assert "list it under ignore" in growing.said


@pytest.mark.parametrize(("key", "cause"), [("a", "varies a"), ("worker", '"workers"')])
def test_what_cannot_be_ignored(growing, workspace, key, cause):
    growing.spec("config: {workers: 2}", f"ignore: [{key}]")
    assert cause in workspace.ablate("plan", code=2).stderr


@pytest.mark.parametrize(("option", "cost"), [("--recheck", 3), ("--keep-stale", 0)])
def test_a_new_option(growing, workspace, option, cost):
    growing.spec(call=COMMAND, seeds=3)
    growing.cost()
    growing.add_a_print()
    growing.spec("config: {workers: 4}", call=f"{COMMAND} --workers {{workers}}", seeds=3)
    reason = (
        "the setting workers is new, the command gained --workers {workers}, and train.py changed"
    )
    assert f"9 stale trials: {reason}" in workspace.ablate("plan").stdout
    assert (growing.cost(option), growing.cost()) == (cost, 0)
    assert growing.means() == {"full": 0.8, "without_a": 0.6, "without_b": 0.7}


@pytest.mark.parametrize(("option", "cost"), [("--recheck", 16), ("--keep-stale", 15)])
def test_without_a_new_component_is_the_old_full(growing, option, cost):
    growing.spec()
    growing.cost()
    growing.spec(components="[a, b, c]")
    assert growing.cost(option) == cost
    assert growing.means() == {"full": 1.1, "without_a": 0.9, "without_b": 1.0, "without_c": 0.8}
    assert "the new component c is off" in " ".join(growing.warnings().values())


@pytest.mark.parametrize(
    ("lines", "components", "cost"),
    [
        ([], "[a, b, c: {without: -1}]", 5),
        (["datasets: {one: {c: 0}, two: {c: 1}}"], "[a, b]", 30),
    ],
)
def test_no_stored_trial_stands_for_two_different_ones(growing, lines, components, cost):
    growing.spec()
    growing.cost()
    growing.spec(*lines, components=components)
    assert growing.cost("--keep-stale") == cost


def test_a_long_rerun_names_its_shortcuts(growing, workspace):
    growing.spec(seeds=2)
    growing.cost()
    for stored in workspace.folder.glob(".ablate/trials/*/*.json"):
        stored.write_text(json.dumps(json.loads(stored.read_text()) | {"wall_seconds": 600}))
    growing.add_a_print()
    growing.cost()
    assert "That takes about 1h 00m. If results can't have changed, --recheck" in growing.said


@pytest.mark.parametrize(("first", "cost"), [("0 + 1", 0), ("2", 12)])
def test_a_recheck_vouches_only_for_values_that_it_compared(growing, workspace, first, cost):
    growing.edit(
        'return {"accuracy"', 'yield {"accuracy": 0, "loss": 1}\n    yield {"loss": 1.5, "accuracy"'
    )
    growing.spec()
    growing.cost()
    growing.edit('"loss": 1}', f'"loss": {first}}}')
    assert growing.cost("--recheck") == 3
    spec = workspace.folder / "study.yaml"
    spec.write_text(spec.read_text().replace("accuracy", "{name: accuracy, at: {best: loss}}"))
    assert growing.cost() == cost


def test_a_setting_is_new_only_once(growing):
    growing.spec()
    growing.cost()
    growing.spec("config: {c: 0}")
    assert growing.cost("--keep-stale") == 0
    growing.spec("config: {c: 1}")
    assert growing.cost("--keep-stale") == 15


def test_a_mended_divergence_is_not_carried_over(growing):
    growing.edit("+ noise", "+ (float('nan') if seed == 3 else noise)")
    growing.spec()
    growing.cost()
    growing.edit("seed == 3", "False")
    assert growing.cost("--recheck") == 15
    assert "diverged_trials" not in growing.warnings()
