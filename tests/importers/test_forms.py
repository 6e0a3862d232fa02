"""Every layout of the same four runs gives the same values."""

import json

import duckdb
import pytest

EXPECTED = {("full", 0): 0.9, ("full", 1): 0.925, ("no a", 0): 0.8, ("no a", 1): 0.85}
RECORDS = [{"variant": v, "seed": s, "accuracy": x} for (v, s), x in EXPECTED.items()]
LISTS = {"full": [0.9, 0.925], "no a": [0.8, 0.85]}
LONG = "variant,seed,accuracy\nfull,0,0.9\nfull,1,0.925\nno a,0,0.8\nno a,1,0.85\n"
SEMICOLONS = LONG.replace(",", ";").replace(".", ",")

TABLES = {
    "long": LONG,
    "tabs": LONG.replace(",", "\t"),
    "semicolons and decimal commas": SEMICOLONS,
    "quoted decimal commas": '"'
    + SEMICOLONS.strip().replace(";", '","').replace("\n", '"\n"')
    + '"',
    "bom and crlf": "\ufeff" + LONG.replace("\n", "\r\n"),
    "titles": "Results, final\nDataset:;Cora;\n;;\n" + SEMICOLONS,
    "separator hint": "sep=;\n" + SEMICOLONS,
    "empty rows and margins": "".join(f",{line},,\n,,,,,\n\n" for line in LONG.splitlines()),
    "spaces": LONG.replace(",", " ,  "),
    "letter case": LONG.replace("variant,seed", "VARIANT,Seed").replace("full,1", "Full,1"),
    "percentages": "variant,seed,accuracy\nfull,0,90%\nfull,1,92.5 %\nno a,0,80%\nno a,1,85%\n",
    "whole seeds": LONG.replace(",0,", ",0.0,").replace(",1,", ",01,"),
    "units and a note": LONG.replace("accuracy\n", "accuracy\n-,-,(top 1)\n") + "Source: lab\n",
    "a mean among the seeds": LONG + "full,mean,0.9125\n",
    "repeated header": LONG.replace("no a,0", "variant,seed,accuracy\nno a,0"),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(LONG.splitlines())),
    "seeds as columns": "method,seed_0,seed_1,mean,std\nfull,0.9,0.925,1,1\nno a,0.8,0.85,1,1\n",
    "bare seeds as columns": "Accuracy\n,0,1\nfull,0.9,0.925\nno a,0.8,0.85\n",
    "metrics and seeds as columns": "method,accuracy_s0,accuracy_s1,f1_s0,f1_s1\n"
    "full,0.9,0.925,0.1,0.2\nno a,0.8,0.85,0.3,0.4\n",
    "variants as columns": "seed,full,no a\n0,0.9,0.8\n1,0.925,0.85\nMean,0.9,0.8\n",
    "a row for each metric": "variant,seed,metric,value\n"
    + "".join(f"{v},{s},accuracy,{x}\n{v},{s},loss,2\n" for (v, s), x in EXPECTED.items()),
    "seeds in run names": "Name,accuracy\n"
    + "".join(f"{v}-seed{s},{x}\n" for (v, s), x in EXPECTED.items()),
    "a wandb api export": ",summary,config,name\n"
    + "".join(
        f"{i},\"{{'accuracy': {x}, 'grad': nan, '_wandb': {{'runtime': 5}}}}\","
        f"\"{{'variant': '{v}', 'seed': {s}, 'sizes': [64, 32]}}\",run-{i}\n"
        for i, ((v, s), x) in enumerate(EXPECTED.items())
    ),
    "json in a cell": "variant,seed,metrics\n"
    + "".join(f'{v},{s},"{{""accuracy"": {x}, ""ok"": true}}"\n' for (v, s), x in EXPECTED.items()),
    "quotes after spaces": LONG.replace(",0.9\n", ',   "0.9"\n'),
    "mixed line ends": LONG.replace("\n", "\r\n", 1).replace("0.8\n", "0.8\r"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
}
COLUMNS = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}
SEEDED_DOCUMENTS = {
    "records": RECORDS,
    "wrapped records": {"date": "today", "config": {"lr": 0.1}, "runs": RECORDS},
    "records by id": {f"id-{index}": record for index, record in enumerate(RECORDS)},
    "nested records": [
        {"config": {"variant": v, "seed": s, "sizes": [8, 8]}, "metrics": {"accuracy": x}}
        for (v, s), x in EXPECTED.items()
    ],
    "records by variant": {
        v: [{"seed": s, "accuracy": x} for s, x in enumerate(xs)] for v, xs in LISTS.items()
    },
    "records of lists": [{"name": v, "seeds": [0, 1], "accuracy": xs} for v, xs in LISTS.items()],
    "shared seeds": {"seeds": [0, 1], "metric": "accuracy", "results": LISTS},
    "own seeds": {v: {"seeds": [1, 0], "accuracy": xs[::-1]} for v, xs in LISTS.items()},
    "seeds as keys": {v: dict(enumerate(xs)) for v, xs in LISTS.items()},
    "seeds above variants": {
        f"seed_{s}": {v: {"accuracy": xs[s], "loss": 1} for v, xs in LISTS.items()} for s in (0, 1)
    },
    "columns": COLUMNS,
    "indexed columns": {name: dict(enumerate(cells)) for name, cells in COLUMNS.items()},
    "split frame": {"columns": list(COLUMNS), "data": [list(r.values()) for r in RECORDS]},
}
UNSEEDED = {
    "lists": LISTS,
    "lists beside summaries": {v: {"mean": 1, "std": 0, "per_seed": x} for v, x in LISTS.items()},
    "lists by metric": {v: {"accuracy": xs, "loss": [1, 1]} for v, xs in LISTS.items()},
    "metrics above variants": {"accuracy": LISTS, "loss": {"full": [1, 2], "no a": [3, 4]}},
    "long": "variant,accuracy\nfull,0.9\nno a,0.8\nfull,0.925\nno a,0.85\n",
    "variants as columns": "full,no a\n0.9,0.8\n0.925,0.85\n",
    "runs as columns": "method,run 1,run 2\nfull,0.9,0.925\nno a,0.8,0.85\n",
}


