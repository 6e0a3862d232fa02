"""`each_of` and `variants`."""

import pytest
from planted import noisy, plan_of, report_of, row, verdicts

from ablate.errors import AblateError
from ablate.plan.plan import Plan
from ablate.spec.load import load_spec


def plan(**fields):
    return Plan(load_spec({"metric": "accuracy"} | fields, needs_entry=False))


def configs(**fields):
    return {arm.variant.name: arm.config for arm in plan(**fields).arms}


def test_members_of_a_list_go_alone_and_together():
    found = configs(config={"f": ["a", "b", "c"]}, each_of="f", pairs=[["a", "c"]])
    assert {name: "".join(config["f"]) for name, config in found.items()} == {
        "full": "abc",
        "without_a": "bc",
        "without_b": "ac",
        "without_c": "ab",
        "baseline": "",
        "only_a": "a",
        "only_b": "b",
        "only_c": "c",
        "without_a+c": "b",
    }


def test_members_of_a_mapping_leave_it():
    tools = {"search": {"k": 3}, "python": "on"}
    found = configs(config={"agent": {"tools": tools, "n": 1}}, each_of="agent.tools")
    assert found["without_search"] == {"agent": {"tools": {"python": "on"}, "n": 1}}
    assert found["baseline"] == {"agent": {"tools": {}, "n": 1}}
    assert found["full"]["agent"]["tools"] == tools


def test_names_of_members():
    config = {"a": [{"name": "search"}, "Be brief. " * 9, 64, "flip"], "b": ("flip",)}
    found = plan(config=config, each_of=["a", "b"], components=["x"])
    assert [*found.components] == ["x", "search", "a_2", "64", "a.flip", "b.flip"]
    assert next(a.config["b"] for a in found.arms if a.variant.name == "without_b.flip") == ()


def test_a_member_can_require_another():
    found = configs(config={"f": ["a", "b", "c"]}, each_of="f", components={"b": {"requires": "a"}})
    assert found["without_a"] == {"f": ["c"]}


def test_the_one_feature_of_24_that_matters_is_found():
    features = [f"group_{number}" for number in range(24)]
    function = noisy(lambda cfg: 0.1 * ("group_7" in cfg["features"]))
    report = report_of({}, function, config={"features": features}, each_of="features", design=[])
    assert [name for name, verdict in verdicts(report).items() if verdict == "helps"] == ["group_7"]
    assert report.together.verdict == "negligible"


def test_a_variant_is_a_patch_on_full_with_a_verdict():
    fields = {"config": {"model": "vit"}, "variants": {"ResNet-50": {"model": "resnet50"}}}
    (arm,) = (arm for arm in plan_of(["a"], **fields).arms if arm.variant.name == "ResNet-50")
    assert arm.config == {"model": "resnet50", "a": True}
    report = report_of(["a"], noisy(lambda cfg: 0.05 * (cfg["model"] == "vit")), **fields)
    other = row(report, "ResNet-50")
    assert (other.verdict, other.delta) == ("worse", pytest.approx(-0.05, abs=0.002))


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"each_of": "feature"}, 'Did you mean "features"'),
        ({"each_of": "model"}, "Make it a list or a mapping"),
        ({"each_of": "f", "config": {"f": ["p", "p"]}}, 'has "p" twice'),
        ({"each_of": "features", "components": {"x": {"without": 0}}}, "takes only requires"),
        ({"each_of": "features", "components": {"features": {"without": []}}}, "both set features"),
        ({"each_of": "features", "datasets": {"d": {"features": ["x"]}}}, "belongs to the comp"),
        ({"each_of": "features", "command": "run {a} {seed}"}, "features never reaches"),
        ({"each_of": "tools", "command": "run {flags} {seed}"}, "the script's default"),
        ({"variants": {"R": {"model": "vit"}}}, "same as full"),
        ({"variants": {"R": {"modle": "r"}}}, 'Did you mean "model"'),
        ({"variants": {"full": {"model": "r"}}}, 'own row called "full"'),
        ({"variants": {"R": {"model": "r"}}, "ignore": "model"}, "can't be ignored"),
        ({"variants": {"R": {"model": "r"}}, "command": "run {a} {seed}"}, "model never reaches"),
        (
            {"variants": {"R": {"lr": 1}}, "tune": {"over": {"lr": [2, 3]}, "by": "loss"}},
            "sets too",
        ),
        ({"aggregate": "mean"}, "two or more datasets"),
        ({"reported": {"He": {"accuracy": "76.1%"}}}, "needs a number"),
        ({"table": {"colums": []}}, 'Did you mean "columns"'),
        ({"table": {"columns": [{"metric": "a", "digit": 1}]}}, 'Did you mean "digits"'),
        ({"table": {"label": "a}b"}}, "as in tab:ablation"),
    ],
)
def test_refusals(fields, words):
    config = {"features": ["x", "y"], "model": "vit", "tools": {"s": 1, "t": 2}}
    with pytest.raises(AblateError, match=words):
        plan(**{"config": config, "components": ["a"]} | fields)
