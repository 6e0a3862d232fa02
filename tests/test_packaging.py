import re
import subprocess
import sys
import venv
from urllib.parse import urlparse

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_a_study(source, tmp_path, pytestconfig):
    root = pytestconfig.rootpath
    if source == "git":
        if not (root / ".git").exists():
            pytest.skip("this is not a git checkout")
        target = f"git+{root.as_uri()}"
    else:
        build = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, root]
        subprocess.run(build, check=True)
        (target,) = tmp_path.glob("ablate_study-*.whl")
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / ("Scripts" if sys.platform == "win32" else "bin")
    subprocess.run([scripts / "python", "-m", "pip", "install", "-q", target], check=True)

    def ablate(*arguments):
        options = {"cwd": tmp_path, "capture_output": True, "encoding": "utf-8", "check": True}
        return subprocess.run([scripts / "ablate", *arguments], **options)

    ablate("init")
    assert "attention helps" in ablate("run").stdout
    page = ablate("report", "--format", "html")
    assert "attention helps" in page.stdout
    assert "plot extra" in page.stderr


def test_the_docs_install_lines_suit_old_versions_of_pip(pytestconfig):
    """pip 23 rejects a named requirement whose URL has no host."""
    pages = [pytestconfig.rootpath / "README.md", *pytestconfig.rootpath.glob("docs/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    urls = re.findall(r'pip install ".* @ (\S+)"', text)
    assert urls
    assert all(urlparse(url).netloc for url in urls)