@pytest.mark.parametrize("form", [*TABLES, *SEEDED_DOCUMENTS])
def test_a_form_with_seed_ids(read, values, form):
    results = read((TABLES | SEEDED_DOCUMENTS)[form], metric="accuracy")
    assert values(results) == EXPECTED
    assert (results.paired, results.seeds, results.datasets) == (True, [0, 1], [])
    assert [(row.name, row.off) for row in results.variants] == [("full", ()), ("no a", ("a",))]


@pytest.mark.parametrize("form", UNSEEDED)
def test_a_form_without_seed_ids(read, values, form):
    results = read(UNSEEDED[form], metric="accuracy")
    assert values(results) == EXPECTED
    assert not results.paired


def test_a_plain_file_needs_no_flag_and_gives_no_notice(read):
    results = read(LONG)
    assert (results.metric.name, results.metric.goal) == ("accuracy", "maximize")
    assert (results.notices, results.origin) == ([], "imported")


def test_lists_of_unequal_length_leave_no_gap(read):
    results = read({"full": [0.9, 0.8, 0.7], "no a": [0.6]}, metric="accuracy")
    assert [run.status for run in results.runs] == ["ok"] * 4


@pytest.mark.parametrize("variants_first", [True, False])
def test_data_sets_as_a_level_of_keys(read, variants_first):
    by_variant = {v: {"cora": xs, "wiki": [0.1, 0.2]} for v, xs in LISTS.items()}
    by_dataset = {d: {v: by_variant[v][d] for v in LISTS} for d in ("cora", "wiki")}
    results = read(by_variant if variants_first else by_dataset, metric="accuracy")
    assert results.datasets == ["cora", "wiki"]
    on_cora = [run.metrics["accuracy"] for run in results.runs if run.dataset == "cora"]
    assert on_cora == list(EXPECTED.values())


