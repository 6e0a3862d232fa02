"""The retrieval study in specs/rag.yaml, at its short scale, with the real models."""

import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = [
    pytest.mark.models,
    pytest.mark.skipif(
        not all(importlib.util.find_spec(name) for name in ("torch", "transformers")),
        reason="needs torch and transformers, from the `rag` extra",
    ),
]


@pytest.fixture
def project(tmp_path, shared_data):
    example = tmp_path / "examples" / "rag"
    shutil.copytree(ROOT / "examples" / "rag", example, ignore=shutil.ignore_patterns("*.json"))
    shutil.copy(shared_data / "xquad" / "xquad.en.json", example)
    (tmp_path / "specs").mkdir()
    # Loading torch is most of a short trial, so the add-one variants are left out.
    spec = (ROOT / "specs" / "rag.yaml").read_text(encoding="utf-8") + "design: [leave_one_out]\n"
    (tmp_path / "specs" / "rag.yaml").write_text(spec, encoding="utf-8")
    return tmp_path


def ablate(folder, *arguments):
    command = [sys.executable, "-m", "ablate", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_short_study_measures_noise_from_one_seed_and_shares_its_index(project):
    ablate(project, "run", "specs/rag.yaml", "--scale", "short", "--jobs", "2")
    report = json.loads(ablate(project, "report", "results.json", "--format", "json"))

    assert report["trials"] == {"ok": 5, "failed": 0, "missing": 0}
    variants = {variant["name"]: variant for variant in report["variants"]}
    assert set(variants) == {
        "full",
        "without_hybrid_retrieval",
        "without_reranking",
        "without_citation_requirement",
        "reranking=random",
    }
    assert variants["full"]["mean"] > 0.5
    shuffled = variants["reranking=random"]
    assert shuffled["interval"][0] < shuffled["delta"] < 0

    (index,) = ablate(project, "folder", "specs/rag.yaml", "index", "--scale", "short").splitlines()
    assert [*project.rglob("vectors.pt")] == [Path(index, "vectors.pt")]
