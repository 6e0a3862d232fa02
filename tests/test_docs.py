"""The docs' specs load, their commands parse, and the tutorial and first example run."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from ablate.cli import app
from ablate.spec.goals import MAXIMIZED, MAXIMIZED_TEXT, MINIMIZED
from ablate.spec.load import load_spec
from ablate.spec.model import Spec
from ablate.spec.yaml_document import parse_document

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def commands(code):
    steps = (step for line in code.replace("\\\n", "").splitlines() for step in line.split("&&"))
    return [shlex.split(s, comments=True)[1:] for s in steps if s.strip().startswith("ablate ")]


@each_page
def test_specs_commands_and_links(page):
    for code in blocks(page, "yaml"):
        document = parse_document(code, page.name)
        assert not document.faults
        if "on" in document.value:
            continue  # a workflow
        fields = {"metric": "accuracy", "components": ["a"]} | document.value
        if "components" in document.value:
            load_spec(fields, needs_entry=False)
        else:
            Spec.model_validate(fields)
    group = typer.main.get_command(app)
    for code in blocks(page, "sh"):
        for name, *arguments in commands(code):
            if not any("$" in argument for argument in arguments):
                group.commands[name].make_context(name, arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_names_every_key_goal_and_option():
    reference = text_of("docs/spec.md")
    names = [*Spec.model_fields, *MAXIMIZED, *MAXIMIZED_TEXT, *MINIMIZED]
    assert [name for name in names if f"`{name}`" not in reference] == []
    manual = "".join(map(text_of, PAGES))
    options = {p.opts[0] for c in typer.main.get_command(app).commands.values() for p in c.params}
    assert [option for option in options if option[0] == "-" and option not in manual] == []


def test_the_tutorial(workspace):
    outputs = []
    for code in blocks("docs/tutorial.md", "python", "yaml", "sh"):
        if named := re.match(r"# (\S+)\n", code):
            workspace.write(named[1], code)
        outputs += (workspace.ablate(*arguments) for arguments in commands(code))
    _, first, second, pruned, *_, untuned, tuned = outputs
    assert "[attention, convolution] (looks redundant)" in first.stdout
    assert "Each of attention and convolution can go alone, but not all" in first.stdout
    assert "Running" not in second.stderr
    assert "(both mix positions) held" in second.stdout
    assert re.search("Dropped: (attention|convolution), label_noise", pruned.stdout)
    assert "momentum helps" in untuned.stdout
    assert 'verdict on without_momentum from "helps" to "negligible"' in tuned.stdout
    subprocess.run([sys.executable, "notebook.py"], cwd=workspace.folder, check=True)


@pytest.mark.slow
@pytest.mark.versions
def test_the_readme_shows_what_its_first_command_finds(workspace):
    for name in ("specs/digits.yaml", "examples/digits.py"):
        workspace.write(name, text_of(name))
    (arguments,) = commands(blocks("README.md", "sh")[0])
    found = re.compile(
        r"^without_\w+ .*?(\w+ (?:helps|hurts)|negligible|inconclusive)", re.MULTILINE
    )
    shown = found.findall(blocks("README.md", "text")[0])
    assert shown
    assert found.findall(workspace.ablate(*arguments).stdout) == shown


def test_the_ci_job_passes_actionlint(workspace):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not installed")
    path = workspace.write("ablate.yml", blocks("docs/ci.md", "yaml")[-1])
    done = subprocess.run(["actionlint", path], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
