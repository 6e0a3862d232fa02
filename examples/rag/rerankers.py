"""Ways to score retrieved passages a second time; higher is better."""

import random
from collections.abc import Callable

from transformers import AutoModelForSequenceClassification, AutoTokenizer

Reranker = Callable[[str, list[str]], list[float]]


def load(name: str) -> Reranker:
    """The cross-encoder of that name, or for "random" a stand-in that shuffles."""
    return _shuffle if name == "random" else _cross_encoder(name)


def _shuffle(question: str, passages: list[str]) -> list[float]:
    return [random.random() for _ in passages]  # ablate seeds each call


def _cross_encoder(name: str) -> Reranker:
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForSequenceClassification.from_pretrained(name)

    def score(question: str, passages: list[str]) -> list[float]:
        tokens = tokenizer(
            [question] * len(passages), passages, padding=True, truncation=True, return_tensors="pt"
        )
        return model(**tokens).logits[:, 0].tolist()

    return score