def test_levels_are_settled_by_the_reference(read):
    document = {d: {"big": [0.9, 0.8], "small": [0.5, 0.4]} for d in ("cora", "wiki")}
    assert read(document, metric="f1", full="big").datasets == ["cora", "wiki"]


def test_files_of_different_forms_are_concatenated(read, values):
    files = {
        "a.csv": "Seed;Variant;Accuracy\n0;full;0,9\n1;full;0,925\n",
        "b.json": json.dumps(RECORDS[2:]),
    }
    assert values(read(files=files)) == EXPECTED


def test_a_file_for_each_variant(read, values):
    files = {f"{v}.csv": f"seed,accuracy\n0,{xs[0]}\n1,{xs[1]}\n" for v, xs in LISTS.items()}
    assert values(read(files=files)) == EXPECTED


def test_a_file_for_each_seed(read, values):
    by_seed = [{v: {"accuracy": xs[s]} for v, xs in LISTS.items()} | {"seed": s} for s in (0, 1)]
    files = {f"{seed}.json": json.dumps(document) for seed, document in enumerate(by_seed)}
    assert values(read(files=files)) == EXPECTED


def test_files_named_for_variant_and_seed(read, values):
    files = {f"{v}_seed{s}.json": json.dumps({"accuracy": x}) for (v, s), x in EXPECTED.items()}
    assert values(read(files=files)) == EXPECTED


def test_a_file_for_each_data_set(read):
    results = read(files={"cora.csv": LONG, "wiki.csv": LONG}, dataset=("file",))
    assert results.datasets == ["cora", "wiki"]


def test_parquet(read, values, tmp_path):
    rows = ", ".join(f"('{v}', {s}, {{'accuracy': {x}::DOUBLE}})" for (v, s), x in EXPECTED.items())
    table = duckdb.sql(f"FROM (VALUES {rows}) runs(variant, seed, metrics)")
    table.write_parquet(str(tmp_path / "written"))
    assert values(read((tmp_path / "written").read_bytes(), name="runs.parquet")) == EXPECTED


def test_levels_that_cannot_be_told_apart_are_named_by_flags(read):
    document = {d: {"big": [0.9, 0.8], "small": [0.5, 0.4]} for d in ("cora", "wiki")}
    results = read(document, metric="f1", variant=("level1",), dataset=("level2",), full="wiki")
    assert results.datasets == ["big", "small"]


def test_a_file_for_each_run(read, values):
    files = {f"{index}.json": json.dumps(record) for index, record in enumerate(RECORDS)}
    assert values(read(files=files)) == EXPECTED


def test_names_stay_as_they_are(read):
    names = ["a_b & 50%", "[red]", "<script>", "x|y", "=SUM(A1)", "größe", "None", "1,5"]
    text = "variant,accuracy\nfull,0.9\n" + "".join(f'"{name}",0.8\n' for name in names)
    assert [row.name for row in read(text).variants] == ["full", *names]


@pytest.mark.parametrize("name", ["mean", "max", "data"])
def test_a_variant_with_a_structural_name_is_kept(read, values, name):
    assert values(read(LISTS | {name: [0.1, 0.2]}, metric="accuracy"))[name, 1] == 0.2


def test_a_variant_that_always_failed_is_kept(read, values):
    assert values(read(LISTS | {"no b": ["failed"]}, metric="accuracy"))["no b", 0] == "failed"


def test_a_lone_number_beside_lists_is_no_variant(read, values):
    results = read(LISTS | {"epochs": 10}, metric="accuracy")
    assert values(results) == EXPECTED
    assert "/epochs" in results.notices[0].message


def test_what_is_left_out_is_named(read, values):
    results = read(LONG + "Average,,0.87\n")
    assert values(results) == EXPECTED
    assert "runs.csv:6" in results.notices[0].message
    results = read("seed,full,no a,max\n0,0.9,0.8,0.9\n1,0.925,0.85,0.925\n", metric="accuracy")
    assert values(results) == EXPECTED
    assert "max" in results.notices[0].message
