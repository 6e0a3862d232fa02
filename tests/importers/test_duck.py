"""DuckDB reads the one file, and every row of it."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ablate.duck import query
from ablate.errors import AblateError
from ablate.importers.delimited import read_delimited


def test_a_name_is_not_a_glob(read, values, tmp_path):
    (tmp_path / "runs1.csv").write_text("variant,f1\nfull,0.1\nno a,0.2\n")
    results = read("variant,f1\nfull,0.9\nno a,0.8\n", name="runs[1].csv")
    assert values(results) == {("full", 0): 0.9, ("no a", 0): 0.8}


def test_no_other_file_can_be_opened(tmp_path):
    (tmp_path / "other.csv").write_text("a\n1\n")
    sql = "SELECT $file FROM read_csv($other)"
    with pytest.raises(AblateError, match="Permission"):
        query("runs.csv", b"", sql, "", other=str(tmp_path / "other.csv"))


def test_extensions_and_the_network_are_off():
    names = ["autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"]
    sql = "SELECT value, $file FROM duckdb_settings() WHERE name IN $names"
    assert [value for value, _ in query("runs.csv", b"", sql, "", names=names)] == ["false"] * 3


@settings(max_examples=60)
@given(
    cells=st.lists(
        st.text("a1,;|\t\"' #\n", max_size=6).map("x{}x".format), min_size=1, max_size=4
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
)
def test_cells_come_back_as_they_were_written(cells, separator, quoting):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([("variant", "f1"), *((cell, 0.5) for cell in cells)])
    rows = read_delimited("runs.csv", file.getvalue()).rows
    assert [(row["variant"], row["f1"]) for row in rows] == [(cell, "0.5") for cell in cells]
