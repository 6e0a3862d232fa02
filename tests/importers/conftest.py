import json

import pytest

from ablate.errors import AblateError
from ablate.importers.reader import import_results
from ablate.store.choices import Choices


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Reads text, a JSON value, or several files given as `files={name: text}`."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, name=None, files=None, **choices):
        if not isinstance(content, str | bytes | None):
            content, name = json.dumps(content), name or "runs.json"
        paths = []
        for file, text in (files or {name or "runs.csv": content}).items():
            (tmp_path / file).write_bytes(text if isinstance(text, bytes) else text.encode())
            paths.append((tmp_path / file).relative_to(tmp_path))
        return import_results(paths, Choices(**choices))[0]

    return read


@pytest.fixture
def refusal(read):
    def refusal(*args, **choices):
        with pytest.raises(AblateError) as caught:
            read(*args, **choices)
        return str(caught.value)

    return refusal


@pytest.fixture
def values():
    """The metric by variant and seed, or the status where there is no value."""
    return lambda results: {
        (run.variant, run.seed): run.metrics.get(results.metric.name, run.status)
        for run in results.runs
    }
