"""Components and kinds of variant, from names and from on/off columns."""

from itertools import product

import pytest


def named(*names):
    return "variant,accuracy\n" + "".join(f'"{name}",0.5\n' for name in names)


def structure(results):
    return {row.name: (row.kind, row.off, row.subject) for row in results.variants}


def factorial(names, on="1", off="0"):
    rows = (",".join(cell) + ",0.5\n" for cell in product((on, off), repeat=len(names)))
    return ",".join(names) + ",accuracy\n" + "".join(rows)


@pytest.mark.parametrize(
    "name", ["without_x", "no x", "No-x", "w/o x", "-x", "− x", "wo_x", "Ours (w/o x)", "full - x"]
)
def test_names_that_remove(read, name):
    assert structure(read(named(name, "Ours")))[name] == ("single", ("x",), ("x",))


@pytest.mark.parametrize("name", ["noise", "normal", "-1", "word2vec", "text only", "baseline"])
def test_names_that_do_not(read, name):
    assert structure(read(named("full", "no y", name)))[name] == ("other", None, ())


@pytest.mark.parametrize("name", ["without_b+a", "w/o A and B", "no a, no b", "no_a_no_b", "-a -b"])
def test_names_that_remove_two(read, name):
    results = read(named("full", name, "no a", "no b"))
    assert structure(results)[name] == ("pair", ("a", "b"), ("a", "b"))
    assert [pair.components for pair in results.pairs] == [("a", "b")]


@pytest.mark.parametrize("component", ["cut and paste", "c++", "Q&A"])
def test_one_component_is_not_split(read, component):
    assert [part.name for part in read(named("full", f"no {component}")).components] == [component]


def test_substitutes_and_levels(read):
    rows = read(named("full", "without_p", "p=0.5", "p=random", "q=1")).variants[2:]
    assert [(row.kind, row.subject, row.amount) for row in rows] == [
        ("level", ("p",), 0.5),
        ("substitute", ("p",), None),
        ("other", (), None),
    ]


def test_baseline_is_the_reference_only_for_want_of_another(read):
    assert read(named("new", "baseline")).variants[0].name == "baseline"
    assert read(named("baseline", "Full model")).variants[0].name == "Full model"


@pytest.mark.parametrize("reference", ["no a", "other"])
def test_removals_are_not_measured_from_another_reference(read, reference):
    results = read(named("full", "no a", "no b", "other"), full=reference)
    assert [row.kind for row in results.variants] == ["full", "other", "other", "other"]
    assert results.components == []


def test_switches_give_ablates_names(read):
    results = read(factorial("abcd"))
    found = structure(results)
    assert found["full"] == ("full", (), ())
    assert found["without_b"] == ("single", ("b",), ("b",))
    assert found["without_a+c"] == ("pair", ("a", "c"), ("a", "c"))
    assert found["only_d"] == ("add_one", ("a", "b", "c"), ("d",))
    assert found["baseline"] == ("baseline", ("a", "b", "c", "d"), ())
    assert (len(found), len(results.pairs), results.design) == (16, 6, ["factorial"])


def test_a_missing_cell_is_no_factorial(read):
    assert read(factorial("abc").replace("0,0,0,0.5\n", "")).design == []


def test_ablates_names_give_the_structure_back(read):
    first = read(factorial("abcde"))
    again = read(named(*(row.name for row in first.variants)))
    assert first.variants[-1].kind == "factorial"
    for field in ("variants", "components", "pairs", "design"):
        assert getattr(again, field) == getattr(first, field)


@pytest.mark.parametrize(
    ("on", "off"),
    [("TRUE", "FALSE"), ("yes", "no"), ("1", "-1"), ("✓", ""), ("✓", "x"), ("x", ""), ("+", "-")],
)
def test_spellings_of_on_and_off(read, values, on, off):
    text = f"a,b,accuracy\n{on},{on},0.9\n{off},{on},0.8\n{on},{off},0.7\n"
    assert values(read(text)) == {("full", 0): 0.9, ("without_a", 0): 0.8, ("without_b", 0): 0.7}


def test_a_negative_switch_is_inverted(read, values):
    results = read("no_aug,accuracy\nfalse,0.9\ntrue,0.8\n")
    assert values(results) == {("full", 0): 0.9, ("without_aug", 0): 0.8}
    assert [notice.kind for notice in results.notices] == ["inverted_columns"]


@pytest.mark.parametrize("column", ["skip_connections", "remove_stopwords", "low_rank", "aux_loss"])
def test_a_component_keeps_its_own_name_and_direction(read, values, column):
    results = read(f"{column},accuracy\n1,0.9\n0,0.8\n")
    assert values(results) == {("full", 0): 0.9, (f"without_{column}", 0): 0.8}


def test_a_size_at_the_end_of_a_name_is_no_seed(read):
    results = read(named("vit_s16", "vit_s32", "deit_s16", "deit_s32"), full="vit_s16")
    assert len(results.variants) == 4


def test_several_plain_columns_make_one_name(read):
    text = "model,lr,accuracy\na,0.1,0.5\na,0.2,0.6\n"
    results = read(text, variant=("model,lr",), full="model=a, lr=0.2")
    assert [row.name for row in results.variants] == ["model=a, lr=0.2", "model=a, lr=0.1"]


@pytest.mark.parametrize(
    ("column", "component"),
    [
        ("config.model.no_ema", "model.ema"),
        ("model/no_ema", "model/ema"),
        ("model_no_ema", "model_ema"),
        ("w/o ema", "ema"),
        ("noEma", "Ema"),
        ("DisableEMA", "EMA"),
        ("ema_disabled", "ema"),
    ],
)
def test_a_negation_anywhere_in_a_name_inverts(read, values, column, component):
    assert values(read(f"aug,{column},f1\n1,0,0.9\n0,0,0.8\n1,1,0.7\n")) == {
        ("full", 0): 0.9,
        ("without_aug", 0): 0.8,
        (f"without_{component}", 0): 0.7,
    }


@pytest.mark.parametrize("column", ["noise", "NORM", "mono_depth", "two_stage", "skip_connections"])
def test_letters_of_a_negation_do_not_invert(read, values, column):
    assert values(read(f"aug,{column},f1\n1,1,0.9\n0,1,0.8\n1,0,0.7\n"))["full", 0] == 0.9


def test_switches_that_centre_on_another_variant_ask(read, refusal, values):
    text = "aug,noema,f1\n1,0,0.9\n0,0,0.8\n1,1,0.7\n"
    assert "--full takes one of: without_noema, full" in refusal(text)
    assert values(read(text, full="full"))["full", 0] == 0.7
    assert read(text, full="without_noema").reference == "without_noema"


def test_a_switch_beside_its_negation_is_refused(refusal):
    assert "ema, no_ema switch the same" in refusal("ema,no_ema,f1\n1,0,0.9\n0,1,0.8\n")
