"""The retrieval and prompt studies, on four of XQuAD's articles, with the real models."""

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
def project(workspace, shared_data):
    for folder in ("specs", "examples"):
        ignored = shutil.ignore_patterns(".*", "data")
        shutil.copytree(ROOT / folder, workspace.folder / folder, ignore=ignored)
    articles = json.loads((shared_data / "xquad" / "xquad.en.json").read_bytes())["data"]
    few = [article | {"paragraphs": article["paragraphs"][:2]} for article in articles[:4]]
    source = workspace.write("few.json", json.dumps({"data": few}))
    subprocess.run([sys.executable, workspace.folder / "examples/xquad.py", source], check=True)
    return workspace


def variants_of(project, spec):
    project.ablate("run", spec, "--jobs", 2)
    report = project.json("report")
    assert report["trials"] == {"ok": 5, "failed": 0, "missing": 0}
    return {variant["name"]: variant for variant in report["variants"]}


def test_retrieval_measures_noise_from_one_seed_and_shares_its_index(project):
    variants = variants_of(project, "specs/rag.yaml")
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

    (index,) = project.ablate("folder", "specs/rag.yaml", "index").stdout.splitlines()
    assert [*project.folder.rglob("vectors.pt")] == [Path(index, "vectors.pt")]


def test_the_prompt_needs_its_paragraph(project):
    variants = variants_of(project, "specs/prompt.yaml")
    sections = ("persona", "brevity", "way_out", "paragraph")
    assert set(variants) == {"full", *(f"without_{name}" for name in sections)}
    assert variants["full"]["mean"] >= 0.5
    assert variants["without_paragraph"]["mean"] < 0.2
