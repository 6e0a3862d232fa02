"""Question answering over a corpus: retrieve, rerank, read. The entry of specs/rag.yaml."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rerankers
import squad
import torch
from bm25 import BM25
from dense import DenseIndex
from reader import Reader

FUSION_DEPTH = 50
FUSION_OFFSET = 60  # the usual constant of reciprocal rank fusion


class Pipeline:
    def __init__(self, cfg: dict[str, Any], passages: list[str], seed: int) -> None:
        self.cfg = cfg
        self.passages = passages
        self.keywords = BM25(passages)
        self.dense = DenseIndex(cfg["embedder"], cfg["index"]) if cfg["index"] else None
        self.reranker = rerankers.load(cfg["reranker"], seed) if cfg["reranker"] else None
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


@torch.inference_mode()
def evaluate(cfg: dict[str, Any], seed: int) -> dict[str, Any]:
    passages, questions = squad.load(
        Path(cfg["questions"]), cfg["articles"], cfg["questions_per_article"]
    )
    pipeline = Pipeline(cfg, passages, seed)
    pipeline.answer(questions[0].text)  # a model's first call is slow

    started = time.perf_counter()
    answers = [pipeline.answer(question.text) for question in questions]
    seconds = time.perf_counter() - started

    def scores(measure: Callable[[str, str], float]) -> list[float]:
        return [
            max(measure(answer, truth) for truth in question.answers)
            for answer, question in zip(answers, questions, strict=True)
        ]

    f1 = scores(squad.f1)
    count = len(questions)
    return {
        "f1": [
            {"id": question.id, "score": score, "group": question.article}
            for question, score in zip(questions, f1, strict=True)
        ],
        "exact_match": sum(scores(squad.exact_match)) / count,
        "answered": sum(map(bool, answers)) / count,
        "wrong": sum(bool(a) and score == 0 for a, score in zip(answers, f1, strict=True)) / count,
        "latency_ms": 1000 * seconds / count,
    }
