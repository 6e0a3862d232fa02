"""Keyword search."""

import math
import re
from collections import Counter, defaultdict

K1, B = 1.2, 0.75


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


class BM25:
    def __init__(self, passages: list[str]) -> None:
        counts = [Counter(words(passage)) for passage in passages]
        average_length = sum(count.total() for count in counts) / len(counts)
        self.size = len(passages)
        self.postings: dict[str, dict[int, float]] = defaultdict(dict)
        for position, count in enumerate(counts):
            damping = K1 * (1 - B + B * count.total() / average_length)
            for word, times in count.items():
                self.postings[word][position] = times * (K1 + 1) / (times + damping)

    def idf(self, word: str) -> float:
        holders = len(self.postings.get(word, ()))
        return math.log(1 + (self.size - holders + 0.5) / (holders + 0.5))

    def search(self, query: str, depth: int) -> list[int]:
        """The positions of the best passages, best first."""
        scores = [0.0] * self.size
        for word in words(query):
            idf = self.idf(word)
            for position, weight in self.postings.get(word, {}).items():
                scores[position] += idf * weight
        return sorted(range(self.size), key=lambda position: -scores[position])[:depth]

    def coverage(self, query: str, position: int) -> float:
        """The share of the query's known words, weighted by rarity, that one passage holds."""
        known = [word for word in words(query) if word in self.postings]
        held = [word for word in known if position in self.postings[word]]
        return sum(map(self.idf, held)) / sum(map(self.idf, known)) if known else 0.0
