import pytest

from ablate.store.reading.files import written_values
from ablate.store.reading.objects import printed_values
from ablate.store.reading.patterns import matched_values
from ablate.store.reading.text import NoMetricsError, plain
from ablate.store.trials.attempt import BARE

EARLIER = '{"epoch": 1, "acc": 0.95}\n'
DIGITS = r"acc: ([\d.]+)"


def read(printed, pattern=None, errors="", file=None):
    """The metric, or why there is none."""
    try:
        text = plain(printed.encode())
        if file:
            values = written_values({file.name: file}, None, are_events=False)
        elif pattern:
            values = matched_values(pattern, text, lambda: text + errors)
        else:
            values = printed_values(text, None)
    except NoMetricsError as error:
        return str(error)
    found = values.metrics | values.unusable
    return found.get("acc", found.get(BARE))


@pytest.mark.parametrize(
    "last",
    [
        '{"acc": 0.5}',
        'INFO {"acc": 0.4} then {"acc": 0.5, "x": {"acc": 1}} {bye} {}',
        '{"acc": 0.5, "norm": -nan, "note": "nan {\\"acc\\": 1}"}',
        'result: {\n  "acc": 0.5,\n  "all": [\n    {\n      "acc": 1\n    }\n  ]\n}\nDone',
        '{\n"acc": 0.5,\n"all": [\n{\n"acc": 1\n},\n{\n"acc": 1\n}\n]\n}',
        '{"epoch": 2, "ac\n{"acc": 0.5}',
        '{"acc": nan}\r{"acc": 0.5}\r\n',
        "{\"acc\": 0.5}\nsaved {'path': 'x'}, best_loss: inf",
        "{\"acc\": 0.5, \"n\": 3}\n{'acc': 0.5, 'n': 3}",
        '\x1b[32m{"acc": 0.5}\x1b[0m',
    ],
)
def test_the_last_object_counts(last):
    assert read(EARLIER + last) == 0.5


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        *((f'{{"acc": {word}}}', "is NaN") for word in ("nan", "NaN", "-nan", "NAN")),
        *((f'{{"acc": {word}}}', "is infinite") for word in ("inf", "-Inf", "Infinity")),
        ('{"acc": nan, "best": {"acc": 0.95}}', "is NaN"),
        ("{'acc': nan}", "is NaN"),
        ("epoch 2: acc=tensor(nan)", "is NaN"),
        ("acc is NaN, stopping", "is NaN"),
        ('{"acc": null}', "is None"),
        ("{'epoch': 2, 'acc': nan}", "not valid JSON"),
        ("{'acc': 0.951}", "not valid JSON"),
        ("{'x': {'y': 1}, 'acc': np.float64(0.1)}", "not valid JSON"),
        ("{ epoch: 2, acc: 0.1 }", "not valid JSON"),
        ('{"acc": .5}', "not valid JSON"),
        ('{"acc": }', "not valid JSON"),
        ('{\n "acc": tensor(nan),\n "best": {"acc": 0.95}\n}', "not valid JSON"),
        *((cut, "not valid JSON") for cut in ("{", '{"ep', "{'ep", '{"acc": 0.9')),
        pytest.param('{"a":' * 5000, "not valid JSON", id="deep"),
    ],
)
def test_an_earlier_object_never_stands_in(last, cause):
    assert cause in read(EARLIER + last + "\n")


@pytest.mark.parametrize(
    ("pattern", "printed", "value"),
    [
        (DIGITS, "acc: nan\nacc: 0.5.", 0.5),
        (DIGITS, "acc: 5e-05", 5e-05),
        (DIGITS, "acc: 5.E+2", 500),
        (DIGITS, "acc: 0.5,0.7\nacc: information", 0.5),
        (DIGITS, "acc: 12ms\nloss: nan", 12),
        (DIGITS, "acc: 93%, loss: -1", 93),
        (DIGITS, "acc: tensor(nan)\nacc: 0.5, norm: tensor(inf)", 0.5),
        (r"acc: (\d+)", "acc: 93.5", 93.5),
        (r"acc: (\S+)", "acc: -0.5, done", -0.5),
        (r"acc-([\d.]+)", "acc-0.5", 0.5),
        (r"acc -([\d.]+)", "acc -0.5", 0.5),
        (r"acc: ([\d.]+)M", "acc: 1.5M", 1.5),
        (r"^\d+,([\d.]+)$", "3,100.0", 100),
        (r"^(?P<acc>\d+),(?P<n>\d+)", "3,100", 3),
        (r"top1:([\d.]+)", "top1:93", 93),
        (r"(\d+\.\d+)", "0.5\ndone in 3 s", 0.5),
        (r"(?P<split>val|test) \((?P<acc>[\d.)]+?)\)", "val (0.1)\ntest (0.5)", 0.5),
        (r"loss: \S+ acc: ([\d.]+)", "loss: nan acc: 0.5", 0.5),
        (r"loss: (?P<loss>[\d.]+)|acc: (?P<acc>[\d.]+)", "loss: 1\nacc: 0.5\nloss: nan", 0.5),
        (r"(?<=(\d))!", "5!", 5),
    ],
)
def test_a_pattern_reads_the_whole_of_its_last_number(pattern, printed, value):
    assert read(printed, pattern) == value


