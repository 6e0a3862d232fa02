import csv
import html
import io
import os
import re
import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt
from planted import AWKWARD_NAMES

from ablate.errors import AblateError
from ablate.render.formats import render

ROW_NAMES = {f"without_{name}" for name in AWKWARD_NAMES}


def program(*names):
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    pytest.skip(f"{names[0]} is not installed")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.ids = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.ids += (value for name, value in attributes if name == "id")

    def handle_data(self, data):
        self.texts.add(data)


def test_markdown_keeps_names_as_text(report):
    page = Page(
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render(render(report, "markdown"))
    )
    assert page.texts >= ROW_NAMES
    assert not {"script", "b", "a", "em", "s"} & set(page.tags)


def test_csv_has_exact_numbers_and_no_formulas(report_on_datasets):
    renamed = replace(report_on_datasets.variants[1], name="=SUM(A1)")
    report = replace(report_on_datasets, variants=[renamed, *report_on_datasets.variants[2:]])
    first, *rest = csv.DictReader(io.StringIO(render(report, "csv")))
    assert (first["variant"], first["dataset"]) == ("'=SUM(A1)", "'=wiki")
    assert (float(first["delta"]), first["verdict"]) == (renamed.delta, "negligible")
    assert {row["variant"] for row in rest} >= ROW_NAMES


def test_latex_compiles_with_booktabs_alone(report, report_on_datasets, tmp_path):
    tables = render(report, "latex") + render(report_on_datasets, "latex", ticks=True)
    assert "% Warning: pdflatex can't set 字," in tables
    preamble = r"\documentclass{article}\usepackage[landscape]{geometry}\usepackage{booktabs}"
    (tmp_path / "paper.tex").write_text(
        f"{preamble}\\begin{{document}}\n{tables}\\end{{document}}", "utf-8"
    )
    options = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    done = subprocess.run([program("pdflatex"), "-halt-on-error", "paper.tex"], **options)
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.run([program("pdftotext"), "-layout", "paper.pdf", "-"], **options).stdout
    for expected in ("b & 50%", "[red]", "<script>", "x|y", "=SUM(A1)", "over 6 seeds", "=wiki"):
        assert expected in text


@pytest.fixture(scope="module")
def page(report_on_datasets):
    return render(report_on_datasets, "html")


def test_the_page_has_findings_first_and_every_plot(page):
    parsed = Page(page)
    assert re.findall("<h2>(.*?)</h2>", page)[:2] == ["Findings", "Effect of each change"]
    assert parsed.tags.count("svg") == 4
    assert parsed.texts >= ROW_NAMES | {"<b>&_", "_news", "without_$x^2$ 字 λ"}
    assert not {"script", "b"} & set(parsed.tags)
    assert len(set(parsed.ids)) == len(parsed.ids)


@pytest.mark.slow
@pytest.mark.versions
def test_the_page_loads_offline_with_a_silent_console(page, tmp_path):
    # The page's own policy forbids every request, so any attempt at one is a console error.
    assert "default-src 'none'" in page
    (tmp_path / "page.html").write_text(page, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--enable-logging=stderr", "--dump-dom"]
    command = [program("chromium", "google-chrome"), *flags, (tmp_path / "page.html").as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)
    assert html.escape("without_<script>") in done.stdout
    assert "CONSOLE" not in done.stderr


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    ("kind", "opening"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_plots_save_as_files(report, kind, opening):
    assert render(report, kind, plot="levels").startswith(opening)


def test_a_plot_with_nothing_to_show_says_so(report):
    with pytest.raises(AblateError, match="nothing for the datasets plot"):
        render(report, "svg", plot="datasets")
