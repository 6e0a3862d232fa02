"""Files of examples as people save them, and the order in which their rows run."""

import json

import pytest

from ablate.errors import AblateError
from ablate.plan.examples import ExampleFile, Portion
from ablate.spec.execution import Examples
from ablate.spec.load import load_spec

ROWS = [{"id": "1", "text": 'é, "so"\nand\u2028on'}, {"id": "2", "text": "007"}]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)
TABLE = 'id,text\n1,"é, ""so""\nand\u2028on"\n2,007\n'


def read(folder, name, content, **settings):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return ExampleFile(folder, name, Examples(file=name, **settings))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.jsonl", "\ufeff" + LINES.replace("\n", "\r\n\r\n").rstrip()),
        ("q.json", LINES),
        ("q.json", json.dumps(ROWS[::-1], indent=2)),
        ("q.txt", json.dumps(ROWS)),
        ("q.csv", TABLE),
        ("q.csv", TABLE.replace("1,", "1, ").replace("2,", "2, ").replace("id,", "id, ")),
        ("q.csv", "\ufeff\n" + TABLE.replace("id,text", "id , text") + ",\n\n"),
        ("q.csv", TABLE.replace("1,", "1;").replace("2,", "2;").replace("id,", "id;")),
        ("q.tsv", TABLE.replace("1,", "1\t").replace("2,", "2\t").replace("id,", "id\t")),
    ],
)
def test_a_file_gives_what_a_clean_one_does(tmp_path, name, content):
    assert read(tmp_path, name, content).ordered == read(tmp_path, "clean.jsonl", LINES).ordered


@pytest.mark.slow
def test_parquet(tmp_path):
    pytest.importorskip("pyarrow", reason="pyarrow is not installed")
    pandas = pytest.importorskip("pandas", reason="pandas is not installed")
    content = pandas.DataFrame(ROWS).to_parquet()
    assert read(tmp_path, "q.parquet", content).ordered == read(tmp_path, "q.jsonl", LINES).ordered


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.jsonl", '{"id": 1}\n\n{"id": 2,}\n', "q.jsonl:3: this example is not valid JSON"),
        ("q.jsonl", '{"id": 1}\n{"id": "1"}\n', 'q.jsonl:2: the id "1" is also at q.jsonl:1'),
        ("q.jsonl", '{"id": 1}\n{"ID": 2}\n', 'q.jsonl:2: the example has no "id".*"ID"'),
        ("q.jsonl", '{"id": 1}\n{"id": null}\n', "q.jsonl:2: .id. must be a number or some text"),
        ("q.jsonl", '{"id": 1}\n"text"\n', "q.jsonl:2: an example must be an object"),
        ("q.json", '[{"id": 1},\n{"id": 2}', "q.json:2: the list has no end"),
        ("q.jsonl", "\n", "holds no examples"),
        ("q.csv", 'id,text\n1,"a\nb"\n2,a,b\n', "q.csv:4: the row has 3 cells"),
        ("q.csv", 'id,text\n1,a\n2,"b\n3,c\n', "q.csv:3: this row's quotes don't match"),
        ("q.csv", "id,a,a\n1,2,3\n", 'q.csv:1: two columns are called "a"'),
        ("q.csv", "id,text\n1,é\n".encode("cp1252"), "q.csv:2: this is not UTF-8"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line(tmp_path, name, content, message):
    with pytest.raises(AblateError, match=message):
        _ = read(tmp_path, name, content).ordered


def test_groups_run_whole_in_an_order_that_new_ones_dont_disturb(tmp_path):
    def file(count):
        lines = (json.dumps({"id": i, "doc": i // 7}) for i in range(count))
        return read(tmp_path, f"{count}.jsonl", "\n".join(lines), group="doc")

    few, more = file(140), file(700)
    assert [id_ for id_ in more.ordered.ids if int(id_) < 140] == few.ordered.ids
    assert more.ordered.ends == list(range(7, 701, 7))
    assert 200 < sum(map(int, more.ordered.ids[:140])) / 140 < 500
    assert [Portion(few, least).count for least in (10, 14, 500, None)] == [14, 14, 140, 140]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"command": "python a.py {a}"}, "not a command"),
        ({"tune": {"over": {"lr": [1, 2]}, "by": "val_accuracy"}}, "tune would choose"),
        ({"examples": {"file": "q", "min": 10}, "aggregate": "mean"}, "biases their average"),
        ({"stages": {"fit": {"entry": "a.py:f", "uses": ["a"]}}}, "one seed would take it"),
        ({"seeds": {"min": 2, "max": 9}}, "more seeds can't settle"),
        ({"examples": {"file": "q.jsonl", "concurency": 2}}, 'Did you mean "concurrency"'),
    ],
)
def test_what_examples_dont_go_with_is_refused(fields, message):
    spec = {"metric": "accuracy", "components": ["a"], "examples": "q.jsonl", **fields}
    with pytest.raises(AblateError, match=message):
        load_spec(spec, needs_entry=False)
