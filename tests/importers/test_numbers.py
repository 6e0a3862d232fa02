"""Decimal marks and percentages: read from the column alone, or asked about."""

import pytest


def column(*cells, name="loss"):
    return f"variant\t{name}\n" + "".join(
        f"{'no a' if index else 'full'}\t{cell}\n" for index, cell in enumerate(cells)
    )


def numbers(results):
    return [run.metrics[results.metric.name] for run in results.runs]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (("1,234", "2,5"), [1.234, 2.5]),
        (("1,234", "0,125"), [1.234, 0.125]),
        (("1,234", "1,000.5"), [1234, 1000.5]),
        (("1,234", "1.000,5"), [1.234, 1000.5]),
        (("1.234", "1.000,5"), [1234, 1000.5]),
        (("1.234", "2.345"), [1.234, 2.345]),
        (("−1e-3", "1 234,5"), [-0.001, 1234.5]),
    ],
)
def test_a_sign_means_what_it_does_in_the_rest_of_its_column(read, cells, expected):
    assert numbers(read(column(*cells))) == expected


@pytest.mark.parametrize(
    ("text", "decimal", "thousands"),
    [
        (column("1,501", "1.502", "1.49"), [1.501, 1.502, 1.49], [1501, 1.502, 1.49]),
        (column("1.234", "987,5"), [1.234, 987.5], [1234, 987.5]),
        ("variant;lr;loss\nfull;0,1;1.234\nno a;0,1;987\n", [1.234, 987], [1234, 987]),
    ],
)
def test_otherwise_the_flag_says(read, refusal, text, decimal, thousands):
    assert "--mark takes one of" in refusal(text)
    assert numbers(read(text, mark="decimal")) == decimal
    assert numbers(read(text, mark="thousands")) == thousands


def test_another_column_never_changes_a_number(read):
    text = 'variant,hidden,loss\nfull,"64,32",1.501\nno a,"64,32",1.601\n'
    assert numbers(read(text)) == [1.501, 1.601]


@pytest.mark.parametrize("name", ["accuracy", "wer"])
def test_percentages_beside_fractions(read, refusal, name):
    text = column("0.91", "88.1", name=name)
    assert f'{name} has both "0.91" and "88.1"' in refusal(text)
    assert numbers(read(text, units="mixed")) == [0.91, 0.881]
    assert numbers(read(text, units="same")) == [0.91, 88.1]


def test_values_that_may_well_differ_so_much_raise_no_question(read):
    assert numbers(read(column("0.5", "70"))) == [0.5, 70]
    assert numbers(read(column("0.5", "3", "70", name="return"), goal="maximize")) == [0.5, 3, 70]
    text = "variant,task,f1\nfull,x,.9\nno a,x,.8\nfull,y,90\nno a,y,80\n"
    assert numbers(read(text)) == [0.9, 0.8, 90, 80]


def test_other_metrics_are_never_rescaled_and_are_left_out_if_in_doubt(read):
    text = "variant,f1,recall,loss\nfull,0.9,0.8,2.5\nno a,80,70,3.5\n"
    results = read(text, metric="f1", units="mixed")
    assert results.runs[1].metrics == {"f1": 0.8, "loss": 3.5}
    assert "Left out recall" in results.notices[0].message
