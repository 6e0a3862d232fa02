"""Score answers as SQuAD does."""

import re
import string
from collections import Counter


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
