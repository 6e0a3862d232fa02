import pytest

from ablate.errors import AblateError
from ablate.spec.load import load_spec

ABLATED = "components: {drop: {without: {enc.p: 0}}}\n"


@pytest.fixture
def load(workspace):
    return lambda text: load_spec(
        workspace.write("study.yaml", f"metric: loss\n{text}"), needs_entry=False
    )


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        (ABLATED + "config: {enc: {p: &p 0.1}, q: *p}", "enc.p to q"),
        (ABLATED + "config: {enc: &e {p: 0.1}, dec: *e}", "enc.p to dec.p"),
        (ABLATED + "config: {enc: &e {p: 0.1}, dec: {<<: *e, n: 1}}", "enc.p to dec.p"),
        (ABLATED + "config: {enc: &e {p: 0.1}, dec: {<<: [*e]}}", "enc.p to dec.p"),
        (ABLATED + "config: {enc: {p: &p 0.1}, layers: [*p]}", "enc.p to layers.0"),
        (ABLATED + "config: {enc: {p: &p 0.1}}\ndatasets: {d: {q: *p}}", "enc.p to q"),
        (ABLATED + "config: {<<: {q: 1}, enc: {p: &p 0.1}, q: *p}", "enc.p to q"),
        ("config: {a: &a true, b: *a}\ncomponents: [a]", "a to b"),
        ("components: [{a: {with: &a 1, without: 0}}]\nconfig: {b: *a}", "a to b"),
    ],
)
def test_a_copy_that_no_patch_reaches_is_refused(load, text, copy):
    with pytest.raises(AblateError, match=rf"study.yaml:\d: an alias copies {copy},"):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        ABLATED + "config: {dec: &d {p: 0.1}, enc: *d}",
        ABLATED + "config: {enc: &e {p: 0.1}, dec: {<<: *e, p: 0.2}}",
        ABLATED + "config: {enc: {p: 0.1, n: &n 2}, m: *n}",
        "config: {p: &p 0.1, q: *p}\ncomponents: {drop: {without: {p: 0, q: 0}}}",
        "config: {drop: &p 0.1}\ncomponents: {drop: {with: *p, without: 0}}",
    ],
)
def test_other_aliases_load(load, text):
    assert list(load(text).components) == ["drop"]


def test_a_config_file_is_blamed_by_its_own_line(load, workspace):
    workspace.write("base.yaml", "enc: {p: &p 0.1}\nq: *p")
    with pytest.raises(AblateError, match=r"base\.yaml:2: an alias copies enc\.p to q,"):
        load(ABLATED + "config: base.yaml")
