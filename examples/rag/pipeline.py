"""Question answering over a corpus: retrieve, rerank, read. The entry of specs/rag.yaml."""

import json
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import Any

import rerankers
import torch
from bm25 import BM25
from dense import DenseIndex
from reader import Reader
from scoring import exact_match, f1

FUSION_DEPTH = 50
FUSION_OFFSET = 60  # the usual constant of reciprocal rank fusion


class Pipeline:
    def __init__(self, **cfg: Any) -> None:
        self.cfg = cfg
        self.passages = json.loads(Path(cfg["passages"]).read_bytes())
        self.keywords = BM25(self.passages)
        self.dense = DenseIndex(cfg["embedder"], cfg["index"]) if cfg["index"] else None
        self.reranker = rerankers.load(cfg["reranker"]) if cfg["reranker"] else None
        self.reader = Reader(cfg["reader"])

    def answer(self, question: str) -> str:
        """The answer, which is empty where the pipeline abstains."""
        found = self._rerank(question, self._retrieve(question))[: self.cfg["passages_read"]]
        citable = None
        if self.cfg["citation_requirement"]:
            citable = [self.keywords.coverage(question, i) >= self.cfg["support"] for i in found]
        return self.reader.answer(question, [self.passages[i] for i in found], citable)

    def _retrieve(self, question: str) -> list[int]:
        depth = self.cfg["candidates"]
        if self.dense is None:
            return self.keywords.search(question, depth)
        fused: dict[int, float] = defaultdict(float)
        for index in (self.keywords, self.dense):
            for rank, position in enumerate(index.search(question, FUSION_DEPTH), start=1):
                fused[position] += 1 / (FUSION_OFFSET + rank)
        return sorted(fused, key=lambda position: -fused[position])[:depth]

    def _rerank(self, question: str, found: list[int]) -> list[int]:
        if self.reranker is None:
            return found
        scores = self.reranker(question, [self.passages[i] for i in found])
        return [position for _, position in sorted(zip(scores, found, strict=True), reverse=True)]


pipeline_for = cache(Pipeline)  # takes keywords, since a dict can't be a cache's key


@torch.inference_mode()
def answer(cfg: dict[str, Any], example: dict[str, Any]) -> dict[str, Any]:
    output = pipeline_for(**cfg).answer(example["question"])
    score = max(f1(output, truth) for truth in example["answers"])
    return {
        "f1": score,
        "exact_match": max(exact_match(output, truth) for truth in example["answers"]),
        "answered": bool(output),
        "wrong": bool(output) and score == 0,
        "output": output,
    }
