import compileall
import json
import os
import signal
import subprocess
import sys
import textwrap
from itertools import cycle
from pathlib import Path

import pytest
from forking import ForkServer
from hypothesis import settings

import ablate

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_sessionstart():
    # As pip does on installing. Under PYTHONDONTWRITEBYTECODE, every worker would compile it again.
    compileall.compile_dir(ablate.__path__[0], quiet=2)
    # A shell's background job ignores Ctrl-C, and the commands that tests interrupt would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)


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

    def __init__(self, folder, servers=None):
        self.folder, self._servers, self._environment = folder, servers, _environment()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    def ablate(self, *arguments, code=0, env=None):
        """Python starts anew if the test has changed its environment, or gives `env`."""
        arguments = [*map(str, arguments)]
        if self._servers and env is None and _environment() == self._environment:
            done = next(self._servers).run(arguments, self.folder)
        else:
            done = subprocess.run(
                [sys.executable, "-m", "ablate", *arguments],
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


def _environment():
    return os.environ | {"PYTEST_CURRENT_TEST": ""}


@pytest.fixture(scope="session")
def fork_servers():
    """Two take turns, so that successive commands differ in their hash seeds, as real ones do."""
    servers = [ForkServer(), ForkServer()]
    yield cycle(servers)
    for server in servers:
        server.close()


@pytest.fixture
def workspace(tmp_path, request):
    is_quick = not request.node.get_closest_marker("slow")
    return Workspace(tmp_path, request.getfixturevalue("fork_servers") if is_quick else None)
