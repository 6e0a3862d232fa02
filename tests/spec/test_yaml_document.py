import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from ablate.errors import AblateError
from ablate.spec.yaml_document import parse_document, read_document


def parsed(text):
    return parse_document(text, "s.yaml")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("1e-3", 0.001),
        ("3.0e4", 30000.0),
        ("-.5", -0.5),
        ("010", 10),
        ("1_000", 1000),
        ("0x1F", 31),
        ("1:30", "1:30"),
        ("2024-01-05", "2024-01-05"),
        ("TRUE", True),
        ("~", None),
        ("none", "none"),
        ('"1e-3"', "1e-3"),
        ("!!str 5", "5"),
        ("!!float 5", 5.0),
        ("!tuple [1, 2]", (1, 2)),
        ("{0: 1, 1: 5}", {0: 1, 1: 5}),
        (".inf", float("inf")),
        ("[&a 1, &a 2, *a]", [1, 2, 2]),
    ],
)
def test_values_mean_what_was_typed(typed, value):
    document = parsed(f"key: {typed}")
    assert (document.value["key"], document.faults) == (value, [])
    assert type(document.value["key"]) is type(value)


def test_switch_words_as_keys_stay_apart():
    assert list(parsed("{on: 1, yes: 2, off: 3, no: 4}").value) == ["on", "yes", "off", "no"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\nb: None", "null"),
        ("a: 1\nb: 1e999", "range"),
        ("a: 1\nb: 1e-999", "range"),
        ("a: 1\na: 2", "line 1"),
        ("a: 1\nb: {lr:3}", "space after its colon"),
        ("a: 1\nb: {lr: 0,5}", "point"),
        ("a: 1\nb: −0.5", "typographic"),
        ("a: 1\nb: !!python/object/apply:os.getcwd []", "tag"),
    ],
)
def test_faults_have_their_line(text, cause):
    ((line, message),) = parsed(text).faults
    assert line == 2
    assert cause in message


def test_a_merge_may_be_overridden_and_aliases_are_copies():
    document = parsed("a: &a {x: [1], y: 2}\nb: {y: 3, <<: *a}\nc: *a")
    assert (document.value["b"], document.faults) == ({"x": [1], "y": 3}, [])
    document.value["c"]["x"].append(2)
    assert document.value["a"]["x"] == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: &a [*a]", "refers to itself"),
        ("a: &a {<<: *a}", "refers to itself"),
        ("[" * 60 + "]" * 60, "nested"),
        ("[" * 100_000, "nest"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "expands",
        ),
        ("a:\xa01\nb: 2", "non-breaking"),
        ("```yaml\na: 1\n```", "fence"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a:\n\tb: 1", "tabs"),
        ("a: [1, 2\nb: 3", "from line 1"),
        ("a: \x00", "control character"),
    ],
    ids=range(11),
)
def test_unreadable_text_is_refused(text, cause):
    with pytest.raises(AblateError, match=rf"s\.yaml:\d+: .*{cause}"):
        parsed(text)


def test_a_bom_and_crlf_change_nothing(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_bytes("\ufeffgröße: 1\r\nb: |\r\n  x\r\n".encode())
    assert read_document(path).value == {"größe": 1, "b": "x\n"}


def test_pyyaml_is_left_as_it_was():
    parsed("a: 1e-3")
    assert yaml.safe_load("[1e-3, off]") == ["1e-3", False]


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
trees = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=15
)


class QuotingDumper(yaml.SafeDumper):
    def represent_str(self, text):
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"')


QuotingDumper.add_representer(str, QuotingDumper.represent_str)


@given(trees)
def test_unambiguous_yaml_round_trips(tree):
    document = parsed(yaml.dump({"key": tree}, Dumper=QuotingDumper))
    assert (document.value, document.faults) == ({"key": tree}, [])


@given(st.text("ab01 \n:-[]{},&*!|>'\"#<?", max_size=30))
def test_any_text_is_read_or_refused_with_a_line(text):
    try:
        assert parsed(text).file == "s.yaml"
    except AblateError as error:
        assert str(error).startswith("s.yaml:")
