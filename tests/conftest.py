import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data with known answers, which is not part of the repository."""
    folder = os.environ.get("ABLATE_TEST_DATA")
    if not folder:
        pytest.skip("ABLATE_TEST_DATA does not point to the reference data")
    return Path(folder)


@pytest.fixture
def hydra():
    """For tests that start a Hydra app."""
    try:
        pytest.importorskip("hydra._internal.utils").get_args_parser()
    except ValueError as error:
        pytest.skip(f"this Hydra can't start on this Python: {error}")


class Workspace:
    """A user's folder, and the real command line in it."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def ablate(self, *arguments, code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "ablate", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.ablate(*arguments, "--format", "json", **options).stdout)

    def results(self, name="results.json"):
        return json.loads((self.folder / name).read_text())


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)
