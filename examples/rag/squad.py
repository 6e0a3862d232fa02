"""Read a SQuAD-format file as an open-domain task, and score answers as SQuAD does."""

import json
import re
import string
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Two plain characters before the stop keep "St. Louis" and "J. Smith" in one piece.
SENTENCE_END = re.compile(r"(?<=[a-z0-9)\"]{2}[.!?])\s+(?=[A-Z\"])")


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answers: list[str]
    article: str


def load(path: Path, articles: int | None, per_article: int) -> tuple[list[str], list[Question]]:
    """The sentences of the first `articles`, as passages, and a fixed sample of questions."""
    if not path.is_file():
        raise FileNotFoundError(
            f"no SQuAD-format file at {path}: download xquad.en.json from "
            "https://github.com/google-deepmind/xquad, or set `questions` in the spec"
        )
    passages: list[str] = []
    questions: list[Question] = []
    for number, article in enumerate(json.loads(path.read_bytes())["data"][:articles]):
        for paragraph in article["paragraphs"]:
            passages += SENTENCE_END.split(paragraph["context"])
        asked = _questions(article["paragraphs"], article.get("title") or f"article {number}")
        count = min(per_article, len(asked))
        questions += [asked[i * len(asked) // count] for i in range(count)]
    return list(dict.fromkeys(passages)), questions


def _questions(paragraphs: list[dict[str, Any]], title: str) -> list[Question]:
    # SQuAD 2.0 lists no answers where the right one is to abstain.
    return [
        Question(str(qa["id"]), qa["question"], [a["text"] for a in qa["answers"]] or [""], title)
        for paragraph in paragraphs
        for qa in paragraph["qas"]
    ]


def exact_match(answer: str, truth: str) -> float:
    return float(_normalized(answer) == _normalized(truth))


def f1(answer: str, truth: str) -> float:
    given, wanted = Counter(_normalized(answer)), Counter(_normalized(truth))
    if not given or not wanted:
        return float(given == wanted)
    return 2 * (given & wanted).total() / (given.total() + wanted.total())


def _normalized(text: str) -> list[str]:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()