@pytest.mark.parametrize(
    ("pattern", "printed", "cause"),
    [
        (DIGITS, "acc: 0.95\nacc: nan", "is NaN"),
        (DIGITS, "acc: nan", "is NaN"),
        (DIGITS, "acc: 0.95\racc:    -inf", "is infinite"),
        (r"acc: (0\.\d{4})%", "acc: 0.9500%\nacc: NaN%", "is NaN"),
        (r"acc\D+([\d.]+)", "acc: 0.95\nacc: nan\ndone in 12 s", "is NaN"),
        (r"acc.*?([\d.]+)", "acc: nan, time 3.2", "is NaN"),
        (r"(\d+\.\d+)", "0.95\nnan", "is NaN"),
        (r"(?P<loss>[\d.]+) acc (?P<acc>[\d.]+)", "1.0 acc 0.9\nnan acc nan", "is NaN"),
        (r"loss (?P<loss>[\d.]+) (?P<acc>[\d.]+)", "loss 1 0.9\nloss nan 0.1", "misses the last"),
        (r"loss \d+\.\d+ acc ([\d.]+)", "loss 1.0 acc 0.9\nloss nan acc 0.1", "misses the last"),
        (DIGITS, "acc: 0.95\nacc: -0.3", "misses the last: acc: -0.3"),
        (DIGITS, "acc: 0.95\nacc: None", "misses the last"),
        *(
            (pattern, f"acc: 0.95 s\nacc: {value} s\ndone", "misses the last")
            for pattern in (DIGITS, rf"{DIGITS} s", r"^\S+ ([\d.]+) s$")
            for value in (
                "tensor(nan)",
                "tensor([0.5, -inf], device='cuda:0')",
                "<tf.Tensor: shape=(), dtype=float32, numpy=nan>",
                '"NaN"',
                "NaN32",
                "diverged to Infinity",
            )
        ),
        (DIGITS, "acc: 0.95\nacc: tensor(0.3)", "misses the last"),
        (r"acc: (0\.\d+)", "acc: 0.95\nacc: 1.0", "misses the last"),
        (r"acc: (\d+\.\d+)", "acc: 0.95\nacc: 1e-05", "misses the last"),
        (r"acc: ([\d.]+) s", "acc: 950 s\nacc: 1,400 s", "misses the last"),
        (DIGITS, "acc: 1,400.5", "only 1 of 1,400.5"),
        (r"acc: ([\d.]+),", "acc: 1,400.5, done", "only 1 of 1,400.5"),
        (r"([\d.]+) tokens", "1,400.5 tokens", "only 400.5 of 1,400.5"),
        (DIGITS, "acc: 0,93", "only 0 of 0,93"),
        (DIGITS, "acc: 1_400", "only 1 of 1_400"),
        (DIGITS, "acc: 1.5k", "only 1.5 of 1.5k"),
        (DIGITS, "acc: 1.5D-03", "only 1.5 of 1.5D-03"),
        (r"acc\D*([\d.]+)", "acc: -0.3", "only 0.3 of -0.3"),
        (r"acc.*(\d+\.\d+)", "acc: 93.5", "only 3.5 of 93.5"),
        (r"([\d.]+)$", "5e-05", "only 05 of 5e-05"),
        (r"acc: (\d\.\d)", "acc: 0.99", "only 0.9 of 0.99"),
        (r"acc: (\S+)", "acc: 1,400.5", "is the text"),
        (DIGITS, "done", "nothing in the command's output matches"),
    ],
)
def test_a_pattern_gives_no_earlier_or_partial_number(pattern, printed, cause):
    assert cause in read(printed, pattern)


def test_standard_error_is_read_only_without_a_match_in_standard_output():
    assert read("acc: 1\n", DIGITS, "acc: 2\n") == 1
    assert read("", DIGITS, "acc: 2\n") == 2
    assert read("", DIGITS, "acc: 2\nacc: nan") == "is NaN"


@pytest.mark.parametrize("piece", ["{'step': 1} ", '{"step": 1}', '{"step": x}\r', "{", "ab", "12"])
def test_megabytes_on_one_line(piece):
    noise = piece * (2_000_000 // len(piece))
    assert read(f'{noise}\n{{"acc": 0.5}}') == 0.5
    assert read(f"acc: 0.5\n{noise}", rf".*{DIGITS}") == 0.5


@pytest.mark.parametrize("piece", ["{'step': 1} ", "{ ", "ab", ", ", " ", '"'])
def test_megabytes_after_the_last_object(piece):
    assert read(f'{{"acc": 0.5}} {piece * (1_000_000 // len(piece))}.') == 0.5


def test_a_file(tmp_path):
    file = tmp_path / "m.json"
    for text, expected in [('\ufeff{"acc": 0.5}', 0.5), ('{"acc": nan}', "is NaN")]:
        file.write_text(text, encoding="utf-8")
        assert read(EARLIER, file=file) == expected
    file.write_text('{"acc": 0.')
    assert "m.json is not JSON" in read(EARLIER, file=file)
